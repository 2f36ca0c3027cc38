import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import euclidean_distances, silhouette_score

from mvjax.cluster.count import _silhouette
from mvjax.cluster.mixture import as_mixture, rescue_rare
from mvjax.cluster.partition import find_centres, nearest_centre
from mvjax.cluster.separation import Evidence
from mvjax.cluster.view_weights import weigh_views, weights_from_agreement
from mvjax.ops.neighbors import nearest_in_views
from tests.planted import ari, blobs, classes


def kmeans_partition(x, count, evidence=None):
    return nearest_centre(x, *find_centres(np.random.default_rng(0), x, count, evidence))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.floats(0, 10))
def test_view_weights_lie_on_the_simplex_in_the_order_of_agreement(agreement, power):
    weights = weights_from_agreement(np.array(agreement), np.ones(len(agreement), bool), power)
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(1)
    assert (np.diff(weights[np.argsort(agreement)]) >= 0).all()


def test_view_weights_are_eqs_5_and_6():
    weights = weights_from_agreement(np.array([0.5, 0.75, 0.8]), np.array([True, True, False]))
    np.testing.assert_allclose(weights, [1 / 3, 2 / 3, 0], rtol=1e-6)


def test_the_view_that_shows_the_clusters_weighs_most():
    truth = classes(300, 3)
    local = np.float32([blobs(0 * truth, 8), 3 * blobs(truth, 8, 0.2)])
    assert weigh_views(np.random.default_rng(0), local, np.ones(2, bool), 3, 1.0)[1] > 0.85


def test_the_silhouette_matches_scikit_learn():
    labels = np.r_[classes(99, 4), 7]
    x = blobs(labels)
    assert _silhouette(euclidean_distances(x), labels) == pytest.approx(silhouette_score(x, labels))


def test_a_knot_inside_a_cluster_does_not_displace_a_real_one():
    truth = classes(600, 2)
    x = np.random.default_rng(0).standard_normal((600, 10), np.float32)
    x[:, 0] += 3.5 * truth
    x[:20], truth[:20] = x[0], truth[0]
    evidence = Evidence(np.arange(600), x, nearest_in_views(x[:, None], np.ones((600, 1), bool), 5))
    assert ari(truth, kmeans_partition(x, 2, evidence).probabilities(x).argmax(1)) > 0.75


def test_the_mixture_tilts_the_boundary_between_stretched_clusters():
    truth, rng = classes(4000, 2), np.random.default_rng(0)
    x = rng.standard_normal((4000, 2)) @ [[1.5, 1.5], [0.3, -0.3]] + np.outer(truth, [4, 0])
    start = kmeans_partition(x, 2)
    assert ari(truth, start.probabilities(x).argmax(1)) < 0.7
    assert ari(truth, as_mixture(x, start).probabilities(x).argmax(1)) > 0.98


def test_a_rare_cluster_takes_the_centre_that_split_a_large_one():
    truth = np.repeat(range(4), [10_000, 10_000, 10_000, 150])
    x = blobs(truth, 40, 1.3)
    centres = np.stack([x[truth == label].mean(0) for label in (0, 1, 2, 2)])
    centres[2:, 0] += [-1, 1]
    found = rescue_rare(x, nearest_centre(x, centres, np.arange(4))).probabilities(x).argmax(1)
    assert np.bincount(found[truth == 3]).max() > 135
    assert ari(truth, found) > 0.99
