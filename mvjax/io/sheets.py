"""From the columns of text, a worksheet or Parquet to a `Sheet`."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mvjax.io.cells import (
    DECORATED_NUMBER,
    Marks,
    Row,
    as_numbers,
    is_integer,
    is_number,
    is_padded,
    is_word,
    mostly_numbers,
)
from mvjax.io.grids import COLUMNS_JUDGED, Grid
from mvjax.io.layout import count_header_rows, has_header, holds_ids, id_position
from mvjax.io.names import names_rows
from mvjax.io.options import ReadOptions
from mvjax.io.sheet import Margin, Sheet, words_at

MOST_FLOAT64_CELLS = 500_000
_FEW_ROWS = 10
"""In so few rows, categories too may all differ."""


def sheet_from_grid(grid: Grid, options: ReadOptions, known: Collection[str]) -> Sheet:
    """`known` are the names of the fitted features, if any."""
    header = has_header(grid, known) if options.header is None else options.header
    top = grid.head[: count_header_rows(grid.head) if header else 0]
    is_gct = header and len(grid.above) == 2 and grid.above[0][0] in ("#1.2", "#1.3")
    # GCT declares how many columns and rows describe its genes and samples.
    n_described, n_further = [*(int(cell) for cell in grid.above[1][2:4] if cell), 0, 0][:2] if is_gct else (0, 0)
    top, head = (grid.head[: 1 + n_further], grid.head[1 + n_further :]) if is_gct else (top, grid.head[len(top) :])
    if not head:
        raise ValueError(f"{grid.source} has a header but no rows.")
    if header and grid.short_top:
        if any(is_number(row[0]) and not is_integer(row[0]) for row in head) and not options.ids:
            raise ValueError(f"{grid.source}: the first line has one cell fewer than the others.")
        top[0] = ["", *top[0][:-1]]
    names, margin = _header(top, grid) if top else (grid.commented_header, {})
    keys = sorted({*_possible_keys(names, head, options), *range(1 + n_described)})
    columns = grid.body(len(top), keys, as_table=True).columns
    sheet = _sheet(columns, names, margin, head, keys, grid.source, grid.marks, options, known)
    if not is_gct:
        return sheet
    described = np.flatnonzero(pd.Index(sheet.columns).isin(top[0][: 1 + n_described]))
    return replace(sheet.without(columns=described), corner="feature")


def sheet_from_frame(frame: pd.DataFrame, source: str, options: ReadOptions, known: Collection[str]) -> Sheet:
    """A frame from a typed format. An index of its own is read as a first column."""
    if frame.empty:
        raise ValueError(f"{source} holds no values.")
    parts = [(" ".join(map(str, name)) if isinstance(name, tuple) else str(name), c) for name, c in frame.items()]
    if frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame))):
        parts.insert(0, (str(frame.index.name or ""), frame.index.to_flat_index().to_series()))
        options = replace(options, ids=True) if parts[0][0] and options.ids is None else options
    names = [name for name, _ in parts]
    head = pd.concat([c.iloc[:200].astype("string").reset_index(drop=True) for _, c in parts[:COLUMNS_JUDGED]], axis=1)
    rows = head.fillna("").to_numpy().tolist()
    keys = [i for i in _possible_keys(names, rows, options) if parts[i][1].dtype.kind not in "fb" or options.ids]
    is_text = [i in keys or column.dtype.kind not in "biuf" for i, (_, column) in enumerate(parts)]
    arrays = [pa.array(c.astype("string") if text else c) for text, (_, c) in zip(is_text, parts, strict=True)]
    columns = [pa.chunked_array(a.cast(pa.string()) if text else a) for text, a in zip(is_text, arrays, strict=True)]
    categorical = [i for i, (_, column) in enumerate(parts) if column.dtype == "category"]
    return _sheet(columns, names, {}, rows, keys, source, Marks(), options, known, categorical)


def _header(top: list[Row], grid: Grid) -> tuple[Row, Margin]:
    """The names of the columns, from the first row that tells them apart, and the other rows by their first cells."""
    corner, levels = next((row[0] for row in top if names_rows(row[0])), top[0][0]), [r for r in top if any(r[1:])]
    naming = next((row for row in levels if len(set(row[1:])) == grid.width - 1), None)
    margin: Margin = {}
    for row in [row for row in grid.above if row[0].startswith("!") and len(row) == grid.width] + levels:
        key, separator, _ = row[-1].partition(": ")  # GEO writes "tissue: liver".
        is_keyed = separator and all(cell.startswith(key + separator) for cell in row[1:])
        label = key if is_keyed else row[0].removeprefix("!Sample_") or f"header {len(margin) + 1}"
        if row is not naming and len(levels) + len(grid.above) > 1:
            margin.setdefault(label, pd.Index(row).str.removeprefix(key + separator if is_keyed else ""))
    if naming is None and len(levels) > 1:
        return [corner, *pd.DataFrame(levels).iloc[:, 1:].replace("", None).ffill(axis=1).fillna("").agg(" ".join)], {}
    return [corner, *(naming or top[0])[1:]], margin if naming else {}


def _possible_keys(names: Row | None, head: list[Row], options: ReadOptions) -> list[int]:
    """The first column, and those that may name the rows by their own name or by their first cells."""
    keys = {0} | ({names.index(options.id_column)} if names and options.id_column in names else set())
    for position, cells in enumerate(zip(*(row[:COLUMNS_JUDGED] for row in head), strict=True)):
        is_named = names is not None and names[position].upper() != "IDS" and _names_keys(names[position])
        if is_named and all(is_integer(cell) or not is_number(cell) for cell in cells):
            keys.add(position)
        elif not is_number(cells[-1]) or is_padded(cells[0]):
            keys |= {position} if any(map(is_word, cells)) and not mostly_numbers(cells) else set()
    return sorted(keys)


def _names_keys(name: str) -> bool:
    """Further right, "cells" and "protein" are measurements."""
    return names_rows(name) and bool(re.search(r"(?i)(id|name|barcode|sample|patient|subject|node|cell|actor)$", name))


def _sheet(
    columns: list[pa.ChunkedArray],
    names: Row | None,
    column_margin: Margin,
    head: list[Row],
    possible_keys: list[int],
    source: str,
    marks: Marks,
    options: ReadOptions,
    known: Collection[str],
    categorical: Collection[int] = (),
) -> Sheet:
    labels = names or [str(position + 1) for position in range(len(columns))]
    cells = {i: pd.Index(columns[i].fill_null("").to_pandas()) for i in possible_keys}
    data = {*(options.keep or ()), *(name.partition("=")[0] for name in known)}
    keys = {i: c for i, c in cells.items() if not i or (labels[i] not in data and _tells_apart(c, labels[i]))}
    position = labels.index(options.id_column) if options.id_column in labels else 0
    if options.id_column in labels:
        has_ids = True
    elif options.ids is not None or 0 not in keys:
        has_ids = bool(options.ids)
    else:
        position = id_position(keys, names)
        has_ids = bool(position) or holds_ids(
            keys[0], names[0] if names else None, head, {*known, *(options.keep or ())}, source
        )
    if 0 in keys and not (has_ids and not position) and labels[0] and not _tells_apart(keys[0], labels[0]):
        del keys[0]
    rows = cells[position] if has_ids else None
    margin = {labels[i]: column for i, column in keys.items() if not has_ids or i != position}
    kept = [i for i in range(len(columns)) if i not in keys and not (has_ids and i == position)]
    values, words = _values([columns[i] for i in kept], len(columns[0]), marks, [i in categorical for i in kept])
    for word in filter(is_number, words["text"][~words["column"].map(kept.__getitem__).isin(categorical)].unique()):
        raise ValueError(
            f"{source}: the mark in {word!r} may be a decimal mark or separate thousands. "
            "Say which is the decimal mark with --decimal . or --decimal ,"
        )

    is_blank = np.logical_and.reduce([np.ones(len(values), bool), *(column == "" for column in cells.values())])
    suspects = np.setdiff1d(np.flatnonzero(is_blank), words["row"]) if cells else np.zeros(0, int)
    blank = suspects[np.isnan(values[suspects]).all(1)]
    index = None if names is None else pd.Index(names)[kept]
    margins = margin, {label: column[kept] for label, column in column_margin.items()}
    sheet = Sheet(values, source, rows, index, words, blank, False, labels[position] if names else "", margins)
    unnamed = [] if index is None else np.flatnonzero(index == "").tolist()
    return sheet.without(blank if has_ids else (), [i for i in unnamed if sheet.column(i).isna().all()])


def _tells_apart(cells: pd.Index, name: str) -> bool:
    """Text or whole numbers that differ for nearly every row. As features they would say nothing."""
    filled = cells[cells != ""]
    if _names_keys(name):
        return 2 * filled.nunique() > len(filled)
    is_text = len(filled) > _FEW_ROWS and filled[:100].str.fullmatch(DECORATED_NUMBER).mean() < 0.5
    return is_text and not mostly_numbers(list(filled[:100])) and filled.nunique() > 0.9 * len(filled)


def _values(
    columns: list[pa.ChunkedArray], n_rows: int, marks: Marks, is_category: list[bool]
) -> tuple[np.ndarray, pd.DataFrame]:
    """[rows, columns] with NaN for gaps and words, and the words. Large tables are float32 if that loses nothing."""
    texts = [i for i, column in enumerate(columns) if column.type == pa.string()]
    cells = pa.chunked_array([chunk for i in texts for chunk in columns[i].chunks], pa.string())
    numbers, is_text = (array.reshape(len(texts), n_rows) for array in as_numbers(cells, marks))
    is_text |= np.array(is_category, bool)[texts, None] & ~np.isnan(numbers)
    which, rows = np.nonzero(is_text)
    words = words_at(rows, np.array(texts, int)[which], cells.filter(is_text.ravel()).to_pandas())

    def filled(dtype: type) -> np.ndarray:
        values: np.ndarray = np.empty((len(columns), n_rows), dtype)
        with np.errstate(over="ignore"):
            values[texts] = np.where(is_text, np.nan, numbers)
            for i, column in enumerate(columns):
                if column.type != pa.string():
                    values[i] = column.cast(pa.float64(), safe=False).to_numpy()
        return values.T

    is_large = n_rows * len(columns) > MOST_FLOAT64_CELLS
    is_narrow = all(column.type == pa.float32() for column in columns)
    if (is_large or is_narrow) and (_keeps_differences(values := filled(np.float32)) or is_narrow):
        return values, words
    return filled(np.float64), words


def _keeps_differences(values: np.ndarray) -> bool:
    """Whether no row or column of float32 is out of its range, or varies too little beside its offset."""
    for axis in range(2):
        low, high = np.fmin.reduce(values, axis, initial=np.inf), np.fmax.reduce(values, axis, initial=-np.inf)
        with np.errstate(invalid="ignore", over="ignore"):
            size = np.maximum(-low, high)
            swallowed = (high - low < 1e-3 * size) & ((high > low) | (size > 1e4))
        if (swallowed | (size > 1e30)).any() or size.max(initial=0) < 1e-20:
            return False
    return True
