"""Users' text stays text, in SQL and in messages."""

import shlex
from collections.abc import Sequence

LONGEST_SHOWN = 60
MOST_LISTED = 25


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def shown(text: str) -> str:
    """Quoted and shortened, with control characters spelled out so that a terminal does not obey them."""
    return repr(text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "...")


def listed(texts: Sequence[str]) -> str:
    return ", ".join(map(shown, texts[:MOST_LISTED])) + (" and others" if len(texts) > MOST_LISTED else "")


def column_option(role: str, header: str) -> str:
    """The option as it can be pasted into a shell."""
    printable = "".join(char if char.isprintable() else " " for char in header)
    return "--column " + shlex.quote(f"{role}={printable}")


def rows_text(count: int) -> str:
    return f"{count:,} row" + ("" if count == 1 else "s")
