"""What the text of a cell means: a number, a missing value or a word."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Row = list[str]
COMMENT_MARKS = ("#", "%", "!")
MISSING = (
    *("", "NA", "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
    *("[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]", "[Discrepancy]", "[Pending]", "'--"),
)
GAPS = (*MISSING, "--", ".", "?", "unknown", "Unknown", "not reported", "Not Reported")
"""Missing among numbers. Among words, the further ones may be answers."""
DECORATED_NUMBER = (
    r"[-+$€£<>]*(?:[0-9]{1,3}(?:[.,\s][0-9]{3})+(?:[.,][0-9]+)?|[0-9]*[.,]?[0-9]+) ?[%€]?"
    r"|-?[0-9]*[.,][0-9]+ ?[a-zA-Zµ°/]{1,6}"
)
"""With a unit, a currency or separators. It is a mistake among numbers, and no category."""
_NUMBER = r"(?i)^[+-]?(([0-9]+{mark}?[0-9]*|{mark}[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"
_ANY_NUMBER = re.compile(_NUMBER.format(mark="[.,]"))
_INTEGER = re.compile(r"[+-]?[0-9]+")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
_SPELLINGS = {"(?i)^true$": "1", "(?i)^false$": "0", "\N{MINUS SIGN}": "-"}


class Marks(NamedTuple):
    """How a file writes numbers."""

    decimal: str = "."
    """Empty if the marks in the file may as well separate thousands."""
    thousands: str = ""


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.match(cell.replace("\N{MINUS SIGN}", "-"))) or cell.lower() in ("true", "false")


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell not in GAPS and not is_number(cell)


def is_padded(cell: str) -> bool:
    """Whether it is a code such as 007, which a number would not keep."""
    return len(cell) > 1 and cell[0] == "0" and cell.isdecimal()


def mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def extent(row: Sequence[str]) -> int:
    """The length without empty cells at the end."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def marks_in(rows: Sequence[Sequence[str]], delimiter: str) -> Marks:
    """The decimal mark of some rows of values."""
    if delimiter == ",":
        return Marks()
    usual = "," if delimiter == ";" else "."
    marked = {mark: [cell for row in rows for cell in row if mark in cell and is_number(cell)] for mark in ".,"}
    mark = max(marked, key=lambda mark: (len(marked[mark]), mark == usual))
    if mark == usual or not all(map(_GROUPED.fullmatch, marked[mark])):
        return Marks(mark)

    def is_mixed(line: Sequence[str]) -> bool:
        return any(map(is_integer, line)) and any(map(_GROUPED.fullmatch, line))

    # A measurement has its three decimals throughout, while counts have a mark only from 1,000 on.
    may_be_counts = any(map(is_mixed, rows)) and any(map(is_mixed, zip(*rows, strict=True)))
    return Marks("" if mark == "," or may_be_counts else mark)


def as_numbers(cells: pa.ChunkedArray | Sequence[str], marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """Cells of text as floats, with NaN for gaps and words, and which of them are words."""
    cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([list(cells)], pa.string())
    is_filled = pc.invert(pc.is_in(cells.fill_null(""), pa.array(GAPS)))
    for spelling, number in _SPELLINGS.items():
        cells = pc.replace_substring_regex(cells, spelling, number)
    if marks.thousands:
        cells = pc.replace_substring_regex(cells, rf"[{marks.thousands}]([0-9]{{3}})\b", r"\1")
    mark = f"[{marks.decimal}]" if marks.decimal else "(?:)"
    is_plain = pc.match_substring_regex(cells, _NUMBER.format(mark=mark))
    values = pc.replace_substring(pc.if_else(is_plain, cells, None), ",", ".").cast(pa.float64()).to_numpy()
    return values, is_filled.to_numpy() & np.isnan(values)
