import numpy as np
import pytest

from mvjax import datasets


def test_planted_views_follow_the_recipe():
    data = datasets.planted_views(4000, 3, widths=(200, 7), noise=3, sizes=(2, 1, 1))
    assert np.bincount(data.labels).tolist() == [2000, 1000, 1000]
    assert len(set(data.labels[:50])) == 3
    wide, narrow = data.views.values()
    assert (wide.dtype, narrow.shape) == (np.float32, (4000, 7))
    centres = np.stack([wide[data.labels == cluster].mean(0) for cluster in range(3)])
    assert centres.std() == pytest.approx(1, abs=0.1)
    assert (wide - centres[data.labels]).std() == pytest.approx(3, abs=0.02)


def test_planted_layers_have_the_asked_degree_and_share_inside():
    data = datasets.planted_graph(5000, 10, degree=12, inside=(0.6, 0.0))
    for layer, inside in zip(data.graphs.values(), (0.6, 0.0), strict=True):
        assert (layer.dtype, layer.indices.dtype, layer.max(), layer.trace()) == (np.float32, np.int32, 1, 0)
        assert (layer != layer.T).nnz == 0
        assert layer.nnz == pytest.approx(5000 * 12, rel=0.02)
        sources, targets = layer.nonzero()
        expected = inside + (1 - inside) / 10
        assert np.mean(data.labels[sources] == data.labels[targets]) == pytest.approx(expected, abs=0.01)


def test_power_law_degrees_make_hubs():
    even, skewed = (datasets.planted_graph(5000, 4, n_features=0, power_law=power_law) for power_law in (False, True))
    assert even.features is None
    assert skewed.graphs["layer0"].sum(1).max() > 10 * even.graphs["layer0"].sum(1).max()


def test_planted_counts_are_sparse_whole_numbers_that_differ_by_cluster():
    data = datasets.planted_counts(3000, 2, n_genes=2000, n_dense=5)
    counts = data.views["counts"]
    assert counts.nnz / (3000 * 2000) == pytest.approx(0.05, abs=0.003)
    assert set(counts.data % 1) == {0}
    first, second = (counts[data.labels == cluster].sum(0) + 20 for cluster in range(2))
    assert 0.03 < np.mean(np.abs(np.log2(first / second)) > 1) < 0.12
    assert data.views["dense"].shape == (3000, 5)


def test_the_seed_decides_the_data():
    first, again, other = (datasets.planted_graph(100, 2, seed=seed).graphs["layer0"] for seed in (1, 1, 2))
    assert (first != again).nnz == 0 < (first != other).nnz


@pytest.mark.parametrize("sizes", [(1, 1, 1), (1000, 1)])
def test_sizes_that_do_not_fit_are_refused(sizes):
    with pytest.raises(ValueError, match="Expected"):
        datasets.planted_views(10, 2, sizes=sizes)


def test_digit_views_describe_the_same_images():
    data = datasets.digit_views()
    assert data.n_clusters == 10
    np.testing.assert_array_equal(data.views["profiles"].sum(1), 2 * data.views["pixels"].sum(1))
