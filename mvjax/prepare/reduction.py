"""Reducing a table to a few principal components, block by block."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from mvjax.data import Matrix, Table, View, describe
from mvjax.ops.linalg import principal_axes, row_blocks, sample_rows
from mvjax.prepare.scaling import KINDS, Scaler, choose_kind, fit_scaler

_FITTED_VALUES = 1 << 24
_FITTED_ROWS = (1000, 200_000)


class Reducer(NamedTuple):
    scaler: Scaler
    axes: np.ndarray
    """[columns, components], scaled to give rows of mean squared length 1; empty for the kind "none"."""
    shift: np.ndarray
    even_rows: bool
    """Pull the lengths of the rows toward 1."""
    columns: list[str] | None
    indicators: list[str]
    """The columns that stand for categories."""

    @property
    def width(self) -> int:
        return len(self.shift)

    def __call__(self, view: View, samples: np.ndarray) -> np.ndarray:
        """[samples, width], with zeros for the samples that lack the view."""
        reduced = np.zeros((len(samples), self.width), np.float32)
        having = np.flatnonzero(view.row_of[samples] >= 0)
        for block in row_blocks(len(having), _cost_per_row(view.table.values, self.scaler.kind)):
            scaled = self.scaler(view.table.values[view.row_of[samples[having[block]]]])
            reduced[having[block]] = (scaled @ self.axes if self.axes.size else scaled) - self.shift
        if self.even_rows:
            reduced /= np.sqrt((1 + row_norms(reduced, squared=True)) / 2)[:, None]
        return reduced

    def match(self, name: str, table: Table) -> Table:
        """`table` with the fitted columns, in the fitted order. Categories may come and go."""
        what, n_fitted = describe(name, table), len(self.scaler.scale)
        given = None if table.columns is None else table.columns.astype(str)
        if self.columns is None or given is None or list(given) == self.columns:
            if table.values.shape[1] != n_fitted:
                raise ValueError(f"{what} has {table.values.shape[1]} columns, but the model was fitted on {n_fitted}.")
            return table
        fitted, categories = pd.Index(self.columns), [] if table.indicators is None else given[table.indicators]
        for problem, names in (
            ("lacks the fitted column", fitted.difference(given).difference(self.indicators)),
            ("has a column that the model was not fitted on:", given.difference(fitted).difference(categories)),
            ("cannot be matched by name, as it repeats the column", given[given.duplicated()]),
            ("cannot be matched by name, as the fitted table repeats the column", fitted[fitted.duplicated()]),
        ):
            if len(names):
                raise ValueError(f"{what} {problem} {names[0]!r}; {len(names)} column(s) differ in this way.")
        source = given.get_indexer(fitted)
        values = table.values[:, source]
        if (source < 0).any():
            values = values * (source >= 0)
            values = sp.csr_array(values) if sp.issparse(values) else values
        return Table(values, table.ids, fitted, source=table.source)


def fit_reducers(
    rng: np.random.Generator,
    views: Mapping[str, View],
    chosen: str | Mapping[str, str] | None,
    rank: int,
    beside_graph: bool,
) -> tuple[dict[str, Reducer], list[bool]]:
    """`fit_reducer` for each view. `chosen` is the user's kind of preprocessing, for all views or by name."""
    kinds = dict(chosen) if isinstance(chosen, Mapping) else dict.fromkeys(views, chosen)
    for name, kind in kinds.items():
        if name not in views:
            raise ValueError(f"preprocessing names the view {name!r}, but the views are {list(views)}.")
        if kind not in (None, *KINDS):
            raise ValueError(f"The preprocessing of view {name!r} must be one of {list(KINDS)}, got {kind!r}.")
    fits = {name: fit_reducer(rng, view, kinds.get(name), rank, beside_graph) for name, view in views.items()}
    for name, (reducer, _) in fits.items():
        kind = reducer.scaler.kind
        logging.getLogger("mvjax").info("%s: preprocessed as %s (%s)", name, kind, KINDS[kind])
    return {name: fit[0] for name, fit in fits.items()}, [fit[1] for fit in fits.values()]


def fit_reducer(
    rng: np.random.Generator, view: View, kind: str | None, rank: int, beside_graph: bool
) -> tuple[Reducer, bool]:
    """The reducer, and whether the columns vary together by more than chance.

    Beside a graph, rare counts are weighted up. Otherwise strong components are damped,
    those at the noise floor fade, and rows get similar lengths.
    """
    table, rows = view.table, view.row_of[view.row_of >= 0]

    def sample(kind: str) -> Matrix:
        limit = int(np.clip(_FITTED_VALUES // _cost_per_row(table.values, kind), *_FITTED_ROWS))
        return table.values[rows[sample_rows(rng, len(rows), limit)]]

    columns = None if table.columns is None else list(table.columns.astype(str))
    indicators = [name for name, flag in zip(columns or [], _flags(table), strict=False) if flag]
    values = sample(kind or "counts")
    if kind is None:
        kind = choose_kind(values, bool(indicators))
        values = sample(kind) if kind != "counts" and sp.issparse(values) else values
    scaler = fit_scaler(rng, values, kind, favor_rare=beside_graph)
    if kind == "none":
        shift = np.zeros(values.shape[1], np.float32)
        return Reducer(scaler, np.zeros(0, np.float32), shift, False, columns, indicators), True

    scaled = scaler(values)
    axes, variances = principal_axes(scaled, rank, rng)
    mean = scaled.mean(0, dtype=np.float64)
    weights = np.ones_like(variances)
    if not beside_graph:
        # With few components the last one may well be signal, so the floor is trusted less.
        floor = variances[-1] * max(0, 1 - (4 / len(variances)) ** 2)
        weights = variances**-0.25 * (1 - floor / variances)
    axes = axes * weights / np.sqrt(variances @ weights**2) if variances[0] > 1e-10 else 0 * axes
    reducer = Reducer(scaler, axes, (mean @ axes).astype(np.float32), not beside_graph, columns, indicators)
    return reducer, _exceeds_noise(scaled, mean, variances[0])


def _exceeds_noise(scaled: Matrix, mean: np.ndarray, top_variance: float) -> bool:
    """Whether the first component beats Gordon's bound for independent columns of the same variances."""
    n_rows = scaled.shape[0]
    variances = (row_norms(scaled.T, squared=True) / n_rows - mean**2).clip(0)
    return bool(top_variance**0.5 > 1.05 * (variances.max() ** 0.5 + (variances.sum() / n_rows) ** 0.5) + 1e-6)


def _flags(table: Table) -> np.ndarray:
    return np.zeros(0, bool) if table.indicators is None else table.indicators


def _cost_per_row(values: Matrix, kind: str) -> int:
    stays_sparse = kind == "counts" and sp.issparse(values)
    return values.size // values.shape[0] + 1 if stays_sparse else values.shape[1]
