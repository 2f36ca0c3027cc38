"""Delimited text as rows and as typed columns."""

import csv
import io
import re
from itertools import accumulate, islice

import pyarrow as pa
import pyarrow.csv

from mvjax.io.cells import COMMENT_MARKS, GAPS, Row, extent
from mvjax.io.guards import Refusal

_MOST_TOP_LINES = 20_000
_BYTES_PER_COLUMN = 4000
_QUOTED = re.compile(r'"(?<![^\t;,| \n]")(?:[^"]+|"")*+"')


class Delimited:
    """`top` holds the first rows, cell by cell. With `spaces`, they may separate cells where nothing else does."""

    def __init__(self, text: bytes, source: str, *, spaces: bool) -> None:
        lines = _first_lines(text)
        self.delimiter = _sniffed(b"".join(lines).decode(), " " if spaces else ",")
        if self.delimiter == " " and (b"  " in text or b" \n" in text or b"\n " in text or text[:1] == b" "):
            text = re.sub(rb"(?m)^ +| +$| +(?= )", b"", text)  # Columns that are aligned.
            lines = _first_lines(text)
        self._text, self._source = text, source
        reader = csv.reader(map(bytes.decode, lines), delimiter=self.delimiter, skipinitialspace=True)
        ends = [0, *accumulate(map(len, lines))]
        rows = [([cell.strip() for cell in row], ends[reader.line_num]) for row in reader]
        self.top = [row for row, _ in rows]
        self._starts = [0, *(end for _, end in rows)]

    def columns(self, start: int, widths: range, types: dict[int, pa.DataType], decimal: str) -> pa.Table:
        """All rows from `top[start]` on. With separators at their ends, they may have any of these `widths`."""
        body = pa.py_buffer(self._text)[self._starts[start] :]
        table, misfits = self._read(body, widths[-1], types, decimal)
        if fitted := {line: row for line in misfits if (row := self._fitted(line, widths)) is not None}:
            lines = body.to_pybytes().decode().split("\n")
            body = pa.py_buffer("\n".join(fitted.get(line, line) for line in lines).encode())
            table, _ = self._read(body, widths[-1], types, decimal)
        if len(table) and "\n" in (last := str(table.columns[-1][-1])) and self._text.count(b'"') % 2:
            raise Refusal(f"{self._source}: a quote opens before {last[:20]!r}, and is never closed.")
        return table

    def _read(
        self, body: pa.Buffer, width: int, types: dict[int, pa.DataType], decimal: str
    ) -> tuple[pa.Table, list[str]]:
        """The rows of that `width`, and the lines of the others."""
        misfits: list[str] = []
        longest = max(map(len, map(self.delimiter.join, self.top)))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body if len(body) else b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=[str(position) for position in range(width)],
                block_size=min(max(1 << 22, _BYTES_PER_COLUMN * width, 8 * longest), 1 << 30),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=b'"' in self._text,
                invalid_row_handler=lambda row: misfits.append(row.text) or "skip",  # type: ignore[func-returns-value]
            ),
            pyarrow.csv.ConvertOptions(
                column_types={str(position): kind for position, kind in types.items()},
                null_values=GAPS,
                true_values=["TRUE", "True", "true"],
                false_values=["FALSE", "False", "false"],
                decimal_point=decimal or "\x01",
                check_utf8=False,
            ),
        )
        return table, misfits

    def _fitted(self, line: str, widths: range) -> str | None:
        """A line with as many separators at its end as the others have. None for a blank line or a comment."""
        row: Row = next(csv.reader([line], delimiter=self.delimiter), [])
        if not extent(row) or row[0].lstrip().startswith(COMMENT_MARKS):
            return None
        if extent(row) <= widths[0] <= len(row) and "\n" not in line:
            return line.rsplit(self.delimiter, len(row) - widths[0])[0] + self.delimiter * (len(widths) - 1)
        number = self._text.count(b"\n", 0, (b"\n" + self._text).find(f"\n{line}\n".encode())) + 1
        raise Refusal(
            f"{self._source}, line {number} ({line[:40]!r}): found {len(row)} cells, but other lines have {widths[0]}."
        )


def _first_lines(text: bytes) -> list[bytes]:
    """Enough to judge the layout by: 200 rows, or fewer of a wide table."""
    lines: list[bytes] = []
    n_rows = n_bytes = 0
    for line in islice(io.BytesIO(text), _MOST_TOP_LINES):
        lines.append(line)
        if line.strip(b" \t\n,;") and not line[:1].decode("latin-1").startswith(COMMENT_MARKS):
            n_rows, n_bytes = n_rows + 1, n_bytes + len(line)
        if n_rows >= (200 if n_bytes < 200_000 else 12):
            break
    return lines


def _sniffed(top: str, otherwise: str) -> str:
    """The delimiter that gives the most regular rows (van den Burg, Nazábal and Sutton 2019)."""
    lines = [line[:500] + "\n" for line in _QUOTED.sub("text", top).split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    sample = lines[-20:]
    body = sample[len(sample) // 3 :]
    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in body) > len(body)] or [otherwise]
    if len(marks) == 1:
        return marks[0]
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, "", "") for mark in marks]
    scores = ConsistencyDetector().compute_consistency_scores("".join(sample), dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
