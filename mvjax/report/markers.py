"""The features that set each cluster apart from the rest, in one pass over each table."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, View
from mvjax.ops.processes import own_share, summed
from mvjax.progress import reach
from mvjax.report.spreadsheet import write_csv
from mvjax.stored import take_rows

COLUMNS = ["view", "cluster", "feature", "effect_size", "mean_inside", "mean_outside"]
N_HIGHER, N_LOWER = 15, 5
_VALUES_PER_BLOCK = 1 << 21
_SAMPLED_ROWS = 2000
_PAIRS_PER_COMPARISON = 1 << 22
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
    for index, (view, (table, row_of, _)) in enumerate(views.items()):
        n_rows, n_features = table.values.shape
        row_labels = np.full(n_rows, -1)
        row_labels[row_of[row_of >= 0]] = labels[row_of >= 0]
        clusters = np.unique(row_labels[row_labels >= 0])
        if not len(clusters) or not n_features:
            continue
        features = np.array(
            [str(name) for name in (range(n_features) if table.columns is None else table.columns)], object
        )
        sums = _Summed.of(views[view], view in counts, (index / len(views), (index + 1) / len(views)))
        step = max(1, _PAIRS_PER_COMPARISON // n_features)
        overall = sums.moments(np.minimum(row_labels, 0), np.zeros(1, int)) if len(clusters) > step else None
        for some in np.split(clusters, range(step, len(clusters), step)):
            moments = sums.moments(row_labels, some)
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

    view: View
    depth: float | None
    """To which counts are brought."""
    offset: np.ndarray | None
    """[features]: a huge one would swallow the variance of the squares. Sparse values cannot have one."""
    span: tuple[float, float]
    """Its part of the progress of writing."""

    @classmethod
    def of(cls, view: View, counts: bool, span: tuple[float, float]) -> _Summed:
        some = view.sample(_SAMPLED_ROWS)
        if counts:
            return cls(view, float(_without_gaps(some, np.float64)[0].sum(1).mean()), None, span)
        return cls(view, None, np.nan_to_num(np.fmin.reduce(some)) if isinstance(some, np.ndarray) else None, span)

    def moments(self, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """By cluster and feature: the number of values, their sum, and the sum and squared sum of what is compared."""
        values = self.view.table.values
        moments = np.zeros((4, len(clusters), values.shape[1]))
        rows = np.flatnonzero(np.isin(labels, clusters))
        rows = rows[own_share(len(rows))]
        step = max(1, _VALUES_PER_BLOCK // self.view.survey.values_per_row)
        for start in range(0, len(rows), step):
            reach("Writing", float(np.interp(start, [0, len(rows)], self.span)))
            own = rows[start : start + step]
            order = np.argsort(labels[own], stable=True)
            present, starts = np.unique(labels[own][order], return_index=True)
            moments[:, clusters.searchsorted(present)] += self._of_block(take_rows(values, own)[order], starts)
        return summed(moments)

    def _of_block(self, block: Matrix, starts: np.ndarray) -> np.ndarray:
        """The moments of a copy of some rows, in which each cluster begins at one of the `starts`."""
        is_narrow = self.depth is not None and (block.dtype == np.float32 or block.dtype.kind in "iu")
        block, gaps = _without_gaps(block, np.float32 if is_narrow else np.float64)
        stored, bounds = block if isinstance(block, np.ndarray) else block.data, np.append(starts, block.shape[0])

        def sums(cells: np.ndarray) -> np.ndarray:
            if isinstance(block, np.ndarray):
                return np.stack([cells[start:stop].sum(0, np.float64) for start, stop in pairwise(bounds)])
            # With the rows of a cluster as one row, the entries of a feature add up.
            return sp.csr_array((cells, block.indices, block.indptr[bounds]), (len(starts), block.shape[1])).toarray()

        raw, n_gaps = sums(stored), 0 if gaps is None else sums(gaps.astype(stored.dtype))
        if self.depth is not None:
            depths = block.sum(1)
            factors = (self.depth / np.where(depths > 0, depths, np.inf)).astype(stored.dtype)
            stored *= factors[:, None] if isinstance(block, np.ndarray) else factors.repeat(np.diff(block.indptr))
            np.log1p(stored, out=stored)
        elif self.offset is not None:
            np.subtract(stored, self.offset, out=stored, where=True if gaps is None else ~gaps)
        return np.stack(np.broadcast_arrays(np.diff(bounds)[:, None] - n_gaps, raw, sums(stored), sums(stored**2)))


def _without_gaps(block: Matrix, dtype: type) -> tuple[Matrix, np.ndarray | None]:
    """A copy of rows, as floats with zeros for the missing values, and which of its stored values those are."""
    block = block.astype(dtype, copy=False)
    stored = block if isinstance(block, np.ndarray) else block.data
    if not (gaps := np.isnan(stored)).any():
        return block, None
    stored[gaps] = 0
    return block, gaps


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
