from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from mvjax.io import as_graphs, as_tables

X = np.arange(6, dtype=np.float32).reshape(3, 2)


def test_float_arrays_are_not_copied():
    tables = as_tables([X, pd.DataFrame(X, list("abc"), copy=False), sp.coo_matrix(X)])
    assert list(tables) == ["view0", "view1", "view2"]
    assert np.shares_memory(tables["view0"].values, X) and np.shares_memory(tables["view1"].values, X)
    assert list(tables["view1"].ids) == list("abc")
    assert isinstance(tables["view2"].values, sp.csr_array)


def test_unsorted_sparse_input_is_left_alone():
    matrix = sp.csr_array(([1.0, 2.0, 3.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert as_tables([matrix])["view0"].values.toarray().tolist() == [[2, 4]]
    assert matrix.indices.tolist() == [1, 0, 1]


def test_nullable_and_sparse_columns():
    frame = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [True, False], "c": ["2.5", None]})
    assert_array_equal(as_tables([frame])["view0"].values, [[1, 1, 2.5], [np.nan, 0, np.nan]])
    sparse = as_tables([pd.DataFrame(X).astype(pd.SparseDtype(float, 0))])["view0"]
    assert_array_equal(sparse.values.toarray(), X)


def test_categories():
    frame = pd.DataFrame({"team": ["y", "x", None], "age": [1, 2, 3], "floor": pd.Categorical([2, 2, 1])})
    table = as_tables([frame])["view0"]
    assert list(table.columns) == ["age", "team=x", "team=y", "floor=1", "floor=2"]
    assert table.values.tolist() == [[1, 0, 1, 0, 1], [2, 1, 0, 0, 1], [3, 0, 0, 1, 0]]


@pytest.mark.parametrize("cells", [[1, "low", 3], ["950", "1,200", "3,400"]])
def test_text_among_numbers_is_refused(cells):
    with pytest.raises(ValueError, match=rf"view 'rna': column 'g' holds the text '{cells[1]}' at sample 'b'"):
        as_tables({"rna": pd.DataFrame({"g": cells}, list("abc"))})


def test_spellings_of_one_category_are_merged():
    frame = pd.DataFrame({"by": ["email", "EMAIL", "email", "phone"], "snp": ["AA", "Aa", "aa", "AA"]})
    with pytest.warns(UserWarning, match="'EMAIL' is read as 'email'"):
        table = as_tables(frame)["view0"]
    assert list(table.columns) == ["by=email", "by=phone", "snp=AA", "snp=Aa", "snp=aa"]
    assert table.values[:, 0].tolist() == [1, 1, 1, 0]


def test_text_that_differs_for_every_sample_is_no_category():
    frame = pd.DataFrame({"age": range(20), "remark": [f"seen on day {i}" for i in range(20)]})
    with pytest.warns(UserWarning, match="'remark' is text that differs for nearly every sample"):
        assert list(as_tables(frame)["view0"].columns) == ["age"]


def test_tables_of_other_libraries_keep_their_labels():
    polars, xarray = pytest.importorskip("polars"), pytest.importorskip("xarray")
    columns = {"g": X[:, 0], "sample_id": list("cab"), "h": X[:, 1]}
    labelled = xarray.DataArray(X, {"cell": list("cab"), "gene": list("gh")}, ("cell", "gene"))
    for table in as_tables([polars.DataFrame(columns), pa.table(columns), pd.DataFrame(columns), labelled]).values():
        assert (list(table.ids), list(table.columns), table.values.tolist()) == (list("cab"), list("gh"), X.tolist())
    assert list(as_tables(pa.table({"id": [3, 2, 1], "g": X[:, 0]}))["view0"].ids) == [3, 2, 1]
    assert all(table.ids is None for table in as_tables([xarray.DataArray(X), pa.table({"g": X[:, 0]})]).values())


def test_a_sparse_frame_that_shows_zeros_as_nan_keeps_them():
    """As `from_spmatrix` makes it in pandas 3.0."""
    shown = pd.DataFrame([[np.nan, 1], [2, np.nan]]).astype(pd.SparseDtype(float, np.nan))
    assert as_tables(shown)["view0"].values.toarray().tolist() == [[0, 1], [2, 0]]
    meant = pd.DataFrame([[np.nan, 1], [0, 3]]).astype(pd.SparseDtype(float, np.nan))
    assert_array_equal(as_tables(meant)["view0"].values, [[np.nan, 1], [0, 3]])


@pytest.mark.parametrize("view", [np.ones(3), np.ones((2, 2), complex), [[1, 2], [3]], "file.csv", None])
def test_what_is_no_matrix_is_refused(view):
    with pytest.raises(ValueError, match="view 'view1'"):
        as_tables([X, view])


@pytest.mark.filterwarnings("ignore")
def test_mudata():
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    table = as_tables(mudata.MuData({"rna": anndata.AnnData(pd.DataFrame(X, list("abc"), ["g", "h"]))}))["rna"]
    assert (list(table.ids), list(table.columns), table.values.tolist()) == (list("abc"), ["g", "h"], X.tolist())


def test_networkx(edges_of):
    networkx = pytest.importorskip("networkx")
    graph = networkx.MultiDiGraph([((0, 1), "b", {"weight": 2}), ((0, 1), "b", {"weight": 3}), ("b", "c")])
    graph.add_node("alone")
    layer = as_graphs(graph)["graph0"]
    assert (edges_of(layer), len(layer.ids)) == ({((0, 1), "b"): 3, ("b", "c"): 1}, 4)


def test_frames_and_padded_bcoo(edges_of):
    bcoo = SimpleNamespace(indices=np.array([[0, 1], [2, 2]]), data=np.array([5.0, 0.0]), shape=(2, 2))
    frame = pd.DataFrame([[5, 0], [0, 0]], ["a", "b"], ["b", "a"])
    assert [edges_of(graph) for graph in as_graphs([bcoo, frame]).values()] == [{(0, 1): 5}, {("a", "b"): 5}]
