"""Putting a table's values on a scale where distances mean something. The kind is chosen from the values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from mvjax.data import Matrix
from mvjax.ops.linalg import dense, row_blocks, sample_rows

KINDS = {
    "counts": "square root, rows of length 1",
    "positive": "square root, columns on similar scales",
    "scaled": "columns on similar scales",
    "centered": "values as they are",
    "none": "values as they are, without principal components",
}
_QUANTILE_ROWS = 5000
_SCALE_RANGE = 2.0
_COUNT_COLUMNS = 50


class Scaler(NamedTuple):
    """Per column: clip to [low, high], subtract `origin`, maybe take the root, subtract `center`, times `scale`."""

    kind: str
    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    def __call__(self, values: Matrix) -> Matrix:
        """float32 values without NaN. Only "counts" can come out sparse."""
        if self.kind == "counts":
            return self._unit_roots(values)
        scaled = np.empty(values.shape, np.float32)
        for rows in row_blocks(*values.shape):
            block = self._uncentred(values[rows])
            block -= self.center
            block *= self.scale
            np.copyto(block, self.origin if self.kind == "none" else 0, where=np.isnan(block))
            scaled[rows] = block
        return scaled

    def _unit_roots(self, values: Matrix) -> Matrix:
        rooted = _floats(values)
        stored, columns = (rooted, slice(None)) if isinstance(rooted, np.ndarray) else (rooted.data, rooted.indices)
        if (missing := np.isnan(stored)).any():
            np.copyto(stored, self.center[columns], where=missing)
        np.copysign(np.sqrt(np.abs(stored)), stored, out=stored)
        stored *= self.scale[columns]
        return normalize(rooted, copy=False).astype(np.float32, copy=False)

    def _uncentred(self, values: Matrix) -> np.ndarray:
        # In float64, so that a huge offset leaves the differences whole.
        block = np.clip(dense(values), self.low, self.high, dtype=np.float64)
        if self.kind == "positive":
            block -= self.origin
            np.sqrt(block, out=block)
        return block


def choose_kind(values: Matrix, has_categories: bool) -> str:
    stored = values if isinstance(values, np.ndarray) else values.data
    # In a narrow table each column has its own meaning, and scaling the rows would mix them.
    is_wide = values.shape[1] >= _COUNT_COLUMNS and not has_categories
    n_missing = np.isnan(stored).sum()
    if has_categories or (stored < 0).any():
        return "scaled"
    if is_wide and np.count_nonzero(stored) - n_missing < (np.prod(values.shape, dtype=float) - n_missing) / 2:
        return "counts"
    # Many columns of whole numbers, some of them small, are read counts: their row sums show depth, not kind.
    is_whole = is_wide and not (stored > np.floor(stored, dtype=np.float64)).any()
    return "counts" if is_whole and np.nanmin(stored) <= np.nanmax(stored) / 20 else "positive"


def fit_scaler(rng: np.random.Generator, values: Matrix, kind: str, favor_rare: bool) -> Scaler:
    """With `favor_rare`, counts are weighted by inverse document frequency."""
    n_rows, width = values.shape
    if kind == "counts":
        magnitudes = abs(_floats(values))
        weights = 1 + favor_rare * np.log((1 + n_rows) / (1 + (magnitudes > 0).sum(0)))
        n_missing = (magnitudes != magnitudes).sum(0)
        np.nan_to_num(magnitudes if isinstance(magnitudes, np.ndarray) else magnitudes.data, copy=False)
        means, unused = magnitudes.sum(0) / (n_rows - n_missing).clip(1), np.zeros(0)
        return Scaler(kind, unused, unused, unused, means, weights.astype(np.float32))
    values = values[sample_rows(rng, n_rows, _QUANTILE_ROWS)]
    blocks = [_fit_columns(dense(values[:, columns]), kind) for columns in row_blocks(width, values.shape[0])]
    low, high, origin, center, spread = np.concatenate(blocks, axis=1)
    varies = spread > 1e-12 * np.abs(center)
    typical = np.median(spread[varies]) if varies.any() else 1.0
    if kind in ("positive", "scaled"):
        # A column that varies more counts for more, but no choice of units lets it drown the others.
        scale = varies * np.sqrt(spread / typical).clip(1 / _SCALE_RANGE, _SCALE_RANGE) / np.where(varies, spread, 1)
    else:
        scale = np.full(width, 1.0 if kind == "none" else 1 / typical)
    if kind == "none":
        origin, center = center, np.zeros(width)
    return Scaler(kind, low, high, origin, center, scale)


def _fit_columns(values: np.ndarray, kind: str) -> np.ndarray:
    """low, high, origin, center and spread of each column."""
    ordered = np.sort(values, axis=0).astype(np.float64)
    last = (len(ordered) - 1 - np.isnan(ordered).sum(0)).clip(0)
    tail = np.ceil(0.01 * last).astype(int)
    least, lower, upper = np.nan_to_num(np.take_along_axis(ordered, np.stack([0 * last, tail, last - tail]), axis=0))
    span = np.where((upper > lower) & (kind in ("positive", "scaled")), upper - lower, np.inf)
    low, high = lower - span, upper + span
    origin = low.clip(0) if kind == "positive" else np.zeros_like(least)
    low = np.maximum(low, origin) if kind == "positive" else low
    columns = pd.DataFrame(Scaler(kind, low, high, origin, origin, origin)._uncentred(ordered))
    return np.stack([low, high, origin, columns.mean().fillna(0), columns.std(ddof=0).fillna(0)])


def _floats(values: Matrix) -> Matrix:
    """A copy as floats, sparse where that makes products faster."""
    is_thin = (
        isinstance(values, np.ndarray) and values.dtype != np.float16 and np.count_nonzero(values) < values.size / 8
    )
    return (sp.csr_array(values) if is_thin else values).astype(float if values.dtype == float else np.float32)
