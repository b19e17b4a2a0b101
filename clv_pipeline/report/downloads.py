"""The lists that the report holds as CSV files. They name their columns, so no attribute or contact gets in."""

import base64
import csv
import io
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from clv_pipeline.report.people import opted_out
from clv_pipeline.report.privacy import masked
from clv_pipeline.warehouse.connection import Row, scalar
from clv_pipeline.warehouse.reading import not_a_formula

MOST_ROWS, SHOWN_ROWS = 10_000, 100
CUSTOMER_LISTS = {
    "win_back": """
        select rank, customer_id, "group", reason, round(value_at_risk, 2) as value_at_risk, last_purchase_date,
               days_since_purchase, round(usual_gap_days) as usual_gap_days, round(p_alive, 3) as p_alive
        from win_back anti join opted_out using (customer_id) order by rank""",
    "watchlist": """
        select rank, customer_id, status, previous_status, round(value_at_risk, 2) as value_at_risk, last_purchase_date
        from watchlist order by rank""",
    "customer_value": """
        select customer_id, segment, round(columns('^p_(alive|purchase)$'), 3) as "\\0",
               round(columns('^(expected_revenue|revenue_p.0|lifetime_value)$'), 2) as "\\0", next_purchase_date
        from customer_value order by customer_value.lifetime_value desc, customer_id""",
}
SUMMARIES = {
    "revenue_by_month": "from revenue_by_month order by first_day",
    "new_customer_value": "from new_customer_value order by channel nulls first",
    "cohorts": "from cohorts order by cohort desc, period",
    "retention": "from retention order by period desc",
    "recurring_revenue": "from recurring_revenue order by month desc",
}
# With the script and the charts, these keep the report under 5 MB.
LIST_BYTES, SUMMARY_BYTES = 450_000, 150_000


@dataclass(frozen=True)
class Download:
    address: str
    rows: int
    total: int
    """More than `rows` if the file holds only the top of the list."""
    shown: list[Row]
    """The first rows, for a table on the page."""


def embedded(con: DuckDBPyConnection) -> dict[str, Download]:
    """Each file as an address that holds it. The win-back list is for mailing, so it omits those who opted out."""
    con.execute(f"create temp table opted_out as {opted_out(con)}")
    try:
        return {name: _embed(con, sql, LIST_BYTES) for name, sql in CUSTOMER_LISTS.items()} | {
            name: _embed(con, sql, SUMMARY_BYTES) for name, sql in SUMMARIES.items()
        }
    finally:
        con.execute("drop table opted_out")


def _embed(con: DuckDBPyConnection, sql: str, most_bytes: int) -> Download:
    result = con.execute(f"{sql} limit {MOST_ROWS}")
    names, found = [column[0] for column in result.description], result.fetchall()
    texts = [place for place, column in enumerate(result.description) if column[1] == "VARCHAR"]
    file = io.BytesIO()
    writer = csv.writer(io.TextIOWrapper(file, "utf-8-sig", newline="", write_through=True))
    writer.writerow(names)
    rows, size = 0, file.tell()
    for row in map(list, found):
        for place in texts:
            row[place] = row[place] and not_a_formula(masked(row[place]))
        writer.writerow(row)
        if file.tell() > most_bytes:
            break
        rows, size = rows + 1, file.tell()
    address = f"data:text/csv;base64,{base64.b64encode(file.getvalue()[:size]).decode()}"
    shown = [dict(zip(names, row, strict=True)) for row in found[:SHOWN_ROWS]]
    unsorted = sql.rpartition("order by")[0]  # DuckDB would sort the rows before it counts them
    return Download(address, rows, scalar(con, f"select count(*) from ({unsorted})"), shown)
