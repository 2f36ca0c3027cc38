import json
import subprocess
import sys

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr
from numpy.testing import assert_array_equal

from mvjax.io import as_tables
from mvjax.io.objects import order_of, with_batches
from mvjax.io.scverse import read_scverse
from mvjax.ops.linalg import dense
from mvjax.prepare.align import align

pytestmark = pytest.mark.filterwarnings("ignore")
anndata.settings.allow_write_nullable_strings = True
X = np.arange(12.0).reshape(4, 3)
TYPES = ["Gene Expression", "Antibody Capture", "Gene Expression"]


def cells(values=X, names="abcd", var=None, **parts):
    return anndata.AnnData(values, pd.DataFrame(index=list(names)), pd.DataFrame(var, list("ghi")), **parts)


def saved(data, path):
    data.write_zarr(path) if path.suffix == ".zarr" else data.write(path)
    return path


def values_of(views):
    return {name: dense(view.values).tolist() for name, view in views.items()}


@pytest.mark.parametrize("name", ["d.h5ad", "d.zarr"])
def test_any_part_is_read(tmp_path, name):
    data = cells(sp.csr_matrix(X), layers={"counts": sp.csc_matrix(X + 1)}, obsm={"X_pca": X[:, :2]})
    data.raw = cells(X + 2)
    path = saved(data[:, :2].copy(), tmp_path / name)
    for part, expected in {None: X[:, :2], "counts": X[:, :2] + 1, "raw": X + 2, "x-pca": X[:, :2]}.items():
        (sheet,) = read_scverse(path, part, []).sheets.values()
        assert (dense(sheet.values).tolist(), list(sheet.rows)) == (expected.tolist(), list("abcd"))
    assert list(read_scverse(path, "raw", []).sheets["raw"].columns) == list("ghi")
    with pytest.raises(ValueError, match=rf"{name}: There is no view 'spliced'.*'counts', 'raw'"):
        read_scverse(path, "spliced", [])


def test_feature_types_are_views(tmp_path):
    data = cells(var={"feature_types": TYPES}, layers={"counts": X + 1})
    path = saved(data, tmp_path / "d.h5ad")
    expected = {"Gene Expression": X[:, [0, 2]].tolist(), "Antibody Capture": X[:, [1]].tolist()}
    assert values_of(read_scverse(path, None, []).sheets) == values_of(as_tables(data)) == expected
    assert list(read_scverse(path, "counts", []).sheets) == list(expected)
    assert list(read_scverse(path, "antibody_capture", []).sheets["antibody_capture"].columns) == ["h"]


def test_kinds_of_genes_are_no_views():
    assert list(as_tables(cells(var={"feature_type": ["protein_coding", "lncRNA", "lncRNA"]}))) == ["view0"]


def test_proteins_in_obsm_are_a_view_and_embeddings_are_not(tmp_path):
    proteins = pd.DataFrame(X[:, :2], list("abcd"), ["CD4", "CD8"])
    data = cells(obsm={"X_pca": X, "protein_expression": proteins})
    sheets = read_scverse(saved(data, tmp_path / "d.h5ad"), None, []).sheets
    assert (list(sheets), list(sheets["protein_expression"].columns)) == (["", "protein_expression"], ["CD4", "CD8"])
    assert list(as_tables(data)) == ["view0", "protein_expression"]
    assert list(as_tables([data, proteins])) == ["view0", "view1"]


@pytest.mark.parametrize("name", ["d.h5mu", "d.zarr"])
def test_a_modality_without_x_is_passed_over(tmp_path, name):
    receptors = anndata.AnnData(obs=pd.DataFrame({"clone": list("ppqq")}, list("abcd")))
    data = mudata.MuData({"airr": receptors, "rna": cells(layers={"counts": X + 1})})
    contents = read_scverse(path := saved(data, tmp_path / name), None, notes := [])
    assert list(contents.sheets) == list(as_tables(data)) == ["rna"]
    assert "'airr' has no X" in notes[0] and contents.annotations["clone"]["c"] == "q"
    assert values_of(read_scverse(path, "rna:counts", []).sheets) == {"rna:counts": (X + 1).tolist()}


@pytest.mark.parametrize(("names", "last_id"), [("efgh", "h"), ("defg", "g-two")])
def test_axis_one_holds_batches_of_cells(tmp_path, names, last_id):
    data = mudata.MuData({"one": cells(), "two": cells(X + 20, names)}, axis=1)
    data.obs["age"] = range(8)
    contents = read_scverse(path := saved(data, tmp_path / "d.h5mu"), None, [])
    (sheet,), (table,) = contents.sheets.values(), as_tables(data).values()
    assert sheet.values.tolist() == table.values.tolist() == np.vstack([X, X + 20]).tolist()
    assert sheet.rows.is_unique and sheet.rows[-1] == table.ids[-1] == last_id
    assert contents.batches == ["sample"] and contents.annotations["age"][last_id] == 7
    assert list(contents.annotations["sample"]) == list(with_batches(data, None)[1]) == ["one"] * 4 + ["two"] * 4
    assert values_of(read_scverse(path, "two", []).sheets) == {"two": (X + 20).tolist()}


def test_a_reordered_mudata_keeps_the_order_of_its_names():
    proteins = anndata.AnnData(pd.DataFrame(X[:3, :1], list("abc"), ["CD4"]))
    data = mudata.MuData({"protein": proteins, "rna": cells()})[[2, 3, 0]]
    samples = align(as_tables(data), {}, order=order_of(data))
    rna = samples.views["rna"]
    assert (list(samples.ids), rna.table.values[rna.row_of].tolist()) == (list("cda"), X[[2, 3, 0]].tolist())
    data, batch = with_batches(mudata.MuData({"one": cells(), "two": cells(X + 20, "efgh")}, axis=1)[[5, 2, 0]], None)
    assert batch.to_dict() == {"f": "two", "c": "one", "a": "one"} and list(data.obs_names) == list("fca")
    assert_array_equal(data.X, [X[1] + 20, X[2], X[0]])


def test_a_zarr_codec_that_unpickles_is_refused(tmp_path):
    path = tmp_path / "d.zarr"
    anndata.io.write_elem(zarr.open_group(path, zarr_format=2), "/", cells())
    description = json.loads((path / "X" / ".zarray").read_text())
    (path / "X" / ".zarray").write_text(json.dumps(description | {"compressor": {"id": "pickle"}}))
    with pytest.raises(ValueError, match=r"d\.zarr .*pickle"):
        read_scverse(path, None, [])


def test_reading_imports_neither_mudata_nor_scanpy(tmp_path):
    path = saved(mudata.MuData({"rna": cells()}), tmp_path / "d.h5mu")
    code = (
        "import pathlib, sys; from mvjax.io.scverse import read_scverse;"
        "read_scverse(pathlib.Path(sys.argv[1]), None, []); print({'mudata', 'scanpy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stdout == "set()\n"
