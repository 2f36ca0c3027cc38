"""The first pass over the tables. It finds their gaps and faults, and keeps a sample of those that are on disk."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mvjax.data import PILOT_ROWS, Survey, Table, View, drawn, fitted_rows
from mvjax.ops.linalg import row_blocks
from mvjax.ops.processes import gathered, gathered_rows, own_share, summed
from mvjax.progress import tracked
from mvjax.stored import Matrix, Stored, stack_rows, take_rows

_MOST_KEPT_VALUES = 1 << 26


def surveyed(placed: Mapping[str, tuple[Table, np.ndarray]], is_pilot: np.ndarray | None = None) -> dict[str, View]:
    """Each table, given with each sample's row in it or -1, as a view. A row of NaN counts as missing.

    Of a table on disk, the rows that a fit draws are kept in memory, and those of the samples in `is_pilot`.
    """
    surveyors = {name: _Surveyor(table, row_of, is_pilot) for name, (table, row_of) in placed.items()}
    # Side by side, so that tables that share a file read it once.
    steps = [(rows, surveyor) for surveyor in surveyors.values() for rows in surveyor.blocks()]
    for rows, surveyor in tracked("Reading", sorted(steps, key=lambda step: step[0].start / step[1].values.shape[0])):
        surveyor.look_at(rows)
    return {name: surveyor.view() for name, surveyor in surveyors.items()}


class _Surveyor:
    """Looks at all of a table in memory, or at this process's share of one on disk."""

    def __init__(self, table: Table, row_of: np.ndarray, is_pilot: np.ndarray | None) -> None:
        self.table, self.values, self.row_of = table, table.values, row_of
        self._is_kept = _pilot(self.values, row_of, is_pilot) if isinstance(self.values, Stored) else None
        self._odd_rows: list[np.ndarray] = []
        self._kept: list[Matrix] = []
        self._n_stored = 0

    def blocks(self) -> list[range]:
        n_rows = self.values.shape[0]
        if not isinstance(self.values, Stored):
            return [range(rows.start, rows.stop) for rows in row_blocks(n_rows, self.values.size // n_rows)]
        share = own_share(n_rows)
        bounds = np.unique(self.values.bounds.clip(share.start, share.stop)).tolist()
        return [range(start, stop) for start, stop in zip(bounds, bounds[1:] or bounds, strict=False)]

    def look_at(self, rows: range) -> None:
        block = take_rows(self.values, np.arange(rows.start, rows.stop))
        self._odd_rows.append(_odd_rows(block, rows.start))
        self._n_stored += block.size
        if self._is_kept is not None:
            self._kept.append(block[np.flatnonzero(self._is_kept[rows.start : rows.stop])])

    def view(self) -> View:
        odd, n_stored = np.concatenate(self._odd_rows), np.array(self._n_stored)
        if isinstance(self.values, Stored) and self._is_kept is not None:
            self.values.keep(np.flatnonzero(self._is_kept), gathered_rows(stack_rows(self._kept)))
            odd, n_stored = gathered(odd), summed(n_stored)
        rows, n_gaps, constants, infinite = odd[:, 0].astype(int), *odd[:, 1:].T
        is_empty = n_gaps == self.values.shape[1]
        survey = Survey(
            values_per_row=max(1, math.ceil(n_stored / self.values.shape[0])),
            constants=pd.Series(constants, rows).dropna(),
            n_gaps=int(n_gaps[~is_empty].sum()),
            infinite=[(rows[index], int(infinite[index])) for index in np.flatnonzero(infinite >= 0)[:1]],
        )
        return View(self.table, np.where(np.isin(self.row_of, rows[is_empty]), -1, self.row_of), survey)


def row_constants(values: Matrix) -> np.ndarray:
    """[rows]: the one value that each row holds, or NaN if it holds several."""
    constants = np.full(values.shape[0], np.nan)
    if not isinstance(values, np.ndarray):
        lengths = np.diff(values.indptr)
        firsts = values.data[values.indptr[:-1].clip(max=values.nnz - 1)] if values.nnz else lengths
        suspects = np.flatnonzero((lengths == 0) | (firsts == 0))
        constants[suspects[values[suspects].count_nonzero(axis=1) == 0]] = 0
        return constants
    with np.errstate(invalid="ignore"):
        suspects = np.flatnonzero(~(abs(values[:, 0].astype(float) - values[:, -1]) > 0))
    for block in row_blocks(len(suspects), values.shape[1]):
        rows = values[suspects[block]]
        least, greatest = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
        constants[suspects[block]] = np.where(least == greatest, least, np.nan)
    return constants


def _pilot(values: Stored, row_of: np.ndarray, is_pilot: np.ndarray | None) -> np.ndarray:
    """[rows]: whether each comes early in the draws."""
    per_row = max(values.size // values.shape[0], 1)
    # Narrow columns may come from a file whose size is that of far more.
    wanted = max(PILOT_ROWS, fitted_rows(values.shape[1], min(per_row, values.shape[1])))
    count = min(wanted, _MOST_KEPT_VALUES // min(per_row, values.shape[1]))
    # Some may turn out to be empty, and then the next ones are drawn.
    samples = drawn(row_of >= 0, count + count // 10)
    if is_pilot is not None and count == wanted:
        samples = np.union1d(samples, drawn(is_pilot & (row_of >= 0), 2 * PILOT_ROWS))
    return np.isin(np.arange(values.shape[0]), row_of[samples])


def _odd_rows(block: Matrix, start: int) -> np.ndarray:
    """For each row with a gap, one value or an infinite one: its number, gaps, that value, and the infinite column."""
    constants = row_constants(block)
    n_gaps, infinite = np.zeros(len(constants), int), np.full(len(constants), -1.0)
    stored = block if isinstance(block, np.ndarray) else block.data
    if stored.dtype.kind == "f" and not np.isfinite(stored).all():
        is_bad = ~np.isfinite(stored)
        if isinstance(block, np.ndarray):
            rows, columns = np.nonzero(is_bad)
        else:
            rows, columns = block.indptr.searchsorted(np.flatnonzero(is_bad), "right") - 1, block.indices[is_bad]
        is_gap = np.isnan(stored[is_bad])
        n_gaps = np.bincount(rows[is_gap], minlength=len(constants))
        infinite[rows[~is_gap][::-1]] = columns[~is_gap][::-1]
    odd = np.flatnonzero((n_gaps > 0) | (infinite >= 0) | ~np.isnan(constants))
    return np.column_stack([start + odd, n_gaps[odd], constants[odd], infinite[odd]])
