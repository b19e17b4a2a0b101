"""Keeping SQLite connections and compiled statements, through SQLAlchemy's own hooks.

Dagster opens and closes its files for every statement, and each time SQLite writes its log back and waits for
the disk. That would take longer than a small shop's whole run. It also makes a new engine each time, which
compiles the statement again.
"""

import sqlite3
from collections import UserDict, defaultdict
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


class _Compiled(UserDict[tuple[object, ...], Any]):
    """A cache for several engines. Each has a dialect object of its own, which SQLAlchemy puts in its keys."""

    def get(self, key: tuple[object, ...], default: Any = None) -> Any:
        return self.data.get(_without_dialect(key), default)

    def __setitem__(self, key: tuple[object, ...], statement: Any) -> None:
        self.data[_without_dialect(key)] = statement


def _without_dialect(key: tuple[object, ...]) -> tuple[object, ...]:
    return tuple(part for part in key if not isinstance(part, sa.Dialect))


@contextmanager
def kept_open(folder: Path) -> Iterator[None]:
    """Reuse the connections to databases in this folder, until the end."""
    idle: dict[str, list[_Kept]] = defaultdict(list)
    compiled = _Compiled()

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

    def share_statements(connection: sa.Connection) -> None:
        if isinstance(connection.connection.dbapi_connection, _Kept):
            connection.execution_options(compiled_cache=compiled)

    sa.event.listen(sa.Engine, "do_connect", connect)
    sa.event.listen(sa.Engine, "engine_connect", share_statements)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "do_connect", connect)
        sa.event.remove(sa.Engine, "engine_connect", share_statements)
        for db in (db for connections in idle.values() for db in connections):
            sqlite3.Connection.close(db)
