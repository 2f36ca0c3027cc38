import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from mvjax import datasets
from mvjax.report.layout import N_SHOWN, lay_out, shown_rows


@pytest.mark.parametrize(("n_samples", "n_clusters"), [(30, 2), (1000, 10), (2000, 100)])
def test_separate_clusters_lie_apart(n_samples, n_clusters):
    data = datasets.planted_views(n_samples, n_clusters, widths=(64,), noise=1)
    assert silhouette_score(lay_out(data.views["view0"]), data.labels) > 0.6


def test_clusters_cut_from_noise_do_not_look_separate():
    noise = np.random.default_rng(0).normal(size=(1000, 32))
    assert silhouette_score(lay_out(noise), noise[:, :5].argmax(1)) < 0.25


def test_the_map_is_the_same_whatever_the_labels(made_up, publish, tmp_path):
    noise = np.random.default_rng(0).normal(size=(300, 32))
    drawn = []
    for labels in KMeans(4, random_state=0).fit_predict(noise), np.arange(300) % 3:
        result, samples = made_up(labels)
        publish(replace(result, embedded=result.embedded._replace(embedding=noise)), samples, figures=True)
        drawn.append(sorted(re.findall(r"M\d+ \d+", (tmp_path / "figures/map.svg").read_text())))
    assert drawn[0] == drawn[1]
    assert len(drawn[0]) == 300


def test_a_large_result_is_sampled_with_its_rare_cluster():
    labels = np.repeat([0, 1], [100_000, 10])
    rows = shown_rows(labels)
    assert len(rows) == pytest.approx(N_SHOWN, rel=0.1)
    assert labels[rows].sum() == 10


@pytest.mark.parametrize("labels", [[3], [0, 0], [0, 1], [1] * 50])
def test_few_or_identical_samples_stay_on_the_map(labels):
    plane = lay_out(np.eye(4)[labels])
    assert plane.shape == (len(labels), 2)
    assert np.abs(plane - 0.5).max() <= 0.5 + 1e-6
