import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import euclidean_distances, silhouette_score

from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.cluster.kmeans import spread_starts
from mvjax.cluster.separation import CONTINUUM, HALVES_OF_ONE, separations, silhouette
from mvjax.cluster.stage import cluster
from mvjax.cluster.view_weights import weigh_views, weights_from_agreement
from mvjax.ops.linalg import pairwise_distances
from mvjax.ops.neighbors import nearest_points
from mvjax.options import Options
from tests.planted import ari, blobs, classes


def labels_of(x, count, n_trained=None, **options):
    x = x.astype(np.float32)
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:n_trained])
    evidence = Evidence(rows, x[rows], nearest_points(x[rows], 5), nearest_points(x[rows], 15))
    embedded = Embedded(x, np.ones(len(x), bool))
    return cluster(np.random.default_rng(0), embedded, evidence, Options(n_clusters=count, **options)).labels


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
    assert silhouette(euclidean_distances(x), labels) == pytest.approx(silhouette_score(x, labels))


@pytest.mark.parametrize("count", [1, 2, 9])
def test_the_starts_match_scikit_learn(count):
    x, state = blobs(classes(200, 6)) + 100, np.random.RandomState(3)
    expected = [kmeans_plusplus(x, count, random_state=state)[1] for _ in range(4)]
    np.testing.assert_array_equal(spread_starts(x, count, 4, seed=3), expected)


def test_distances_match_scikit_learn_and_are_zero_between_equal_rows():
    x = np.float32(blobs(classes(50, 3)) + 1000)[np.arange(100) % 50]
    distances = pairwise_distances(x)
    np.testing.assert_allclose(distances, euclidean_distances(x.astype(float)), atol=1e-3)
    assert not distances[np.arange(50), np.arange(50, 100)].any()


def test_a_knot_inside_a_cluster_does_not_displace_a_real_one():
    truth = classes(600, 2)
    x = np.random.default_rng(0).standard_normal((600, 10), np.float32)
    x[:, 0] += 3.5 * truth
    x[:20], truth[:20] = x[0], truth[0]
    assert ari(truth, labels_of(x, 2, mixture=False)) > 0.75


def test_the_mixture_tilts_the_boundary_between_stretched_clusters():
    truth, rng = classes(4000, 2), np.random.default_rng(0)
    x = rng.standard_normal((4000, 2)) @ [[1.5, 1.5], [0.3, -0.3]] + np.outer(truth, [4, 0])
    assert ari(truth, labels_of(x, 2, mixture=False, merge=False)) < 0.7
    assert ari(truth, labels_of(x, 2)) > 0.98


def test_a_rare_cluster_takes_the_centre_that_split_a_large_one():
    truth = np.repeat(range(4), [10_000, 10_000, 10_000, 150])
    found = labels_of(blobs(truth, 40, 1.3), 4, n_trained=10_000)
    assert np.bincount(found[truth == 3]).max() > 135
    assert ari(truth, found) > 0.99


def test_a_few_tight_groups_do_not_displace_classes_that_overlap():
    truth = np.repeat(range(5), 500)
    x = np.random.default_rng(0).standard_normal((2500, 12))
    x[:, :5] += np.diag([1.9, 1.9, 3.5, 3.5, 3.5])[truth]
    for column, start in enumerate((1000, 1500, 2000), 5):
        x[start : start + 25, column] += 7
    assert np.bincount(labels_of(x, 5)).min() > 400


@pytest.mark.parametrize("count", [4, "auto"])
def test_a_population_that_the_training_sample_missed_gets_its_cluster(count):
    truth = np.repeat(range(4), [20_000, 20_000, 20_000, 40])
    assert ari(truth, labels_of(blobs(truth, 20, 0.5), count, n_trained=1500)) == 1


def test_separation_is_the_sensitivity_index():
    rng, halves = np.random.default_rng(0), np.arange(20_000) % 2
    gaussian, uniform = rng.normal(size=(20_000, 1)), rng.uniform(-1, 1, (20_000, 1))
    assert separations(gaussian + 5 * halves[:, None], halves)[0, 1] == pytest.approx(5, rel=0.02)
    assert separations(gaussian, 1 * (gaussian[:, 0] > 0))[0, 1] == pytest.approx(HALVES_OF_ONE, rel=0.02)
    assert separations(uniform, 1 * (uniform[:, 0] > 0))[0, 1] == pytest.approx(CONTINUUM, rel=0.02)
