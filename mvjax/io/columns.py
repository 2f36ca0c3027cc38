"""Sample sheets: files of classes, annotations or coordinates, read as columns and matched to the samples."""

from collections import Counter
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from mvjax.io.arrays import flatten
from mvjax.io.bundles import as_classes
from mvjax.io.cells import is_integer, is_number, is_word, parse_numbers
from mvjax.io.formats import ARRAY_READERS, PARQUET, SCVERSE, split_name
from mvjax.io.frames import MISSING
from mvjax.io.grid import DELIMITERS, Grid, read_grids
from mvjax.io.layout import id_column
from mvjax.io.mpx import read_mpx
from mvjax.io.names import axis_named, names_labels, names_rows
from mvjax.io.scverse import read_scverse
from mvjax.io.sheets import first_rows, read_parquet

Rows = TypeVar("Rows", pd.Series, pd.DataFrame)
_CELLS_JUDGED = 1000
# How TCGA's clinical tables mark a number that is missing.
_GAP = r"(?i)'?--|\[not .*\]|\[unknown\]|unknown|not reported"


def split_argument(argument: str) -> tuple[Path | None, str | None]:
    """FILE, FILE:COLUMN or COLUMN, where either part may hold colons of its own."""
    for end in [len(argument), *(i for i in range(len(argument) - 1, 0, -1) if argument[i] == ":")]:
        if Path(argument[:end]).is_file():
            return Path(argument[:end]), argument[end + 1 :] or None
    return None, argument


def read_columns(
    path: Path, key: str | None, ids: pd.Index | None, n: int, *, numbers: bool = False
) -> dict[str, pd.Series]:
    """The columns of a file about `n` samples with these `ids`, each by id or with a RangeIndex by position.

    `key` is a column that the file is expected to have. Cells of text stay text, unless `numbers` is set.
    """
    path.open("rb").close()  # The system's own error says best why a path cannot be read.
    suffix = split_name(path)[1]
    if suffix in ARRAY_READERS:
        variables = ARRAY_READERS[suffix](path)
        firsts = {name: next(flatten(name, value), (name, np.empty(0)))[1] for name, value in variables.items()}
        return {name: classes for name, a in firsts.items() if (classes := as_classes(a)) is not None}
    if suffix in SCVERSE:
        return read_scverse(path).annotations
    if suffix == ".mpx":
        sheets = read_mpx(path, []).sheets.values()
        return {name: s.column(i) for s in sheets if s.columns is not None for i, name in enumerate(s.columns)}
    if suffix in PARQUET:
        frame = read_parquet(path).rename(columns=str)
        return _by_column(frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index(), key, ids)
    grid = _grid_of_words(path, key)
    columns = _by_column(_frame_of_text(grid, key, ids, n), key, ids)
    if not numbers:
        return columns
    index = next(iter(columns.values())).index
    if ids is not None and not isinstance(index, pd.RangeIndex) and (kept := index.isin(ids)).any():
        # Other rows, such as one of units, must not turn numbers into text.
        columns = {name: column[kept] for name, column in columns.items()}
    return {name: _as_numbers(column, grid.decimal) for name, column in columns.items()}


def matched(rows: Rows, source: object, ids: pd.Index | None, n: int, what: str) -> Rows:
    """`rows` by id if both they and the samples have ids, and else by position. `what` names them in messages."""
    if rows.isna().to_numpy().all():
        raise ValueError(f"{source} holds no {what}.")
    if ids is None or isinstance(rows.index, pd.RangeIndex):
        if len(rows) != n:
            raise ValueError(f"{source} has {len(rows)} {what} for {n} samples, and no ids to match them by.")
        if ids is None and set(rows.index) == set(numbers := pd.RangeIndex(n).astype(str)):
            rows = rows.loc[numbers]
        return rows.reset_index(drop=True)
    for repeated in rows.index[rows.index.duplicated()][:1]:
        raise ValueError(f"{source} lists the sample {repeated!r} more than once.")
    if not rows.index.isin(ids).any():
        raise ValueError(f"{source} names none of the samples: it has ids like {rows.index[0]!r}, not {ids[0]!r}.")
    return rows


def in_sample_order(rows: Rows, ids: pd.Index | None) -> Rows:
    """Matched `rows` as one per sample, with a RangeIndex."""
    by_id = ids is not None and not isinstance(rows.index, pd.RangeIndex)
    return (rows.reindex(ids) if by_id else rows).reset_index(drop=True)


