"""A file that says which ids are one customer."""

from pathlib import Path

import duckdb

from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake.clutter import remove_clutter
from clv_pipeline.intake.headers import Headers, recogniser
from clv_pipeline.intake.ids import read_customer_ids
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.spelling import signature
from clv_pipeline.intake.table import text_table

HEADERS = {
    "customer_id": ("customer id", "customer", "id", "old id", "duplicate", "duplicate id", "from"),
    "same_as": ("same as", "new id", "merge into", "merged into", "master id", "to"),
}


def read_merges(
    con: duckdb.DuckDBPyConnection, path: Path, into: str, options: ReadOptions, known_ids: str
) -> Reading:
    """Create the temporary table `into`. A `same_as` that is empty, or the id itself, keeps that id apart."""
    with text_table(con, path, recogniser(*HEADERS.values())) as table:
        columns = Headers(table, {}).require(HEADERS)
        set_aside = dict(remove_clutter(table, columns["customer_id"], [columns["customer_id"]]))
        one, other = (
            read_customer_ids(table, column, known_ids, zero_counts=True) for column in columns.values()
        )
        source = f"{table.cells} {one.join} {other.join}"
        table.reject(columns["customer_id"], f"{one.value} is null", "names no customer. Fill it in.", source)
        table.raise_problems()
        con.execute(
            f"""create or replace temp table {quoted(into)} as
                select distinct {one.value} as customer_id, nullif({other.value}, {one.value}) as same_as
                from {source}"""
        )
        taken = {name: column.header for name, column in columns.items()}
        return Reading(
            signature(table.headers), options, taken, table.rows, set_aside=set_aside, notes=table.notes
        )
