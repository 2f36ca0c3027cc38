import numpy as np
import pandas as pd
import pytest

from mvjax import datasets, metrics, report
from mvjax.data import Table


@pytest.fixture
def clustering_of():
    def build(labels, embedding=None, ids=None):
        labels = np.asarray(labels)
        ids = pd.RangeIndex(len(labels)) if ids is None else pd.Index(ids)
        embedding = np.eye(labels.max() + 1)[labels] if embedding is None else embedding
        return report.Clustering(ids, labels, np.full(len(labels), 0.5), embedding, int(labels.max()) + 1)

    return build


@pytest.fixture
def write_report(tmp_path, clustering_of):
    """Write the outputs for planted clusters, with `text` in every place that takes a user's words."""

    def write(n_samples, n_clusters, text="gene", **findings):
        data = datasets.planted_views(n_samples, n_clusters, widths=(20,), noise=0.3)
        values = data.views["view0"]
        tables = {text: Table(values, columns=pd.Index([f"{text}{i}" for i in range(20)]), source=text)}
        clustering = clustering_of(data.labels, values, [f"{text}{i}" for i in range(n_samples)])
        truth = np.array([f"{text}{label}" for label in data.labels], object)
        views = report.describe_views(tables, {}, n_samples)
        views[0].agreement = 0.9
        summary = report.Summary(
            command="cluster",
            method="VMC-CD",
            n_samples=n_samples,
            n_clusters=n_clusters,
            cluster_sizes=clustering.sizes.tolist(),
            views=views,
            notes=[text],
            scores=metrics.score(truth, data.labels),
            settings={"preprocessing": {text: "none"}},
            seed=0,
            versions={},
            device="cpu",
            seconds={},
            **findings,
        )
        history = {"loss": np.linspace(3, 1, 1000), "constant": np.ones(1), "weights": np.eye(2), "unused": np.ones(0)}
        report.write_outputs(tmp_path, clustering, summary, report.find_markers(tables, clustering), history, truth)
        return tmp_path

    return write
