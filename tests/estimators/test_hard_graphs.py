"""Hard cases for LGMGC, at default settings."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from jax.experimental.sparse import BCOO
from sklearn.cluster import KMeans

import mvjax
from mvjax import LGMGC
from tests.planted import ari, blobs, classes, layer, layers, nmi

TRUTH = classes(400, 4)
FEATURES = blobs(TRUTH, 32, 3.0)
LAYERS = layers(TRUTH)


def fit(features, graphs, k=4, **options):
    return LGMGC(k, random_state=0, **options).fit(features, graphs=graphs)


def without(edges, nodes):
    keep = sp.diags_array(1.0 - np.isin(np.arange(edges.shape[0]), nodes))
    return sp.csr_array(keep @ edges @ keep)


@pytest.mark.parametrize("with_features", [True, False])
@pytest.mark.parametrize("place", range(3))
def test_a_bit_that_only_one_layer_shows_is_kept(place, with_features):
    graphs = layers(TRUTH % 2, degree=20)
    graphs.insert(place, layer(TRUTH // 2, 20, seed=5))
    assert ari(TRUTH, fit(blobs(TRUTH, 32, 2.5) if with_features else None, graphs).labels_) > 0.9


@pytest.mark.parametrize("features", [FEATURES, None], ids=["features", "none"])
@pytest.mark.parametrize("degree", [3, 12, 100])
def test_a_layer_of_noise_is_named_and_does_no_harm(features, degree):
    model = fit(features, [*LAYERS, layer(TRUTH, degree, 0, seed=9)])
    assert model.uninformative_views_ == ["graph2"]
    assert ari(TRUTH, model.labels_) > ari(TRUTH, fit(features, LAYERS).labels_) - 0.02


def test_features_of_noise_do_not_hide_the_communities():
    model = fit(np.random.default_rng(0).standard_normal((400, 32)), LAYERS)
    assert ari(TRUTH, model.labels_) > 0.95
    assert model.uninformative_views_ == ["features"]


def test_a_graph_of_noise_does_not_hide_the_features():
    assert ari(TRUTH, fit(blobs(TRUTH, 32, 1.2), [layer(TRUTH, 10, 0)]).labels_) > 0.95


def test_a_few_attributes_do_not_hide_the_communities():
    attributes = pd.DataFrame({"site": np.array(["a", "b"])[TRUTH % 2], "age": np.arange(400) % 37})
    assert ari(TRUTH, fit(attributes, LAYERS).labels_) > 0.95


def reported(share_right, seed=1):
    """Each node's class as a category, or else a random one."""
    rng = np.random.default_rng(seed)
    classes = np.where(rng.random(400) < share_right, TRUTH, rng.integers(4, size=400))
    return pd.DataFrame({"department": np.array([*"abcd"])[classes], "sex": rng.choice(["f", "m"], 400)})


@pytest.mark.parametrize("k", [4, "auto"])
@pytest.mark.parametrize(
    "features", [reported(0.4), reported(0.7), blobs(TRUTH, 6, 3.0)], ids=["40%", "70%", "numbers"]
)
def test_attributes_that_only_lean_toward_the_communities_do_not_replace_them(features, k):
    assert ari(TRUTH, fit(features, [layer(TRUTH, 20)], k).labels_) > 0.95


def test_a_category_and_a_faint_graph_are_better_than_either():
    attributes, graphs = reported(0.7), [layer(TRUTH, 8, 0.55)]
    alone = ari(TRUTH, pd.factorize(attributes.department)[0]), ari(TRUTH, fit(None, graphs).labels_)
    assert ari(TRUTH, fit(attributes, graphs).labels_) > max(alone) + 0.05


def test_clear_measurements_keep_the_groups_that_the_graph_lacks():
    finer = 2 * TRUTH + classes(400, 2, seed=1)
    assert ari(finer, fit(blobs(finer, 20, 0.5), LAYERS, 8).labels_) > 0.9


