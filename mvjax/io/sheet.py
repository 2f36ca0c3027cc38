"""A table as its file holds it, before it is known which way round it lies."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.cells import is_number
from mvjax.io.frames import table_from_frame
from mvjax.stored import Stored, in_memory

Margin = dict[str, pd.Index]
_NO_POSITIONS = np.empty(0, dtype=np.int64)


def words_at(row: np.ndarray = _NO_POSITIONS, column: np.ndarray = _NO_POSITIONS, text: object = ()) -> pd.DataFrame:
    return pd.DataFrame({"row": row, "column": column, "text": np.asarray(text, dtype=object)})


@dataclass(frozen=True, eq=False)
class Sheet:
    values: Matrix | Stored
    source: str
    rows: pd.Index | None = None
    columns: pd.Index | None = None
    words: pd.DataFrame = field(default_factory=words_at)
    """The row, column and text of each cell that is not a number; `values` has NaN there."""
    blank: np.ndarray = field(default_factory=lambda: _NO_POSITIONS)
    """Rows of empty cells in a table without ids: either spacing, or samples that lack this view."""
    oriented: bool = False
    """It is settled that rows are samples."""
    corner: str = ""
    """The name of the column that names the rows."""
    margins: tuple[Margin, Margin] = field(default_factory=lambda: ({}, {}))
    """Further names and descriptions: one per row, and one per column."""

    def names(self, axis: int) -> pd.Index | None:
        return self.columns if axis else self.rows

    def transposed(self) -> Sheet:
        sheet = self.without(rows=self.blank)
        values = in_memory(sheet.values).T
        values = sp.csr_array(values) if sp.issparse(values) else values
        words = sheet.words.rename(columns={"row": "column", "column": "row"})
        return Sheet(values, self.source, sheet.columns, sheet.rows, words, margins=sheet.margins[::-1])

    def named_by(self, axis: int, key: str) -> Sheet:
        """The sheet in which that entry of a margin gives the names, and the former names join the margin."""
        margin, former = dict(self.margins[axis]), self.names(axis)
        names = margin.pop(key)
        margin |= {} if former is None else {"name" if axis else self.corner: former}
        if axis:
            return replace(self, columns=names, margins=(self.margins[0], margin))
        return replace(self, rows=names, corner=key, margins=(margin, self.margins[1])).without(rows=self.blank)

    def without(self, rows: Sequence[int] | np.ndarray = (), columns: Sequence[int] | np.ndarray = ()) -> Sheet:
        values, words, names, margins = self.values, self.words, [self.rows, self.columns], list(self.margins)
        for axis, (key, dropped) in enumerate({"row": rows, "column": columns}.items()):
            if len(dropped):
                kept = np.delete(np.arange(values.shape[axis]), dropped)
                values = values[:, kept] if axis else values[kept]
                words = words[~words[key].isin(dropped)]
                words = words.assign(**{key: np.searchsorted(kept, words[key])})
                names[axis] = None if (index := names[axis]) is None else index[kept]
                margins[axis] = {name: cells[kept] for name, cells in margins[axis].items()}
        blank = _NO_POSITIONS if len(rows) else self.blank
        sheet = replace(self, values=values, rows=names[0], columns=names[1], words=words, blank=blank)
        return replace(sheet, margins=(margins[0], margins[1]))

    def column(self, position: int) -> pd.Series:
        """One column by id: numbers, or text if any cell is a word."""
        values = in_memory(self.values[:, [position]])
        cells = pd.Series((values.toarray() if isinstance(values, sp.csr_array) else values).ravel(), index=self.rows)
        words = self.words[self.words["column"] == position]
        if len(words):
            cells = cells.map("{:.15g}".format, na_action="ignore").astype(object)
            cells.iloc[words["row"].to_numpy()] = words["text"].to_numpy()
        return cells

    def to_table(self, name: str, note: Callable[[str], None] = warnings.warn) -> Table:
        """Columns of words become categories. A word among numbers is refused."""
        if self.words.empty:
            return Table(self.values, self.rows, self.columns, source=self.source)
        frame = pd.DataFrame(self.values, self.rows, self.columns, copy=False)
        if self.columns is None:
            frame.columns += 1
        for position, words in self.words.groupby("column"):
            cells = self.column(position).array
            frame.isetitem(position, pd.Categorical(cells) if is_number(words["text"].iloc[0]) else cells)
        table = table_from_frame(frame, f"view {name!r} ({self.source})", source=self.source, note=note)
        return replace(table, ids=self.rows)
