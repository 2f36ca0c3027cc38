import os
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from mvjax.io import Metadata, ReadOptions, arrays, read_inputs

A, B = np.arange(18.0).reshape(6, 3), np.arange(12.0).reshape(6, 2)
CLASSES = np.array([0, 1, 1, 2, 0, 2])
RING = sp.csr_array(np.roll(np.eye(6), 1, axis=1))


def cell(*parts):
    array = np.empty(len(parts), dtype=object)
    for i, part in enumerate(parts):
        array[i] = part
    return array


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "Y": CLASSES},
        {"data": cell(A.T, B.T), "truelabel": cell(CLASSES, CLASSES)},
        {"X1": A, "X2": B, "gt": np.eye(3)[CLASSES], "sigma": 2.0, "splits": np.ones((4, 5)), "about": "text"},
        {"rna": A, "protein": B, "labels": CLASSES[:, None], "train_mask": CLASSES > 0},
        {"set": {"X": cell(A, B), "y": CLASSES}},
    ],
)
def test_mat_layouts(tmp_path, variables):
    scipy.io.savemat(tmp_path / "d.mat", variables)
    inputs = read_inputs([tmp_path / "d.mat"])
    assert [table.values.tolist() for table in inputs.tables.values()] == [A.tolist(), B.tolist()]
    assert_array_equal(inputs.labels, CLASSES)


def test_mat_without_labels_is_turned_on_request(tmp_path):
    scipy.io.savemat(tmp_path / "d.mat", {"X": cell(A.T, B.T)})
    with pytest.raises(ValueError, match="--samples columns"):
        read_inputs([tmp_path / "d.mat"])
    assert_array_equal(read_inputs([tmp_path / "d.mat"], options=ReadOptions(samples="columns")).tables["X1"].values, A)


@pytest.mark.parametrize("as_graph", [True, False])
def test_graphs_features_and_labels_in_one_file(tmp_path, as_graph):
    path = tmp_path / "d.mat"
    scipy.io.savemat(path, {"feature": sp.csc_array(A), "PAP": RING, "adj": cell(RING.T, RING), "kind": CLASSES})
    inputs = read_inputs(*([[], [path]] if as_graph else [[path]]), labels=f"{path}:kind")
    assert list(inputs.graphs) == ["PAP", "adj1", "adj2"]
    assert_array_equal(inputs.graphs["adj1"].adjacency.toarray(), RING.T.toarray())
    assert isinstance(inputs.tables["feature"].values, sp.csr_array)
    assert_array_equal(inputs.labels, CLASSES)


