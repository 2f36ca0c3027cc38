"""CSV files in which users' text stays text when a spreadsheet opens them."""

import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_FORMULA_IN_LINES = re.compile(rf"\n(?:{_FORMULA.pattern})")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_csv(path: Path, frame: pd.DataFrame, float_format: str | None = None, append: bool = False) -> None:
    """Write `frame` with its header, or `append` its rows to the file."""
    text = {name: _as_text(frame[name].astype(str).tolist()) for name in frame.select_dtypes(exclude="number")}
    # Only the characters of the line ending make a cell quoted, and a bare carriage return would start a row.
    ending = "\r\n" if any("\r" in "".join(cells) for cells in text.values()) else "\n"
    frame.assign(**text).to_csv(
        path,
        mode="a" if append else "w",
        header=not append,
        index=False,
        lineterminator=ending,
        float_format=float_format,
        encoding="utf-8",
    )


def _as_text(cells: list[str]) -> list[str]:
    """Put an apostrophe before each formula, or several where one would make it equal to another cell."""
    if not _FORMULA_IN_LINES.search("\n".join(["", *cells])):  # One search, for millions of plain ids.
        return cells
    quoted = {cell for cell in cells if cell.startswith("'")}

    def guard(cell: str) -> str:
        return guard(f"'{cell}") if f"'{cell}" in quoted else f"'{cell}"

    return [guard(cell) if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell for cell in cells]
