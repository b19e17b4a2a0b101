"""Writing to the terminal. Users' text stays text: no markup, and no control characters."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from clv_pipeline.common.text import printable
from clv_pipeline.engine.progress import listening


def redirect_as_utf8() -> None:
    """Files and pipes get the same bytes on every system. Windows would use a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def say(text: str = "", *, bold: bool = False) -> None:
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    console.print(printable(text), style="bold" if bold else None)


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def progress() -> Iterator[None]:
    """Show what the engine is doing on standard error: a spinner on a terminal, else only waits and warnings."""
    console = Console(stderr=True)
    with console.status("Starting") as status:

        def show(level: int, message: str) -> None:
            status.update(Text(printable(message)))
            if level >= logging.WARNING and not console.is_terminal:
                complain(message)

        with listening(show):
            yield
