import gzip
import io

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from mvjax.io import ReadOptions, read_inputs
from mvjax.io.tenx import is_companion, is_tenx, read_tenx
from mvjax.prepare.screening import SAMPLE_TAG

COUNTS = np.random.default_rng(0).poisson(2, (4, 6))
BARCODES = ["AAAC-1", "AAAG-1", "AACT-1", "AAGT-1"]
NAMES = ["CD4", "NA", "CD4", "CD4", "CD8", "CMO301"]
TYPES = ["Gene Expression"] * 3 + ["Antibody Capture"] * 2 + ["Multiplexing Capture"]
FEATURES = [f"id{i}\t{name}\t{kind}" for i, (name, kind) in enumerate(zip(NAMES, TYPES, strict=True))]
GENES = [line.rpartition("\t")[0] for line in FEATURES]


def write_triple(folder, counts=COUNTS.T, prefix="", ending="", **lists):
    folder.mkdir(parents=True, exist_ok=True)
    scipy.io.mmwrite(matrix := io.BytesIO(), sp.coo_array(counts))
    lists = lists or {"barcodes": BARCODES, "features": FEATURES}
    files = {f"{name}.tsv": "\n".join(lines).encode() for name, lines in lists.items()}
    for name, content in (files | {"matrix.mtx": matrix.getvalue()}).items():
        (folder / f"{prefix}{name}{ending}").write_bytes(gzip.compress(content) if ending else content)
    return folder / f"{prefix}matrix.mtx{ending}"


def write_group(path, name, counts, barcodes, lists):
    stored = sp.csc_array(counts.T)
    with h5py.File(path, "a") as file:
        group = file.create_group(name)
        group.update(data=stored.data, indices=stored.indices, indptr=stored.indptr, shape=stored.shape)
        group.update({key: np.array(texts, "S") for key, texts in (lists | {"barcodes": barcodes}).items()})
    return path


def write_h5(path):
    return write_group(path, "matrix", COUNTS, BARCODES, {"features/name": NAMES, "features/feature_type": TYPES})


def frames(path):
    assert is_tenx(path)
    sheets = read_tenx(path, []).sheets
    return {name: pd.DataFrame(sheet.values.toarray(), sheet.rows, sheet.columns) for name, sheet in sheets.items()}


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: write_triple(folder),
        lambda folder: write_triple(folder, ending=".gz").parent,
        lambda folder: write_triple(folder, prefix="GSM1_pbmc.", ending=".GZ").parent,
        lambda folder: write_triple(folder, COUNTS),
        lambda folder: write_triple(folder, barcodes=["x", *BARCODES], features=["id\tname\ttype", *FEATURES]),
        lambda folder: write_triple(folder / "outs" / "filtered_feature_bc_matrix").parents[2],
        lambda folder: write_h5(folder / "any.h5"),
        lambda folder: write_h5(folder / "sample_filtered_feature_bc_matrix.h5").parent,
    ],
)
def test_each_feature_type_is_a_view(tmp_path, make):
    views = frames(make(tmp_path))
    assert {name: list(view) for name, view in views.items()} == {
        "Gene Expression": ["CD4", "NA", "CD4-1"],
        "Antibody Capture": ["CD4", "CD8"],
        "Multiplexing Capture": ["CMO301"],
    }
    assert_array_equal(np.hstack(list(views.values())), COUNTS)
    assert all(list(view.index) == BARCODES for view in views.values())
    assert SAMPLE_TAG.fullmatch(list(views)[2])


def test_an_outs_folder_gives_the_called_cells(tmp_path):
    write_triple(tmp_path / "raw_feature_bc_matrix", COUNTS.T + 1)
    write_triple(tmp_path / "filtered_feature_bc_matrix")
    (tmp_path / "metrics_summary.csv").write_text("cells\n4\n")
    assert_array_equal(frames(tmp_path)["Gene Expression"], COUNTS[:, :3])


def test_each_matrix_of_a_geo_folder_finds_its_own_barcodes(tmp_path):
    first = write_triple(tmp_path, prefix="GSM1_", barcodes=BARCODES)
    second = write_triple(tmp_path, prefix="GSM11_", barcodes=BARCODES[::-1])
    (tmp_path / "GSE_genes.tsv").write_text("\n".join(GENES))
    (tmp_path / "proteins.csv").write_text("id,a\n")
    assert [list(frames(path)["Gene Expression"].index) for path in (first, second)] == [BARCODES, BARCODES[::-1]]
    assert not is_tenx(tmp_path)
    tables = [path.name for path in sorted(tmp_path.iterdir()) if not is_companion(path)]
    assert tables == ["GSM11_matrix.mtx", "GSM1_matrix.mtx", "proteins.csv"]


