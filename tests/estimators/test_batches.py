"""Batches, one table, and tissues."""

import numpy as np
import pandas as pd
import pytest

import mvjax
from mvjax import LGMGC, VMCCD
from mvjax.prepare.batches import fit_correction
from mvjax.prepare.spatial import spatial_graph
from tests.cases import reads
from tests.planted import ari, blobs, classes, layers, nmi

TRUTH = classes(900, 5)
BATCH = classes(900, 3, seed=1)


def measured(truth, batch, effect=1.5, width=60, seed=0, noise=1.5):
    """Each batch shifts all its samples, and each class in it a little more."""
    rng = np.random.default_rng([seed, 3])
    shifts, interactions = rng.normal(size=(20, width)), 0.4 * rng.normal(size=(20, 20, width))
    return blobs(truth, width, noise, seed) + effect * shifts[batch] + min(effect, 1) * interactions[batch, truth]


def fit(tables, batch, k=5):
    return VMCCD(k, random_state=0).fit(tables, batch=batch)


@pytest.mark.parametrize("effect", [0.7, 1.5, 5])
@pytest.mark.parametrize("k", [5, "auto"])
def test_the_clusters_do_not_follow_the_batch(effect, k):
    model = fit([measured(TRUTH, BATCH, effect)], BATCH, k)
    assert ari(TRUTH, model.labels_) > 0.95
    assert model.cautions_ == []


def test_both_methods_need_the_correction_and_take_it():
    tables, graphs = [measured(TRUTH, BATCH, 3, seed=seed) for seed in (0, 1)], layers(TRUTH, 1, degree=2, inside=0.4)
    for batch, is_right in ((None, False), (BATCH, True)):
        found = fit(tables, batch), LGMGC(5, random_state=0).fit(tables[0], graphs=graphs, batch=batch)
        assert [ari(TRUTH, model.labels_) > 0.9 for model in found] == [is_right] * 2


def test_several_factors():
    site = classes(900, 2, seed=2)
    table = measured(TRUTH, BATCH) + 2 * np.random.default_rng(5).normal(size=(2, 60))[site]
    assert ari(TRUTH, fit([table], pd.DataFrame({"donor": BATCH, "site": site})).labels_) > 0.95


@pytest.mark.parametrize("owner", range(3))
@pytest.mark.parametrize("seed", range(3))
def test_a_type_that_only_one_batch_has_stays_its_own_cluster(owner, seed):
    batch = np.where(TRUTH == 4, owner, np.digitize(np.arange(900), [500, 780]))
    assert ari(TRUTH, fit([measured(TRUTH, batch, seed=seed)], batch).labels_) > 0.95


@pytest.mark.parametrize("size", [2, 30])
def test_a_far_group_does_not_drag_its_batch_along(size):
    rng = np.random.default_rng(0)
    points, batch = blobs(TRUTH, 20, 1.0, 0).astype(np.float32), pd.Categorical((np.arange(900) % 3 == 0).astype(str))
    far = np.flatnonzero(batch == "True")[:size]
    points[far] += 15 * rng.normal(size=20).astype(np.float32)
    moves = np.delete(fit_correction(rng, points, batch)(points, batch) - points, far, axis=0)
    is_own = np.delete(batch == "True", far)
    assert np.linalg.norm(moves[is_own].mean(0) - moves[~is_own].mean(0)) < 1


@pytest.mark.parametrize("effect", [0, 1.5])
def test_batches_of_very_different_sizes_and_make_up(effect):
    counts = [[500, 300, 20, 20, 0], [10, 10, 200, 100, 40], [0, 12, 0, 0, 12]]
    batch, truth = np.divmod(np.repeat(np.arange(15), np.ravel(counts)), 5)
    assert ari(truth, fit([measured(truth, batch, effect)], batch).labels_) > 0.95


def test_declaring_a_batch_without_an_effect_costs_no_point():
    table, batch = measured(TRUTH, BATCH, 0, noise=3), classes(900, 12, seed=3)
    assert nmi(TRUTH, fit([table], batch).labels_) > nmi(TRUTH, fit([table], None).labels_) - 0.01


