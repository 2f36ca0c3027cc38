"""The features that set each cluster apart from the rest, in one pass over each table."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, View

COLUMNS = ["view", "cluster", "feature", "effect_size", "mean_inside", "mean_outside"]
N_HIGHER, N_LOWER = 15, 5
_VALUES_PER_BLOCK = 1 << 21


def find_markers(views: Mapping[str, View], labels: np.ndarray, counts: Collection[str] = ()) -> pd.DataFrame:
    """For each view and cluster, the highest and the lowest features whose difference is beyond chance.

    The effect size is Cohen's d against all other samples. For the views named in `counts` it compares
    log(1 + count) at equal depth, since otherwise every feature marks the cluster with the deepest samples.
    The means are in the table's own units. Missing values are left out.
    """
    rows = []
    for view, (table, row_of) in views.items():
        row_labels = np.full(table.values.shape[0], -1)
        row_labels[row_of[row_of >= 0]] = labels[row_of >= 0]
        # Rows without a cluster are summed as a further one, which is then dropped.
        moments = _moments(table.values, row_labels + 1, labels.max() + 2, view in counts)[:, 1:]
        effects, inside, outside = _compare_with_rest(moments)
        names = range(table.values.shape[1]) if table.columns is None else table.columns
        for cluster, effect in enumerate(effects):
            rows += [
                (view, cluster, str(names[column]), effect[column], inside[cluster, column], outside[cluster, column])
                for column in _strongest(effect)
            ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _strongest(effect: np.ndarray) -> np.ndarray:
    marking = np.flatnonzero(effect)
    ranked = marking[np.argsort(-effect[marking], kind="stable")]
    return np.append(ranked[effect[ranked] > 0][:N_HIGHER], ranked[effect[ranked] < 0][-N_LOWER:])


def _moments(values: Matrix, labels: np.ndarray, n_clusters: int, counts: bool) -> np.ndarray:
    """By cluster and feature: the number of values, their sum, and the sum and squared sum of what is compared."""
    n_rows, n_features = values.shape
    step = max(1, _VALUES_PER_BLOCK * n_rows // max(values.size, 1))
    blocks = [slice(start, start + step) for start in range(0, n_rows, step)]
    if counts:
        depths = np.concatenate([_without_gaps(values[rows])[0].sum(1) for rows in blocks])
        factors = depths.mean() / np.where(depths > 0, depths, np.inf)
    # A huge offset would swallow the variance of the squares. Sparse values cannot have one.
    offset = np.nan_to_num(np.fmin.reduce(values)) if isinstance(values, np.ndarray) and not counts else None

    moments = np.zeros((4, n_clusters, n_features))
    moments[0] = np.bincount(labels, minlength=n_clusters)[:, None]
    for rows in blocks:
        block, gaps = _without_gaps(values[rows])
        members = sp.eye_array(n_clusters, format="csr")[labels[rows]].T.tocsr()
        moments[1] += members @ block
        if counts:
            block = _log1p(sp.diags_array(factors[rows], format="csr") @ block)
        elif offset is not None:
            np.subtract(block, offset, out=block, where=True if gaps is None else ~gaps)
        moments[2] += members @ block
        moments[3] += members @ block**2
        if gaps is not None:
            moments[0] -= members @ gaps
    return moments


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


def _compare_with_rest(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Effect sizes, zero where chance would explain them, and the means inside and outside each cluster."""

    def statistics(n: np.ndarray, raw: np.ndarray, total: np.ndarray, squares: np.ndarray) -> list[np.ndarray]:
        return [n, raw / n, total / n, np.maximum(squares / n - (total / n) ** 2, 0)]

    overall = moments.sum(1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):  # An empty side or a constant feature marks nothing.
        n_inside, raw_inside, inside, variance_inside = statistics(*moments)
        n_outside, raw_outside, outside, variance_outside = statistics(*(overall - moments))
        # The floor keeps the effect finite for a feature that is constant on both sides.
        variance = np.maximum((variance_inside + variance_outside) / 2, 0.01 * statistics(*overall)[3])
        effects = (inside - outside) / np.sqrt(variance)
        # The largest of d standard normal values seldom passes sqrt(2 log 2d) in size.
        chance = np.sqrt(2 * np.log(2 * moments.shape[2]) * (1 / n_inside + 1 / n_outside))
    return np.where(np.isfinite(effects) & (np.abs(effects) > chance), effects, 0), raw_inside, raw_outside
