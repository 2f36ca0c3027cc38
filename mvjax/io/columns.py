"""Sample sheets: files of classes, annotations or coordinates, read as columns by id."""

from pathlib import Path

import pandas as pd

from mvjax.io.arrays import flatten
from mvjax.io.bundles import as_classes
from mvjax.io.cells import GAPS, MISSING, Row, as_numbers, is_integer, is_number, is_padded, is_word
from mvjax.io.formats import ARRAY_READERS, holds_text, is_parquet, read_file
from mvjax.io.grids import Grid, read_grids
from mvjax.io.ids import Roster, cut
from mvjax.io.modalities import distinct_names
from mvjax.io.names import axis_named, names_labels, names_rows, names_samples, split_name
from mvjax.io.options import ReadOptions
from mvjax.io.parquet import read_parquet

_CELLS_JUDGED = 1000


def read_columns(
    path: Path, key: str | None, roster: Roster, options: ReadOptions, *, numbers: bool = False
) -> dict[str, pd.Series]:
    """The columns of a file about the samples, each by id or with a RangeIndex by position.

    `key` is a column that the file is expected to have. Cells of text stay text, unless `numbers` is set.
    """
    if (suffix := split_name(path)[1]) in ARRAY_READERS:
        variables = ARRAY_READERS[suffix](path).items()
        firsts = {name: array for name, value in variables for _, array in list(flatten(name, value))[:1]}
        return {name: classes for name, array in firsts.items() if (classes := as_classes(array)) is not None}
    if is_parquet(path):
        frame = read_parquet(path)
        frame = frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index()
        return dict(_by_id(frame.rename(columns=str), key, roster, options.of(path)).items())
    if not holds_text(path):
        contents = read_file(path, None, options, [])
        named = [sheet for sheet in contents.sheets.values() if sheet.columns is not None and not sheet.oriented]
        return {name: s.column(i) for s in named for i, name in enumerate(pd.Index(s.columns))} | contents.annotations
    grid = _grid_of_words(path, key, options.of(path).decimal)
    # --header for all files is meant for the tables.
    header = ReadOptions(per_file=options.per_file).of(path).header
    frame = _by_id(_frame_of_text(grid, key, roster, header), key, roster, options.of(path))
    if numbers and not isinstance(frame.index, pd.RangeIndex) and (is_sample := roster.has(frame.index)).any():
        frame = frame[is_sample]  # Other rows, such as one of units, must not turn numbers into text.
    return {name: _typed(column, grid) if numbers else column for name, column in frame.items()}


def _grid_of_words(path: Path, key: str | None, decimal: str | None) -> Grid:
    """A space is part of a cell, as in "T cell", unless it follows an id."""
    grid = max(read_grids(path, decimal, spaces=False).values(), key=lambda grid: (key in grid.head[0], len(grid.head)))
    starts = {row[0].split()[0] for row in grid.head if " " in row[0]}
    return read_grids(path, decimal).get("", grid) if grid.width == 1 and len(starts) > 0.8 * len(grid.head) else grid


def _frame_of_text(grid: Grid, key: str | None, roster: Roster, header: bool | None) -> pd.DataFrame:
    top = ["", *grid.head[0][:-1]] if grid.short_top else grid.head[0]
    if len(grid.head) == 1 and grid.width == roster.n and not names_rows(top[0]):
        return pd.DataFrame({"1": top})
    below = grid.body(1, range(grid.width)).to_pandas()
    if _has_header(top, below, key, roster) if header is None else header:
        frame = below.set_axis(distinct_names(pd.Index(top)), axis=1)
    else:
        frame = pd.concat([pd.DataFrame([top], columns=below.columns), below], ignore_index=True)
        frame.columns = distinct_names(pd.Index(grid.commented_header or range(1, grid.width + 1)).astype(str))
    return frame


def _has_header(top: Row, below: pd.DataFrame, key: str | None, roster: Roster) -> bool:
    """Cells may all be words, so a header shows only by its names, or by what is known of the samples."""
    named = not top[0] or names_rows(top[0]) or key in top or any(map(names_labels, top))
    new_class = not (below.iloc[:, -1] == top[-1]).any()
    if len(top) > 1 and roster.has(pd.Index(below.iloc[:_CELLS_JUDGED, 0])).any():
        return not roster.has(pd.Index(top[:1]))[0] and (named or (new_class and any(map(is_word, top[1:]))))
    last = below.iloc[-1] if len(below) else top
    over_numbers = len(top) > 1 and any(is_word(name) and is_number(cell) for name, cell in zip(top, last, strict=True))
    is_counted = len(below) == roster.n or (named and (len(top) > 1 or len(below) != roster.n - 1))
    return new_class and (is_counted or over_numbers)


def _by_id(frame: pd.DataFrame, key: str | None, roster: Roster, options: ReadOptions) -> pd.DataFrame:
    """Indexed by its column of ids, if it has one, and with gaps as NaN."""
    own_pattern = options.id_pattern if options.id_pattern != roster.pattern else None
    name = options.id_column if options.id_column in frame.columns else _id_column(frame, key, roster)
    if name is not None:
        frame = frame.set_index(cut(pd.Index(frame[name].astype(str).to_numpy()), own_pattern)).drop(columns=name)
    return frame.mask(frame.isin(MISSING))


def _id_column(frame: pd.DataFrame, key: str | None, roster: Roster) -> str | None:
    """The column that names most of the samples; or else one that would, by its name or by its distinct cells."""
    names = [name for name in frame.columns if name != key]
    if frame.shape[1] == 1 or not len(frame) or not names:
        return None
    cells = {name: pd.Index(frame[name].iloc[:_CELLS_JUDGED].astype(str)) for name in names}
    # Ages and scores may happen to equal numbered ids.
    possible = [name for name in names if name == frame.columns[0] or names_rows(name) or is_word(cells[name][0])]
    possible.sort(key=lambda name: not names_samples(name) - (not name))
    counts = {name: roster.has(cells[name].unique()).sum() for name in possible if not axis_named(name)}
    if any(counts.values()):
        return max(counts, key=lambda name: (bool(name and counts[name]), counts[name]))
    name = next((name for name in names if names_samples(name)), frame.columns[0])
    if name == key or not name or names_rows(name):
        return None if name == key else name
    is_distinct = 10 * frame[name].nunique() >= 9 * len(frame)
    return name if is_distinct and not _is_measured(frame, cells[name], name, roster) else None


def _is_measured(frame: pd.DataFrame, cells: pd.Index, name: str, roster: Roster) -> bool:
    """Times and coordinates are as distinct as ids are."""
    if any(map(is_word, cells)):
        return False
    if axis_named(name) or not all(map(is_integer, cells)):
        return True
    numbers_rows = all(0 <= int(cell) <= len(frame) for cell in cells)
    is_list_of_classes = frame.shape[1] == 2 and name == "1"
    return roster.ids is None and not numbers_rows and not is_list_of_classes


def _typed(column: pd.Series, grid: Grid) -> pd.Series:
    """The column as numbers or booleans if every cell is one. Codes such as 007 stay text."""
    cells = column.fillna("")
    if any(is_word(cell) or is_padded(cell) for cell in cells[:_CELLS_JUDGED]):
        return column
    values, is_text = as_numbers(cells, grid.marks)
    is_boolean = cells[~cells.isin(GAPS)].str.fullmatch("(?i)true|false").mean() == 1
    return column if is_text.any() else pd.Series(values, column.index, "boolean" if is_boolean else float)
