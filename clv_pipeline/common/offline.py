"""The one way to start DuckDB, so that it never downloads an extension."""

import duckdb


def empty_database() -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    con.execute("set enable_progress_bar = false")
    return con