def test_batches_that_lack_a_whole_view():
    tables = [measured(TRUTH, BATCH, seed=seed) for seed in (0, 1)]
    tables[0][BATCH == 0] = tables[1][BATCH == 1] = np.nan
    assert ari(TRUTH, fit(tables, BATCH).labels_) > 0.93


def test_groups_that_are_the_batches_get_a_caution():
    assert "cannot be told apart" in " ".join(fit([measured(BATCH, BATCH)], BATCH, 3).cautions_)


def test_a_new_batch_is_mapped_onto_the_saved_clusters(tmp_path):
    table, old = measured(TRUTH, BATCH, 3), BATCH < 2
    fitted = fit([table[old]], BATCH[old])
    fitted.save(tmp_path / "model")
    model = mvjax.load(tmp_path / "model")
    new = ~old & (TRUTH != 0)
    labels = model.predict([table[new]], batch=["later"] * new.sum())
    assert ari(np.r_[TRUTH[old], TRUTH[new]], np.r_[fitted.labels_, labels]) > 0.95
    np.testing.assert_array_equal(model.predict([table[old][:7]], batch=BATCH[old][:7]), fitted.labels_[:7])
    with pytest.raises(ValueError, match=r"fitted with the batch factor"):
        model.predict([table])


def test_an_undeclared_batch_that_the_clusters_follow_is_named():
    annotations = pd.DataFrame({"donor_id": BATCH, "plate": classes(900, 4, seed=5), "diagnosis": BATCH})
    cautions = VMCCD(5, random_state=0).fit([measured(TRUTH, BATCH, 3)], annotations=annotations).cautions_
    assert len(cautions) == 1
    assert "--batch donor_id" in cautions[0]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (BATCH[1:], "899 rows for 900"),
        (np.where(BATCH, BATCH, np.nan), "no value for the batch"),
        (np.arange(900), "too many to correct"),
        ("donor", "a label for each sample"),
    ],
)
def test_a_bad_batch_is_refused(batch, message):
    with pytest.raises(ValueError, match=message):
        fit([measured(TRUTH, BATCH)], batch)


def test_a_batch_series_is_matched_by_id():
    ids = [f"cell{i}" for i in range(900)]
    table = pd.DataFrame(measured(TRUTH, BATCH), ids)
    np.testing.assert_array_equal(fit([table], pd.Series(BATCH, ids)[::-1]).labels_, fit([table], BATCH).labels_)


def test_one_table_is_clustered_by_its_components_and_says_so():
    model = fit(blobs(TRUTH, 40, 0.7), None)
    assert (ari(TRUTH, model.labels_), model.uses_codes_) == (1, False)
    assert "principal components of the one table" in model.found_by_


@pytest.mark.parametrize("n_axes", [2, 3])
def test_tissue_domains_that_differ_in_their_mix_of_cell_types(n_axes):
    rng, section = np.random.default_rng(0), np.arange(6000) % 2
    places = rng.random((6000, n_axes))
    domain = 1 * (places[:, 0] > 0.5)
    kind = np.where(rng.random(6000) < 0.6, domain, rng.integers(4, size=6000))
    counts = rng.poisson(reads(rng, kind, 200, 1, 0.1, 4) * rng.lognormal(0, 0.4, (2, 200))[section])
    graph = spatial_graph(places, section)
    model = LGMGC(2, random_state=0).fit(counts, graphs=graph, batch=section)
    assert ari(domain, model.labels_) > 0.8
    np.testing.assert_array_equal(model.predict(counts, graphs=graph, batch=section), model.labels_)


def test_the_spatial_graph_stays_within_sections_and_treats_a_grid_evenly():
    grid = np.argwhere(np.ones((9, 9)))
    graph = spatial_graph(np.vstack([grid, grid, [[0, 0]]]), np.repeat(["a", "b", "lone"], [81, 81, 1]))
    assert graph[:81, 81:].nnz == graph[[162]].nnz == 0
    assert set(graph[[40]].indices) == {30, 31, 32, 39, 41, 48, 49, 50}


@pytest.mark.parametrize(("xy", "message"), [(np.ones((5, 4)), "2 or 3 columns"), ([[0, 1], [1, np.nan]], "Sample 1")])
def test_bad_coordinates_are_refused(xy, message):
    with pytest.raises(ValueError, match=message):
        spatial_graph(xy)
