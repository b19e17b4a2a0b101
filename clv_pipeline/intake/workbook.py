"""The sheets of a workbook that hold the table, as one table of text."""

import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from clv_pipeline.common.quoting import listed, rows_text, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake import layouts
from clv_pipeline.intake.delimited import HEADER_WITHIN_ROWS, find_header
from clv_pipeline.intake.spelling import key, spelling
from clv_pipeline.intake.unpack import check_workbook_size

MARKED_NUMBER = re.compile(r"\D{0,5}[\d.,'\s]*[.,]\d+\D{0,5}")
ID_KEYS = set(map(key, chain(layouts.BARE_CUSTOMER, *layouts.CUSTOMER_IDS, *layouts.HEADERS["invoice"])))


@dataclass(frozen=True)
class Sheet:
    """`rows` holds the filled rows below the header, by the number that a spreadsheet shows."""

    name: str
    is_visible: bool
    headers: list[str]
    rows: dict[int, list[Any]]

    @property
    def positions(self) -> dict[tuple[str, int], int]:
        """Each column's index by its header and by which copy of that header it is."""
        names = list(map(spelling, self.headers))
        return {(name, names[:index].count(name)): index for index, name in enumerate(names)}


def read_sheets(path: Path, known: Callable[[str], bool]) -> list[Sheet]:
    """Every sheet that holds something."""
    try:
        check_workbook_size(path)
        with path.open("rb") as file:
            is_open_document = b"opendocument" in file.read(100)  # its merged cells cannot be listed
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        sheets = []
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            cells = book.get_sheet_by_name(about.name, load_merged_cells=not is_open_document)
            rows: list[list[Any]] = cells.to_python(skip_empty_area=False)
            top, left = cells.start or (0, 0)
            head = [list(map(_text, row[left:])) for row in rows[top : top + HEADER_WITHIN_ROWS]]
            if header := find_header(head, known):
                first = top + header.row
                _fill_merged(rows, first, [] if is_open_document else cells.merged_cell_ranges)
                body = {
                    n: row[left:] for n, row in enumerate(rows[first:], first + 1) if row.count("") < len(row)
                }
                sheets.append(
                    Sheet(about.name, about.visible == SheetVisibleEnum.Visible, header.cells, body)
                )
    except PasswordError as error:
        raise ClvError("it is protected by a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ClvError(
            "it is a zip archive, or a damaged or cut-off Excel workbook. Unpack it, or export it again."
        ) from error
    if not sheets:
        raise ClvError("it is empty.")
    return sheets


def choose_sheets(
    sheets: list[Sheet], fit: Callable[[Sequence[str]], int], matters: Callable[[str], bool], notes: list[str]
) -> list[Sheet]:
    """The sheets whose headers fit best. They must agree on every column that matters."""

    def rank(sheet: Sheet) -> tuple[int, bool, bool]:
        return fit(sheet.headers), bool(sheet.rows), sheet.is_visible

    main = max(sheets, key=lambda sheet: (rank(sheet), len(sheet.rows)))
    chosen = [sheet for sheet in sheets if rank(sheet) == rank(main)] if fit(main.headers) else [main]
    for sheet in chosen + [sheet for sheet in sheets if _resembles(sheet, main)]:
        if odd := [
            header
            for one, other in ((main, sheet), (sheet, main))
            for header in one.headers
            if header.strip() and matters(header) and spelling(header) not in map(spelling, other.headers)
        ]:
            raise ClvError(
                f"sheets {shown(main.name)} and {shown(sheet.name)} could both be meant, but only one has "
                f"{listed(odd)}. Give them the same headers, or save each as its own file."
            )
    if len(chosen) > 1:
        notes.append(f"Sheets {listed([sheet.name for sheet in chosen])} were read together.")
    for sheet in sheets:
        if any(sheet is other for other in chosen):
            continue
        if sheet.is_visible and _continues(sheet, main):
            raise ClvError(
                f"sheet {shown(sheet.name)} seems to continue {shown(main.name)}. Give it the header row."
            )
        reason = "is not the table" if sheet.is_visible else "is hidden"
        notes.append(
            f"Sheet {shown(sheet.name)} ({rows_text(len(sheet.rows) + 1)}) {reason}, and was passed over."
        )
    return chosen


def column_text(sheets: Sequence[Sheet], name: tuple[str, int]) -> tuple[list[str | None], bool]:
    """One column of all the sheets, and whether every decimal mark in it comes from a number cell.

    Beside numbers typed as text, number cells are written without a mark, so that they prove nothing.
    """
    cells: list[Any] = []
    for sheet in sheets:
        index = sheet.positions.get(name)
        cells += [""] * len(sheet.rows) if index is None else [row[index] for row in sheet.rows.values()]
    is_typed = any(isinstance(cell, str) and MARKED_NUMBER.fullmatch(cell) for cell in set(cells))
    return [(_without_mark(cell) if is_typed else _text(cell)) or None for cell in cells], not is_typed


def _text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)  # the 15 digits that a spreadsheet shows


def _without_mark(cell: object) -> str:
    if not isinstance(cell, float) or cell.is_integer():
        return _text(cell)
    sign, digits, exponent = Decimal(_text(cell)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}E{exponent}"


def _fill_merged(
    rows: list[list[Any]], first: int, ranges: list[tuple[tuple[int, int], tuple[int, int]]]
) -> None:
    """A customer or date merged down several rows holds for each. A merged sum must not be repeated."""
    for (top, column), (bottom, _) in ranges:
        if first <= top < len(rows) and column < len(rows[top]):
            cell = rows[top][column]
            is_figure = isinstance(cell, int | float) or re.fullmatch(r"\W*\d[\d, ]*(\.\d+)?\W*", str(cell))
            if not is_figure or key(_text(rows[first - 1][column])) in ID_KEYS:
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = cell


def _resembles(sheet: Sheet, main: Sheet) -> bool:
    """A sheet with nearly the table's headers is more likely a part that lost a column than a summary."""
    own, wanted = ({spelling(header) for header in each.headers if header.strip()} for each in (sheet, main))
    return sheet.is_visible and bool(sheet.rows) and len(own & wanted) >= max(3, 0.75 * len(wanted))


def _continues(sheet: Sheet, main: Sheet) -> bool:
    """Whether the row taken for a sheet's header has digits in the same cells as the table's last row."""

    def digits(row: Sequence[object]) -> list[bool]:
        return [bool(re.search(r"\d", _text(cell))) for cell in row]

    pattern = digits(sheet.headers)
    return sum(pattern) > 1 and bool(main.rows) and pattern == digits(main.rows[max(main.rows)])