def test_genomes_are_joined_by_barcode(tmp_path):
    folder, h5 = tmp_path / "filtered_gene_bc_matrices", tmp_path / "two.h5"
    for genome, cells, genes in (("hg19", [0, 1, 2], [0, 1]), ("mm10", [3, 2], [4, 5])):
        counts, barcodes = COUNTS[np.ix_(cells, genes)], [BARCODES[i] for i in cells]
        write_triple(folder / genome, counts.T, barcodes=barcodes, genes=[GENES[i] for i in genes])
        write_group(h5, genome, counts, barcodes, {"gene_names": [NAMES[i] for i in genes]})
    expected = COUNTS[:, [0, 1, 4, 5]] * [[1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]]
    for path in (folder, h5):
        view = frames(path)["Gene Expression"]
        assert (list(view.index), list(view)) == (BARCODES, ["CD4", "NA", "CD8", "CMO301"])
        assert_array_equal(view, expected)


def test_lists_of_other_writers(tmp_path):
    barcodes = [f'"{i}"\t {barcode}' for i, barcode in enumerate(BARCODES, start=1)]
    genes = [f"{gene}\tchr{i % 2}" for i, gene in enumerate(GENES)]
    (view,) = frames(write_triple(tmp_path, barcodes=barcodes, genes=genes)).values()
    assert (list(view.index), view.shape, view.columns[-1]) == (BARCODES, (4, 6), "CMO301")


def test_peaks_are_named_by_their_place(tmp_path):
    path = write_triple(tmp_path, COUNTS.T[:2], barcodes=BARCODES)
    (tmp_path / "peaks.bed").write_text("chr1\t5\t9\nchr2\t7\t8\n")
    assert list(frames(path)["Peaks"]) == ["chr1:5-9", "chr2:7-8"]


@pytest.mark.parametrize("name", ["tissue_positions_list.csv", "tissue_positions.csv", "tissue_positions.parquet"])
def test_positions_are_matched_by_barcode(tmp_path, name):
    columns = ["barcode", "in_tissue", "array_row", "array_col", "pxl_row_in_fullres", "pxl_col_in_fullres"]
    spots = pd.DataFrame([[b, 1, 0, 0, 10 + i, 20 + i] for i, b in enumerate(["T-1", *BARCODES[::-1]])], None, columns)
    (path := tmp_path / "spatial" / name).parent.mkdir()
    spots.to_parquet(path) if "parquet" in name else spots.to_csv(path, index=False, header="list" not in name)
    write_triple(tmp_path / "filtered_feature_bc_matrix")
    for given in (tmp_path, write_h5(tmp_path / "filtered_feature_bc_matrix.h5")):
        assert read_tenx(given, []).coordinates[0].loc["AAAC-1"].tolist() == [24, 14]


def test_what_does_not_fit_is_refused(tmp_path):
    with pytest.raises(ValueError, match="6 x 4, but the files beside it list 3 barcodes and 6 features"):
        read_tenx(write_triple(tmp_path, barcodes=BARCODES[:3], features=FEATURES), [])
    with h5py.File(tmp_path / "molecules.h5", "w") as file:
        file["umi"] = [1]
    with pytest.raises(ValueError, match=r"molecules\.h5 holds no 10x matrix, but umi"):
        read_tenx(tmp_path / "molecules.h5", [])
    with h5py.File(write_h5(tmp_path / "huge.h5"), "a") as file:
        file.create_dataset("matrix/more", (10**6, 10**6), "f4", chunks=(10, 10))
    with pytest.raises(ValueError, match=r"huge\.h5 declares 4,000 GB"):
        read_tenx(tmp_path / "huge.h5", [])


def test_a_table_beside_the_matrix_is_a_further_view_by_barcode(tmp_path):
    write_triple(tmp_path, barcodes=BARCODES, genes=GENES)
    pd.DataFrame(COUNTS[::-1, :2], BARCODES[::-1], ["CD3", "CD19"]).to_csv(tmp_path / "proteins.csv")
    tables = read_inputs([tmp_path]).tables
    assert {name: list(table.ids) for name, table in tables.items()} == {
        "Gene Expression": BARCODES,
        "proteins": BARCODES[::-1],
    }


def test_one_feature_type_of_a_stack_of_samples(tmp_path):
    paths = [write_triple(tmp_path, prefix=f"GSM{number}_", ending=".gz") for number in (1, 2)]
    inputs = read_inputs([f"{path}:antibody_capture" for path in paths], options=ReadOptions(stack=True))
    (table,) = inputs.tables.values()
    assert_array_equal(table.values.toarray(), np.tile(COUNTS[:, 3:5], (2, 1)))
    assert inputs.batch["sample"][["AAAC-1-GSM1", "AAAC-1-GSM2"]].tolist() == ["GSM1", "GSM2"]
