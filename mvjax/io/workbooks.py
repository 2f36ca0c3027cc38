"""The visible sheets of an Excel workbook as CSV text, so that they are read by the same rules as files."""

import csv
import io
from itertools import islice
from pathlib import Path

from mvjax.io.cells import extent
from mvjax.io.guards import Refusal, check_size, decoding, import_extra

_MOST_ROWS = 1 << 20


def worksheets_as_csv(path: Path) -> dict[str, str]:
    openpyxl = import_extra("openpyxl", "excel", path)
    texts = {}
    with decoding(path, "Excel"), path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # The declared ones are often wrong.
            rows = [["" if cell is None else str(cell) for cell in row] for row in islice(sheet.values, _MOST_ROWS + 1)]
            width = max(map(extent, rows), default=0)
            if not width or sheet.sheet_state != "visible":
                continue
            if len(rows) > _MOST_ROWS:
                raise Refusal(f"{path} declares more rows than a worksheet can have.")
            check_size(path, 8 * width * len(rows))
            margin = min(next(i for i, cell in enumerate(row) if cell.strip()) for row in rows if extent(row))
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows((row + [""] * width)[margin:width] for row in rows)
            texts[sheet.title] = text.getvalue()
    return texts
