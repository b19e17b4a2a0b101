"""The business's future revenue, projected by day once and then cut three ways, and a new customer's value."""

from datetime import date

import pandas as pd
from pydantic import TypeAdapter

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.forecast.one_offs import counted_shares
from clv_pipeline.models.revenue.newcomers import opening_days
from clv_pipeline.models.revenue.projection import Projection
from clv_pipeline.models.revenue.sources import source_values
from clv_pipeline.periods import DAY, EPOCH, MONTH, QUARTER, YEAR, Calendar
from clv_pipeline.report.facts import earnings
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.steps.forecast import stored_forecaster
from clv_pipeline.text import money
from clv_pipeline.warehouse.connection import scalar

SAMPLE_CUSTOMERS = 20_000
# A new customer's value comes from those who arrived within this many days of the latest arrival.
RECENT_ARRIVALS_DAYS = 3 * 365

_STORED = TypeAdapter(Projection)


def revenue_model(context: Context) -> Rows:
    sample, spans = context.history(context.as_of, SAMPLE_CUSTOMERS), _spans(context)
    base = stored_forecaster(context.con, context.settings, context.as_of).fit_.base
    if len(one_offs := _register_one_offs(context, base.ceiling)):
        largest = one_offs.loc[one_offs["revenue"].abs().idxmax()]
        context.note(
            f"The forecast does not expect one-off amounts to recur, such as {money(largest['revenue'])} on "
            f"{largest['day']:%Y-%m-%d}, which it counts as {money(largest['revenue'] * largest['share'])}."
        )
    past = context.query(
        """select coalesce(arrivals, 0) as arrivals,
                  coalesce(revenue - unidentified_revenue, 0) - coalesce(excess, 0) as identified,
                  coalesce(unidentified_revenue, 0) as unidentified
           from calendar
           left join daily_sales using (day)
           left join (select first_purchase_date as day, count(*) as arrivals from customers group by all) using (day)
           left join (select day, fsum(revenue * (1 - share)) as excess from one_offs group by all) using (day)
           order by day"""
    )
    # In a fixed order, so that the last digit does not depend on the order of the rows.
    total = "select coalesce(sum(expected_revenue order by expected_revenue), 0) from customer_value"
    expected = scalar(context.con, total)
    through = max(last for _, last in spans.values())
    projection = Projection.fit(base, sample, past, through, (spans["horizon"][1], expected))
    row = {
        "projected_through": through,
        "new_from": sample.start + max(opening_days(sample), 1) * DAY if len(sample) else None,
        "model": _STORED.dump_json(projection).decode(),
    }
    return pd.DataFrame([row])


def revenue_by_month(context: Context) -> Rows:
    return _by_period(context, Calendar(MONTH)).drop(columns="period")


def revenue_forecast(context: Context) -> Rows:
    return _by_period(context, context.calendar)


def revenue_totals(context: Context) -> Rows:
    spans, tomorrow = _spans(context), context.as_of + DAY
    ahead = _projection(context).over((max(first, tomorrow), last) for first, last in spans.values())
    context.register(
        "ahead", ahead.assign(span=list(spans), first_day=[first for first, _ in spans.values()])
    )
    return """
        select span, first_day, last_day, actual, existing_customers, new_customers, unidentified,
               actual + total as total, actual + total_p10 as total_p10, actual + total_p90 as total_p90
        from ahead, (
            select coalesce(sum(revenue), 0) as actual from daily_sales
            where day between ahead.first_day and getvariable('as_of')
        )"""


def new_customer_value(context: Context) -> Rows:
    start = context.timeline.first_sale
    base = stored_forecaster(context.con, context.settings, context.as_of).fit_.base
    _register_one_offs(context, base.ceiling)
    cohorts = context.query(
        """with arrivals as (
                select customer_key, channel, first_purchase_date from customers
                where first_purchase_date >= (select new_from from revenue_model)
                  and first_purchase_date >= (select max(first_purchase_date) from customers) - $recent::int
            ),
            counted as (
                select customer_key, day, coalesce(share, 1) * if(
                    day < $costs_from, customer_days.revenue * $margin::double, profit) as value
                from customer_days left join one_offs using (customer_key, day)
            ),
            spent as (
                select customer_key, any_value(first_purchase_date) as joined, any_value(channel) as channel,
                       fsum(if(day = first_purchase_date, value, 0)) as first,
                       fsum(if(day > first_purchase_date, value, 0)) as later
                from counted join arrivals using (customer_key) group by customer_key
            )
            select channel, joined - $start as joined, count(*) as customers,
                   fsum(first) as first, fsum(later) as later,
                   fsum(first * first) as first_squares, fsum(later * later) as later_squares
            from spent group by all order by all""",
        recent=RECENT_ARRIVALS_DAYS,
        start=start,
        costs_from=EPOCH + base.spend.costs_from * DAY,
        margin=base.spend.margin,
    )
    newcomer = _projection(context).newcomer
    if cohorts.empty or newcomer is None:
        raise NotEnoughData(
            "No customer was first seen after the first day of sales, so none is known to be new."
        )
    values = source_values(cohorts, newcomer, context.settings.discount_rate)
    since = start + int(cohorts["joined"].min()) * DAY
    context.note(f"A new customer's value comes from those first seen on or after {since}.")
    return values.assign(is_profit=earnings(context.con) == "profit")


def _register_one_offs(context: Context, ceiling: float | None) -> pd.DataFrame:
    """The table `one_offs`: the customers' days of which the forecast counts only a `share`."""
    days = context.query(
        """select customer_key, day, revenue::double as revenue from customer_days
           where customer_key in (select customer_key from customer_days where abs(revenue::double) > $ceiling)
           order by all""",
        ceiling=ceiling,
    )
    days["share"] = counted_shares(
        days["customer_key"].factorize()[0], days["revenue"].to_numpy(), ceiling or 0
    )
    one_offs = days[days["share"] < 1]
    context.register("one_offs", one_offs)
    return one_offs


def _spans(context: Context) -> dict[str, tuple[date, date]]:
    tomorrow, year_start = context.as_of + DAY, context.settings.year_start
    quarters = Calendar(QUARTER, year_start)
    quarter = quarters.period(quarters.period_of(context.as_of).number + 1)
    year = Calendar(YEAR, year_start).period_of(tomorrow)
    return {
        "horizon": (tomorrow, context.settings.horizon.end_after(context.as_of)),
        "next_quarter": (quarter.start, quarter.end),
        "fiscal_year": (year.start, year.end),
    }


def _by_period(context: Context, calendar: Calendar) -> pd.DataFrame:
    first, last = _spans(context)["horizon"]
    periods = calendar.covering(first, last)
    rows = _projection(context).over((max(period.start, first), min(period.end, last)) for period in periods)
    return rows.assign(period=[period.start for period in periods])


def _projection(context: Context) -> Projection:
    return _STORED.validate_json(context.query("select model from revenue_model")["model"][0])
