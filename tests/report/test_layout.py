import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from mvjax import datasets
from mvjax.report.layout import N_SHOWN, lay_out


@pytest.mark.parametrize(("n_samples", "n_clusters"), [(30, 2), (1000, 10), (2000, 100)])
def test_separate_clusters_lie_apart(clustering_of, n_samples, n_clusters):
    data = datasets.planted_views(n_samples, n_clusters, widths=(64,), noise=1)
    rows, plane = lay_out(clustering_of(data.labels, data.views["view0"]))
    assert silhouette_score(plane, data.labels[rows]) > 0.6


def test_clusters_cut_from_noise_do_not_look_separate(clustering_of):
    noise = np.random.default_rng(0).normal(size=(1000, 32))
    labels = noise[:, :5].argmax(1)
    rows, plane = lay_out(clustering_of(labels, noise))
    assert silhouette_score(plane, labels[rows]) < 0.25


def test_a_large_result_is_sampled_with_its_rare_cluster(clustering_of):
    labels = np.repeat([0, 1], [100_000, 10])
    rows, _ = lay_out(clustering_of(labels))
    assert len(rows) == pytest.approx(N_SHOWN, rel=0.1)
    assert labels[rows].sum() == 10


@pytest.mark.parametrize("labels", [[3], [0, 0], [0, 1], [1] * 50])
def test_few_or_identical_samples_stay_on_the_map(clustering_of, labels):
    _, plane = lay_out(clustering_of(labels))
    assert plane.shape == (len(labels), 2)
    assert np.abs(plane - 0.5).max() <= 0.5 + 1e-6
