"""How far the loaded sales reach in time."""

from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import shown
from clv_pipeline.warehouse.connection import records, scalar
from clv_pipeline.warehouse.stragglers import last_ordinary_day

COUNTING = "(from store.sales where counts_from is not null and ended_by is null)"
STORED_DAYS = f"""select invoice_date, sum(part) from (/* each shard */
    select invoice_date, count(*) filter (amount >= 0) as part from {COUNTING} group by all) group by all"""
BUILT_DAYS = "select day, invoices - returns from daily_sales"
"""The same without reading every sale, once the loads' tables are fresh."""
NAMED_STRAGGLERS = 3


def covered_through(con: DuckDBPyConnection, sales_by_day: str = STORED_DAYS) -> date | None:
    """The last day of ordinary trading in the whole project, unless `--complete-through` says otherwise.

    A refund does not count, unless there is nothing else: an export of March may date one in September.
    """
    days = con.execute(sales_by_day).fetchall()
    if not days:
        return None
    daily = {day: sales for day, sales in days if sales}
    ordinary = last_ordinary_day(daily) if daily else max(days)[0]
    reach = "coalesce(complete_through, if(last_sale is null, null, least(last_sale, $1)))"
    day: date = scalar(
        con,
        f"select coalesce(max({reach}), $1) from store.statements join store.loads using (load_id)",
        ordinary,
    )
    return day


def stragglers(con: DuckDBPyConnection) -> str | None:
    """A sentence that names the sales dated after the day that the data covers, if there are any."""
    covered = covered_through(con, BUILT_DAYS)
    late = records(
        con,
        f"""select invoice_id, invoice_date, count(*) over () as sales from {COUNTING}
            where invoice_date > ? and amount >= 0 order by invoice_date desc, invoice_id limit {NAMED_STRAGGLERS}""",
        covered,
    )
    if not late:
        return None
    named = [
        f"{shown(row['invoice_id']) if row['invoice_id'] else 'one'} on {row['invoice_date']}" for row in late
    ]
    count = late[0]["sales"]
    sales = f"{count:,} sales are" if count > 1 else "one sale is"
    return (
        f"Ordinary trading ends on {covered}, but {sales} dated later: "
        f"{', '.join(named)}{' and others' * (count > len(late))}. Such sales are kept, and count once the others "
        "reach them. If the data does cover those days, load it again with --complete-through DATE."
    )
