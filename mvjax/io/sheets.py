"""A table as its file holds it, before it is known which way round it lies."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import scipy.sparse as sp

from mvjax.data import Matrix, Table
from mvjax.io.cells import fits_float32, is_integer, is_number, parse_numbers
from mvjax.io.frames import table_from_frame, text_among_numbers
from mvjax.io.grid import Grid
from mvjax.io.guards import check_size, decoding
from mvjax.io.layout import has_header, holds_ids, id_column
from mvjax.io.names import plain
from mvjax.io.options import ReadOptions

MOST_FLOAT64_CELLS = 500_000
_NO_POSITIONS = np.empty(0, dtype=np.int64)


def _words(row: np.ndarray = _NO_POSITIONS, column: np.ndarray = _NO_POSITIONS, text: object = ()) -> pd.DataFrame:
    return pd.DataFrame({"row": row, "column": column, "text": np.asarray(text, dtype=object)})


@dataclass(frozen=True, eq=False)
class Sheet:
    values: Matrix
    source: str
    rows: pd.Index | None = None
    columns: pd.Index | None = None
    words: pd.DataFrame = field(default_factory=_words)
    """The row, column and text of each cell that is not a number; `values` has NaN there."""
    blank: np.ndarray = field(default_factory=lambda: _NO_POSITIONS)
    """Rows of empty cells in a table without ids: either spacing, or samples that lack this view."""
    oriented: bool = False
    """The format itself says that rows are samples."""
    corner: str = ""
    """The name of the column that names the rows."""

    def transposed(self) -> "Sheet":
        sheet = self.without(rows=self.blank)
        values = sp.csr_array(sheet.values.T) if sp.issparse(sheet.values) else sheet.values.T
        words = sheet.words.rename(columns={"row": "column", "column": "row"})
        return Sheet(values, self.source, sheet.columns, sheet.rows, words)

    def without(self, rows: np.ndarray = _NO_POSITIONS, columns: np.ndarray = _NO_POSITIONS) -> "Sheet":
        values, words, names = self.values, self.words, [self.rows, self.columns]
        for axis, (key, dropped) in enumerate({"row": rows, "column": columns}.items()):
            if len(dropped):
                kept = np.delete(np.arange(values.shape[axis]), dropped)
                values = values[:, kept] if axis else values[kept]
                words = words[~words[key].isin(dropped)]
                words = words.assign(**{key: np.searchsorted(kept, words[key])})
                names[axis] = None if (index := names[axis]) is None else index[kept]
        blank = _NO_POSITIONS if len(rows) else self.blank
        return replace(self, values=values, rows=names[0], columns=names[1], words=words, blank=blank)

    def column(self, position: int) -> pd.Series:
        """One column by id: numbers, or text if any cell is a word."""
        values = self.values[:, [position]]
        cells = pd.Series((values.toarray() if isinstance(values, sp.csr_array) else values).ravel(), index=self.rows)
        words = self.words[self.words["column"] == position]
        if len(words):
            cells = cells.map("{:.15g}".format, na_action="ignore").astype(object)
            cells.iloc[words["row"].to_numpy()] = words["text"].to_numpy()
        return cells

    def to_table(self, name: str, *, categories: bool) -> Table:
        if self.words.empty:
            return Table(self.values, self.rows, self.columns, source=self.source)
        what = f"view {name!r} ({self.source})"
        frame = pd.DataFrame(self.values, self.rows, self.columns, copy=False)
        if self.columns is None:
            frame.columns += 1
        for position, words in self.words.groupby("column"):
            row, text = words["row"].iloc[0], words["text"].iloc[0]
            if not categories or len(words) <= frame.iloc[:, position].count() or is_number(text):
                raise text_among_numbers(frame.iloc[:, position], row, text, what)
            frame.isetitem(position, pd.Categorical(self.column(position)))
        table = table_from_frame(frame, what, categories=True, source=self.source)
        return replace(table, ids=self.rows)


def sheet_from_grid(grid: Grid, options: ReadOptions, known: Collection[str]) -> Sheet:
    header = has_header(grid, known) if options.header is None else options.header
    names = grid.head[0] if header else grid.commented_header
    if header and grid.short_top:
        if any(is_number(row[0]) and not is_integer(row[0]) for row in grid.head[1:]) and not options.ids:
            raise ValueError(f"{grid.source}: the first line has one cell fewer than the others.")
        names = ["", *grid.head[0][:-1]]
    position = 0 if options.ids else id_column(names, grid.head[header:])

    blocks: list[np.ndarray] = []
    keys, words, blank, n_rows, narrow = [], [], [], 0, True
    for columns in grid.blocks(header=header):
        key = pc.utf8_trim_whitespace(columns.pop(position))
        cells = pa.concat_arrays(columns or [key[:0]])
        values, worded = parse_numbers(cells, grid.decimal)
        values = values.reshape(len(columns), len(key))
        if blocks or values.size > MOST_FLOAT64_CELLS:
            narrow = narrow and fits_float32(values)
            # Cast by Arrow, whose memory can be handed back once the blocks are joined.
            values = pa.array(values.ravel()).cast("float32").to_numpy().reshape(values.shape) if narrow else values
        text = pc.utf8_trim_whitespace(cells.take(worded)).to_pandas()
        words.append(_words(n_rows + worded % len(key), worded // len(key), text))
        blank.append(n_rows + _blank_rows(key, cells))
        keys.append(key)
        blocks.append(values)
        n_rows += len(key)
    blank_rows = np.concatenate([_NO_POSITIONS, *blank])
    if len(blank_rows) == n_rows:
        raise ValueError(f"{grid.source} has a header but no rows.")

    others = None if names is None else pd.Index(names).delete(position)
    sheet = Sheet(np.concatenate(blocks, axis=1).T, grid.source, None, others, pd.concat(words), blank_rows)
    blocks.clear()
    name = None if names is None else names[position]
    sheet = _with_key(sheet, pa.concat_arrays(keys), name, position, grid.decimal, options, known)
    return _without_spacer_columns(sheet, ids_were_first=position == 0)


def read_parquet(path: Path) -> pd.DataFrame:
    with decoding(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
        shape = (file.metadata.num_rows, file.metadata.num_columns)
        check_size(path, 4 * shape[0] * shape[1], shape)
        return file.read().to_pandas(split_blocks=True, self_destruct=True)


def sheet_from_frame(frame: pd.DataFrame, source: str, options: ReadOptions, known: Collection[str]) -> Sheet:
    """A frame from a typed format. An index of its own gives the ids; else a column may."""
    if frame.empty:
        raise ValueError(f"{source} holds no values.")
    names = pd.Index([str(name) for name in frame.columns])
    unnamed_numbers = frame.index.name is None and frame.index.dtype.kind in "iu"
    position = 0 if options.ids else id_column(list(names), first_rows(frame))
    key = pa.array(frame.iloc[:, position].astype("string").fillna(""), pa.string())
    numbered = unnamed_numbers and frame.index.equals(pd.RangeIndex(len(frame)))
    rows = None if numbered else frame.index.to_flat_index().astype(str)
    corner = str(frame.index.name or "")
    if (numbered or unnamed_numbers) and options.ids is not False and frame.dtypes.iloc[position].kind not in "fb":
        cells = pd.Index(key.to_pandas())
        if options.ids or holds_ids(cells, names[position], len(names), known, source):
            rows, corner, names = cells, names[position], names.delete(position)
            frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), position)]

    small = all(dtype == np.float32 for dtype in frame.dtypes if dtype.kind in "iuf")
    values, words = np.empty(frame.shape, np.float32 if small else float, order="F"), [_words()]
    for i, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "biuf":
            values[:, i] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            cells = pa.array(column.astype("string").fillna(""), pa.string())
            values[:, i], worded = parse_numbers(cells, ".")
            words.append(_words(worded, np.full(len(worded), i), cells.take(worded).to_pandas()))
    return Sheet(values, source, rows, names, pd.concat(words), corner=corner)


def first_rows(frame: pd.DataFrame) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in frame.iloc[:50, :500].to_numpy(dtype=object)]


def _blank_rows(key: pa.Array, cells: pa.Array) -> np.ndarray:
    rows = pc.indices_nonzero(pc.equal(key, "")).to_numpy().astype(np.int64)
    positions = rows[:, None] + np.arange(0, len(cells), len(key))
    empty = pc.equal(pc.utf8_trim_whitespace(cells.take(positions.ravel())), "")
    return rows[empty.to_numpy(zero_copy_only=False).reshape(positions.shape).all(axis=1)]


def _with_key(
    sheet: Sheet,
    key: pa.Array,
    name: str | None,
    position: int,
    decimal: str,
    options: ReadOptions,
    known: Collection[str],
) -> Sheet:
    """Put back the column that was kept as text: as the ids, or as one more column of values."""
    cells = pd.Index(key.to_pandas())
    ids = options.ids
    if ids is None:
        ids = holds_ids(cells.delete(sheet.blank), name, sheet.values.shape[1] + 1, known, sheet.source)
    if ids and (name != "" or (cells != "").any()):
        for row in np.setdiff1d(np.flatnonzero(cells == ""), sheet.blank)[:1]:
            raise ValueError(f"{sheet.source}: row {row + 1} of the data has values but no id.")
        sheet = replace(sheet, rows=cells, corner=name or "").without(rows=sheet.blank)
        if sheet.rows is not None and plain(sheet.rows[-1]) in ("total", "totals", "grandtotal", "sum"):
            raise ValueError(f"{sheet.source} ends with a row of totals, {sheet.rows[-1]!r}. Delete or rename it.")
        return sheet
    numbers, worded = parse_numbers(key, decimal)
    dense = np.asarray(sheet.values)
    values = np.insert(dense if fits_float32(numbers[:, None]) else dense.astype(float), position, numbers, axis=1)
    words = sheet.words.assign(column=sheet.words["column"] + (sheet.words["column"] >= position))
    words = pd.concat([words, _words(worded, np.full(len(worded), position), cells[worded])])
    columns = None if sheet.columns is None else sheet.columns.insert(position, name)
    return replace(sheet, values=values, columns=columns, words=words)


def _without_spacer_columns(sheet: Sheet, *, ids_were_first: bool) -> Sheet:
    """Unnamed columns go if they are empty, or are the row numbers that R and pandas write before an id column."""
    if sheet.columns is None:
        return sheet
    unnamed = np.flatnonzero(sheet.columns == "").tolist()
    spacers = [i for i in unnamed if (i == 0 and not ids_were_first) or sheet.column(i).isna().all()]
    return sheet.without(columns=np.array(spacers))
