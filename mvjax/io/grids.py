"""Text and worksheets as a rectangle of cells, without the titles and comments around it."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvjax.io.cells import COMMENT_MARKS, Marks, Row, as_numbers, extent, is_number, is_word, marks_in
from mvjax.io.delimited import Delimited
from mvjax.io.guards import Refusal, decoding
from mvjax.io.names import names_rows
from mvjax.io.text import read_text
from mvjax.io.workbooks import WORKBOOKS, Worksheet, read_worksheets

COLUMNS_JUDGED = 500


def read_grids(path: Path, decimal: str | None = None, *, spaces: bool = True) -> dict[str, Grid]:
    """The grid of a text file under the name "", or those of a workbook by sheet, without sheets of remarks."""
    if path.suffix.lower() not in WORKBOOKS:
        text = read_text(path)
        with decoding(path, "text"):
            return {"": Grid(Delimited(text, str(path), spaces=spaces), str(path), decimal)}
    grids = {name: Grid(sheet, f"{path}, sheet {name}", decimal) for name, sheet in read_worksheets(path).items()}
    if not grids:
        raise ValueError(f"{path} is empty.")
    return grids if len(grids) > 1 else {"": grids.popitem()[1]}


class Grid:
    """`head` holds the first rows, from which the layout is judged, and `above` the titles and comments over them."""

    def __init__(self, cells: Delimited | Worksheet, source: str, decimal: str | None) -> None:
        self._cells, self.source = cells, source
        filled = [row for row in cells.top if any(row)]
        content = [row for row in filled if not row[0].startswith(COMMENT_MARKS)] or filled
        if not content:
            raise Refusal(f"{source} is empty.")
        # Of the later rows, since titles may outnumber those of a tiny table.
        lengths = Counter(map(len, content[len(content) // 3 :]))
        length = max(lengths, key=lambda length: (lengths[length], length))
        self.width = max(extent(row) for row in content if len(row) == length)
        self._widths = range(self.width, length + 1)
        lines = [i for i, row in enumerate(cells.top) if row and not self._is_comment(row)]
        if not any(any(cells.top[i]) for i in lines):
            raise Refusal(f"{source} holds only comments.")
        lines = lines[self._count_titles([cells.top[i] for i in lines]) :]
        self._lines = [i for i in lines if any(cells.top[i])]
        self._start, top = lines[0], cells.top[self._lines[0]]
        self.above = [row for row in cells.top[: lines[0]] if any(row)]
        self.head = [(cells.top[i] + [""] * self.width)[: self.width] for i in self._lines]
        self.short_top = len(top) < length and extent(top) == self.width - 1
        """The first row lacks one cell, as the header that R writes does."""
        if extent(top) > self.width or (len(top) < self.width and not self.short_top):
            raise Refusal(f"{source}: the first row has {len(top)} cells, but other lines have {self.width}.")
        self.commented_header = self._uncommented(cells.top[lines[0] - 1] if lines[0] else [])
        """A comment just above the first row with one cell per column, as `numpy.savetxt` writes a header."""
        values = [row[self.width > 1 : COLUMNS_JUDGED] for row in self.head[1:] or self.head]
        self.marks = Marks(decimal, ",."[decimal == ","]) if decimal else marks_in(values, cells.delimiter)

    def body(self, skip: int, text: Collection[int] = (), *, as_table: bool = False) -> pa.Table:
        """The rows below the first `skip` of `head`. A column is trimmed text if it is among `text`, or has a word.

        `as_table` keeps the blank rows, and makes whole numbers floats.
        """
        start = self._lines[skip - 1] + 1 if skip else self._start
        types, columns = dict.fromkeys(text, pa.string()), []
        with decoding(Path(self.source), "text"):
            if as_table:  # Inferring the types would take twice the time and memory.
                with suppress(pa.ArrowInvalid):
                    floats = dict.fromkeys(range(self.width), pa.float64())
                    columns = self._cells.columns(start, self._widths, floats | types, self.marks.decimal).columns
            columns = columns or self._cells.columns(start, self._widths, types, self.marks.decimal).columns
        columns = [c if _is_numeric(c) else pc.utf8_trim_whitespace(c.cast(pa.string())) for c in columns]
        for position, column in enumerate(columns[self.width :], start=self.width + 1):
            if not pc.all(_is_empty(column), min_count=0).as_py():
                raise ValueError(f"{self.source} has {self.width} columns, but a later row has a cell {position}.")
        table = pa.table(columns[: self.width], [str(position) for position in range(self.width)])
        first = table.column(0)
        is_other = np.zeros(len(table), bool)
        if first.type == pa.string() and pc.any(pc.less(first, "&")).as_py():  # Comment marks sort before it.
            marked = np.flatnonzero(pc.match_substring_regex(first, "^[#%!]").fill_null(False))
            rows = table.take(marked).to_pylist() if len(marked) else []
            is_other[marked] = [self._is_comment(["" if c is None else str(c) for c in row.values()]) for row in rows]
        if not as_table and pc.any(_is_empty(first)).as_py():
            is_other |= np.all([_is_empty(column) for column in table.columns], axis=0)
        return self._typed(table.filter(~is_other) if is_other.any() else table, text)

    def _typed(self, table: pa.Table, text: Collection[int]) -> pa.Table:
        columns = table.columns
        others = [i for i, column in enumerate(columns) if column.type == pa.string() and i not in text]
        if others and len(table):
            cells = pa.chunked_array([chunk for i in others for chunk in columns[i].chunks])
            values, is_text = (array.reshape(len(others), -1) for array in as_numbers(cells, self.marks))
            for i, numbers, words in zip(others, values, is_text, strict=True):
                columns[i] = columns[i] if words.any() else pa.array(numbers, from_pandas=True)
        return pa.table(columns, table.column_names)

    def _is_comment(self, row: Row) -> bool:
        """A full row that starts with "#7" or "#id" is data or a header."""
        if not row[0].startswith(COMMENT_MARKS):
            return row[0] in ("sep=", "sep=,", "sep=;") and extent(row) == 1  # Excel's hint.
        if len(row) < self.width or extent(row) > self.width or extent(row) == 1 or row[0].startswith("!S"):
            return True
        is_set_off = row[0].lstrip("#%!")[:1] in ("", " ")
        return is_set_off and (self._cells.delimiter == " " or all(map(is_word, row[: extent(row)])))

    def _uncommented(self, row: Row) -> Row | None:
        if not row or not row[0].startswith(("#", "%")):
            return None
        if self._cells.delimiter == " " and not row[0].strip("#%"):
            row = row[1:]
        elif row[0][0] == "#" and not any(cell.startswith("#") for cell in row[1:]):
            row = [row[0].lstrip("# ") or "id", *row[1:]]
        return row if len(row) == self.width and all(row) else None

    def _count_titles(self, rows: list[Row]) -> int:
        """The rows above the table. One that may be a sample with missing values is never counted."""
        unmarked = next((i for i, row in enumerate(rows) if any(row) and not row[0].startswith(COMMENT_MARKS)), 0)
        if names_rows(rows[unmarked][0]) and sum(map(is_word, rows[unmarked])) == self.width:
            return unmarked
        full = next((i for i, row in enumerate(rows) if extent(row) == self.width), 0)
        corner, *names = rows[full]
        named = any(names) and (names_rows(corner) or all(is_word(name) for name in names if name))
        numbers_below = any(is_number(cell) for row in rows[full + 1 : full + 4] for cell in row[:COLUMNS_JUDGED])
        for i, row in enumerate(rows[:full]):
            if not any(row):
                is_title = len(row) < self.width or not is_number(corner) or any(map(is_word, names))
            elif row[0] and not is_word(row[0]) and not named:
                is_title = False
            elif len(row) < self.width - 1 or extent(row) > self.width or (len(row) == 1 and " " in row[0]):
                is_title = True
            else:
                is_title = named and (numbers_below or extent(row) == 1)
            if not is_title:
                return i
        return full


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.int64(), pa.float64(), pa.bool_(), pa.null())


def _is_empty(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(column.fill_null(""), "") if column.type == pa.string() else column.is_null()
