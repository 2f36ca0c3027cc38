"""Putting a table's values on a scale where distances mean something. The kind is chosen from the values."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from mvjax.data import Matrix
from mvjax.ops.linalg import dense, row_blocks, sample_rows

KINDS = {
    "counts": "square roots of each sample's shares",
    "logged": "the logarithm undone, then as counts",
    "positive": "square root, columns on similar scales",
    "scaled": "columns on similar scales",
    "centered": "values as they are",
    "none": "values as they are, without principal components",
}
WITH_DEPTH = ("counts", "logged")
NARROW = 5
"""So few columns may each be a thing of its own, such as age or sex."""
WIDE = 50
"""From this many columns on, a table is one assay, whose values share a unit and a level per sample."""
_STRAY_SHARE = 0.01
"""So many of the values may be wild, or of the wrong sign or kind, without changing the treatment."""
_LEAST_PANEL = 8
_SCALE_RANGE = 2.0
_QUANTILE_ROWS, _LATTICE_ROWS = 5000, 200


class Scaler(NamedTuple):
    """Per column: clip to [low, high], subtract `origin`, maybe take the root, subtract `center`, times `scale`."""

    kind: str
    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    log_base: float | None = None
    """For "logged": the values are log(1 + x) to this base."""

    def __call__(self, values: Matrix) -> Matrix:
        """float32 values without NaN. Only those with a depth can come out sparse."""
        if self.kind in WITH_DEPTH:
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
        if self.log_base:
            np.expm1(stored * math.log(self.log_base), out=stored)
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
    """The kind that suits a sample of a table's rows. It goes by shares of the values, never by single ones."""
    width, nonzero = values.shape[1], nonzero_values(values)
    if has_categories:
        return "scaled"
    if not nearly_all(nonzero > 0):
        return "centered" if _are_components(values) else "scaled"
    n_missing = np.isnan(values if isinstance(values, np.ndarray) else values.data).sum()
    is_sparse = 2 * len(nonzero) < math.prod(values.shape) - n_missing
    if width < _LEAST_PANEL or not len(nonzero):
        return "positive"
    if width >= WIDE and _log_base(values):
        return "logged"
    if width >= WIDE and is_sparse:
        return "counts"
    is_whole = nearly_all(nonzero % 1 == 0)
    if is_whole and nearly_all(nonzero <= 2):  # Answers, calls or genotypes.
        return "scaled"
    seen = dense(values[:_QUANTILE_ROWS]).astype(float)
    least, greatest = np.nanquantile(seen, [_STRAY_SHARE, 1 - _STRAY_SHARE])
    # Reads and raw intensities span powers of ten, which logarithms and most other measurements do not.
    if greatest < 10 * least or not (is_whole or width >= WIDE):
        return "positive"
    return "counts" if (is_whole and width >= WIDE) or _share_a_depth(seen.clip(max=greatest)) else "positive"


def nonzero_values(values: Matrix) -> np.ndarray:
    """Those that are neither 0 nor missing, as floats."""
    stored = values.ravel() if isinstance(values, np.ndarray) else values.data
    return stored[(stored != 0) & (stored == stored)].astype(float)


def nearly_all(holds: np.ndarray) -> bool:
    """Whether it `holds` for all values but one, or but a stray share."""
    return bool((~holds).sum() <= max(1, _STRAY_SHARE * holds.size))


def _are_components(values: Matrix) -> bool:
    """Whether the first columns are far less correlated than even independent ones would be."""
    first = pd.DataFrame(dense(values[:, :_LEAST_PANEL]), dtype=float)
    correlations = abs(first.corr(min_periods=2).to_numpy()[np.triu_indices(first.shape[1], 1)])
    return len(correlations) > 1 and bool(np.median(correlations) * len(first) ** 0.5 < _STRAY_SHARE)


def _share_a_depth(values: np.ndarray) -> bool:
    """Whether dividing by the rows' sums steadies the columns. In mixed units it would spread one's noise to all."""
    logs = pd.DataFrame(np.log(np.where(values > 0, values, np.nan)))
    depth = np.log(np.nansum(values, axis=1).clip(1e-300))
    return bool(logs.sub(depth, axis=0).std().median() < logs.std().median())


def _log_base(values: Matrix) -> float | None:
    """The base to which the rows are log(1 + x) of scaled counts, if they are.

    Once the logarithm is undone, a row's two smallest values stand for one read and two.
    """
    distinct = [np.unique(nonzero_values(values[[row]]))[:2] for row in range(min(values.shape[0], _LATTICE_ROWS))]
    pairs = np.array([pair for pair in distinct if len(pair) == 2 and 0 < pair[0] < pair[1] < 50]).reshape(-1, 2)
    if 2 * len(pairs) < len(distinct) or np.isclose(pairs[:, 1], 2 * pairs[:, 0], rtol=_STRAY_SHARE).mean() > 0.5:
        return None
    for base in (math.e, 2.0, 10.0):
        one, two = (base**pairs - 1).T
        if np.isclose(two, 2 * one, rtol=_STRAY_SHARE).mean() > 0.5:
            return base
    return None


def fit_scaler(rng: np.random.Generator, values: Matrix, kind: str) -> Scaler:
    """The scaler of that `kind` for a sample of a table's rows."""
    n_rows, width = values.shape
    if kind in WITH_DEPTH:
        magnitudes = abs(_floats(values))
        n_missing = (magnitudes != magnitudes).sum(0)
        np.nan_to_num(magnitudes if isinstance(magnitudes, np.ndarray) else magnitudes.data, copy=False)
        means, unused = magnitudes.sum(0) / (n_rows - n_missing).clip(1), np.zeros(0)
        base = (_log_base(values) or math.e) if kind == "logged" else None
        return Scaler(kind, unused, unused, unused, means, np.ones(width, np.float32), base)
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
    tail = np.ceil(_STRAY_SHARE * last).astype(int)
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
