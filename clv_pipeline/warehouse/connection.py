"""Opening a warehouse file, and reading from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from clv_pipeline.errors import ClvError
from clv_pipeline.offline import empty_database
from clv_pipeline.project import Project
from clv_pipeline.quoting import literal

FORMAT_VERSION = 1
# DuckDB 1.x, which BI tools embed, cannot open the newer storage versions.
STORAGE = "storage_version 'v1.0.0'"

Row = dict[str, Any]


def scalar(con: DuckDBPyConnection, sql: str, *parameters: Any) -> Any:
    return con.execute(sql, parameters).fetchall()[0][0]


def records(con: DuckDBPyConnection, sql: str, *parameters: Any) -> list[Row]:
    result = con.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def table_names(con: DuckDBPyConnection) -> list[str]:
    found = con.execute("select table_name from duckdb_tables() where schema_name = 'main' and not temporary")
    return sorted(name for (name,) in found.fetchall())


def connect(path: Path, *, read_only: bool) -> DuckDBPyConnection:
    """A database of its own with the file attached, so that it never shares a cached, older snapshot."""
    con = empty_database()
    is_new = not path.exists()
    # Only a private copy is written to, and a crash discards it, so it needs no log.
    options = "read_only" if read_only else f"{STORAGE}, recovery_mode no_wal_writes"
    try:
        con.execute(f"attach {literal(path)} as warehouse ({options}); use warehouse")
        if is_new:
            con.execute(Path(__file__).with_name("store.sql").read_text(encoding="utf-8"))
            con.execute("insert into store.format values (?)", [FORMAT_VERSION])
        version = scalar(con, "select version from store.format")
    except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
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
    return con.cursor().execute("use warehouse; set enable_progress_bar = false")


def published(project: Project) -> DuckDBPyConnection:
    """A read-only snapshot of the warehouse. It neither waits for a run nor holds one up."""
    if not project.warehouse.exists():
        raise ClvError(f"Nothing is loaded in {project.folder} yet. Start with: clv run FILE")
    return connect(project.warehouse, read_only=True)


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
