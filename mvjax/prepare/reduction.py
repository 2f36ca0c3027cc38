"""Reducing a table to a few principal components, each weighed by how far it exceeds the table's noise."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from mvjax.data import Matrix, View, fitted_rows
from mvjax.ops.evidence import beyond_chance, dip_z, soft_step
from mvjax.ops.linalg import principal_axes
from mvjax.prepare.projection import project
from mvjax.prepare.scaling import (
    NARROW,
    WIDE,
    WITH_DEPTH,
    Scaler,
    choose_kind,
    fit_scaler,
    nearly_all,
    nonzero_values,
    some_columns,
)
from mvjax.prepare.screening import spread_rows
from mvjax.prepare.spectrum import Spectrum, against_noise
from mvjax.prepare.units import Units, fit_units
from mvjax.stored import take_rows

_LEVEL_ROWS = 1000
_NOISE_MARGIN = 2.2
_VALUES_PER_BLOCK, _LEAST_BLOCK_ROWS = 1 << 23, 128
_WORTH_COMPILING = 1 << 26
"""Values in a table."""


class Reducer(NamedTuple):
    """From a table's rows to its weighed components."""

    scaler: Scaler
    axes: np.ndarray
    """[columns, components], scaled to give rows of mean squared length 1; empty for the kind "none"."""
    shift: np.ndarray
    even_rows: bool
    """Pull the lengths of the rows toward 1."""
    columns: list[str] | None
    indicators: list[str]
    """The columns that stand for categories."""
    units: Units | None = None

    @property
    def width(self) -> int:
        """The number of components."""
        return len(self.shift)

    def __call__(self, view: View, samples: np.ndarray) -> np.ndarray:
        """[samples, width], with zeros where the view is missing, and with rows not yet evened."""
        reduced = np.zeros((len(samples), self.width), np.float32)
        having = np.flatnonzero(view.row_of[samples] >= 0)
        having = having[np.argsort(view.row_of[samples[having]], stable=True)]  # As they lie in a file.
        on_device = view.survey.values_per_row * view.table.values.shape[0] > _WORTH_COMPILING
        step = max(_LEAST_BLOCK_ROWS, _VALUES_PER_BLOCK // view.survey.values_per_row)
        for start in range(0, len(having), step):
            block = having[start : start + step]
            values = take_rows(view.table.values, view.row_of[samples[block]])
            projected = project(values, self.scaler, self.axes, on_device) if self.axes.size else self.scaler(values)
            reduced[block] = projected - self.shift
        return reduced


def fit_reducer(
    rng: np.random.Generator, view: View, kind: str | None, rank: int, beside_graph: bool
) -> tuple[Reducer, Spectrum]:
    """The reducer to `rank` components, and how they compare with noise. Without a `kind`, the values choose it.

    Beside a graph the components keep their own sizes, since the filter removes the noise. Otherwise strong ones
    are damped, those in the noise fade, and rows get similar lengths.
    """
    table = view.table

    def sample(stays_sparse: bool) -> Matrix:
        per_row = view.survey.values_per_row if stays_sparse else table.values.shape[1]
        return view.sample(fitted_rows(table.values.shape[1], per_row))

    columns = None if table.columns is None else list(table.columns.astype(str))
    indicators = [] if table.indicators is None else np.array(columns)[table.indicators].tolist()
    values = sample(kind is None or kind in WITH_DEPTH)
    if kind is None:
        kind = choose_kind(values, bool(indicators))
        values = sample(False) if kind not in WITH_DEPTH and sp.issparse(values) else values
    scaler = fit_scaler(rng, values, kind)
    if kind == "none":
        shift = np.zeros(values.shape[1], np.float32)
        return Reducer(scaler, np.zeros(0, np.float32), shift, False, columns, indicators), Spectrum(
            shift + 1, 0, np.inf
        )

    scaled = scaler(values)
    mean = scaled.mean(0, dtype=np.float64)
    column_variances = (row_norms(scaled.T, squared=True) / scaled.shape[0] - mean**2).clip(0)
    gains = _count_gains(column_variances) if kind in WITH_DEPTH else np.ones_like(mean, np.float32)
    scaled, mean, column_variances = scaled * gains, mean * gains, column_variances * gains**2
    scaled = sp.csr_array(scaled) if sp.issparse(scaled) else scaled

    axes, variances = principal_axes(scaled, rank, rng)
    if not indicators and (level := _level(scaler, values, scaled, gains)).any():
        axes = axes - np.outer(level / np.linalg.norm(level), level @ axes)
        rotation, variances = principal_axes(scaled @ axes, rank, rng)
        axes = axes @ rotation
    if kind == "centered":  # Components are uncorrelated by design; their unequal variances are the signal.
        column_variances = np.full_like(mean, column_variances.mean())
    spectrum = against_noise(variances, axes, column_variances, scaled.shape[0])
    weights = np.ones_like(variances)
    if not beside_graph:
        weights = _damping(spectrum, *scaled.shape)
    axes = axes * weights / np.sqrt(variances @ weights**2) if variances[0] > 1e-10 else 0 * axes
    shift, axes = (mean @ axes).astype(np.float32), (gains[:, None] * axes).astype(np.float32)
    return Reducer(scaler, axes, shift, not beside_graph, columns, indicators, fit_units(spread_rows(view))), spectrum


def _damping(spectrum: Spectrum, n_rows: int, n_columns: int) -> np.ndarray:
    """Each component goes toward the root of its deviation, and fades toward the last one and the noise.

    With far more rows than columns even a small component is well known. With few rows it is mostly chance, and
    raising it would leave k-means with many near ties.
    """
    variances, chance = spectrum.variances, n_columns / (n_columns + 2 * n_rows)
    # With few components the last one may well be signal. The very last may be what is left of the level.
    floor = variances[-2:].max() * max(0, 1 - (NARROW / len(variances)) ** 2)
    evened = variances ** (chance / 8 - 1 / 4) * (1 - floor / variances).clip(0)
    return evened / (1 + (_NOISE_MARGIN * chance * spectrum.edge / variances) ** 2)


def _count_gains(variances: np.ndarray) -> np.ndarray:
    """Bring abundant features down to the typical deviation, without blowing up those that are seen only rarely."""
    typical = np.median(variances[variances > 0]) if variances.any() else 1.0
    return (((variances + typical) / typical) ** -0.5).astype(np.float32)


def _level(scaler: Scaler, values: Matrix, scaled: Matrix, gains: np.ndarray) -> np.ndarray:
    """The direction in which a sample's depth or overall level moves it. Its length is the share to remove."""
    nothing = np.zeros_like(gains)
    if scaler.kind == "centered":
        return nothing
    if scaler.kind in WITH_DEPTH:
        # Shares do not depend on depth, but their roots do where features are seen once or not at all.
        roots = sp.csr_array(scaler(values[:_LEVEL_ROWS]))
        roots.eliminate_zeros()
        lengths = np.diff(roots.indptr)
        least = np.repeat(np.minimum.reduceat(roots.data, roots.indptr[:-1][lengths > 0]), lengths[lengths > 0])
        once = roots.data**2 < 1.5 * least**2
        direction, share = np.bincount(roots.indices, roots.data * once, len(gains)) * gains, min(1, 2 * once.mean())
    elif nearly_all(nonzero_values(some_columns(values[:_LEVEL_ROWS])) % 1 == 0):
        return nothing  # Calls, scores and yes-or-no answers have no loading.
    else:
        direction = scaler.scale / (scaler.center.clip(1e-300) if scaler.kind == "positive" else 1)
        direction = direction / (direction.max() or 1)
        # A level that falls into separate groups is what sets those groups apart.
        share = 1 - beyond_chance(dip_z(scaled @ direction / (np.linalg.norm(direction) or 1)))
    direction = direction / (np.linalg.norm(direction) or 1)
    # A direction that rests on a few features may be what marks a group; one that moves hundreds alike is not.
    return (share * soft_step(direction.sum() ** 2, WIDE) * direction).astype(np.float32)
