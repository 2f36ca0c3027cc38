"""Whether a table's first row is a header and its first column holds ids."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from mvjax.io.cells import is_integer, is_number, is_word
from mvjax.io.frames import MISSING
from mvjax.io.grid import Grid
from mvjax.io.names import names_labels, names_rows, names_samples

_COLUMNS_JUDGED = 500


def has_header(grid: Grid, known: Collection[str]) -> bool:
    """`known` are the names of the fitted features, if any."""
    top, *below = (row[:_COLUMNS_JUDGED] for row in grid.head)
    if grid.short_top or names_rows(top[0]) or any(is_word(cell) and cell in known for cell in top[1:]):
        return True
    if known and is_word(top[0]) and any(is_word(row[0]) and row[0] in known for row in below):
        return top[0] not in known
    if not below and not any(map(is_word, top[1:])):
        return False
    columns = list(zip(*below, strict=True)) if below else [()] * len(top)
    over_numbers = [cell for cell, column in zip(top, columns, strict=True) if _mostly_numbers(column)]
    words, numbers = sum(map(is_word, over_numbers)), sum(map(is_number, over_numbers))
    if words > numbers or (words and not top[0]):
        return True
    if words:
        return _ask_about_header(grid)
    if any(map(is_number, top)):
        return _numbers_are_names(grid, top, below)
    if not top[0] and any(map(is_word, top)):
        return True
    if over_numbers or not any(map(is_word, top[1:] or top)):
        return False
    if any(cell in column for cell, column in zip(top, columns, strict=True)):
        return False
    if not below or any(map(names_labels, top)) or any(2 * len(set(column)) <= len(column) for column in columns):
        return True
    return _ask_about_header(grid)


def id_column(names: Sequence[str] | None, rows: Sequence[Sequence[str]]) -> int:
    """The column that would hold the ids: the first, unless another is named so and its first `rows` agree."""
    if not names or names_samples(names[0]) or (not names[0] and any(is_word(row[0]) for row in rows)):
        return 0
    for position, name in enumerate(names[:_COLUMNS_JUDGED]):
        cells = [row[position] for row in rows] if names_samples(name) else None
        if cells and 2 * len(set(cells)) > len(cells) and all(is_integer(c) or not is_number(c) for c in cells):
            return position
    return 0


def holds_ids(cells: pd.Index, name: str | None, width: int, known: Collection[str], source: str) -> bool:
    """Whether `cells`, one of `width` columns, are ids. `name` is the cell above them, None without a header."""
    if name is not None and name in known:
        return False
    if name is not None and (not name or names_rows(name)):
        return True
    sample = [cell for cell in cells[:1000] if cell not in MISSING]
    if not sample or (name is not None and names_labels(name)):
        return False
    if not _mostly_numbers(sample):
        return 2 * len(set(sample)) > len(sample) and not any(f"{name}={cell}" in known for cell in sample)
    if not all(is_integer(cell) or is_word(cell) for cell in sample):
        return False
    if any(len(cell) > 1 and cell.startswith("0") for cell in sample):
        return True
    if width == 1 or 10 * cells.nunique() < 9 * len(cells):
        return False
    if len(known) in (width, width - 1):
        return len(known) == width - 1
    raise ValueError(
        f"{source}: the first column ({', '.join(sample[:3])}, ...) may hold ids or values. "
        "Say which with --ids or --no-ids, or name that column 'id'."
    )


def _numbers_are_names(grid: Grid, top: list[str], below: list[list[str]]) -> bool:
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


def _ascends(cells: list[str]) -> bool:
    numbers = pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce")
    return numbers.is_monotonic_increasing


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def _ask_about_header(grid: Grid) -> bool:
    raise ValueError(
        f"{grid.source}: the first row ({', '.join(grid.head[0][:4])}, ...) may be a header or data. "
        "Say which with --header or --no-header."
    )
