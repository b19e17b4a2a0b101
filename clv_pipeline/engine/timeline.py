"""Placing a run in time, from the loaded sales and the settings."""

from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Calendar, Span, Timeline, choose_period
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import scalar, table_names
from clv_pipeline.warehouse.coverage import BUILT_DAYS, covered_through

MAX_PERIODS = 3000
MAX_SILENT_YEARS = 5


def built_timeline(con: DuckDBPyConnection, settings: Settings) -> Timeline:
    """That of the last run."""
    if "calendar" not in table_names(con) or settings.period is None:
        raise ClvError("There is no forecast yet. Build it with: clv run")
    first_sale, as_of = scalar(con, "select (min(day), max(day)) from calendar")
    return Timeline(Calendar(settings.period, settings.year_start), first_sale, as_of)


def find_timeline(con: DuckDBPyConnection, settings: Settings, as_of: date | None = None) -> Timeline:
    first_sale, covered = scalar(con, "select min(day) from daily_sales"), covered_through(con, BUILT_DAYS)
    if first_sale is None or covered is None:
        raise ClvError("No sales are loaded. Start with: clv run FILE")
    as_of = as_of or covered
    last_sale = scalar(con, "select max(day) from daily_sales")
    if as_of.year > last_sale.year + MAX_SILENT_YEARS:
        raise ClvError(
            f"{as_of} is more than {MAX_SILENT_YEARS} years after the last sale, on {last_sale}. "
            "Check --as-of and --complete-through."
        )
    if as_of < first_sale:
        raise ClvError(f"There are no sales up to the as-of date, {as_of}; the first is on {first_sale}.")
    length = settings.period or _suitable_period(con, as_of, settings.year_start)
    if (as_of - first_sale).days > MAX_PERIODS * length.days:
        raise ClvError(
            f"{first_sale} to {as_of} is more than the limit of {MAX_PERIODS:,} periods. "
            "Check those dates, or choose a longer --period."
        )
    return Timeline(Calendar(length, settings.year_start), first_sale, as_of)


def _suitable_period(con: DuckDBPyConnection, as_of: date, year_start: int) -> Span:
    days = con.execute("select day from daily_sales where day <= ? order by day", [as_of]).fetchall()
    # The median over customers, not over gaps, which the few daily buyers would dominate.
    typical_gap = scalar(
        con,
        """from (/* all shards */ select median(gap) from (/* each shard */
               select (max(invoice_date) - min(invoice_date)) / (count(*) - 1) as gap
               from (select customer_key, invoice_date from keyed.invoices
                     where customer_key is not null and invoice_date <= $1 group by all having sum(revenue) > 0)
               group by customer_key having count(*) > 1))""",
        as_of,
    )
    return choose_period([day for (day,) in days], typical_gap, as_of, year_start)
