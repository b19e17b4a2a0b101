"""Opening a warehouse file, and reading from it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from clv_pipeline.common.offline import empty_database
from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project

FORMAT_VERSION = 2
# DuckDB 1.x, which BI tools embed, cannot open the newer storage versions.
STORAGE = "storage_version 'v1.0.0'"

EACH_SHARD, ALL_SHARDS = "/* each shard */", "/* all shards */"
"""Hints at the start of a subquery. They mean nothing on one machine, and say how a cluster may share the work.

The first has the workers run it on each shard of the customers, so the query around it must add the parts up.
The second has one worker run it on them all. Such a subquery cannot refer to the query around it, and its
parameters are `$name` or `$1`.
"""
ELSEWHERE = "store.elsewhere"
"""On a worker that holds only some loads: the sales of the others, with their buyers."""

_RELATIONS = """
    select if(database_name = 'temp', 'temp', schema_name), table_name, sql
    from (select database_name, schema_name, table_name, null as sql from duckdb_tables()
          union all select database_name, schema_name, view_name, sql from duckdb_views() where not internal)
    where database_name in ('warehouse', 'temp')"""

Row = dict[str, Any]


class Relation(NamedTuple):
    schema: str
    name: str
    sql: str | None
    """Of a view."""

    @property
    def qualified(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def kind(self) -> str:
        return "view" if self.sql else "table"


_shared: ContextVar[dict[Project, DuckDBPyConnection | None] | None] = ContextVar("shared", default=None)


def scalar(con: DuckDBPyConnection, sql: str, *parameters: Any) -> Any:
    return con.execute(sql, parameters).fetchall()[0][0]


def records(con: DuckDBPyConnection, sql: str, *parameters: Any) -> list[Row]:
    result = con.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def relations(con: DuckDBPyConnection) -> list[Relation]:
    """The warehouse's tables and views, and the connection's temporary ones."""
    return [Relation(*row) for row in con.execute(_RELATIONS).fetchall()]


def has_relation(con: DuckDBPyConnection, qualified: str) -> bool:
    return any(found.qualified == qualified for found in relations(con))


def is_sharded(con: DuckDBPyConnection) -> bool:
    """Whether it is a cluster project's; see `shards`."""
    return has_relation(con, "store.shards")


def table_names(con: DuckDBPyConnection) -> list[str]:
    """Those of the tables and views that users or steps read."""
    return sorted({found.name for found in relations(con) if found.schema in ("main", "keyed")})


def drop_tables(
    con: DuckDBPyConnection, names: Collection[str], schemas: Collection[str] = ("main", "keyed")
) -> bool:
    """Drop whichever tables and views have these names. Returns whether there were any."""
    chosen = [found for found in relations(con) if found.schema in schemas and found.name in names]
    for found in chosen:
        con.execute(f"drop {found.kind} {found.schema}.{quoted(found.name)}")
    return bool(chosen)


def everywhere(con: DuckDBPyConnection, table: str, columns: str) -> str:
    """A subquery for columns of the store's `sales` or `buyers`, with the rows that are `ELSEWHERE`."""
    tables = [f"store.{table}", *[ELSEWHERE] * has_relation(con, ELSEWHERE)]
    return f"({' union all '.join(f'select {columns} from {name}' for name in tables)})"


def read_by_key(con: DuckDBPyConnection) -> DuckDBPyConnection:
    """Let a table's name mean its keyed form, which has neither the customer's id nor users' own columns."""
    return con.execute("set search_path = 'warehouse.keyed,warehouse.main'")


def as_users_see_it(con: DuckDBPyConnection) -> DuckDBPyConnection:
    """A second connection, on which a table's name means its view again."""
    return con.cursor().execute("use warehouse; set enable_progress_bar = false")


def create_tables(con: DuckDBPyConnection) -> None:
    """Those of the store that are missing."""
    con.execute(Path(__file__).with_name("store.sql").read_text(encoding="utf-8"))


def create_store(con: DuckDBPyConnection) -> None:
    create_tables(con)
    con.execute("insert into store.format values (?)", [FORMAT_VERSION])


def format_version(con: DuckDBPyConnection) -> int:
    return int(scalar(con, "select version from store.format"))


def connect(path: Path, *, read_only: bool) -> DuckDBPyConnection:
    """A database of its own with the file attached, so that it never shares a cached, older snapshot."""
    con = empty_database()
    is_new = not path.exists()
    # Only a private copy is written to, and a crash discards it, so it needs no log.
    options = "read_only" if read_only else f"{STORAGE}, recovery_mode no_wal_writes"
    try:
        con.execute(f"attach {literal(path)} as warehouse ({options}); use warehouse")
        con.execute(
            "set enable_external_file_cache = false"
        )  # or a cluster project's files would fill the memory
        if is_new:
            create_store(con)
        version = format_version(con)
    except (
        duckdb.IOException,
        duckdb.CatalogException,
        duckdb.SerializationException,
        duckdb.InvalidInputException,
    ) as error:
        con.close()
        raise ClvError(f"{path.name} cannot be opened as a warehouse: {str(error).splitlines()[0]}") from None
    if version > FORMAT_VERSION:
        con.close()
        raise ClvError(
            f"This warehouse has format {version}, from a newer clv-pipeline; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade clv-pipeline to open it."
        )
    return con


def another_connection(con: DuckDBPyConnection) -> DuckDBPyConnection:
    """A connection to the same warehouse for another thread, with temporary tables and variables of its own."""
    return read_by_key(as_users_see_it(con))


def published(project: Project) -> DuckDBPyConnection:
    """A read-only snapshot of the warehouse. It neither waits for a run nor holds one up."""
    if not project.warehouse.exists():
        raise ClvError(f"Nothing is loaded in {project.folder} yet. Start with: clv run FILE")
    shared = _shared.get() or {}
    if project not in shared:
        return _open_published(project)
    shared[project] = opened = shared[project] or _open_published(project)
    return as_users_see_it(opened)


def _open_published(project: Project) -> DuckDBPyConnection:
    con = connect(project.warehouse, read_only=True)
    if project.shards.exists() and is_sharded(con):  # see `shards.point_at`
        con.execute(f"set global file_search_path = {literal(project.shards)}")
    return con


@contextmanager
def sharing_snapshots(project: Project) -> Iterator[None]:
    """While nobody else can publish: let this thread's snapshots share a database, which is slow to start."""
    token = _shared.set({project: None})
    try:
        yield
    finally:
        release_snapshot(project)
        _shared.reset(token)


def release_snapshot(project: Project) -> None:
    """The next snapshot opens the file anew. Those still in use keep the old one."""
    if project in (shared := _shared.get() or {}):
        shared[project] = None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn trouble with the machine, such as a full disk or a forbidden folder, into a `ClvError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ClvError(
            f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"
        ) from error
    except (duckdb.OperationalError, duckdb.FatalException) as error:
        raise ClvError(str(error)) from error
