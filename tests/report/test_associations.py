import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mvjax.report.annotations import usable_annotations
from mvjax.report.associations import associate


def associations(labels, **columns):
    return associate(usable_annotations(pd.DataFrame(columns)), np.asarray(labels))


def from_table(table):
    rows, columns = (np.repeat(index.ravel(), np.ravel(table)) for index in np.indices(np.shape(table)))
    return associations(rows, kind=pd.Categorical(columns))[0]


def test_chi_squared_agrees_with_scipy_and_v_with_bergsmas_formula():
    table = [[30, 10, 10], [10, 25, 15]]
    found, expected = from_table(table), stats.chi2_contingency(table)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert found.effect_size == pytest.approx(np.sqrt((expected.statistic / 100 - 2 / 99) / (1 - 1 / 99)))
    assert (found.test, found.n, found.n_permutations) == ("chi-squared", 100, 0)


@pytest.mark.parametrize(("table", "exact"), [([[3, 1], [1, 3]], 34 / 70), ([[2, 0], [8, 90]], 10 * 9 / (100 * 99))])
def test_small_counts_get_the_exact_p_value(table, exact):
    found = from_table(table)
    assert found.n_permutations == 9999
    assert found.p_value == pytest.approx(exact, abs=3 * np.sqrt(exact / 9999))
    assert from_table(table) == found


def test_kruskal_wallis_agrees_with_scipy_without_gaps_and_unclustered_samples():
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 3, 200)
    age = np.where(rng.random(200) < 0.1, np.nan, rng.integers(0, 8, 200) + labels)
    (found,) = associations(labels, age=pd.array(age, "Int64"))
    expected = stats.kruskal(*(age[labels == cluster] for cluster in range(3)), nan_policy="omit")
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))
    assert found.n == np.sum((labels >= 0) & ~np.isnan(age))
    assert found.effect_size == pytest.approx((expected.statistic - 2) / (found.n - 3))


def test_q_values_are_benjamini_hochbergs():
    labels, noise = np.arange(90) % 3, np.random.default_rng(0).normal(size=(3, 90))
    found = associations(labels, strong=noise[0] + labels, weak=noise[1] + labels / 3, none=noise[2])
    assert [test.q_value / test.p_value for test in found] == pytest.approx([3, 1.5, 1])


def test_ids_constants_and_columns_of_one_cluster_are_passed_over():
    labels = np.arange(40) % 2
    columns = {
        "barcode": [f"cell{i}" for i in range(40)],
        "row": np.arange(40),
        "species": "human",
        "empty": np.nan,
        "of_one": np.where(labels == 0, np.arange(40.0), np.nan),
        "treated": labels == 1,
    }
    assert [(test.name, test.effect_size) for test in associations(labels, **columns)] == [
        ("treated", pytest.approx(1))
    ]
    assert associations(np.full(40, -1), **columns) == []


def test_many_small_clusters_follow_only_what_they_follow():
    labels = np.arange(100_000) % 20_000
    chance = pd.Categorical(np.random.default_rng(0).integers(100, size=100_000))
    by_chance, nested = associations(labels, chance=chance, nested=pd.Categorical(labels % 100))
    assert by_chance.effect_size < 0.03
    assert by_chance.p_value > 0.05
    assert nested.effect_size > 0.85
    assert nested.p_value == 1 / 201
