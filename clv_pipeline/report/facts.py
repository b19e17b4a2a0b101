"""The figures that both the page and the printed summary give, so that the two agree."""

from datetime import date
from typing import Literal

from duckdb import DuckDBPyConnection

from clv_pipeline.periods import YEAR, Timeline
from clv_pipeline.report.words import counted
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import Row, records, scalar
from clv_pipeline.warehouse.links import ANOTHER_PERSON

Earnings = Literal["profit", "revenue"]


def earnings(con: DuckDBPyConnection) -> Earnings:
    """What to call the profit columns: without costs or a margin they hold revenue."""
    differs = scalar(
        con, "select exists (/* each shard */ from customer_days where profit <> revenue limit 1)"
    )
    return "profit" if differs else "revenue"


def currency(con: DuckDBPyConnection) -> str | None:
    code: str | None = scalar(con, "select any_value(currency) from project_currency")
    return code


def joined_ids(con: DuckDBPyConnection) -> str | None:
    """A sentence on the ids that count under another, if any do."""
    joined, customers, parted = scalar(
        con,
        """select (count(distinct customer_id) filter (reason <> $1), count(distinct same_as) filter (reason <> $1),
                   count(*) filter (reason = $1)) from customer_links where source is not null""",
        ANOTHER_PERSON,
    )
    said = []
    if joined:
        said.append(f"{joined + customers:,} ids were joined into {counted(customers, 'customer')}")
    if parted:
        verb = "stands" if parted == 1 else "stand"
        said.append(f"{counted(parted, 'id')} {verb} for another person in a second source")
    return f"{', and '.join(said)}. The table customer_links lists them." if said else None


def customer_totals(con: DuckDBPyConnection) -> Row:
    return records(
        con,
        """select count(*) as customers, sum(p_purchase) as buyers,
                  coalesce(sum(p_alive) filter (is_recurring), 0) as payers,
                  sum(expected_revenue) as revenue, sum(expected_profit) as profit, sum(lifetime_value) as worth
           from customer_value""",
    )[0]


def sales_totals(con: DuckDBPyConnection, as_of: date) -> Row:
    return records(
        con,
        """select sum(invoices) as invoices, sum(with_cost) as with_cost, sum(customers_without_cost) as without_cost,
                  sum(revenue) as revenue, sum(unidentified_revenue) as unidentified
           from daily_sales where day <= ?""",
        as_of,
    )[0]


def revenue_totals(con: DuckDBPyConnection, timeline: Timeline) -> dict[str, Row]:
    """Each span's forecast, with the revenue of the same dates a year before if the sales cover them."""
    totals = {}
    for row in records(con, "from revenue_totals"):
        first, last = YEAR.shift(row["first_day"], -1), YEAR.as_of_before(row["last_day"])
        sold = scalar(
            con, "select coalesce(sum(revenue), 0) from daily_sales where day between ? and ?", first, last
        )
        covered = timeline.first_sale <= first and last <= timeline.as_of
        totals[row["span"]] = row | {"year_before": sold if covered else None}
    return totals


def segments(con: DuckDBPyConnection, period: date | None) -> list[Row]:
    """Each state's size now and one period on, the highest spenders first."""
    return records(
        con,
        """select segment, coalesce(name, 'No purchase') as name, customers_now,
                  if(customers_now > 0, columns('^(recency_days|frequency|monetary)$'), null) as "\\1",
                  forecast.customers, forecast.new_customers,
                  forecast.customers + forecast.new_customers as customers_next,
                  (select 1 - probability from transition_matrix
                   where period = $1 and from_segment = segment and to_segment = 0) as buy_next
           from segment_forecast as forecast left join segment_profiles using (period, segment)
           where period = $1 and steps_ahead = 1 order by segment_profiles.monetary desc nulls last, segment""",
        period,
    )


def backtests(con: DuckDBPyConnection) -> list[Row]:
    """The forecast beside the baseline, at each cut-off."""
    return records(
        con,
        """select cutoff::text as day, ours.*, naive.predicted as naive, naive.rmse as naive_rmse,
                  naive.total_error as naive_error
           from forecast_backtest as ours join forecast_backtest as naive using (cutoff)
           where ours.model = 'forecast' and naive.model = 'same_as_last_time' order by day""",
    )


def revenue_tests(con: DuckDBPyConnection) -> dict[str, Row]:
    """For each span that could be replayed: how far its total was out, beside the naive one, and how its range held."""
    rows = records(
        con,
        """select span, count(*) as tests, sum(abs(total - actual)) / sum(actual) as miss,
                  sum(abs(naive - actual)) / sum(actual) as naive_miss,
                  count(*) filter (actual between total_p10 and total_p90) as held
           from revenue_backtest group by span having sum(actual) > 0""",
    )
    return {row["span"]: row for row in rows}


_STEP_WORDS = {
    "lapsed_customers": "Customers who stop buying",
    "spend_per_customer": "Spend of those who go on",
    "returning_customers": "Customers who come back",
    "prices": "Prices and order sizes",
    "new_customers": "New customers",
    "unidentified": "Sales without a customer",
    "days_passed": "Days that have passed",
    "days_added": "Days added at the end",
    "revised": "The new view of the days between",
    "forecast": "The forecast",
}


def revenue_bridge(con: DuckDBPyConnection) -> list[Row]:
    """From the revenue of the same dates before, to the forecast."""
    return _steps(con, "revenue_bridge", "The same dates before")


def forecast_change(con: DuckDBPyConnection) -> list[Row]:
    """From the last published forecast, to this one."""
    return _steps(con, "forecast_change", "The forecast then")


def _steps(con: DuckDBPyConnection, table: str, before: str) -> list[Row]:
    """Each with its `words`, and without those that change nothing."""
    rows = records(
        con, f"from {table} where revenue <> 0 or step in ('before', 'forecast') order by position"
    )
    return [row | {"words": _STEP_WORDS.get(row["step"], before)} for row in rows]


def notes(con: DuckDBPyConnection, *tables: str) -> list[str]:
    """What these tables' steps told the user."""
    said = "select unnest(notes) as note from store.builds where list_contains(?, table_name) order by table_name"
    return [row["note"] for row in records(con, said, list(tables))]


def missing_costs(con: DuckDBPyConnection, settings: Settings, as_of: date) -> str | None:
    """A sentence on the invoices without a cost, if others have one."""
    totals = sales_totals(con, as_of)
    with_cost, without = totals["with_cost"], totals["without_cost"]
    if not (with_cost and without):
        return None
    margin = f"{settings.margin * 100:g}% (--margin)" if settings.margin else "that of those with one"
    return f"Some invoices ({without:,}) have no cost, so their margin is taken as {margin}."
