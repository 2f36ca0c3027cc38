"""Putting a table's values on a scale where distances mean something. The kind is chosen from the values."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from mvjax.data import PILOT_ROWS, Matrix
from mvjax.ops.evidence import CHANCE_Z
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
_JUDGED_VALUES, _TELLING_COLUMNS = 1 << 19, 25_000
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
            return normalize(self.roots(as_floats(values)), copy=False).astype(np.float32, copy=False)
        scaled = np.empty(values.shape, np.float32)
        for rows in row_blocks(*values.shape):
            scaled[rows] = self.centred(values[rows])
        return scaled

    def of_columns(self, columns: slice) -> Scaler:
        """The scaler of those columns alone."""
        return self._replace(**{name: getattr(self, name)[columns] for name in self._fields[1:6]})

    def roots(self, values: Any) -> Any:
        """For a kind with a depth: the roots, in rows of any length. Takes floats of NumPy, SciPy or JAX."""
        is_sparse = hasattr(values, "indptr")
        stored, columns = (values.data, values.indices) if is_sparse else (values, None)
        xp = stored.__array_namespace__()
        is_missing = xp.isnan(stored)
        if xp is not np or is_missing.any():
            stored = xp.where(is_missing, self.center[columns].astype(stored.dtype), stored)
        if self.log_base:
            stored = xp.expm1(stored * math.log(self.log_base))
        stored = xp.copysign(xp.sqrt(abs(stored)), stored) * self.scale[columns]
        return _with_data(values, stored) if is_sparse else stored

    def centred(self, values: Any) -> Any:
        """For the other kinds: the scaled values as float32. Takes NumPy, SciPy or dense JAX."""
        block = self._uncentred(values)
        xp = block.__array_namespace__()
        block -= self.center[None]
        block *= self.scale[None]
        return xp.where(xp.isnan(block), self.origin[None] if self.kind == "none" else 0, block).astype(np.float32)

    def _uncentred(self, values: Any) -> Any:
        # On the host these bounds are float64, so that a huge offset leaves the differences whole.
        block = dense(values).astype(self.low.dtype).clip(self.low[None], self.high[None])
        return (block - self.origin[None]) ** 0.5 if self.kind == "positive" else block


def row_squares(values: Any) -> Any:
    """[rows]: the squared lengths, of floats of NumPy, SciPy or JAX."""
    squares = _with_data(values, values.data**2) if hasattr(values, "indptr") else values**2
    return (squares @ np.ones((values.shape[1], 1), values.dtype))[:, 0]


def _with_data(sparse: Any, data: Any) -> Any:
    return type(sparse)((data, sparse.indices, sparse.indptr), shape=sparse.shape)


def choose_kind(values: Matrix, has_categories: bool) -> str:
    """The kind that suits a sample of a table's rows. It goes by shares of the values, never by single ones."""
    if has_categories:
        return "scaled"
    all_rows, values = values, values[:: 1 + min(values.size // _JUDGED_VALUES, values.shape[0] // _LATTICE_ROWS)]
    width, nonzero = values.shape[1], nonzero_values(values)
    if not nearly_all(nonzero > 0):
        return "centered" if _are_components(all_rows) else "scaled"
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


def some_columns(values: Matrix) -> Matrix:
    """Enough to tell the sizes of the values: all of a sparse or ordinary table, and some of a very wide one."""
    return values[:, :: 1 + values.shape[1] // _TELLING_COLUMNS] if isinstance(values, np.ndarray) else values


def nearly_all(holds: np.ndarray) -> bool:
    """Whether it `holds` for all values but one, or but a stray share."""
    return bool((~holds).sum() <= max(1, _STRAY_SHARE * holds.size))


def _are_components(values: Matrix) -> bool:
    """Whether the first columns are far less correlated than even independent ones would be.

    In a sample of a larger table they are only as independent ones are, but their variances fall from first to last.
    """
    first = pd.DataFrame(dense(values[:, :_LEAST_PANEL]), dtype=float)
    correlations = abs(first.corr(min_periods=2).to_numpy()[np.triu_indices(first.shape[1], 1)])
    if len(correlations) < 2:
        return False
    z, steps = np.median(correlations) * len(first) ** 0.5, first.std().pct_change()[1:]
    are_falling = (steps < CHANCE_Z / len(first) ** 0.5).all() and steps.sum() < -(CHANCE_Z**2) / len(first) ** 0.5
    return bool(z < _STRAY_SHARE or (len(first) >= PILOT_ROWS and z < CHANCE_Z and are_falling))


def _share_a_depth(values: np.ndarray) -> bool:
    """Whether dividing by the rows' sums steadies the columns. In mixed units it would spread one's noise to all."""
    logs = pd.DataFrame(np.log(np.where(values > 0, values, np.nan)))
    depth = np.log(np.nansum(values, axis=1).clip(1e-300))
    return bool(logs.sub(depth, axis=0).std().median() < logs.std().median())


def _log_base(values: Matrix) -> float | None:
    """The base to which the rows are log(1 + x) of scaled counts, if they are.

    Once the logarithm is undone, a row's two smallest values stand for one read and two.
    """
    first = values[:_LATTICE_ROWS]
    rows = first if isinstance(first, np.ndarray) else np.split(first.data, first.indptr[1:-1])
    distinct = [np.unique(nonzero_values(row))[:2] for row in rows]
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
        magnitudes = abs(as_floats(values))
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


def as_floats(values: Matrix) -> Matrix:
    """As float32 or float64, and sparse where that makes products faster. It may share the memory of `values`."""
    is_thin = (
        isinstance(values, np.ndarray) and values.dtype != np.float16 and np.count_nonzero(values) < values.size / 8
    )
    values = sp.csr_array(values) if is_thin else values
    return values.astype(float if values.dtype == float else np.float32, copy=False)
