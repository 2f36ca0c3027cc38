from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from mvjax import __version__, datasets, pipeline
from mvjax.cluster.rules import Communities
from mvjax.data import Graph, Table
from mvjax.methods import lgmgc
from mvjax.prepare import align

LABELS = np.arange(60) % 3


def with_model(result, **fields):
    return replace(result, model=result.model._replace(**fields))


def test_it_states_what_was_run_and_cites_only_that(made_up, publish):
    summary = publish(*made_up(LABELS, {"site": np.repeat(["a", "b"], 30)}))
    for said in (
        f"60 samples were clustered with mvjax {__version__} (seed 7).",
        "The table 'rna' (6 features) was clipped at outliers and scaled",
        "found by VMC-CD without training (Entropy 26:470, 2024)",
        "k-means, refined into a Gaussian mixture",
        "The number of clusters, 3, was given.",
    ):
        assert said in summary["methods"]
    assert not any(word in summary["methods"] for word in ("LGMGC", "Batch", "Training", "Kruskal", "log-rank"))
    assert [reference.split()[0] for reference in summary["references"]] == ["View-driven", "Hennig", "Bergsma"]


def test_options_that_were_off_are_not_claimed(made_up, publish):
    result, samples = made_up(LABELS)
    config = replace(result.model.config, n_clusters="auto", mixture=False, merge=False, random_state=None)
    methods = publish(with_model(result, config=config), samples)["methods"]
    assert all(said in methods for said in ("partitioned by k-means.", "chosen from the data", "no fixed seed"))
    assert "populations" not in methods


def test_vmccd_is_not_cited_for_the_fallbacks_clusters(made_up, publish):
    result, samples = made_up(LABELS)
    summary = publish(with_model(result, encoder=result.model.encoder._replace(uses_codes=False)), samples)
    assert "found by clustering the principal components" in summary["methods"]
    assert "Entropy" not in str([summary["methods"], summary["references"]])


@pytest.mark.parametrize("command", ["cluster", "predict"])
def test_batch_correction_is_cited_and_symphony_only_for_new_samples(made_up, publish, command):
    result, samples = made_up(LABELS)
    preparation = result.model.preparation._replace(correction={"donor": {}})
    methods = publish(with_model(result, preparation=preparation), samples, command)["methods"]
    assert "Batch effects of 'donor'" in methods
    assert ("Symphony" in methods) == ("were assigned" in methods) == (command == "predict")


def test_lgmgc_is_cited_unless_the_clusters_are_communities_of_the_graph(publish):
    data = datasets.planted_graph(200, 3)
    samples = align(
        {"features": Table(data.features)}, {name: Graph(sp.csr_array(a)) for name, a in data.graphs.items()}
    )
    result = pipeline.fit(samples, lgmgc.METHOD, lgmgc.Config(n_clusters=3, epochs=0, random_state=0))
    assert "found by LGMGC without training (Electronics 13:1788, 2024)" in publish(result, samples)["methods"]

    result = with_model(result, hierarchy=result.model.hierarchy._replace(rule=Communities(result.clusters.leaves)))
    result = replace(result, embedded=result.embedded._replace(graph=sp.eye_array(200, format="csr")))
    methods = publish(result, samples)["methods"]
    assert "found by the Louvain method" in methods
    assert not any(word in methods for word in ("LGMGC", "Electronics", "k-means"))