def test_mat_73(tmp_path):
    h5py = pytest.importorskip("h5py")
    stored = sp.csc_array(B)
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        dense, sparse = file.create_dataset("#refs#/a", data=A.T), file.create_group("#refs#/b")
        sparse.attrs["MATLAB_sparse"] = 6
        sparse.update(data=stored.data, ir=stored.indices.astype("u8"), jc=stored.indptr.astype("u8"))
        file.create_dataset("X", data=[[dense.ref], [sparse.ref]], dtype=h5py.ref_dtype)
        file["Y"] = CLASSES[None]
    with (tmp_path / "d.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    inputs = read_inputs([tmp_path / "d.mat"])
    assert_array_equal(inputs.tables["X1"].values, A)
    assert_array_equal(inputs.tables["X2"].values.toarray(), B)
    assert_array_equal(inputs.labels, CLASSES)


def test_mat_73_with_text_in_a_struct(tmp_path):
    h5py = pytest.importorskip("h5py")
    classes = ["T", "NK", "NK", "B", "T", "B"]
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        texts = [file.create_dataset(f"#refs#/{i}", data=[[ord(c)] for c in word]) for i, word in enumerate(classes)]
        for text in texts:
            text.attrs["MATLAB_class"] = np.bytes_("char")
        file.create_dataset("set/labels", data=[[text.ref for text in texts]], dtype=h5py.ref_dtype)
        file.update({"set/X2": B.T[:1], "set/X1": A.T, "sigma": [[2.0]]})
    with (tmp_path / "d.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    inputs = read_inputs([tmp_path / "d.mat"])
    assert [table.values.tolist() for table in inputs.tables.values()] == [A.tolist(), B[:, :1].tolist()]
    assert list(inputs.labels) == classes


def test_npz_with_ids_and_a_short_view(tmp_path):
    np.savez(tmp_path / "d.npz", rna=A, protein=B[:5], ids=list("abcdef"), labels=list("xyyzxz"))
    inputs = read_inputs([tmp_path / "d.npz"])
    assert (list(inputs.tables["rna"].ids), inputs.labels["d"]) == (list("abcdef"), "z")
    assert inputs.tables["protein"].values.shape == (5, 2)


def test_object_arrays_get_a_true_message(tmp_path):
    ids = pd.Index(list("abcdef")).to_numpy(object)
    np.savez(tmp_path / "d.npz", rna=A, ids=ids)
    np.save(tmp_path / "d.npy", ids)
    for name in ("d.npz", "d.npy"):
        with pytest.raises(ValueError, match=rf"{name} holds an array of Python objects.*dtype=str"):
            read_inputs([tmp_path / name])


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes")
@pytest.mark.parametrize("reader", [arrays.read_npy, arrays.read_npz, arrays.load_mat])
def test_a_pipe_is_not_called_damaged(tmp_path, reader):
    os.mkfifo(tmp_path / "d")
    with pytest.raises(ValueError, match="d is a pipe"):
        reader(tmp_path / "d")


def test_single_matrices(tmp_path):
    np.save(tmp_path / "a.npy", A.astype(">f8"))
    sp.save_npz(tmp_path / "b.npz", sp.coo_array(B))
    scipy.io.mmwrite(tmp_path / "g.mtx", RING + RING.T)
    inputs = read_inputs([tmp_path / "a.npy", tmp_path / "b.npz"], [tmp_path / "g.mtx"])
    assert_array_equal(inputs.tables["a"].values, A, strict=True)
    assert_array_equal(inputs.tables["b"].values.toarray(), B)
    assert_array_equal(inputs.graphs["g"].adjacency.toarray(), (RING + RING.T).toarray())


@pytest.mark.filterwarnings("ignore")
def test_anndata_and_mudata(tmp_path):
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    anndata.settings.allow_write_nullable_strings = True
    rna = anndata.AnnData(sp.csr_matrix(A), pd.DataFrame({"cell_type": list("xyyzxz")}, list("abcdef")))
    protein = anndata.AnnData(B[:4], pd.DataFrame({"batch": [1, 1, 2, 2]}, list("dcba")))
    rna.write_h5ad(tmp_path / "rna.h5ad")
    protein.write_h5ad(tmp_path / "protein.h5ad")
    mudata.MuData({"rna": rna, "protein": protein}).write(tmp_path / "cite.h5mu")
    for names in (["rna.h5ad", "protein.h5ad"], ["cite.h5mu"]):
        inputs = read_inputs([tmp_path / name for name in names])
        assert list(inputs.tables) == ["rna", "protein"]
        assert_array_equal(inputs.tables["rna"].values.toarray(), A)
        assert (list(inputs.tables["protein"].ids), inputs.labels["d"]) == (list("dcba"), "z")
    path = tmp_path / "cite.h5mu"
    assert read_inputs([path], labels=f"{path}:protein:batch").labels["a"] == 2


@pytest.mark.filterwarnings("ignore")
def test_obs_and_coordinates_of_all_modalities(tmp_path):
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    anndata.settings.allow_write_nullable_strings = True
    obs = pd.DataFrame({"cell_type": list("xyyz"), "donor": list("ppqq"), "depth": [1, 2, 3, 4]}, list("abcd"))
    rna = anndata.AnnData(A[:4], obs, obsm={"spatial": np.arange(8).reshape(4, 2)})
    protein = anndata.AnnData(B[:3], pd.DataFrame({"donor": list("rqq"), "depth": [7, 8, 9]}, list("edc")))
    cells = mudata.MuData({"rna": rna, "protein": protein})
    cells.obs["rna:donor"] = obs["donor"]
    cells.write(path := tmp_path / "cite.h5mu")
    inputs = read_inputs([path], metadata=Metadata(batch=["donor"]))
    assert list(inputs.annotations) == ["donor", "depth", "protein:depth"]
    assert inputs.batch["donor"].to_dict() == dict(zip("abcde", "ppqqr", strict=True))
    assert inputs.annotations.loc["c"].tolist() == ["q", 3, 9]
    assert_array_equal(inputs.coordinates.loc[["b", "e"]], [[2, 3], [np.nan, np.nan]])
    with pytest.raises(ValueError, match=r"--batch depth.*protein differs"):
        read_inputs([path], metadata=Metadata(batch=["depth"]))
    assert read_inputs([path], metadata=Metadata(batch=["protein:depth"])).batch.iloc[4, 0] == "7"


def test_scverse_files_of_other_writers(tmp_path):
    """A stale order of modalities, tables as records, and layers too large to load."""
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("anndata")
    with h5py.File(tmp_path / "old.h5mu", "w") as file:
        file["obs"] = np.array([(name,) for name in "abcdef"], [("index", "S1")])
        for name, values in {"first": A, "second": B}.items():
            group = file.create_group(f"mod/{name}")
            group["X"], group["obs"] = values, file["obs"][()]
            group["var"] = np.array([(f"{name}{i}",) for i in range(values.shape[1])], [("index", "S9")])
            group.create_dataset("layers/huge", (10**6, 10**6), "f4", chunks=(10, 10))
        file["mod"].attrs["mod-order"] = np.array([b"second", b"deleted"])
    tables = read_inputs([tmp_path / "old.h5mu"]).tables
    assert list(tables) == ["second", "first"]
    assert (list(tables["first"].ids), tables["first"].columns[0]) == (list("abcdef"), "first0")
    assert_array_equal(tables["first"].values, A)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("t.xlsx", "openpyxl", "excel"), ("t.h5mu", "anndata.io", "anndata")]
)
def test_missing_extra_gives_the_install_command(write, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf'pip install "\.\[{extra}\]"'):
        read_inputs([write(name, "")])