@pytest.mark.parametrize("noise", [0.5, 1.0, None])
@pytest.mark.parametrize("k", [5, "auto"])
def test_a_large_class_stays_whole_and_small_ones_survive(noise, k):
    truth = np.repeat(range(5), [800, 200, 50, 30, 20])
    model = fit(noise and blobs(truth, 32, noise), layers(truth, inside=0.95), k)
    assert (model.labels_ == truth).mean() > 0.99


def test_five_times_the_training_costs_no_point():
    graphs = layers(TRUTH, degree=6, inside=0.6)
    long = fit(FEATURES, graphs, epochs=5 * LGMGC().epochs)
    assert nmi(TRUTH, long.labels_) >= nmi(TRUTH, fit(FEATURES, graphs).labels_) - 0.01


@pytest.mark.parametrize(("degree", "inside"), [(3, 0.7), (150, 0.3)])
def test_thin_and_thick_graphs_beat_the_features_alone(degree, inside):
    alone = ari(TRUTH, KMeans(4, n_init=10, random_state=0).fit_predict(FEATURES))
    assert ari(TRUTH, fit(FEATURES, layers(TRUTH, degree=degree, inside=inside)).labels_) > alone + 0.1


@pytest.mark.parametrize("features", [np.random.default_rng(0).standard_normal((400, 32)), None], ids=["noise", "none"])
def test_no_structure_gives_labels_called_weak(features):
    model = fit(features, layers(TRUTH, inside=0))
    assert model.weak_
    assert set(model.labels_) == {0, 1, 2, 3}


def test_clear_structure_is_not_called_weak():
    assert not fit(FEATURES, LAYERS).weak_


@pytest.mark.parametrize("with_features", [True, False])
def test_isolated_nodes_follow_what_they_have(with_features):
    features = blobs(TRUTH, 32, 1.0) if with_features else None
    if with_features:
        features[0] = np.nan
    graphs = [without(LAYERS[0], range(60)), without(LAYERS[1], [0, 1, *range(60, 120)]), sp.csr_array((400, 400))]
    model = fit(features, graphs)
    blank = [0] if with_features else [0, 1]
    assert model.n_uninformed_ == len(blank)
    assert model.confidence_[blank].max() == 0.25 < np.delete(model.confidence_, blank).min()
    assert np.isfinite(model.embedding_).all()
    assert ari(np.delete(TRUTH, blank), np.delete(model.labels_, blank)) > 0.97
    assert model.view_weights_[2] == 0


