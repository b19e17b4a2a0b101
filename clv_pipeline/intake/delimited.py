"""Separated text: where its header is, and how DuckDB can read its rows."""

import csv
import io
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from clv_pipeline.common.quoting import rows_text, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.layouts import SAYS_TOTAL
from clv_pipeline.intake.unpack import BLOCK_BYTES, MAX_ROW_BYTES

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 100


class Header(NamedTuple):
    evidence: tuple[int, ...]
    row: int
    cells: list[str]


def find_header(rows: Iterable[list[str]], known: Callable[[str], bool]) -> Header | None:
    """The first row with the most known names. None if every row is empty."""
    candidates = []
    for number, row in enumerate(rows, 1):
        if filled := [cell for cell in row if cell.strip()]:
            names = sum(map(known, set(filled)))
            candidates.append(
                Header((names, len(filled) if names < 2 else 0, -number, len(row)), number, row)
            )
    if not candidates:
        return None
    best, first = max(candidates), candidates[0]
    names, filled_cells, *_ = best.evidence
    # One name is weak evidence: below unknown headers, a data row may say "Invoice" or "Member".
    if names == 1 and sum(bool(cell.strip()) for cell in first.cells) >= filled_cells:
        return first._replace(evidence=best.evidence)
    return best


@dataclass(frozen=True)
class Delimited:
    """A UTF-8 file and its dialect. Rows are numbered from 1, as a spreadsheet shows them."""

    path: Path
    separator: str
    header_row: int
    headers: list[str]

    @classmethod
    def find(cls, path: Path, known: Callable[[str], bool]) -> "Delimited":
        """The separator is the one that shows the best header."""
        csv.field_size_limit(MAX_ROW_BYTES)
        with _open(path) as file:
            head = "".join(islice(_lines(file), HEADER_WITHIN_ROWS))[:MAX_ROW_BYTES]
        found = {}
        for separator in SEPARATORS:
            rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
            if header := find_header(rows, known):
                found[separator] = header
        if not found:
            raise ClvError("it is empty.")
        separator = max(found, key=lambda separator: found[separator].evidence)
        return cls(path, separator, found[separator].row, found[separator].cells)

    def from_header(self, copy: Path) -> Path | None:
        """The file without its titles, or None if its header shows that DuckDB's strict reader would fail."""
        with _open(self.path) as file:
            for _ in islice(self._rows(file), self.header_row - 1):
                pass
            header = file.readline(MAX_ROW_BYTES)
            if self.separator + " " in header:
                return None
            if self.header_row == 1:
                return self.path
            with copy.open("w", encoding="utf-8", newline="") as target:
                target.write(header)
                shutil.copyfileobj(file, target, BLOCK_BYTES)
        return copy

    def row_number(self, index: int) -> int:
        """The row that holds the record at this index. DuckDB does not count empty lines; people do."""
        numbers = (number for number, row in self._body() if row or len(self.headers) == 1)
        return next(islice(numbers, index, None))

    def write_regular(self, target: Path) -> None:
        """Copy the table with one kind of line end and the same number of cells in each row."""
        width = len(self.headers)
        widths: Counter[int] = Counter()
        overflow, last = "", (0, width, "")
        with target.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.separator)
            writer.writerow(range(width))
            for number, row in self._body():
                if row or width == 1:
                    writer.writerow(row[:width] + [""] * (width - len(row)))
                    cells = width + 1 if "".join(row[width:]).strip() else min(len(row), width)
                    if cells > width and not overflow:
                        overflow = f"row {number}: {shown(self.separator.join(row))}"
                    widths[cells] += 1
                    last = number, cells, row[0] if row else ""
        if overflow:
            raise ClvError(
                f"there are more cells than the header's {width} in {rows_text(widths[width + 1])}, first in "
                f"{overflow}. Put quotes around values that contain {self.separator!r}."
            )
        number, cells, label = last
        is_odd = 1 < cells < width and widths[cells] == 1 and not re.fullmatch(SAYS_TOTAL, label.lower())
        if is_odd and not self._ends_with_newline():
            raise ClvError(
                f"it stops in the middle of row {number}, as a broken download does. Export it again."
            )

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        number = self.header_row
        with _open(self.path) as file:
            next(islice(self._rows(file), number - 1, None))
            try:
                for number, row in enumerate(self._rows(file, strict=True), self.header_row + 1):
                    yield number, row
            except csv.Error as error:
                raise ClvError(
                    f"a quotation mark in row {number + 1} is not closed at the end of its value ({error}). "
                    "Correct that row, or export the file again."
                ) from error

    def _rows(self, file: TextIO, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(_lines(file), delimiter=self.separator, skipinitialspace=True, strict=strict)

    def _ends_with_newline(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, io.SEEK_END)
            return file.read() in b"\r\n"


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", newline="")


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_ROW_BYTES), ""), 1):
        if len(line) == MAX_ROW_BYTES:
            raise ClvError(f"line {number} is longer than the limit of {MAX_ROW_BYTES // 2**20} MB.")
        yield line
