"""Levels, `cut`, stability, many communities and steadiness."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp

import mvjax
from mvjax import LGMGC, VMCCD
from tests.cases import many_communities, planted
from tests.planted import ari, blobs, classes, layer, views

TYPES = classes(600, 6)
LINEAGES = TYPES // 3
NESTED = [
    2 * blobs(LINEAGES, width, 0, seed) + blobs(TYPES, width, 0.5, seed + 5) for seed, width in enumerate((20, 30))
]


@pytest.fixture(scope="module", params=["tables", "graph"])
def nested(request):
    """A fitted model of six types in two lineages, and the arguments of its `predict`."""
    if request.param == "tables":
        return VMCCD(random_state=0).fit(NESTED), (NESTED,), {}
    graphs = {"graphs": [layer(TYPES, 16, 0.9) + layer(LINEAGES, 4, 1)]}
    return LGMGC(random_state=0).fit(NESTED[0], **graphs), (NESTED[0],), graphs


def test_the_levels_are_nested_and_hold_lineages_and_types(nested):
    model = nested[0]
    assert list(model.levels_) == sorted(model.levels_)
    assert len(model.levels_) <= 5
    assert all(len(set(labels)) == count for count, labels in model.levels_.items())
    np.testing.assert_array_equal(model.levels_[model.n_clusters_], model.labels_)
    for coarse, fine in pairwise(model.levels_.values()):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    assert (ari(LINEAGES, model.levels_[2]), ari(TYPES, model.labels_)) == (1, 1)


def test_levels_are_saved_and_predicted(nested, tmp_path):
    model, inputs, keywords = nested
    model.save(tmp_path / "model")
    loaded = mvjax.load(tmp_path / "model")
    np.testing.assert_equal(loaded.predict_levels(*inputs, **keywords), model.levels_)
    np.testing.assert_array_equal(loaded.cut(2).predict(*inputs, **keywords), model.levels_[2])
    with pytest.raises(ValueError, match="only at its levels"):
        loaded.cut(77)


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_cut_gives_a_fitted_copy_without_training(nested, count, monkeypatch):
    model, inputs, keywords = nested
    before = model.labels_.copy()
    for core in (mvjax.methods.lgmgc.training, mvjax.methods.vmccd.core):
        monkeypatch.setattr(core, "run_epochs", None)
    copy = model.cut(count)
    assert (copy.n_clusters, copy.n_clusters_, len(set(copy.labels_)), len(copy.stability_)) == (count,) * 4
    np.testing.assert_array_equal(copy.predict(*inputs, **keywords), copy.labels_)
    np.testing.assert_array_equal(model.labels_, before)
    assert copy.view_agreement_ != model.view_agreement_


@pytest.mark.parametrize("count", [0, 2.5, "auto", 601])
def test_cut_refuses_an_impossible_count(nested, count):
    with pytest.raises(ValueError, match=r"count from 1|n_clusters must be"):
        nested[0].cut(count)


def test_slices_of_a_class_are_less_stable_than_whole_classes():
    truth = classes(600, 3)
    model = VMCCD(4, random_state=0).fit(views(truth))
    is_whole = np.bincount(model.labels_) == 200
    assert is_whole.sum() == 2
    assert model.stability_[is_whole].min() > 0.95 > 0.8 > model.stability_[~is_whole].max()


def test_a_rare_population_gets_its_own_cluster_in_the_default():
    truth = np.repeat(range(4), [1000, 1000, 1000, 12])
    assert ari(truth, VMCCD(random_state=0).fit(views(truth)).labels_) == 1


@pytest.fixture(scope="module")
def crowded():
    case = many_communities(np.random.default_rng(0), 200)
    return case, LGMGC(random_state=0).fit(graphs=case.graphs)


def test_more_communities_than_an_embedding_holds_come_from_the_graph(crowded):
    case, model = crowded
    assert ari(case.truth, model.labels_) > 0.99
    assert (model.uses_codes_, model.weak_) == (False, False)
    assert "Louvain" in model.found_by_
    assert np.median(model.stability_) > 0.9


@pytest.mark.parametrize("count", [50, 200, 260])
def test_communities_can_be_cut_to_any_count(crowded, count):
    case, model = crowded
    labels = model.cut(count).labels_
    assert len(set(labels)) == count
    assert mvjax.metrics.score(case.truth, labels)["nmi"] > 0.8


def test_new_nodes_join_the_community_of_their_neighbours(crowded, tmp_path):
    case, model = crowded
    model.save(tmp_path / "model")
    edges = case.graphs[0]
    larger = sp.block_array([[edges, edges[:, :50]], [edges[:50], None]])
    loaded = mvjax.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(graphs=[larger]), np.r_[model.labels_, model.labels_[:50]])
    np.testing.assert_allclose(loaded.predict_proba(graphs=[edges]).max(1), model.confidence_, atol=1e-5)


def test_many_communities_are_found_beside_features_too():
    rng = np.random.default_rng(0)
    truth = classes(6000, 200)
    model = LGMGC(random_state=0).fit(blobs(truth, 64, 3), graphs=[planted(rng, truth, 20, 0.7)])
    assert ari(truth, model.labels_) > 0.99


def test_the_pieces_of_a_very_sparse_graph_are_not_taken_for_communities():
    pieces = np.arange(1600) // 4
    truth = pieces % 4
    cliques = sp.csr_array(np.float32(pieces[:, None] == pieces))
    features = blobs(truth, 64, 1) + blobs(pieces, 64, 0, seed=1)
    assert ari(truth, LGMGC(random_state=0).fit_predict(features, graphs=[cliques])) > 0.95


def test_the_seed_and_the_row_order_hardly_matter_in_a_small_cohort():
    truth = classes(100, 4)
    data, found = [blobs(truth, width, 6, seed) for seed, width in enumerate((300, 200))], []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(100)
        found.append(VMCCD(4, random_state=seed).fit_predict([view[order] for view in data])[order.argsort()])
    assert min(ari(found[0], other) for other in found[1:]) > 0.95
