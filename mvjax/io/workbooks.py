"""The visible sheets of an Excel or OpenDocument workbook, as the cells that they show."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from mvjax.io.cells import Row, extent
from mvjax.io.guards import Refusal, check_size, decoding, import_extra

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MOST_ROWS = 1 << 20
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


class Worksheet:
    """`top` holds the first rows. It has the interface of `Delimited`."""

    delimiter = ","

    def __init__(self, rows: list[Row], path: Path) -> None:
        width = max(map(extent, rows))
        check_size(path, 8 * width * len(rows))
        margin = min(next(i for i, cell in enumerate(row) if cell) for row in rows if any(row))
        self._rows = [(row + [""] * width)[margin:width] for row in rows]
        self.top = self._rows[:200]

    def columns(self, start: int, widths: range, types: dict[int, pa.DataType], decimal: str) -> pa.Table:
        """All rows from `top[start]` on, as text."""
        rows = self._rows[start:]
        return pa.table({str(i): pa.array([row[i] for row in rows], pa.string()) for i in range(len(self.top[0]))})


def read_worksheets(path: Path) -> dict[str, Worksheet]:
    """By name, without those that are hidden or empty."""
    with path.open("rb") as file, decoding(path, "workbook"):
        sheets = _of_xlsx(path, file) if path.suffix.lower() in (".xlsx", ".xlsm") else _of_others(path, file)
        return {name: Worksheet(rows, path) for name, rows in sheets if any(map(any, rows))}


def _of_xlsx(path: Path, file: Any) -> Iterator[tuple[str, list[Row]]]:
    """By openpyxl, since calamine knows neither formats nor formulas."""
    openpyxl = import_extra("openpyxl", "excel", path)
    with zipfile.ZipFile(path) as archive:
        check_size(path, 4 * sum(member.file_size for member in archive.infolist()))
        for member in filter(lambda name: name.startswith("xl/worksheets/"), archive.namelist()):
            if formula := _UNCALCULATED.search(archive.read(member)):
                raise Refusal(
                    f"{path}: the formula in cell {formula[1].decode()} has no stored value. "
                    "Open the file in a spreadsheet program and save it, which calculates it."
                )
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # The declared ones are often wrong.
        rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in islice(sheet.rows, _MOST_ROWS + 1)]
        if len(rows) > _MOST_ROWS:
            raise Refusal(f"{path} declares more rows than a worksheet can have.")
        if sheet.sheet_state == "visible":
            yield sheet.title, rows


def _of_others(path: Path, file: Any) -> Iterator[tuple[str, list[Row]]]:
    calamine = import_extra("python_calamine", "excel", path)
    book = calamine.load_workbook(file)
    for sheet in book.sheets_metadata:
        if sheet.visible == calamine.SheetVisibleEnum.Visible:
            rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            yield sheet.name, [list(map(_shown, row)) for row in rows]


def _shown(value: Any, number_format: str | None = None) -> str:
    text = "" if value is None else repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
    return (
        text.zfill(len(number_format)) if number_format and not number_format.strip("0") and text.isdecimal() else text
    )
