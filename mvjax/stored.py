"""A matrix that stays on disk, and is read one piece of rows at a time."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

type Matrix = np.ndarray | sp.csr_array

VALUES_PER_PIECE = 1 << 22


class Stored:
    """`stored[rows]` gives those rows as a matrix in memory, and `stored[:, columns]` another `Stored`.

    Args:
        read: Gives the rows from a start to a stop.
        bounds: Where the pieces start that are best read at once, and the number of rows.
        n_columns: The width of each piece.
        size: About how many values are stored. Of a sparse matrix, that is the non-zeros.
    """

    ndim = 2

    def __init__(self, read: Callable[[int, int], Matrix], bounds: np.ndarray, n_columns: int, size: int) -> None:
        # Two pieces serve views that share a file, and blocks that straddle a bound.
        self._read, self.bounds = lru_cache(2)(read), bounds
        self.shape, self.size = (int(bounds[-1]), n_columns), size
        self._kept: tuple[np.ndarray, Matrix] | None = None

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            columns = np.arange(self.shape[1])[key[1]]
            return self.mapped(lambda piece: piece[:, columns], len(columns))
        rows = np.arange(*key.indices(self.shape[0])) if isinstance(key, slice) else np.asarray(key)
        if self._kept is not None:
            positions = self._kept[0].searchsorted(rows).clip(max=len(self._kept[0]) - 1)
            if (self._kept[0][positions] == rows).all():
                return self._kept[1][positions]
        if (np.diff(rows) < 0).any():
            order = np.argsort(rows)
            return self[rows[order]][np.argsort(order)]
        by_piece = zip(
            pairwise(self.bounds.tolist()), np.split(rows, rows.searchsorted(self.bounds[1:-1])), strict=True
        )
        parts = [take_rows(self._read(start, stop), own - start) for (start, stop), own in by_piece if len(own)]
        return stack_rows(parts or [self._read(*self.bounds[:2].tolist())[:0]])

    def keep(self, rows: np.ndarray, values: Matrix) -> None:
        """Hold the `values` of these ascending `rows` in memory, so that a sample of them needs no pass."""
        self._kept = (rows, values) if len(rows) else None

    def mapped(self, change: Callable[[Matrix], Matrix], n_columns: int) -> Stored:
        """The matrix whose every piece has gone through `change`, which treats each row alone."""
        changed = Stored(lambda start, stop: change(self._read(start, stop)), self.bounds, n_columns, self.size)
        if self._kept is not None:
            changed.keep(self._kept[0], change(self._kept[1]))
        return changed


def even_bounds(n_rows: int, size: int, multiple: int = 1) -> np.ndarray:
    """Pieces of about `VALUES_PER_PIECE`, each with a `multiple` of rows, such as that of a file's chunks."""
    step = max(1, VALUES_PER_PIECE * n_rows // max(size, 1) // multiple) * multiple
    return np.append(np.arange(0, max(n_rows, 1), step), n_rows)


def in_memory(values: Matrix | Stored) -> Matrix:
    """All rows."""
    return values[:] if isinstance(values, Stored) else values


def changed_by(change: Callable[[Matrix], Matrix], values: Matrix | Stored) -> Matrix | Stored:
    """`change(values)`, for a change that keeps the shape and treats each row alone."""
    return values.mapped(change, values.shape[1]) if isinstance(values, Stored) else change(values)


def take_rows(values: Matrix | Stored, rows: np.ndarray) -> Matrix:
    """`values[rows]`, without a copy where the rows follow one another."""
    if isinstance(values, Stored) or not len(rows) or (np.diff(rows) != 1).any():
        return values[rows]
    start, stop = rows[0], rows[-1] + 1
    if isinstance(values, np.ndarray):
        return values[start:stop]
    entries = slice(values.indptr[start], values.indptr[stop])
    block = sp.csr_array((len(rows), values.shape[1]), dtype=values.dtype)
    block.data, block.indices = values.data[entries], values.indices[entries]
    block.indptr = values.indptr[start : stop + 1] - values.indptr[start]
    return block


def stack_rows(parts: Sequence[Any]) -> Any:
    """Matrices one below the other. The result is stored if any of them is, and else sparse if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(part, Stored) for part in parts):
        return sp.vstack(list(map(sp.csr_array, parts)), "csr") if any(map(sp.issparse, parts)) else np.vstack(parts)
    starts = np.cumsum([0, *(part.shape[0] for part in parts)])
    ends = [part.bounds[1:] if isinstance(part, Stored) else np.array(part.shape[:1]) for part in parts]

    def read(start: int, stop: int) -> Matrix:
        index = int(starts.searchsorted(start, "right")) - 1
        return take_rows(parts[index], np.arange(start, stop) - starts[index])

    bounds = np.concatenate([[0], *(start + own for start, own in zip(starts, ends, strict=False))])
    return Stored(read, bounds, parts[0].shape[1], sum(part.size for part in parts))
