"""Tests of each annotation against the clusters, in time and memory that do not grow with clusters x categories."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from mvjax.report.annotations import Annotation
from mvjax.report.permutation import MOST_PERMUTED, n_permutations, permutation_p, shuffles

CHI_SQUARED, KRUSKAL_WALLIS = "chi-squared", "Kruskal-Wallis"
# Cochran's rule for the chi-squared distribution: no expected count under 1, and at most a fifth under 5.
_LEAST_EXPECTED, _SMALL_EXPECTED, _MOST_SMALL = 1, 5, 0.2
# Drawing one cell of a random table takes as long as shuffling this many samples.
_COST_OF_CELL = 10


@dataclass(kw_only=True)
class Association:
    """How far one annotation follows the clusters."""

    name: str
    test: str
    statistic: float
    effect: str
    """The name of the effect size."""
    effect_size: float
    """From 0, for what chance gives, to 1."""
    n: int
    """The samples with both a value and a cluster."""
    n_permutations: int = 0
    """0 if the p-value comes from the chi-squared distribution."""
    p_value: float
    q_value: float = 1.0
    """Benjamini-Hochberg, over all annotations that were tested."""


def associate(annotations: Iterable[Annotation], labels: np.ndarray) -> list[Association]:
    """Test each of the `annotations` that varies among the samples of two or more clusters."""
    found = []
    for name, values, categories in annotations:
        known = ~np.isnan(values) & (labels >= 0)
        values, clusters = values[known], _numbered(labels[known])
        if 2 <= clusters.max(initial=0) + 1 < len(clusters) and np.ptp(values) > 0:
            found.append((_kruskal_wallis if categories is None else _chi_squared)(name, values, clusters))
    q_values = stats.false_discovery_control([association.p_value for association in found])
    for association, q_value in zip(found, q_values.tolist(), strict=True):
        association.q_value = q_value
    return found


def _kruskal_wallis(name: str, values: np.ndarray, clusters: np.ndarray) -> Association:
    n, sizes = len(values), np.bincount(clusters)
    ranks = stats.rankdata(values) - (n + 1) / 2
    # Dividing by the ranks' own spread corrects for ties.
    statistic = float((n - 1) * (np.bincount(clusters, ranks) ** 2 / sizes).sum() / (ranks**2).sum())
    freedom = len(sizes) - 1
    return Association(
        name=name,
        test=KRUSKAL_WALLIS,
        statistic=statistic,
        effect="eta squared",
        effect_size=float(np.clip((statistic - freedom) / (n - len(sizes)), 0, 1)),
        n=n,
        p_value=float(stats.chi2.sf(statistic, freedom)),
    )


def _chi_squared(name: str, values: np.ndarray, clusters: np.ndarray) -> Association:
    n, categories = len(values), _numbered(values)
    rows, columns = np.bincount(clusters), np.bincount(categories)
    statistic = float(_pearson(clusters, categories[None])[0])
    if _follows_cochrans_rule(rows, columns):
        n_drawn, p_value = 0, float(stats.chi2.sf(statistic, (len(rows) - 1) * (len(columns) - 1)))
    else:
        observed, drawn = _permuted_pearson(clusters, categories, statistic)
        n_drawn, p_value = len(drawn), permutation_p(observed, drawn)
    return Association(
        name=name,
        test=CHI_SQUARED,
        statistic=statistic,
        effect="Cramér's V",
        effect_size=_cramers_v(statistic, n, len(rows), len(columns)),
        n=n,
        n_permutations=n_drawn,
        p_value=p_value,
    )


def _pearson(clusters: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """[orders]: the statistic for `categories` in several orders, [orders, samples], from the filled cells alone."""
    n_orders, n = categories.shape
    rows, columns = np.bincount(clusters), np.bincount(categories[0])
    shape = n_orders, len(rows), len(columns)
    cells = np.ravel_multi_index((np.arange(n_orders)[:, None], clusters, categories), shape)
    filled, counts = np.unique(cells, return_counts=True)
    order, row, column = np.unravel_index(filled, shape)
    return np.maximum(n * (np.bincount(order, counts**2 / (rows[row] * columns[column])) - 1), 0)


def _permuted_pearson(clusters: np.ndarray, categories: np.ndarray, statistic: float) -> tuple[float, np.ndarray]:
    """The statistic, and its values for random tables with the same margins. A huge table is subsampled for both."""
    rng, n = np.random.default_rng(0), len(clusters)
    rows, columns = np.bincount(clusters), np.bincount(categories)
    cost = _COST_OF_CELL * len(rows) * len(columns)
    if cost <= min(n, MOST_PERMUTED):
        tables = stats.random_table(rows, columns, seed=rng).rvs(n_permutations(cost), method="patefield")
        return statistic, n * ((tables**2 / np.outer(rows, columns)).sum((1, 2)) - 1)
    kept = rng.choice(n, min(n, MOST_PERMUTED), replace=False)
    clusters, categories = _numbered(clusters[kept]), _numbered(categories[kept])
    return _pearson(clusters, categories[None])[0], _pearson(clusters, shuffles(rng, categories))


def _follows_cochrans_rule(rows: np.ndarray, columns: np.ndarray) -> bool:
    n = rows.sum()
    n_small = np.searchsorted(np.sort(columns), _SMALL_EXPECTED * n / rows).sum()
    return rows.min() * columns.min() / n >= _LEAST_EXPECTED and n_small <= _MOST_SMALL * len(rows) * len(columns)


def _cramers_v(statistic: float, n: int, n_rows: int, n_columns: int) -> float:
    """With the bias correction of Bergsma (2013), without which many clusters would seem to follow anything."""
    excess = max(statistic / n - (n_rows - 1) * (n_columns - 1) / (n - 1), 0)
    most = min(count - (count - 1) ** 2 / (n - 1) for count in (n_rows, n_columns)) - 1
    return min(float(np.sqrt(excess / most)), 1.0) if most > 0 else 0.0


def _numbered(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values)[0]
