"""Hard cases for VMC-CD, at default settings."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import mvjax
from mvjax import VMCCD
from tests.planted import ari, blobs, classes, nmi, views

TRUTH = classes(300, 4)


def fit(data, k=4, **options):
    return VMCCD(k, random_state=0, **options).fit(data)


@pytest.mark.parametrize(("place", "width"), [(0, 10), (1, 1), (2, 10)])
@pytest.mark.parametrize("fallback", [True, False])
def test_a_bit_that_only_one_view_shows_is_kept(place, width, fallback):
    data = [blobs(TRUTH % 2, 10, 0.5, 1), blobs(TRUTH % 2, 10, 0.5, 2)]
    data.insert(place, 3 * (TRUTH[:, None] // 2) + np.random.default_rng(0).normal(0, 0.4, (300, width)))
    assert ari(TRUTH, fit(data, fallback=fallback).labels_) > 0.98


def test_no_view_wins_by_width_or_scale():
    """Each view shows one bit, so all must count for the 16 classes to come out."""
    truth, rng = classes(480, 16), np.random.default_rng(0)
    bit = [truth >> place & 1 for place in range(4)]
    data = [
        rng.poisson(rng.gamma(2, 3, (2, 2000))[bit[0]]) * 1e6,
        blobs(bit[1], 20, 0.7) * 1e-3,
        rng.random((480, 50)) < rng.choice([0.15, 0.85], (2, 50))[bit[2]],
        sp.csr_array(rng.random((480, 5000)) < rng.choice([0.002, 0.04], (2, 5000))[bit[3]]) * 7.0,
    ]
    assert ari(truth, fit(data, 16).labels_) > 0.95


@pytest.mark.parametrize(("width", "draw"), [(5, "uniform"), (500, "normal"), (100, "poisson")])
@pytest.mark.slow
def test_a_view_of_noise_is_named_and_does_no_harm(width, draw):
    good = views(TRUTH, 2.0)
    model = fit([*good, 100 * getattr(np.random.default_rng(0), draw)(size=(300, width))])
    assert model.uninformative_views_ == ["view2"]
    assert ari(TRUTH, model.labels_) > ari(TRUTH, fit(good).labels_) - 0.04


@pytest.mark.parametrize(("width", "noise"), [(4, 0.15), (20, 0.5), (300, 1.0)])
@pytest.mark.parametrize("k", [5, "auto"])
def test_a_large_class_stays_whole_and_small_ones_survive(width, noise, k):
    truth = np.repeat(range(5), [800, 200, 50, 30, 20])
    model = fit([blobs(truth, width, noise, seed) for seed in (1, 2)], k)
    assert (model.labels_ == truth).mean() > 0.995


@pytest.mark.parametrize("k", [4, "auto"])
def test_knots_of_near_duplicates_do_not_take_the_clusters(k):
    truth, copied = classes(900, 4), np.repeat(range(3), 18)
    jitter = 0.2 * np.random.default_rng(0).standard_normal((len(copied), 200))
    data = [np.vstack([view, view[copied] + jitter]) for view in (blobs(truth, 200, 4, seed) for seed in (1, 2))]
    assert ari(truth, fit(data, k).labels_[:900]) > 0.95


def test_near_duplicate_articles_do_not_set_the_count(benchmark_data):
    assert fit(benchmark_data("bbcsport").views, "auto").n_clusters_ in (5, 6)


@pytest.mark.parametrize("widths", [(2, 3), (20, 30), (400, 30)])
def test_no_structure_gives_labels_called_weak(widths):
    rng = np.random.default_rng(0)
    model = fit([rng.standard_normal((300, width)) for width in widths])
    assert model.weak_
    assert set(model.labels_) == {0, 1, 2, 3}


@pytest.mark.parametrize(("n_factors", "k"), [(1, 2), (2, 4), (10, 4)])
@pytest.mark.slow
def test_one_cloud_that_the_views_share_is_called_weak(n_factors, k):
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((1000, n_factors))
    data = [
        factors @ rng.standard_normal((n_factors, width)) + rng.standard_normal((1000, width)) for width in (20, 30)
    ]
    model = fit(data, k)
    assert (model.weak_, model.uninformative_views_) == (True, [])


def test_one_stretched_cloud_is_called_weak():
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((300, 4))
    data = [shared @ rng.standard_normal((4, width)) + rng.standard_normal((300, width)) for width in (20, 30)]
    assert fit(data).weak_


@pytest.mark.parametrize("noise", [1.0, 2.0])
def test_clear_structure_is_not_called_weak(noise):
    model = fit(views(TRUTH, noise))
    assert not model.weak_
    assert model.uninformative_views_ == []


@pytest.mark.parametrize("fallback", [True, False])
def test_equal_rows_get_equal_labels(fallback):
    truth = classes(100, 4)
    rows = np.r_[np.zeros(30, int), 30:100]
    model = fit([view[rows] for view in views(truth)], fallback=fallback)
    assert len(set(model.labels_[:30])) == 1
    assert np.isfinite(model.embedding_).all()


@pytest.mark.slow
@pytest.mark.parametrize("n", [12, 54, 255, 256, 257])
@pytest.mark.parametrize("fallback", [True, False])
def test_any_number_of_samples(n, fallback):
    truth = classes(n, 4)
    data = views(truth, 0.5)
    model = fit(data, fallback=fallback)
    assert ari(truth, model.labels_) == 1
    assert model.predict([view[[5]] for view in data]).tolist() == [model.labels_[5]]


def test_clusters_do_not_follow_who_lacks_a_view():
    truth = classes(320, 4)
    first, second = views(truth)
    second[:120] = np.nan
    model = fit([first, second])
    assert ari(truth, model.labels_) > 0.95
    assert nmi(np.arange(320) < 120, model.labels_) < 0.02


def test_frames_are_matched_by_id_in_first_seen_order():
    ids = np.array([f"s{i}" for i in range(300)])
    first, second = (pd.DataFrame(view, ids) for view in views(TRUTH))
    model = fit({"a": first[:250], "b": second[50:][::-1]})
    assert model.sample_ids_.tolist() == [*ids[:250], *ids[250:][::-1]]
    assert ari(pd.Series(TRUTH, ids)[model.sample_ids_], model.labels_) > 0.95


def _with_outliers(x, rng):
    x = x.copy()
    x[rng.choice(300, 3), rng.choice(x.shape[1], 3)] = 1e9
    x[7] *= 1e4
    return x


def _read_only(x, _):
    x = np.asfortranarray(x)
    x.flags.writeable = False
    return x


NEIGHBOURS = {
    "outliers": _with_outliers,
    "constant and empty columns": lambda x, _: np.c_[x, np.full(300, 3.3), np.full(300, np.nan), np.zeros(300)],
    "huge offsets": lambda x, rng: x + 1e9 * rng.standard_normal(x.shape[1]),
    "huge positive offsets": lambda x, _: x + 1e12,
    "huge values": lambda x, _: x * 1e100,
    "tiny values": lambda x, _: x * 1e-100,
    "mixed units": lambda x, rng: x * 10.0 ** rng.integers(-6, 6, x.shape[1]),
    "integers": lambda x, _: (x * 10).astype(np.int16),
    "booleans": lambda x, _: x > 0,
    "half precision": lambda x, _: x.astype(np.float16),
    "scattered gaps": lambda x, rng: np.where(rng.random(x.shape) < 0.2, np.nan, x),
    "read-only": _read_only,
    "sparse": lambda x, _: sp.coo_matrix(x.clip(0.5) - 0.5),
    "sparse and huge": lambda x, _: sp.csc_array(1e100 * (x.clip(0.5) - 0.5)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_awkward_values_give_the_same_clusters_and_stay_unchanged(name):
    data = [NEIGHBOURS[name](view, np.random.default_rng(0)) for view in views(TRUTH, 0.8)]
    before = [view.copy() for view in data]
    assert ari(TRUTH, fit(data).labels_) > 0.96
    for old, new in zip(before, data, strict=True):
        np.testing.assert_array_equal(*(x.toarray() if sp.issparse(x) else x for x in (old, new)))


def test_a_constant_view_does_no_harm():
    model = fit([*views(TRUTH), np.ones((300, 3))])
    assert model.uninformative_views_ == ["view2"]
    assert ari(TRUTH, model.labels_) > 0.98


def test_sequencing_depth_does_not_make_clusters():
    rng = np.random.default_rng(0)
    rates = rng.gamma(2, 20, 200) * np.exp(0.2 * rng.standard_normal((4, 200)))
    depth = rng.choice([0.2, 5], (300, 1))
    assert ari(TRUTH, fit([rng.poisson(depth * rates[TRUTH]), blobs(TRUTH, 10, 2.0)]).labels_) > 0.95


@pytest.mark.parametrize(("k", "noise"), [(2, 3.0), (3, 1.0), (7, 3.0), (12, 1.0), (12, 3.0), (20, 3.0)])
def test_the_count_is_exact_on_planted_data(k, noise):
    model = fit(mvjax.datasets.planted_views(1000, k, noise=noise).views, "auto")
    assert model.n_clusters_ == next(iter(model.count_scores_)) == k
    assert len(model.count_scores_) > 3


def test_the_count_sees_nested_clusters():
    data = [blobs(TRUTH % 2, 10, 0.5, 1), blobs(TRUTH % 2, 10, 0.5, 2), blobs(TRUTH // 2, 10, 0.5, 3)]
    assert fit(data, "auto").n_clusters_ == 4


def test_dropping_noise_and_merging_can_be_turned_off():
    truth = np.repeat(range(5), [800, 200, 50, 30, 20])
    assert ari(truth, fit([blobs(truth, 4, 0.15, seed) for seed in (1, 2)], 5, merge=False, epochs=0).labels_) < 0.9
    data = [*views(TRUTH), blobs(0 * TRUTH)]
    kept, dropped = (
        fit(data, drop_noise=flag, epochs=0, embedding_width=None, fallback=False) for flag in (False, True)
    )
    assert 2 * kept.embedding_.shape[1] == 3 * dropped.embedding_.shape[1]


def test_the_fallback_can_be_turned_off():
    assert [fit(views(TRUTH, 2.0), fallback=flag).uses_codes_ for flag in (True, False)] == [False, True]
