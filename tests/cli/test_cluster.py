import errno
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from mvjax import VMCCD, load
from mvjax.report.folder import RESULTS

CLUSTER = "cluster rna.csv protein.csv -k 3"


def test_tables_give_every_output(mvjax, samples, table_results):
    assert set(mvjax.files(table_results)) == set(RESULTS)
    clusters, summary = mvjax.clusters(table_results), mvjax.summary(table_results)
    assert clusters.columns.tolist() == ["cluster", "confidence"]
    assert clusters.cluster.to_dict() == samples.truth.map({"big": 0, "mid": 1, "small": 2}).to_dict()
    assert (summary["method"], summary["cluster_sizes"], summary["seed"]) == ("VMC-CD", [30, 20, 10], 0)
    assert summary["scores"] == pytest.approx({"acc": 1, "nmi": 1, "ari": 1, "f1": 1})
    embedding = load(table_results / "model.safetensors").transform({"rna": samples.rna, "protein": samples.protein})
    np.testing.assert_allclose(np.load(table_results / "embedding.npy"), embedding, atol=1e-4)
    for marker in pd.read_csv(table_results / "markers.csv").groupby(["view", "cluster"]).head(1).itertuples():
        inside = getattr(samples, marker.view)[marker.feature][clusters.cluster == marker.cluster]
        assert marker.mean_inside == pytest.approx(inside.mean(), abs=1e-4)


def test_it_says_what_it_understood_before_the_result(table_results):
    printed = (table_results.parent / "stdout").read_text()
    assert printed.index("rna (rna.csv): 60 samples x 12 features") < printed.index("3 clusters") < printed.index("NMI")


def test_a_graph_gives_each_layers_modularity_and_weight(mvjax, graph_results):
    summary = mvjax.summary(graph_results)
    assert (summary["method"], summary["scores"]["acc"]) == ("LGMGC", 1)
    layers = [view for view in summary["views"] if view["kind"] == "graph"]
    assert [layer["name"] for layer in layers] == ["work", "lunch"]
    assert min(layer["agreement"] for layer in layers) > 0.3
    assert sum(layer["weight"] for layer in layers) == pytest.approx(1)


def test_without_k_the_count_is_chosen_and_the_runners_up_shown(mvjax, samples):
    assert "Runners-up" in mvjax.succeeds("cluster rna.csv protein.csv")
    summary = mvjax.summary()
    assert (summary["n_clusters"], next(iter(summary["count_scores"])), summary["scores"]) == (3, "3", None)


@pytest.mark.parametrize("option", ["--seed 1", "--preprocess rna=centered"])
def test_an_option_changes_the_fit(mvjax, samples, table_results, option):
    mvjax.succeeds(f"{CLUSTER} {option}")
    new, old = (safetensors.numpy.load(mvjax.files(out)["model.safetensors"]) for out in ("mvjax-out", table_results))
    assert not np.array_equal(new["learned/params/encoder/out/kernel"], old["learned/params/encoder/out/kernel"])
    assert mvjax.summary()["settings"] != mvjax.summary(table_results)["settings"]


def test_clusters_in_noise_are_called_weak_everywhere(mvjax, samples):
    for name, table in {"rna": samples.rna, "protein": samples.protein}.items():
        (0 * table + np.random.default_rng(len(name)).normal(size=table.shape)).to_csv(f"{name}.csv")
    assert "clusters are weak" in mvjax.succeeds(CLUSTER)
    assert mvjax.summary()["weak"] is True
    assert b"clusters are weak" in mvjax.files()["report.html"]


def test_a_view_of_noise_is_called_uninformative(mvjax, samples):
    (0 * samples.protein + np.random.default_rng(0).normal(size=(60, 8))).to_csv("protein.csv")
    assert "protein is uninformative" in mvjax.succeeds(CLUSTER)
    assert [view["uninformative"] for view in mvjax.summary()["views"]] == [False, True]


def test_results_are_replaced_only_on_request(mvjax, samples, graph_results):
    shutil.copytree(graph_results, "mvjax-out")
    Path("mvjax-out/notes.txt").write_text("mine")
    earlier = mvjax.files()
    assert mvjax.refuses(CLUSTER, "mvjax-out", "--overwrite").stdout == ""
    assert mvjax.files() == earlier
    mvjax.succeeds(f"{CLUSTER} --overwrite")
    assert (mvjax.summary()["method"], mvjax.files()["notes.txt"]) == ("VMC-CD", b"mine")
    assert isinstance(load("mvjax-out/model.safetensors"), VMCCD)


@pytest.mark.parametrize(
    ("owner", "step", "failure", "message"),
    [
        (VMCCD, "fit", KeyboardInterrupt(), ""),
        (VMCCD, "fit", FloatingPointError("The loss is NaN."), "Error: The loss is NaN.\n"),
        (VMCCD, "fit", MemoryError(), "Error: There is not enough memory.\n"),
        (np, "save", KeyboardInterrupt(), ""),
        (np, "save", OSError(errno.ENOSPC, "No space left on device"), "Error: No space left on device.\n"),
    ],
)
def test_a_failed_run_leaves_earlier_results_whole(
    mvjax, samples, graph_results, monkeypatch, owner, step, failure, message
):
    def fail(*arguments):
        raise failure

    shutil.copytree(graph_results, "mvjax-out")
    monkeypatch.setattr(owner, step, fail)
    result = mvjax.run(f"{CLUSTER} --overwrite")
    assert result.exit_code != 0
    assert result.stderr == message
    assert mvjax.files() == mvjax.files(graph_results)


def test_the_demo_scores_and_writes_both_methods(mvjax, empty_folder):
    assert mvjax.succeeds("demo --out demo").count("NMI") == 2
    for method in ("vmccd", "lgmgc"):
        assert set(mvjax.files(f"demo/{method}")) == set(RESULTS)
        assert mvjax.summary(f"demo/{method}")["scores"]["nmi"] > 0.7
    mvjax.refuses("demo --out demo", "--overwrite")
