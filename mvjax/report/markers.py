"""The features that set each cluster apart from the rest, in one or two passes over each table."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, View
from mvjax.report.spreadsheet import write_csv

COLUMNS = ["view", "cluster", "feature", "effect_size", "mean_inside", "mean_outside"]
N_HIGHER, N_LOWER = 15, 5
_VALUES_PER_BLOCK = 1 << 21
_PAIRS_PER_COMPARISON = 1 << 20
"""Clusters x features that are held at once."""


class Comparison(NamedTuple):
    """Some clusters of one view, each against all other samples. The matrices are [clusters, features]."""

    view: str
    clusters: np.ndarray
    features: np.ndarray
    effects: np.ndarray
    beyond_chance: np.ndarray
    inside: np.ndarray
    outside: np.ndarray

    def strongest(self) -> pd.DataFrame:
        """For each cluster, the highest and the lowest features whose difference is beyond chance."""
        return self._table([_strongest(effect) for effect in self.effects * self.beyond_chance])

    def every_feature(self) -> pd.DataFrame:
        """For each cluster, all features from the highest to the lowest."""
        return self._table(list(np.argsort(-self.effects, kind="stable")))

    def _table(self, chosen: list[np.ndarray]) -> pd.DataFrame:
        rows, columns = np.repeat(np.arange(len(chosen)), [len(part) for part in chosen]), np.concatenate(chosen)
        numbers = [matrix[rows, columns] for matrix in (self.effects, self.inside, self.outside)]
        cells = [self.view, self.clusters[rows], self.features[columns], *numbers]
        return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)))


class Markers(NamedTuple):
    """What the page shows of the markers."""

    strongest: pd.DataFrame
    effects: dict[str, pd.DataFrame]
    """By view, for the clusters of the heat map: the effect size of every feature, [features, clusters]."""


def compare_clusters(
    views: Mapping[str, View], labels: np.ndarray, counts: Collection[str] = ()
) -> Iterator[Comparison]:
    """Compare each cluster with the rest, a few clusters of one view at a time.

    The effect size is Cohen's d against all other samples. For the views named in `counts` it compares
    log(1 + count) at equal depth, since otherwise every feature marks the cluster with the deepest samples.
    The means are in the table's own units. Missing values are left out.
    """
    for view, (table, row_of) in views.items():
        n_rows, n_features = table.values.shape
        row_labels = np.full(n_rows, -1)
        row_labels[row_of[row_of >= 0]] = labels[row_of >= 0]
        clusters = np.unique(row_labels[row_labels >= 0])
        if not len(clusters) or not n_features:
            continue
        features = np.array(
            [str(name) for name in (range(n_features) if table.columns is None else table.columns)], object
        )
        summed = _Summed.of(table.values, view in counts)
        step = max(1, _PAIRS_PER_COMPARISON // n_features)
        overall = summed.moments(np.minimum(row_labels, 0), np.zeros(1, int)) if len(clusters) > step else None
        for some in np.split(clusters, range(step, len(clusters), step)):
            moments = summed.moments(row_labels, some)
            whole = moments.sum(1, keepdims=True) if overall is None else overall
            yield Comparison(view, some, features, *_compare_with_rest(moments, whole))


def write_markers(path: Path, comparisons: Iterable[Comparison], every_feature: bool, drawn: np.ndarray) -> Markers:
    """Write markers.csv piece by piece, and keep the strongest markers and all effects of the `drawn` clusters."""
    nothing = pd.DataFrame(columns=COLUMNS)
    write_csv(path, nothing)
    strongest = []
    effects: dict[str, list[pd.DataFrame]] = {}
    for comparison in comparisons:
        strongest.append(comparison.strongest())
        table = comparison.every_feature() if every_feature else strongest[-1]
        write_csv(path, table, float_format="%.6g", append=True)
        kept = np.isin(comparison.clusters, drawn)
        part = pd.DataFrame(comparison.effects[kept].T, comparison.features, comparison.clusters[kept])
        effects.setdefault(comparison.view, []).append(part)
    joined = {view: pd.concat(parts, axis=1) for view, parts in effects.items()}
    return Markers(pd.concat(strongest, ignore_index=True) if strongest else nothing, joined)


def _strongest(effect: np.ndarray) -> np.ndarray:
    marking = np.flatnonzero(effect)
    ranked = marking[np.argsort(-effect[marking], kind="stable")]
    return np.append(ranked[effect[ranked] > 0][:N_HIGHER], ranked[effect[ranked] < 0][-N_LOWER:])


class _Summed(NamedTuple):
    """A table, and what makes its values comparable."""

    values: Matrix
    factors: np.ndarray | None
    """[rows]: what brings counts to equal depth."""
    offset: np.ndarray | None
    """[features]: a huge one would swallow the variance of the squares. Sparse values cannot have one."""

    @classmethod
    def of(cls, values: Matrix, counts: bool) -> "_Summed":
        if not counts:
            return cls(values, None, np.nan_to_num(np.fmin.reduce(values)) if isinstance(values, np.ndarray) else None)
        blocks = _in_blocks(np.arange(values.shape[0]), values)
        depths = np.concatenate([_without_gaps(values[rows])[0].sum(1) for rows in blocks])
        return cls(values, depths.mean() / np.where(depths > 0, depths, np.inf), None)

    def moments(self, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """By cluster and feature: the number of values, their sum, and the sum and squared sum of what is compared."""
        moments = np.zeros((4, len(clusters), self.values.shape[1]))
        for rows in _in_blocks(np.flatnonzero(np.isin(labels, clusters)), self.values):
            block, gaps = _without_gaps(self.values[rows])
            members = sp.eye_array(len(clusters), format="csr")[clusters.searchsorted(labels[rows])].T.tocsr()
            moments[0] += members.sum(1)[:, None]
            moments[1] += members @ block
            if self.factors is not None:
                block = _log1p(sp.diags_array(self.factors[rows], format="csr") @ block)
            elif self.offset is not None:
                np.subtract(block, self.offset, out=block, where=True if gaps is None else ~gaps)
            moments[2] += members @ block
            moments[3] += members @ block**2
            if gaps is not None:
                moments[0] -= members @ gaps
        return moments


def _in_blocks(rows: np.ndarray, values: Matrix) -> list[np.ndarray]:
    step = max(1, _VALUES_PER_BLOCK * values.shape[0] // max(values.size, 1))
    return np.split(rows, range(step, len(rows), step))


def _without_gaps(block: Matrix) -> tuple[Matrix, Matrix | None]:
    """A float64 copy with zeros for the missing values, and where those are, if anywhere."""
    block = np.array(block, np.float64, order="C") if isinstance(block, np.ndarray) else block.astype(np.float64)
    stored = block if isinstance(block, np.ndarray) else block.data
    gaps = np.isnan(stored)
    if not gaps.any():
        return block, None
    stored[gaps] = 0
    if isinstance(block, np.ndarray):
        return block, gaps
    return block, sp.csr_array((gaps, block.indices, block.indptr), block.shape)


def _log1p(block: Matrix) -> Matrix:
    return (
        np.log1p(block)
        if isinstance(block, np.ndarray)
        else sp.csr_array((np.log1p(block.data), block.indices, block.indptr), block.shape)
    )


def _compare_with_rest(
    moments: np.ndarray, overall: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Effect sizes, whether they are beyond chance, and the means inside and outside each cluster."""

    def statistics(n: np.ndarray, raw: np.ndarray, total: np.ndarray, squares: np.ndarray) -> list[np.ndarray]:
        return [n, raw / n, total / n, np.maximum(squares / n - (total / n) ** 2, 0)]

    with np.errstate(divide="ignore", invalid="ignore"):  # An empty side or a constant feature marks nothing.
        n_inside, raw_inside, inside, variance_inside = statistics(*moments)
        n_outside, raw_outside, outside, variance_outside = statistics(*(overall - moments))
        # The floor keeps the effect finite for a feature that is constant on both sides.
        variance = np.maximum((variance_inside + variance_outside) / 2, 0.01 * statistics(*overall)[3])
        effects = (inside - outside) / np.sqrt(variance)
        # The largest of d standard normal values seldom passes sqrt(2 log 2d) in size.
        chance = np.sqrt(2 * np.log(2 * moments.shape[2]) * (1 / n_inside + 1 / n_outside))
    effects[~np.isfinite(effects)] = 0
    return effects, np.abs(effects) > chance, raw_inside, raw_outside