FORMS = {
    "one direction": lambda a: sp.triu(a),
    "self-loops": lambda a: a + 5 * sp.eye_array(400),
    "another unit of weight": lambda a: 1e-3 * a,
    "dense integers": lambda a: a.toarray().astype(int),
    "booleans": lambda a: a.astype(bool).tolil(),
    "BCOO": lambda a: BCOO.from_scipy_sparse(a),
    "NetworkX": nx.from_scipy_sparse_array,
    "repeated edges": lambda a: nx.MultiGraph(
        nx.compose(nx.empty_graph(400, nx.MultiGraph), nx.MultiGraph(list(zip(*a.nonzero(), strict=True))))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_graph_written_another_way_gives_the_same_labels(form):
    np.testing.assert_array_equal(fit(FEATURES, list(map(FORMS[form], LAYERS))).labels_, fit(FEATURES, LAYERS).labels_)


def test_weights_alone_can_carry_the_communities():
    rng = np.random.default_rng(0)
    weights = rng.random((400, 400)) * np.where(TRUTH[:, None] == TRUTH, 1e4, 2e3)
    assert ari(TRUTH, fit(None, [weights]).labels_) == 1


@pytest.mark.parametrize("features", ["none", "noise", "first", "both"])
@pytest.mark.slow
def test_fixed_weights_choose_between_conflicting_layers(features):
    truths = [TRUTH, classes(400, 4, seed=1)]
    graphs = [layer(truth, 20, 0.9) for truth in truths]
    shown = [blobs(truth, 32, 1.5, seed) for seed, truth in enumerate(truths)]
    features = {"none": None, "noise": blobs(0 * TRUTH, 32), "first": shown[0], "both": np.hstack(shown)}[features]
    for truth, weights in zip(truths, [(1, 0), (0, 1)], strict=True):
        assert ari(truth, fit(features, graphs, view_weights=weights).labels_) > 0.95
    twos, ones = (fit(features, graphs, view_weights=(weight, weight)) for weight in (2, 1))
    np.testing.assert_array_equal(twos.labels_, ones.labels_)
    np.testing.assert_array_equal(twos.view_weights_, [0.5, 0.5])


@pytest.mark.slow
@pytest.mark.parametrize("n", [12, 54, 255, 256, 257])
@pytest.mark.parametrize("with_features", [True, False])
def test_any_number_of_nodes(n, with_features):
    truth = classes(n, 3)
    features = blobs(truth, 32, 0.5) if with_features else None
    model = fit(features, layers(truth, degree=8, inside=0.97), 3)
    assert ari(truth, model.labels_) == 1
    if with_features and n > 12:
        assert model.predict(features[[5]], graphs=[np.zeros((1, 1))] * 2).tolist() == [model.labels_[5]]


def test_equal_nodes_get_equal_labels():
    rows = np.r_[np.zeros(30, int), 30:100]
    truth = classes(100, 4)
    model = fit(blobs(truth, 32)[rows], [edges[rows][:, rows] for edges in layers(truth)])
    assert len(set(model.labels_[:30])) == 1
    assert ari(truth[rows], model.labels_) > 0.95


@pytest.mark.parametrize("with_features", [True, False])
@pytest.mark.parametrize("with_ids", [True, False])
def test_new_nodes_with_edges_in_one_of_five_layers(with_features, with_ids, tmp_path):
    truth, ids = classes(450, 4), np.array([f"n{i}" for i in range(450)])
    graphs = [
        edges if index == 2 else without(edges, range(400, 450))
        for index, edges in enumerate(layers(truth, 5, inside=0.9))
    ]
    features = blobs(truth, 32, 1.5)

    def inputs(nodes):
        index = ids[nodes]
        matrices = [edges[nodes][:, nodes].toarray() for edges in graphs]
        table = pd.DataFrame(features[nodes], index) if with_ids else features[nodes]
        return table if with_features else None, [pd.DataFrame(a, index, index) if with_ids else a for a in matrices]

    model = fit(*inputs(np.arange(400)))
    model.save(tmp_path / "model")
    order = np.arange(450)[:: -1 if with_ids else 1]
    new_features, new_graphs = inputs(order)
    labels = mvjax.load(tmp_path / "model").predict(new_features, graphs=new_graphs)[order]
    number_of = [np.bincount(model.labels_[truth[:400] == label]).argmax() for label in range(4)]
    assert (labels[400:] == np.take(number_of, truth[400:])).mean() >= 0.98
    np.testing.assert_array_equal(labels[:400], model.labels_)


def test_separate_cliques_are_found():
    assert ari(TRUTH, fit(None, [TRUTH[:, None] == TRUTH]).labels_) == 1


def test_training_on_a_sample_labels_all_nodes():
    assert ari(TRUTH, fit(FEATURES, LAYERS, max_samples=150).labels_) > 0.9


@pytest.mark.parametrize("k", [2, 7, 12])
@pytest.mark.parametrize("n_features", [128, 0])
@pytest.mark.slow
def test_the_count_is_exact_on_planted_data(k, n_features):
    data = mvjax.datasets.planted_graph(1500, k, n_features=n_features, degree=10 if n_features else 20)
    assert fit(data.features, data.graphs, "auto").n_clusters_ == k
