"""What the text of a cell means: a number, a missing value or a word."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvjax.io.frames import MISSING

_NUMBER = r"(?i)^[+-]?(([0-9]+{mark}?[0-9]*|{mark}[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"
_ANY_NUMBER = re.compile(_NUMBER.format(mark="[.,]"))
_INTEGER = re.compile(r"[+-]?[0-9]+")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
_SPELLINGS = {"(?i)^true$": "1", "(?i)^false$": "0", "\N{MINUS SIGN}": "-"}


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.match(cell.replace("\N{MINUS SIGN}", "-"))) or cell.lower() in ("true", "false")


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def extent(row: Sequence[str]) -> int:
    """The length without empty cells at the end."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """A point or a comma; empty if the marks in these cells may as well separate thousands."""
    numbers = [cell for cell in cells if is_number(cell)] if delimiter != "," else []
    usual = "," if delimiter == ";" else "."
    marked = {mark: [cell for cell in numbers if mark in cell] for mark in ".,"}
    mark = max(marked, key=lambda mark: (len(marked[mark]), mark == usual))
    grouped = all(_THOUSANDS.fullmatch(cell) for cell in marked[mark])
    return "" if mark != usual and grouped and (mark == "," or len(marked[mark]) < len(numbers)) else mark


def parse_numbers(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The cells as float64, with NaN for missing values and words, and the positions of the words."""
    values = _cast(cells) if decimal == "." else None
    if values is None:
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), pa.scalar(None, cells.type), cells)
        values = _cast(cells) if decimal == "." else None
    if values is not None:
        return values, np.empty(0, dtype=np.int64)
    cells = pc.utf8_trim_whitespace(cells)
    pattern = _NUMBER.format(mark=f"[{decimal}]" if decimal else "(?:)")
    odd = pc.invert(pc.match_substring_regex(cells, pattern)).fill_null(False)
    respelled = cells.filter(odd)
    for spelling, number in _SPELLINGS.items():
        respelled = pc.replace_substring_regex(respelled, spelling, number)
    readable = pc.match_substring_regex(respelled, pattern)
    words = pc.invert(pc.or_(readable, pc.is_in(respelled, pa.array(MISSING))))
    cells = pc.replace_with_mask(cells, odd, pc.if_else(readable, respelled, pa.scalar(None, cells.type)))
    values = pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return values, pc.indices_nonzero(odd).filter(words).to_numpy().astype(np.int64)


def _cast(cells: pa.Array) -> np.ndarray | None:
    """None unless all cells are plain numbers. Each cell that fails is slow, so a sample is tried first."""
    try:
        cells.take(np.arange(0, len(cells), 997)).cast(pa.float64())
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def fits_float32(values: np.ndarray) -> bool:
    """Whether float32 keeps the differences along every row and column, which a large offset would swallow."""
    for axis in range(2):
        low, high = np.fmin.reduce(values, axis, initial=np.inf), np.fmax.reduce(values, axis, initial=-np.inf)
        with np.errstate(invalid="ignore", over="ignore"):
            size, spread = np.maximum(-low, high), high - low
            swallowed = (spread > 0) & (spread < 1e-3 * size)
        if (swallowed | (size > 1e30) | ((size > 0) & (size < 1e-30))).any():
            return False
    return True
