"""The short answer that a run prints and a notebook shows, read from the published tables."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from clv_pipeline.common.text import columns, money
from clv_pipeline.periods import PERIOD_NAMES, Timeline
from clv_pipeline.report import facts
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.builds import audit
from clv_pipeline.warehouse.connection import Row, records
from clv_pipeline.warehouse.coverage import covered_through, stragglers


class Heading(str):
    """A line that starts a section."""


def summary(con: DuckDBPyConnection, settings: Settings, timeline: Timeline) -> Iterator[str]:
    yield from _value(con, settings, timeline)
    yield from _revenue(con, timeline)
    yield from _segments(con, timeline)
    yield from _accuracy(con)
    yield from _earlier_forecasts(con)
    yield from _caveats(con, timeline)


def _value(con: DuckDBPyConnection, settings: Settings, timeline: Timeline) -> Iterator[str]:
    yield Heading(f"\nYour customers as of {timeline.as_of}")
    total, earnings = facts.customer_totals(con), facts.earnings(con)
    if not total["customers"]:
        yield "  There are none: no invoice has both a customer and a positive amount."
        return
    code = facts.currency(con)
    profit = f", for a profit of {money(total['profit'], code)}" if earnings == "profit" else ""
    yield (
        f"  In the next {settings.horizon}, about {total['buyers']:,.0f} of {total['customers']:,} customers will buy, "
        f"and spend {money(total['revenue'], code)}{profit}."
    )
    if round(total["payers"]):
        yield f"  About {total['payers']:,.0f} customers are paying on a schedule."
    yield (
        f"  All their future {earnings} is worth {money(total['worth'], code)} today, "
        f"discounted at {settings.discount_rate * 100:g}% a year."
    )
    if missing_costs := facts.missing_costs(con, settings, timeline.as_of):
        yield f"  {missing_costs}"


def _revenue(con: DuckDBPyConnection, timeline: Timeline) -> Iterator[str]:
    labels = {
        "this_quarter": "This quarter",
        "next_quarter": "Next whole quarter",
        "fiscal_year": "Fiscal year",
        "horizon": "Horizon",
    }
    totals, tests = facts.revenue_totals(con, timeline), facts.revenue_tests(con)

    def past_miss(span: str) -> str:
        if test := tests.get(span):
            return f"{test['miss']:.0%} / {test['naive_miss']:.0%}"
        return "untested" if span in ("next_quarter", "horizon") else ""

    cells = [
        [
            f"{label}, {row['first_day']} to {row['last_day']}",
            money(row["total"]),
            f"{money(row['total_p10'])} to {money(row['total_p90'])}",
            money(row["actual"]) if row["actual"] else "",
            past_miss(span),
        ]
        for span, label in labels.items()
        if (row := totals.get(span))
    ]
    if cells:
        yield Heading(f"\nAll revenue{_in_currency(con)}, with new customers and sales without a customer")
        yield columns(["", "Forecast", "80% range", "Sold so far", "Past miss / naive"], cells)
    if steps := facts.revenue_bridge(con):
        yield Heading(
            f"\nWhy the horizon's revenue differs by {_versus(steps[-1]['revenue'], steps[0]['revenue'])}"
        )
        yield _steps(steps)


def _steps(steps: list[Row]) -> str:
    cells = [
        [
            row["words"],
            ("+" if row["revenue"] > 0 and row not in (steps[0], steps[-1]) else "") + money(row["revenue"]),
        ]
        for row in steps
    ]
    return columns(cells[0], cells[1:])


def _earlier_forecasts(con: DuckDBPyConnection) -> Iterator[str]:
    log = records(con, "from forecast_log order by is_current, forecast_id")
    if len(log) < 2:
        return
    *_, before, now = log
    yield Heading(f"\nSince the forecast as of {before['as_of']}")
    moved = [
        f"customers {now['customers'] - before['customers']:+,}",
        f"lifetime value {_versus(now['lifetime_value'], before['lifetime_value'], 1)}",
    ]
    lengths = [(row["horizon_end"] - row["as_of"]).days for row in (now, before)]
    if abs(lengths[0] - lengths[1]) < 7:  # the horizon is the same
        moved.append(f"expected revenue {_versus(now['expected_revenue'], before['expected_revenue'], 1)}")
    yield f"  {', '.join(moved).capitalize()}."
    if steps := facts.forecast_change(con):
        steps[0]["words"] = f"All revenue of the horizon, as of {steps[0]['since']}"
        yield _steps(steps)
    # Daily runs log many forecasts, so show the last one of each of the last three months.
    by_month = {f"{row['as_of']:%Y-%m}": row for row in log if row["compared_through"]}
    code = facts.currency(con)
    for _, row in sorted(by_month.items())[-3:]:
        yield (
            f"  As of {row['as_of']} it expected {money(row['forecast_so_far'], code)} by {row['compared_through']}; "
            f"sales were {money(row['actual_so_far'], code)} "
            f"(error {_versus(row['forecast_so_far'], row['actual_so_far'])})."
        )


def _in_currency(con: DuckDBPyConnection) -> str:
    return f" in {code}" if (code := facts.currency(con)) else ""


def _versus(value: float, reference: float, decimals: int = 0) -> str:
    return f"{value / reference - 1:+z.{decimals}%}" if reference > 0 else money(value)


def _segments(con: DuckDBPyConnection, timeline: Timeline) -> Iterator[str]:
    if not timeline.periods:
        return
    period = timeline.periods[-1]
    rows = facts.segments(con, period.start)
    if rows:
        yield Heading(f"\nSegments from {period.start} to {period.end}")
        cells = [
            [
                f"{row['segment']} {row['name']}",
                "" if row["monetary"] is None else money(row["monetary"]),
                f"{row['customers_now']:,}",
                f"{row['customers']:,.0f}",
                f"{row['new_customers']:,.0f}" if row["segment"] else "",
            ]
            for row in rows
        ]
        yield columns(["", f"Mean spend{_in_currency(con)}", "Now", "Next period", "Plus new"], cells)


def _accuracy(con: DuckDBPyConnection) -> Iterator[str]:
    rows = facts.backtests(con)
    if not rows:
        return

    yield Heading("\nHow it did on your own customers' later sales: forecast / same as last time")
    cells = [
        [
            f"{row['cutoff']} to {row['window_end']}",
            money(row["actual"]),
            f"{_versus(row['predicted'], row['actual'])} / {_versus(row['naive'], row['actual'])}",
            f"{money(row['rmse'])} / {money(row['naive_rmse'])}",
        ]
        for row in rows
    ]
    yield columns(["Held out", f"Spent{_in_currency(con)}", "Error of the total", "RMSE per customer"], cells)


def _caveats(con: DuckDBPyConnection, timeline: Timeline) -> Iterator[str]:
    """What holds for the latest period. Earlier periods' notes and warnings are in the UI."""
    lines = []
    if period := timeline.open_period:
        lines.append(
            f"The {PERIOD_NAMES[timeline.calendar.length]} period from {period.start} is still open: it ends on "
            f"{period.end}, and the sales stop at {timeline.as_of}. "
            "Its sales count in the forecasts, but not yet in the tables by period."
        )
    if (covered := covered_through(con)) and covered < timeline.as_of:
        lines.append(
            f"The data ends on {covered}; the days from then to the as-of date count as having no sales."
        )
    if covered == timeline.as_of:
        lines += filter(None, [stragglers(con)])
    checks = audit(con, timeline.latest)
    lines += dict.fromkeys(note.text for note in checks.notes)
    lines += [f"Warning from {found}" for found in checks.warnings]
    yield Heading(f"\nChecks: {checks.passed} passed, {len(checks.warnings)} warned")
    for line in lines:
        yield f"  {line}"
