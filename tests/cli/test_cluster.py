import errno
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from jax.errors import JaxRuntimeError

from mvjax import VMCCD, load, pipeline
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


@pytest.mark.parametrize(
    ("line", "option"),
    [(CLUSTER, "--preprocess rna=centered"), ("cluster rna.csv --graph edges.csv -k 3", "--seed 1")],
)
def test_an_option_changes_the_fit(mvjax, samples, table_results, graph_results, line, option):
    """The seed is tried on the graph: these tables are clustered by their principal components, which have none."""
    earlier = graph_results if "--graph" in line else table_results
    mvjax.succeeds(f"{line} {option}")
    assert mvjax.files()["embedding.npy"] != mvjax.files(earlier)["embedding.npy"]
    assert mvjax.summary()["settings"] != mvjax.summary(earlier)["settings"]


def test_the_fallback_is_named_as_the_maker_and_no_losses_are_drawn(mvjax, table_results, graph_results):
    page, printed = (table_results / "report.html").read_text("utf-8"), (table_results.parent / "stdout").read_text()
    assert mvjax.summary(table_results)["uses_codes"] is False
    assert all("Found by clustering the principal components" in text for text in (page, printed))
    assert 'id="training"' not in page
    page = (graph_results / "report.html").read_text("utf-8")
    assert "Found by LGMGC." in page
    assert 'id="training"' in page


def test_a_weight_of_0_leaves_a_view_out(mvjax, samples):
    mvjax.succeeds(f"{CLUSTER} --weight protein=0")
    assert [view["weight"] for view in mvjax.summary()["views"]] == [1, 0]


def test_a_caution_reaches_the_terminal_the_page_and_the_summary(mvjax, samples):
    samples.rna.assign(date=np.resize([20230105, 20240310], 60)).to_csv("rna.csv")
    caution = "is left out, as dates."
    assert caution in mvjax.succeeds(CLUSTER)
    assert caution in mvjax.summary()["cautions"][0]
    assert caution.encode() in mvjax.files()["report.html"]
    assert "date" not in set(pd.read_csv("mvjax-out/markers.csv").feature)


def test_nodes_without_a_cluster_are_written_as_minus_1(mvjax, samples):
    samples.rna.loc["s7"] = np.nan
    samples.save()
    mvjax.succeeds("cluster rna.csv --graph edges.csv -k 3 --labels truth.csv")
    assert mvjax.clusters().query("cluster < 0").index.tolist() == ["s7"]
    assert sum(mvjax.summary()["cluster_sizes"]) == 59


def test_levels_and_stability_are_written_and_drawn(mvjax, samples):
    mvjax.succeeds("cluster rna.csv protein.csv -k 4")
    levels, summary = pd.read_csv("mvjax-out/levels.csv", index_col="id"), mvjax.summary()
    assert levels.columns.tolist() == [f"k{count}" for count in summary["levels"]]
    assert levels.k4.to_dict() == mvjax.clusters().cluster.to_dict()
    assert len(summary["stability"]) == 4
    page = mvjax.files()["report.html"].decode()
    assert page.count('title="Cluster ') == sum(summary["levels"]) > 4


def test_scores_say_how_many_samples_they_cover(mvjax, samples):
    samples.truth[:5].to_csv("truth.csv")
    assert "on 5 of 60 samples" in mvjax.succeeds(f"{CLUSTER} --labels truth.csv")
    assert mvjax.summary()["n_scored"] == 5
    assert b"cover 5 of the 60 samples" in mvjax.files()["report.html"]


def test_the_summary_gives_the_settings_that_were_used(mvjax, samples):
    rng = np.random.default_rng(0)
    ends = {end: rng.choice(samples.rna.index, 300) for end in ("source", "target")}
    pd.DataFrame(ends).to_csv("edges.csv", index=False)
    assert "LGMGC on the features alone" in mvjax.succeeds("cluster rna.csv --graph edges.csv -k 3")
    assert mvjax.summary()["settings"]["order"] == 0


def test_a_table_and_a_layer_of_one_name_keep_their_own_agreement(mvjax, samples, graph_results):
    Path("rna.csv").rename("work.csv")
    mvjax.succeeds("cluster work.csv --graph edges.csv -k 3")
    new, old = ([view["agreement"] for view in mvjax.summary(out)["views"]] for out in ("mvjax-out", graph_results))
    assert new == old


def test_deletions_among_copy_number_calls_are_markers(mvjax, samples):
    rng = np.random.default_rng(0)
    calls = pd.DataFrame(rng.choice([-1, 0, 1], (60, 80), p=[0.1, 0.8, 0.1]), samples.rna.index).add_prefix("gene")
    calls.loc[samples.truth == "small", "gene5"] = -2
    calls.to_csv("calls.csv")
    mvjax.succeeds("cluster rna.csv protein.csv calls.csv -k 3")
    markers = pd.read_csv("mvjax-out/markers.csv").query("view == 'calls' and cluster == 2").set_index("feature")
    assert markers.effect_size["gene5"] < -3
    assert markers.mean_inside["gene5"] == -2


def test_clusters_in_noise_are_called_weak_everywhere(mvjax, samples):
    for name, table in {"rna": samples.rna, "protein": samples.protein}.items():
        (0 * table + np.random.default_rng(len(name)).normal(size=table.shape)).to_csv(f"{name}.csv")
    assert "clusters are weak" in mvjax.succeeds(CLUSTER)
    assert mvjax.summary()["weak"] is True
    assert b"clusters are weak" in mvjax.files()["report.html"]


def test_a_view_of_noise_is_called_uninformative(mvjax, samples):
    (0 * samples.protein + np.random.default_rng(0).normal(size=(60, 8))).to_csv("protein.csv")
    assert "protein is uninformative and was left out: its columns" in mvjax.succeeds(CLUSTER)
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
        (pipeline, "fit", KeyboardInterrupt(), ""),
        (pipeline, "fit", FloatingPointError("The loss is NaN."), "Error: The loss is NaN.\n"),
        (pipeline, "fit", MemoryError(), "Error: There is not enough memory.\n"),
        (
            pipeline,
            "fit",
            JaxRuntimeError("RESOURCE_EXHAUSTED: 9GiB\nBuffers: ..."),
            "Error: The device ran out of memory (RESOURCE_EXHAUSTED: 9GiB). "
            "Free it, or use the host's by setting JAX_PLATFORMS=cpu.\n",
        ),
        (pipeline, "fit", JaxRuntimeError("INTERNAL: no cuDNN"), "Error: JAX could not run: INTERNAL: no cuDNN\n"),
        (np.lib.format, "write_array_header_1_0", KeyboardInterrupt(), ""),
        (
            np.lib.format,
            "write_array_header_1_0",
            OSError(errno.ENOSPC, "No space left on device"),
            "Error: No space left on device.\n",
        ),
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


def test_the_device_is_printed_first(table_results):
    printed = (table_results.parent / "stdout").read_text()
    assert printed.startswith(f"Device: {jax.device_count()} x {jax.devices()[0].device_kind}\n")


def test_the_demo_scores_and_writes_both_methods(mvjax, empty_folder):
    assert mvjax.succeeds("demo --out demo").count("NMI") == 2
    for method in ("vmccd", "lgmgc"):
        assert set(mvjax.files(f"demo/{method}")) == set(RESULTS)
        assert mvjax.summary(f"demo/{method}")["scores"]["nmi"] > 0.7
    mvjax.refuses("demo --out demo", "--overwrite")
