import jax
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from mvjax.ops.graphs import filter_layers, low_pass, modularity, propagation_matrix, random_neighbors, undirected
from mvjax.ops.neighbors import nearest_neighbors
from tests.planted import classes, layer

TRUTH = classes(200, 3)


@pytest.mark.parametrize("degree", [3, 60], ids=["sparse", "dense"])
@pytest.mark.parametrize(("order", "lazy"), [(0, True), (2, True), (3, False)])
def test_the_filter_is_eq_2_in_value_and_gradient(degree, order, lazy):
    edges = layer(TRUTH, degree)
    x, direction = np.random.default_rng(0).standard_normal((2, 200, 5), np.float32)
    looped = edges.toarray().astype(np.float64) + np.eye(200)
    normalized = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    plain = np.linalg.matrix_power((np.eye(200) + normalized) / 2 if lazy else normalized, order)

    value, pull_back = jax.vjp(lambda x: low_pass(propagation_matrix(edges, edges.nnz + 250), x, order, lazy), x)
    np.testing.assert_allclose(value, plain @ x, atol=1e-5)
    np.testing.assert_allclose(pull_back(direction)[0], plain.T @ direction, atol=1e-5)


def test_many_layers_compile_two_filters(caplog):
    layers = [layer(TRUTH, degree) for degree in (2, 3, 4, 5, 40, 50, 60)]
    with jax.log_compiles():
        assert len(list(filter_layers(layers, np.ones((200, 7), np.float32), 2, True))) == 7
    assert sum(record.getMessage().startswith("Compiling") for record in caplog.records) == 2


def test_the_rule_for_edges():
    given = sp.csr_array([[9.0, 2, 0], [6, 0, 2], [0, 0, 0]])
    np.testing.assert_array_equal(undirected(given).toarray(), [[0, 1.5, 0], [1.5, 0, 0.5], [0, 0.5, 0]])


def test_modularity_matches_networkx():
    edges = undirected(sp.csr_array(layer(TRUTH) * np.random.default_rng(0).random((200, 200))))
    expected = nx.community.modularity(nx.Graph(edges), [set(np.flatnonzero(k == TRUTH).tolist()) for k in range(3)])
    assert modularity(edges, TRUTH) == pytest.approx(expected, abs=1e-6)


def test_neighbours_are_drawn_by_weight():
    edges = sp.csr_array(np.float32([[0, 1, 3, 0], [1, 0, 0, 0], [3, 0, 0, 0], [0, 0, 0, 0]]))
    drawn = random_neighbors(edges, np.repeat([[0], [1], [3]], 4000, axis=1), np.random.default_rng(0))
    assert drawn[0].mean() == pytest.approx(1.75, abs=0.03)
    assert (set(drawn[1]), set(drawn[2])) == ({0}, {-1})


@given(st.integers(2, 40), st.integers(1, 50), st.integers(1, 40))
def test_no_row_is_its_own_neighbour(n, count, n_distinct):
    x = np.random.default_rng(0).standard_normal((n_distinct, 3))[np.arange(n) % n_distinct]
    found = nearest_neighbors(x, x, count)
    assert found.shape == (n, min(count, n - 1))
    assert not (found == np.arange(n)[:, None]).any()
    others = np.where(np.eye(n), -np.inf, x @ x.T)
    np.testing.assert_allclose(np.take_along_axis(others, found, 1), -np.sort(-others)[:, : found.shape[1]])
