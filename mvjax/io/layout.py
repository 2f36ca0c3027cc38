"""Which rows of a table are its header, and which columns name its rows."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from mvjax.io.cells import GAPS, Row, extent, is_integer, is_number, is_padded, is_word, mostly_numbers
from mvjax.io.grids import COLUMNS_JUDGED, Grid
from mvjax.io.names import listed, names_labels, names_rows, names_samples

_MOST_LEVELS = 4


def has_header(grid: Grid, known: Collection[str]) -> bool:
    """`known` are the names of the fitted features, if any."""
    top, *below = (row[:COLUMNS_JUDGED] for row in grid.head)
    if grid.short_top or names_rows(top[0]) or any(is_word(cell) and cell in known for cell in top[1:]):
        return True
    if known and is_word(top[0]) and any(is_word(row[0]) and row[0] in known for row in below):
        return top[0] not in known
    if not below and not any(map(is_word, top[1:])):
        return False
    columns = list(zip(*below, strict=True)) if below else [()] * len(top)
    over_numbers = [cell for cell, column in zip(top, columns, strict=True) if mostly_numbers(column)]
    words, numbers = sum(map(is_word, over_numbers)), sum(map(is_number, over_numbers))
    if words > numbers or (not top[0] and (words or (any(top) and not any(map(is_number, top)) and is_word(top[-1])))):
        return True
    if words:
        return _ask_about_header(grid)
    if any(map(is_number, top)):
        return _numbers_are_names(grid, top, below)
    if over_numbers or not any(map(is_word, top[1:] or top)):
        return False
    if any(cell in column for cell, column in zip(top, columns, strict=True)):
        return False
    if not below or any(map(names_labels, top)) or any(2 * len(set(column)) <= len(column) for column in columns):
        return True
    return _ask_about_header(grid)


def count_header_rows(head: list[Row]) -> int:
    """The first row, and those that follow it with words over columns of numbers, such as groups or units."""
    rows = [row[:COLUMNS_JUDGED] for row in head]
    # Under several levels of names, pandas gives the name of the ids a row of its own.
    for count, row in enumerate(rows[2:-1][:_MOST_LEVELS], start=3):
        if extent(row) == 1 and (len(set(rows[0])) < len(rows[0]) or not rows[1][0]):
            return count
    numeric = [i for i, column in enumerate(zip(*rows[len(rows) // 2 :], strict=True)) if i and mostly_numbers(column)]
    for count, row in enumerate(rows[1:], start=1):
        cells = [row[i] for i in numeric]
        is_sample = re.sub(r"\d+", "0", row[0]) == re.sub(r"\d+", "0", rows[-1][0]) or is_number(row[0])
        if is_sample or any(map(is_number, cells)) or not any(map(is_word, cells)):
            return count
    return 1


def id_position(keys: Mapping[int, pd.Index], names: Row | None) -> int:
    """The column that would hold the ids. `keys` are the first column, and the others that tell the rows apart."""
    if not names or names_samples(names[0]):
        return 0
    others = [position for position in keys if position]
    named = [position for position in others if names_samples(names[position])]
    if names[0]:
        return named[0] if named else 0
    # R and pandas write row numbers under an empty name, and they pair no samples.
    is_numbered = all(cell.isdecimal() and not is_padded(cell) for cell in keys[0][:1000] if cell)
    return (named or others)[0] if others and is_numbered else 0


def holds_ids(cells: pd.Index, name: str | None, head: list[Row], known: Collection[str], source: str) -> bool:
    """Whether the first column, `cells`, holds ids. `name` is the cell above it, and `head` the first rows of data."""
    if name is not None and name in known:
        return False
    sample, width = [cell for cell in cells[:1000] if cell not in GAPS], len(head[0])
    is_measured = mostly_numbers(sample) and (not all(map(is_integer, sample)) or 2 * len(set(sample)) < len(sample))
    # "protein" and "cells" may head measurements too.
    if name is not None and (not name or names_samples(name) or (names_rows(name) and not is_measured)):
        return bool((cells != "").any())
    if not sample or (name is not None and names_labels(name)):
        return False
    if not mostly_numbers(sample):
        return 2 * len(set(sample)) > len(sample) and not any(f"{name}={cell}" in known for cell in sample)
    if not all(is_integer(cell) or is_word(cell) for cell in sample):
        return False
    if any(map(is_padded, sample)):
        return True
    if width == 1 or 10 * cells.nunique() < 9 * len(cells):
        return False
    if len(known) in (width, width - 1):
        return len(known) == width - 1
    if _is_one_of_the_counts(head):
        return False
    raise ValueError(
        f"{source}: the first column ({listed(sample)}) may hold ids or values. "
        "Say which with --ids or --no-ids, or name that column 'id'."
    )


def _is_one_of_the_counts(head: list[Row]) -> bool:
    """Whether the first column is in no order, and is as large and as widely spread as other whole numbers are."""
    numbers = pd.DataFrame(head).iloc[:, :COLUMNS_JUDGED].apply(pd.to_numeric, errors="coerce")
    first, others = numbers[0], numbers.iloc[:, 1:]
    alike = (others.median() / first.median()).between(0.5, 2) & (others.std() / first.std()).between(0.5, 2)
    in_order = first.is_monotonic_increasing or first.is_monotonic_decreasing
    return not in_order and bool((others.fillna(0) % 1 == 0).all(axis=None)) and alike.sum() >= 2


def _numbers_are_names(grid: Grid, top: Row, below: list[Row]) -> bool:
    """Names that are numbers are distinct, and differ in kind from the values or count upwards."""
    names = [cell for cell in top[1:] if cell]
    if len(set(names)) < len(top) - 1 or not all(map(is_number, names)):
        return False
    values = [cell for row in below for cell in row[1:] if is_number(cell)]
    whole = bool(names) and all(map(is_integer, names))
    unlike_values = whole and 10 * sum(map(is_integer, values)) < len(values) and (len(names) > 1 or not top[0])
    steps = np.diff([int(name[:18]) for name in names]) if whole else np.zeros(1)
    counts_up = len(names) > 2 and bool((steps == 1).all())
    ordered = len(names) > 9 and _ascends(names) and not any(_ascends(row[1:]) for row in below)
    ids_below = bool(below) and all(is_word(row[0]) or is_integer(row[0]) for row in below)
    if not top[0] and ids_below and len({row[0] for row in below}) == len(below):
        return True
    return (unlike_values or counts_up or ordered) and _ask_about_header(grid)


def _ascends(cells: Row) -> bool:
    numbers = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce")
    return numbers.is_monotonic_increasing


def _ask_about_header(grid: Grid) -> bool:
    raise ValueError(
        f"{grid.source}: the first row ({listed(grid.head[0], 4)}) may be a header or data. "
        "Say which with --header or --no-header."
    )
