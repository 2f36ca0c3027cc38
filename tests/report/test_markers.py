import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mvjax.data import Table
from mvjax.prepare.survey import surveyed
from mvjax.report import markers

LABELS = np.arange(300) % 3
FORMS = pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csr_array])


def find_markers(tables, labels, ids=None, **keywords):
    rows = {
        name: np.arange(len(labels)) if ids is None else table.ids.get_indexer(ids) for name, table in tables.items()
    }
    views = surveyed({name: (table, rows[name]) for name, table in tables.items()})
    return pd.concat([part.strongest() for part in markers.compare_clusters(views, labels, **keywords)])


@pytest.fixture
def values():
    """Feature c is raised in cluster c; the last is constant, and the others are noise."""
    values = np.random.default_rng(0).normal(size=(300, 8))
    values[np.arange(300), LABELS] += 3
    values[:, -1] = 0.1
    return values


@FORMS
def test_effect_sizes_are_cohens_d_without_the_missing_values(values, form, monkeypatch):
    monkeypatch.setattr(markers, "_VALUES_PER_BLOCK", 500)
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    values[:5] = values[:, 6] = np.nan
    given = form(values.copy())
    found = find_markers({"a": Table(given)}, LABELS)
    assert found.groupby("cluster").feature.first().tolist() == ["0", "1", "2"]
    assert not found.feature.isin(["6", "7"]).any()
    for row in found.itertuples():
        inside, outside = (values[rows, int(row.feature)] for rows in (row.cluster == LABELS, row.cluster != LABELS))
        means = np.nanmean(inside), np.nanmean(outside)
        assert (row.mean_inside, row.mean_outside) == pytest.approx(means)
        deviation = np.sqrt((np.nanvar(inside) + np.nanvar(outside)) / 2)
        assert row.effect_size == pytest.approx((means[0] - means[1]) / deviation)
    np.testing.assert_array_equal(sp.csr_array(given).toarray(), values)


def test_rows_are_matched_by_id_and_a_huge_offset_changes_nothing(values):
    ids, rows = pd.Index([f"s{i}" for i in range(300)]), np.random.default_rng(0).permutation(300)[:200]
    expected = find_markers({"a": Table(values[rows])}, LABELS[rows])
    found = find_markers({"a": Table(values[rows] + 1e9, ids[rows])}, LABELS, ids)
    assert found.feature.tolist() == expected.feature.tolist()
    np.testing.assert_allclose(found.effect_size, expected.effect_size, rtol=1e-5)


@FORMS
def test_a_deeper_cluster_is_not_marked_by_every_count(form):
    rates = np.full((300, 50), 30.0) * np.where(LABELS == 0, 3, 1)[:, None]
    rates[LABELS == 1, 4] *= 3
    counts = np.random.default_rng(0).poisson(rates)
    counts[7] = 0
    found = find_markers({"rna": Table(form(counts))}, LABELS, counts=["rna"])
    assert found[found.effect_size > 1][["cluster", "feature"]].to_numpy().tolist() == [[1, "4"]]


def test_a_perfect_marker_has_a_finite_effect():
    found = find_markers({"a": Table(np.eye(3, dtype=bool)[LABELS])}, LABELS)
    assert found.effect_size.max() == pytest.approx(1 / np.sqrt(0.01 * 2 / 9))


def test_noise_and_a_lone_sample_have_next_to_no_markers():
    noise = np.random.default_rng(0).normal(size=(300, 2000))
    assert len(find_markers({"noise": Table(noise)}, LABELS)) <= 2
    assert find_markers({"noise": Table(noise[:1])}, np.array([2])).empty


@FORMS
@pytest.mark.parametrize("counts", [(), ["a"]])
def test_a_few_clusters_at_a_time_give_the_same_markers(values, form, counts, monkeypatch):
    tables, labels = {"a": Table(form(np.abs(values)))}, np.where(np.arange(300) < 20, -1, LABELS)
    expected = find_markers(tables, labels, counts=counts)
    monkeypatch.setattr(markers, "_PAIRS_PER_COMPARISON", 16)
    pd.testing.assert_frame_equal(find_markers(tables, labels, counts=counts).set_axis(expected.index), expected)


def test_every_feature_can_be_written_ranked_and_with_its_small_effect(made_up, publish, tmp_path):
    publish(*made_up(LABELS), all_markers=True)
    found = pd.read_csv(tmp_path / "markers.csv")
    assert found.groupby("cluster").feature.nunique().tolist() == [6, 6, 6]
    assert found.groupby("cluster").feature.first().tolist() == ["gene0", "gene1", "gene2"]
    assert found.groupby("cluster").effect_size.is_monotonic_decreasing.all()
    assert found.query("feature == 'gene5'").effect_size.abs().between(1e-6, 0.3).all()
