import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.io import savemat

from mvjax import datasets

needs_data = pytest.mark.skipif("MVJAX_DATA" not in os.environ, reason="MVJAX_DATA does not name the benchmark files")


def load_or_skip(name, file):
    if not Path(os.environ["MVJAX_DATA"], file).exists():
        pytest.skip(f"{file} is not in MVJAX_DATA")
    return datasets.load(name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MVJAX_DATA", str(tmp_path))
    return tmp_path


@needs_data
@pytest.mark.parametrize(
    ("name", "file", "n_nodes", "n_clusters", "n_features", "non_zeros"),
    [
        ("acm", "ACM3025.mat", 3025, 3, 1870, [29_281, 2_210_761]),
        ("dblp", "a_feat.npz", 4057, 4, 334, [11_113, 5_000_495, 6_583_271]),
        ("imdb", "imdb5k.mat", 4780, 3, 1232, [98_010, 21_018]),
        ("yelp", "yelp.mat", 2614, 3, 82, [1_487_306, 2_477_722, 528_332]),
        ("cora", "cora.mat", 2708, 7, 1433, [10_556]),
        ("freebase", "freebase.mat", 3492, 3, None, [254_702, 8404, 10_706]),
    ],
)
def test_graph_benchmarks_have_their_published_sizes(name, file, n_nodes, n_clusters, n_features, non_zeros):
    data = load_or_skip(name, file)
    assert (len(data.labels), data.n_clusters) == (n_nodes, n_clusters)
    assert getattr(data.features, "shape", None) == (n_features and (n_nodes, n_features))
    assert [graph.nnz for graph in data.graphs.values()] == non_zeros
    for graph in data.graphs.values():
        assert (type(graph), graph.shape, graph.dtype) == (sp.csr_array, (n_nodes, n_nodes), np.float32)


@needs_data
@pytest.mark.parametrize(
    ("name", "file", "n_samples", "n_clusters", "widths"),
    [
        ("scene15", "Scene-15.mat", 4485, 15, [20, 59]),
        ("landuse21", "LandUse-21.mat", 2100, 21, [59, 40]),
        ("mnist-usps", "MNIST_USPS.mat", 5000, 10, [784, 784]),
        ("bdgp", "BDGP.mat", 2500, 5, [1750, 79]),
        ("handwritten", "handwritten.npz", 2000, 10, [216, 76, 64, 6, 240, 47]),
        ("bbcsport", "bbcsport.npz", 544, 5, [3183, 3203]),
        ("100leaves", "100leaves.npz", 1600, 100, [64, 64, 64]),
        ("tcga_breast", "tcga_breast.npz", 150, 3, [200, 184, 142]),
        ("citeseq_pbmc", "citeseq_pbmc.npz", 1182, 6, [9934, 10]),
    ],
)
def test_view_benchmarks_have_their_published_sizes(name, file, n_samples, n_clusters, widths):
    data = load_or_skip(name, file)
    assert (len(data.labels), data.n_clusters) == (n_samples, n_clusters)
    assert [view.shape for view in data.views.values()] == [(n_samples, width) for width in widths]


def test_caltech_takes_its_fourth_and_fifth_cells(folder):
    cells = np.empty((1, 6), object)
    for cell in range(6):
        cells[0, cell] = np.full((4, 2 + cell), cell)
    savemat(folder / "Caltech101-20.mat", {"X": cells, "Y": np.array([[1], [20], [20], [7]])})
    data = datasets.load("caltech101-20")
    np.testing.assert_array_equal(data.views["hog"], np.full((4, 5), 3))
    np.testing.assert_array_equal(data.views["gist"], np.full((4, 6), 4))
    assert data.labels.tolist() == [0, 2, 2, 1]


def test_dblp_links_authors_by_paper_conference_and_term_but_not_by_stop_word(folder):
    sources = {
        "author_label": "30\t1\tZoë\n10\t0\tA # B\n20\t0\tC\n40\t1\tD\n",
        "paper_author": "1\t10\n1\t20\n2\t30\n3\t40\n3\t99\n",
        "paper_conf": "1\t5\n2\t5\n3\t6\n",
        "paper_term": "1\t1\n1\t2\n2\t1\n2\t3\n3\t3\n",
        "term": "1\tthe\n2\tgraph\n3\tquery\n",
    }
    for name, text in sources.items():
        (folder / f"{name}.txt").write_text(text, encoding="latin-1")
    sp.save_npz(folder / "a_feat.npz", sp.csr_array(np.eye(4)))
    data = datasets.load("dblp")
    assert data.labels.tolist() == [0, 0, 1, 1]
    for name, groups in {"APA": [0, 0, 1, 2], "APCPA": [0, 0, 0, 1], "APTPA": [0, 0, 1, 1]}.items():
        np.testing.assert_array_equal(data.graphs[name].toarray(), np.equal.outer(groups, groups))


def test_a_node_without_a_class_is_labelled_nan(folder):
    savemat(folder / "freebase.mat", {"label": [[0, 1], [0, 0], [1, 0]], "net_a": sp.eye_array(3, format="csc")})
    data = datasets.load("freebase")
    np.testing.assert_array_equal(data.labels, [1, np.nan, 0])
    assert data.n_clusters == 2


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>" * 20])
def test_a_damaged_local_file_is_named(folder, content):
    (folder / "BDGP.mat").write_bytes(content)
    with pytest.raises(ValueError, match="bdgp file in MVJAX_DATA is damaged"):
        datasets.load("bdgp")


def test_a_set_without_a_download_says_where_to_put_it(folder):
    with pytest.raises(FileNotFoundError, match=r"yelp\.mat.*MVJAX_DATA"):
        datasets.load("yelp")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="acm, dblp"):
        datasets.load("iris")
