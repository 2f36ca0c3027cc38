"""Batches, tissues, annotations and survival, from files to results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvjax import LGMGC, spatial_graph

CLUSTER = "cluster rna.csv protein.csv -k 3 --labels truth.csv"
PREDICT = "predict mvjax-out/model.safetensors rna.csv protein.csv --labels truth.csv --out new"


def test_one_table_is_enough_whichever_way_it_lies(mvjax, samples):
    samples.rna.T.to_csv("rna.csv")
    printed = mvjax.succeeds("cluster rna.csv -k 3 --labels truth.csv")
    assert "Samples are s0, s1, s2, ... and features are gene0, gene1, gene2, ..." in printed
    assert (mvjax.summary()["cluster_sizes"], mvjax.summary()["scores"]["acc"]) == ([30, 20, 10], 1)


def test_a_batch_is_corrected_at_the_fit_and_in_new_samples(mvjax, samples):
    def save(donors):
        donor = np.resize(donors, 60)
        for name, table in {"rna": samples.rna, "protein": samples.protein}.items():
            shift = np.random.default_rng(len(donors[0])).normal(0, 2, table.shape[1])
            (table + np.outer(donor == donors[0], shift)).assign(donor=donor).to_csv(f"{name}.csv")

    save(["ann", "bob"])
    assert "Batches: donor (2)" in mvjax.succeeds(f"{CLUSTER} --batch donor")
    assert [view["n_features"] for view in mvjax.summary()["views"]] == [12, 8]
    assert mvjax.summary()["scores"]["acc"] == 1
    save(["carol", "dan"])
    mvjax.refuses(PREDICT, "model.safetensors", "--batch donor")
    mvjax.succeeds(f"{PREDICT} --batch donor")
    assert mvjax.clusters("new").cluster.equals(mvjax.clusters().cluster)


def test_a_sample_without_a_batch_is_refused(mvjax, samples):
    pd.Series(np.resize(["a", "b"], 60), samples.rna.index, name="run").drop("s17").to_csv("runs.csv")
    mvjax.refuses(f"{CLUSTER} --batch runs.csv:run", "s17", "run")


@pytest.fixture
def places(samples):
    """A grid of 12 by 5 spots with a band for each class, saved as xy.csv in another order than the tables."""
    place = samples.truth.map({"big": 0, "mid": 1, "small": 2}).rank(method="first") - 1
    places = pd.DataFrame({"x": place // 5, "y": place % 5})
    places[::-1].to_csv("xy.csv")
    return places


def test_narrow_domains_with_clear_features_are_kept(mvjax, places):
    mvjax.succeeds(f"{CLUSTER} --coordinates xy.csv")
    assert mvjax.summary()["scores"]["acc"] == 1


def test_a_tissue_is_clustered_and_predicted_by_its_coordinates(mvjax, samples, places):
    assert "spatial: " in mvjax.succeeds(f"{CLUSTER} --coordinates xy.csv")
    features = {"rna": samples.rna, "protein": samples.protein}
    expected = LGMGC(3, random_state=0).fit_predict(features, graphs={"spatial": spatial_graph(places)})
    assert (mvjax.summary()["method"], mvjax.clusters().cluster.tolist()) == ("LGMGC", expected.tolist())
    mvjax.refuses(PREDICT, "--coordinates")
    mvjax.succeeds(f"{PREDICT} --coordinates xy.csv")
    assert mvjax.clusters("new").cluster.equals(mvjax.clusters().cluster)


@pytest.mark.parametrize("option", ["--spatial", "--batch truth.csv:group"])
def test_a_plain_model_takes_no_tissue_and_no_batch(mvjax, samples, table_results, option):
    mvjax.refuses(f"predict {table_results}/model.safetensors rna.csv protein.csv {option}", option.split()[0])


def test_annotations_and_survival_describe_the_clusters_and_leave_them_alone(mvjax, samples, table_results):
    is_small = samples.truth == "small"
    clinical = {"stage": np.where(is_small, "IV", "I"), "sex": np.resize(["f", "m"], 60), "group": samples.truth}
    clinical |= {"months": np.where(is_small, 1, 100) + np.arange(60) / 10, "dead": True}
    pd.DataFrame(clinical).to_csv("clinical.csv")
    printed = mvjax.succeeds(f"{CLUSTER} --annotations clinical.csv --survival months,dead --all-markers --figures")
    summary = mvjax.summary()
    effects = {found["name"]: found["effect_size"] for found in summary["annotations"]}
    assert effects["stage"] > 0.9 > 0.3 > effects["sex"]
    assert "group" not in effects
    assert summary["survival"]["p_value"] < 1e-3
    assert "follow the clusters: stage (" in printed
    assert f"log-rank p = {summary['survival']['p_value']:.2g}, on 60 samples" in printed
    assert Path("mvjax-out/clusters.csv").read_bytes() == (table_results / "clusters.csv").read_bytes()
    assert len(pd.read_csv("mvjax-out/markers.csv")) == 3 * (12 + 8)
    assert Path("mvjax-out/figures/survival.svg").is_file()