@pytest.mark.parametrize(
    ("name", "n", "widths", "n_layers", "n_classes"),
    [
        ("imdb5k.mat", 4780, [1232], 3, 3),
        ("cora.mat", 2708, [1433], 1, 7),
        ("freebase.mat", 3492, [], 3, 3),
        ("tcga_breast.npz", 150, [200, 184, 142], 0, 3),
        ("layouts/Digit4k.mat", 4000, [30, 30], 0, 4),
        ("layouts/WebKB.mat", 203, [1703, 230, 230], 0, 4),
        ("layouts/CiteSeer.mat", 3312, [3312, 3703], 0, 6),
        ("layouts/synth3views_2clusters.mat", 1000, [2, 2, 2], 0, 2),
        ("layouts/synthetic3d.mat", 600, [3, 3, 3], 0, 3),
    ],
)
def test_published_files(sample_file, name, n, widths, n_layers, n_classes):
    inputs = read_inputs([sample_file(name)])
    assert [table.values.shape for table in inputs.tables.values()] == [(n, width) for width in widths]
    assert (len(inputs.graphs), len(inputs.labels), inputs.labels.nunique()) == (n_layers, n, n_classes)


def test_an_edge_index_among_named_arrays(tmp_path, edges_of):
    np.savez(tmp_path / "d.npz", x=np.arange(15.0).reshape(5, 3), edge_index=[[0, 1, 2], [1, 2, 0]])
    inputs = read_inputs([tmp_path / "d.npz"])
    assert (inputs.n_samples, edges_of(inputs.graphs["edge_index"])) == (5, {(0, 1): 1, (1, 2): 1, (2, 0): 1})
