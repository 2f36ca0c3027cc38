"""Delimited text and worksheets as a rectangle of cells, without the titles and comments around it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mvjax.io.cells import decimal_mark, extent, is_number, is_word
from mvjax.io.guards import Refusal, decoding
from mvjax.io.names import names_rows
from mvjax.io.workbooks import worksheets_as_csv

DELIMITERS = "\t;,| "
BLOCK_CHARACTERS = 1 << 22
LONGEST_LINE = 1 << 28
_COMMENT_MARKS = ("#", "%")
_PLAIN_COMMENT = re.compile(r"[#%]+(\s|$)")
_DIGITS = re.compile(r"[\s+-]*[0-9][0-9\s.,eE+-]*")

Row = list[str]


def open_text(path: Path) -> TextIO:
    """UTF-8 text, decompressed if the name says so."""
    return io.TextIOWrapper(pa.input_stream(str(path)), encoding="utf-8-sig")


def read_grids(path: Path, delimiters: str = DELIMITERS) -> dict[str, "Grid"]:
    """The grid of a text file under the name "", or those of a workbook by sheet."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return {"": Grid(path, str(path), lambda: open_text(path), delimiters)}
    texts = worksheets_as_csv(path)
    if not texts:
        raise ValueError(f"{path} is empty.")

    def grid(sheet: str) -> Grid:
        return Grid(path, f"{path}, sheet {sheet}", lambda: io.StringIO(texts[sheet]), ",")

    return {sheet if len(texts) > 1 else "": grid(sheet) for sheet in texts}


