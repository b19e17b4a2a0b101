"""Keeping SQLite connections open, through SQLAlchemy's own hook.

Dagster opens and closes its files for every statement, and each time SQLite writes its log back and waits for
the disk. That would take longer than a small shop's whole run.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa


class _Kept(sqlite3.Connection):
    idle: list["_Kept"]

    def close(self) -> None:
        self.rollback()
        self.idle.append(self)


@contextmanager
def kept_open(folder: Path) -> Iterator[None]:
    """Reuse the connections to databases in this folder, until the end."""
    idle: dict[str, list[_Kept]] = defaultdict(list)

    def connect(dialect: sa.Dialect, _: Any, args: list[Any], options: dict[str, Any]) -> _Kept | None:
        if dialect.name != "sqlite" or not Path(args[0]).is_relative_to(folder):
            return None
        if idle[args[0]]:
            return idle[args[0]].pop()
        options["check_same_thread"] = False
        db = _Kept(*args, **options)
        db.idle = idle[args[0]]
        db.execute("pragma synchronous = normal")  # With its log, a crash can then lose only the last events.
        return db

    sa.event.listen(sa.Engine, "do_connect", connect)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "do_connect", connect)
        for db in (db for connections in idle.values() for db in connections):
            sqlite3.Connection.close(db)
