"""Figures and tables as plain text."""

import math
import re
from collections.abc import Sequence

from rich.cells import cell_len

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def money(amount: float, currency: str | None = None) -> str:
    """Whole units from 100 up, and three significant digits below, so that no currency rounds to nothing."""
    decimals = 0 if abs(amount) >= 100 or not amount else max(2, 2 - math.floor(math.log10(abs(amount))))
    return f"{amount:,.{min(decimals, 6)}f}" + (f" {currency}" if currency else "")


def columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = (0,), indent: str = "  "
) -> str:
    """A plain table that never cuts a value short. Columns are set right, but for those in `left`."""
    cells = [[printable(cell).replace("\n", "\\n") for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - cell_len(cell))
        return cell + space if index in left else space + cell

    return "\n".join((indent + "  ".join(padded(*cell) for cell in enumerate(row))).rstrip() for row in cells)