def _grid_of_words(path: Path, key: str | None) -> Grid:
    """A space is part of a cell, as in "T cell", unless it follows an id."""
    grids = read_grids(path, DELIMITERS.replace(" ", "")).values()
    grid = max(grids, key=lambda grid: (key in grid.head[0], len(grid.head)))
    starts = {row[0].split()[0] for row in grid.head if " " in row[0]}
    return read_grids(path).get("", grid) if grid.width == 1 and len(starts) > 0.8 * len(grid.head) else grid


def _frame_of_text(grid: Grid, key: str | None, ids: pd.Index | None, n: int) -> pd.DataFrame:
    """Cells may all be words, so a header shows only by its names, or by what is known of the samples."""
    top = ["", *grid.head[0][:-1]] if grid.short_top else grid.head[0]
    if len(grid.head) == 1 and grid.width == n and not names_rows(top[0]):
        return pd.DataFrame({"1": top})
    below = pd.DataFrame({str(i + 1): text.to_pandas() for i, text in enumerate(grid.columns(header=True))})
    named = not top[0] or names_rows(top[0]) or key in top or any(map(names_labels, top))
    new_class = not (below.iloc[:, -1] == top[-1]).any()
    if ids is not None and grid.width > 1 and below.iloc[:, 0].isin(ids).any():
        header = top[0] not in ids and (named or (new_class and any(map(is_word, top[1:]))))
    else:
        over_numbers = any(is_word(name) and is_number(cell) for name, cell in zip(top, grid.head[-1], strict=True))
        header = new_class and (len(below) == n or (named and (grid.width > 1 or len(below) != n - 1)))
        header = header or (over_numbers and new_class and grid.width > 1)
    if header:
        return below.set_axis(_distinct(top), axis=1)
    frame = pd.concat([pd.DataFrame([top], columns=below.columns), below], ignore_index=True)
    return frame.set_axis(_distinct(grid.commented_header), axis=1) if grid.commented_header else frame


def _distinct(names: list[str]) -> list[str]:
    """A repeated name is numbered as pandas does it: age, age.1."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return distinct


def _by_column(frame: pd.DataFrame, key: str | None, ids: pd.Index | None) -> dict[str, pd.Series]:
    columns = dict(frame.mask(frame.isin(MISSING)).items())
    position = _id_position(frame, key, ids)
    if position is None:
        return columns
    index = pd.Index(frame.iloc[:, position].astype(str).to_numpy())
    return {name: column.set_axis(index) for name, column in columns.items() if name != frame.columns[position]}


def _id_position(frame: pd.DataFrame, key: str | None, ids: pd.Index | None) -> int | None:
    """The column of ids, if there is one."""
    if frame.shape[1] == 1:
        return None
    position = id_column(list(frame.columns), first_rows(frame))
    name, cells = frame.columns[position], frame.iloc[:, position].astype(str)
    if ids is not None and len(frame) and not cells.isin(ids).any():
        # A sheet may list patients first, and their samples further right.
        for other, (other_name, column) in enumerate(frame.items()):
            is_text = is_word(str(column.iloc[0])) or names_rows(other_name)
            if other_name != key and is_text and column.astype(str).isin(ids).any():
                return other
    if name == key:
        return None
    if not name or names_rows(name):
        return position
    is_distinct = 10 * cells.nunique() >= 9 * len(cells)
    return position if is_distinct and not _is_measured(frame, position, ids) else None


def _is_measured(frame: pd.DataFrame, position: int, ids: pd.Index | None) -> bool:
    """Times and coordinates are as distinct as ids are."""
    cells = frame.iloc[:_CELLS_JUDGED, position].astype(str)
    if not len(cells) or any(map(is_word, cells)):
        return False
    if axis_named(frame.columns[position]):
        return True
    if ids is not None and cells.isin(ids).any():
        return False
    if not all(map(is_integer, cells)):
        return True
    numbers_rows = all(0 <= int(cell) <= len(frame) for cell in cells)
    is_list_of_classes = frame.shape[1] == 2 and frame.columns[position] == "1"
    return ids is None and not numbers_rows and not is_list_of_classes


def _as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """The column as numbers or booleans if every cell is one. Codes such as 007 stay text."""
    cells = column.astype("string[pyarrow]").fillna("")
    cells = cells.mask(cells.str.fullmatch(_GAP), "")
    if any(map(is_word, cells.head(_CELLS_JUDGED))) or cells.str.fullmatch("0[0-9]+").any():
        return column
    values, words = parse_numbers(pa.array(cells.to_numpy(object), pa.string()), decimal)
    if len(words):
        return column
    is_boolean = cells.str.fullmatch("(?i)true|false|").all() and (cells != "").any()
    return pd.Series(values, column.index, "boolean" if is_boolean else float)