class Grid:
    """`head` holds the first rows, from which the layout is judged; `blocks` streams all of them."""

    def __init__(self, path: Path, source: str, opener: Callable[[], TextIO], delimiters: str) -> None:
        self.path, self.source, self._open = path, source, opener
        with decoding(path, "text"), opener() as stream:
            lines = self._first_lines(stream)
            self.delimiter = _delimiter(lines, delimiters)
            rows = [(start, end, [cell.strip() for cell in row]) for start, end, row in self._split(lines)]
        rows = [entry for entry in rows if entry[2]]
        filled = [row for _, _, row in rows if any(row)]
        if not filled:
            raise ValueError(f"{source} is empty.")
        content = [row for row in filled if not row[0].startswith(_COMMENT_MARKS)] or filled
        counts = Counter(map(len, _body(content)))
        self._cells_per_line = max(counts, key=lambda length: (counts[length], length))
        self.width = max(extent(row) for row in content if len(row) == self._cells_per_line)
        comments = [entry for entry in rows if self._is_comment(entry[2])]
        rows = [entry for entry in rows if not self._is_comment(entry[2])]
        if not any(any(row) for _, _, row in rows):
            raise ValueError(f"{source} holds only comments.")

        first = self._count_titles([row for _, _, row in rows])
        self._start, self._end_of_first, top = rows[first]
        self.head = [(row + [""] * self.width)[: self.width] for _, _, row in rows[first:] if any(row)]
        self.short_top = len(top) < self._cells_per_line and extent(top) == self.width - 1
        """The first row lacks one cell, as the header that R writes does."""
        if extent(top) > self.width or (len(top) < self.width and not self.short_top):
            raise self._ragged(self._start + 1, top)
        above = [_uncomment(row, self.delimiter) for _, end, row in comments if end == self._start]
        self.commented_header = next((row for row in above if len(row) == self.width and all(row)), None)
        """A comment just above the first row with one cell per column, as `numpy.savetxt` writes a header."""
        sample = [cell for row in self.head[1:] or self.head for cell in row[self.width > 1 : 500]]
        self.decimal = decimal_mark(sample, self.delimiter)

    def blocks(self, *, header: bool) -> Iterator[list[pa.Array]]:
        """The rows, below the first if it is a header, as blocks of text columns."""
        blocks = self._read_blocks(header)
        with closing(blocks), ThreadPoolExecutor(1) as reader:  # Splits the next block while the caller converts one.
            ahead = reader.submit(next, blocks, None)
            while block := ahead.result():
                ahead = reader.submit(next, blocks, None)
                yield block

    def columns(self, *, header: bool) -> list[pa.ChunkedArray]:
        """All rows that are not blank, with their cells trimmed."""
        chunks: list[list[pa.Array]] = [[] for _ in range(self.width)]
        for block in self.blocks(header=header):
            block = [pc.utf8_trim_whitespace(column) for column in block]
            filled = pc.not_equal(pc.binary_join_element_wise(*block, ""), "")
            for chunk, column in zip(chunks, block, strict=True):
                chunk.append(column.filter(filled))
        return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]

    def _read_blocks(self, header: bool) -> Generator[list[pa.Array], None, None]:
        with decoding(self.path, "text"), self._open() as stream:
            line = self._end_of_first if header else self._start
            for _ in islice(stream, line):
                pass
            size = BLOCK_CHARACTERS * min(1 + self.width // 1500, 16)  # Each block has a cost per column.
            while text := stream.read(size):
                text += self._read_line(stream)
                if '"' in text and text.count('"') % 2:  # The block may end inside a quoted cell.
                    text += "".join(_through_next_quote(stream))
                n_lines = text.count("\n") + (not text.endswith("\n"))
                columns = self._regular_block(text, n_lines) or self._irregular_block(text, line)
                line += n_lines
                if columns:
                    yield columns

    def _regular_block(self, text: str, n_lines: int) -> list[pa.Array] | None:
        """Arrow's reading, if every line is one row of the usual length."""
        data, names = text.encode(), [str(i) for i in range(self._cells_per_line)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != n_lines:
            return None
        columns = table.combine_chunks().to_batches()[0].columns
        kept, beyond = columns[: self.width], columns[self.width :]
        regular = (
            not (any(mark in text for mark in _COMMENT_MARKS) and _starts_comments(columns[0]))
            and not pc.utf8_is_space(columns[0]).true_count
            and not any(pc.not_equal(column, "").true_count for column in beyond)
            and not (self.delimiter == " " and any(pc.equal(column, "").true_count for column in kept))
        )
        return kept if regular else None

    def _irregular_block(self, text: str, lines_before: int) -> list[pa.Array]:
        rows = []
        for start, _, row in self._split(io.StringIO(text).readlines(), lines_before, strict=True):
            if not row or self._is_comment(row):
                continue
            if len(row) != self.width:
                if not extent(row):
                    continue
                if len(row) < self.width or extent(row) > self.width:
                    raise self._ragged(start + 1, row)
            rows.append(row[: self.width])
        return [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]

    def _split(self, lines: list[str], offset: int = 0, *, strict: bool = False) -> Iterator[tuple[int, int, Row]]:
        """Each row with the range of lines that it covers."""
        trimmed = (line.strip() if self.delimiter == " " else line for line in lines)
        reader = csv.reader(trimmed, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        start = offset
        try:
            for row in reader:
                yield start, offset + reader.line_num, row
                start = offset + reader.line_num
        except csv.Error as error:
            raise Refusal(f"{self.source}, line {start + 1}: a quote is out of place ({error}).") from error

    def _first_lines(self, stream: TextIO) -> list[str]:
        lines: list[str] = []
        n_rows = n_characters = 0
        while n_rows < (200 if n_characters < 200_000 else 8) and len(lines) < 20_000:
            if not (line := self._read_line(stream)):
                break
            if "\0" in line:
                raise Refusal(f"{self.source} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
            lines.append(line)
            n_rows += bool(line.strip(" \t\n,;")) and not line.startswith(_COMMENT_MARKS)
            n_characters += len(line)
        return lines

    def _read_line(self, stream: TextIO) -> str:
        line = stream.readline(LONGEST_LINE)
        if len(line) == LONGEST_LINE:
            raise Refusal(f"{self.source} has a line of more than {LONGEST_LINE:,} characters.")
        return line

    def _is_comment(self, row: Row) -> bool:
        """A full row that starts with "#7" or "#id" is data or a header."""
        if not row[0].lstrip().startswith(_COMMENT_MARKS):
            return False
        if len(row) < self.width or extent(row) > self.width or extent(row) == 1:
            return True
        only_words = all(is_word(cell.strip()) for cell in row[: extent(row)])
        return bool(_PLAIN_COMMENT.match(row[0].lstrip())) and (self.delimiter == " " or only_words)

    def _count_titles(self, rows: list[Row]) -> int:
        """The rows above the table. One that may be a sample with missing values is never counted."""
        full = next((i for i, row in enumerate(rows) if extent(row) == self.width), 0)
        corner, *names = rows[full]
        named = any(names) and (names_rows(corner) or all(is_word(name) for name in names if name))
        numbers_below = any(is_number(cell) for row in rows[full + 1 : full + 4] for cell in row[:500])
        for i, row in enumerate(rows[:full]):
            if not any(row):
                is_title = len(row) < self.width or not is_number(corner) or any(map(is_word, names))
            elif row[0] and not is_word(row[0]) and not named:
                is_title = False
            elif len(row) < self.width - 1 or extent(row) > self.width or (len(row) == 1 and " " in row[0]):
                is_title = True
            else:
                is_title = named and (numbers_below or extent(row) == 1)
            if not is_title:
                return i
        return full

    def _ragged(self, line: int, row: Row) -> Refusal:
        found = len(row) if len(row) < self.width else extent(row)
        start = self.delimiter.join(row)[:40]
        return Refusal(
            f"{self.source}, line {line} ({start!r}): found {found} cells, but other lines have {self.width}."
        )


def _delimiter(lines: list[str], candidates: str) -> str:
    """The one that splits most rows and leaves the most numbers; decimal commas make counting characters unsafe."""
    starts = [line if len(line) < 2000 else line[:2000].replace('"', "") for line in lines]
    numbers: dict[str, int] = {}
    for delimiter in candidates:
        if delimiter == " " and numbers:
            break
        rows = [row for row in csv.reader((line.strip(" \n") for line in starts), delimiter=delimiter) if row]
        rows = _body([row for row in rows if not row[0].startswith(_COMMENT_MARKS)] or rows)[-20:]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            numbers[delimiter] = sum(bool(_DIGITS.fullmatch(cell)) for row in rows for cell in row)
    return max(numbers, key=numbers.__getitem__, default=",")


def _body(rows: list[Row]) -> list[Row]:
    """The later rows, since titles may outnumber those of a tiny table."""
    return rows[len(rows) // 3 :]


def _starts_comments(cells: pa.Array) -> bool:
    return bool(pc.match_substring_regex(cells, r"^\s*[#%]").true_count)


def _uncomment(row: Row, delimiter: str) -> Row:
    first = row[0].lstrip("#% ")
    return row[1:] if delimiter == " " and not first else [first or "id", *row[1:]]


def _through_next_quote(stream: TextIO) -> Iterator[str]:
    for line in islice(stream, 1000):
        yield line
        if line.count('"') % 2:
            return
