"""What users read: each keyed table with its customer's id, and with the user's own columns where it shows them."""

from collections.abc import Collection, Iterable

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table, catalog
from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.warehouse.connection import drop_tables
from clv_pipeline.warehouse.loads import current_loads


def apart_from(ours: Collection[str], theirs: Iterable[str]) -> dict[str, str]:
    """The name under which each of the user's columns is shown: its own, unless the table has one like it."""
    names = {name: name for name in theirs}
    for name in [name for name in names if name in ours]:
        while names[name] in ours or (names[name] != name and names[name] in names):
            names[name] = f"supplied_{names[name]}"
    return names


def own_attributes(con: DuckDBPyConnection) -> list[str]:
    """The user's own columns of `customer_attributes`."""
    declared = catalog()["customer_attributes"].columns
    return [name for name in con.table("customer_attributes").columns if name not in declared]


def show_keyed_tables(con: DuckDBPyConnection) -> None:
    """A view is fixed to the columns that it found, so all are made anew before each publishing."""
    keyed = con.execute(
        "select table_name from information_schema.tables where table_schema = 'keyed'"
    ).fetchall()
    tables = [table for table in catalog().values() if (table.name,) in keyed]
    drop_tables(con, [table.name for table in tables], ["main"])
    for table in tables:
        con.execute(f"create view main.{table.name} as {_view(con, table)}")


def _view(con: DuckDBPyConnection, table: Table) -> str:
    has_id = "customer_id" in table.stored_columns
    # After an upgrade, a table lacks its new columns until its stage has been built.
    lacking = table.stored_columns.keys() - con.sql(f"from {table.stored_as}").columns
    columns = [
        f"{'stored' if name in table.stored_columns else 'ids'}.{quoted(name)}"
        for name in table.columns
        if name not in lacking
    ]
    joins = [] if has_id else ["left join main.customer_ids as ids on ids.customer_key = stored.customer_key"]
    if table.shows == "attributes":
        columns += [
            f"own.{quoted(name)} as {quoted(free)}"
            for name, free in apart_from(table.columns, own_attributes(con)).items()
        ]
        joins.append("left join main.customer_attributes as own on own.customer_id = stored.customer_id")
    elif table.shows == "kept":
        kept = [name for load in current_loads(con, "sales") for name in load.reading.kept]
        columns += [
            f"map_extract(stored.kept, {literal(name)})[1] as {quoted(free)}"
            for name, free in apart_from(table.columns, kept).items()
        ]
    return f"select {', '.join(columns)} from keyed.{table.name} as stored {' '.join(joins)}"
