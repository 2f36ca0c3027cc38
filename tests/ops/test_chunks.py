"""Large graphs take other products than small ones. Here small graphs take both, and must agree."""

import jax
import numpy as np
import pytest
import scipy.sparse as sp

from mvjax.datasets import planted_graph
from mvjax.ops import graphs, spectra
from mvjax.ops.chunks import ChunkedSum
from mvjax.ops.spectra import Centred, regularized
from mvjax.prepare.layer_weights import mean_layer


def uneven_graph(n=400):
    """Weighted, with a hub, and with isolated nodes at both ends."""
    weights = np.random.default_rng(0).random((n, n), np.float32)
    weights[weights < 0.99] = 0
    weights[5] = 0.5
    weights[[0, 1, -1]] = weights[:, [0, 1, -1]] = 0
    return graphs.undirected(sp.csr_array(weights))


def test_a_chunked_sum_multiplies_as_its_matrix():
    first, second = uneven_graph(), sp.csr_array((400, 400), dtype=np.float32)
    x = np.random.default_rng(1).random((400, 3), np.float32)
    total = np.float32(0.5) * ChunkedSum.of(first) + 2 * ChunkedSum.of(second)
    np.testing.assert_allclose(total @ x, 0.5 * first @ x, rtol=1e-3)


def test_the_filter_is_the_same_in_chunks_and_blocks_of_columns(monkeypatch):
    matrix = graphs.propagation_matrix(uneven_graph(), 6000)
    x = np.random.default_rng(1).standard_normal((400, 35), np.float32)
    expected = graphs.low_pass(matrix, x, 2)
    monkeypatch.setattr(graphs, "MANY_NODES", 1)
    monkeypatch.setattr(graphs, "_VALUES_AT_ONCE", 1)
    found = jax.jit(lambda x: graphs.low_pass.__wrapped__(matrix, x, 2))(x)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_spectrum_is_the_same_on_the_device(monkeypatch):
    layers = planted_graph(5000, 4, n_features=0).graphs.values()

    def figures():
        graph = mean_layer([Centred(regularized(edges)) for edges in layers], np.ones(2))
        return [graph.noise, graph.edge, *graph.extremes, *graph.leading(3)[1]]

    expected = figures()
    monkeypatch.setattr(spectra, "MANY_NODES", 1)
    np.testing.assert_allclose(figures(), expected, rtol=0.02)


@pytest.mark.parametrize(("n_known", "is_noise"), [(0, False), (2, False), (3, True)])
def test_a_graph_is_noise_only_beside_all_its_communities(n_known, is_noise):
    data = planted_graph(3000, 4, n_features=0, degree=20, inside=(0.6,))
    rough = np.eye(4)[data.labels, :n_known] + 0.5 * np.random.default_rng(0).standard_normal((3000, n_known))
    graph = Centred(regularized(data.graphs["layer0"]))
    assert graph.is_noise_beside(rough.astype(np.float32)) == is_noise


def test_a_plain_graph_is_not_copied_and_a_one_way_edge_is_noticed():
    ring = sp.csr_array(np.roll(np.eye(5, dtype=np.float32), 1, axis=0))
    both_ways = graphs.undirected(ring)
    np.testing.assert_array_equal(both_ways.toarray(), (ring + ring.T).toarray())
    assert np.shares_memory(graphs.undirected(both_ways).indices, both_ways.indices)
