"""The business's future revenue, cut three ways from one daily projection, with its bridge."""

from dataclasses import replace

import pandas as pd

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.revenue.projection import Projection, span_before
from clv_pipeline.models.revenue.replay import spans, width
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.periods import DAY, MONTH, Calendar
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.steps.forecast import stored_totals
from clv_pipeline.warehouse.connection import scalar


def revenue_by_month(context: Context) -> Rows:
    return _by_period(context, Calendar(MONTH)).drop(columns="period")


def revenue_forecast(context: Context) -> Rows:
    return _by_period(context, context.calendar)


def revenue_totals(context: Context) -> Rows:
    headlined, tomorrow = (
        spans(context.as_of, context.settings.horizon, context.settings.year_start),
        context.as_of + DAY,
    )
    ahead = projection(context).over((max(first, tomorrow), last) for first, last in headlined.values())
    context.register(
        "ahead", ahead.assign(span=list(headlined), first_day=[first for first, _ in headlined.values()])
    )
    return """
        select span, first_day, last_day, actual, existing_customers, new_customers, unidentified,
               actual + total as total, actual + total_p10 as total_p10, actual + total_p90 as total_p90
        from ahead, (
            select coalesce(sum(revenue), 0) as actual from daily_sales
            where day between ahead.first_day and getvariable('as_of')
        )"""


def revenue_bridge(context: Context) -> Rows:
    first, last = span_before(context.as_of, context.settings.horizon.end_after(context.as_of))
    # A year's sales that begin with a holiday or a weekend are a whole year's.
    if first + 3 * DAY < context.timeline.first_sale:
        raise NotEnoughData(
            f"The forecast cannot be compared with the same dates before it until the sales reach back to {first}."
        )
    (steps,) = (
        context.query(
            """with parts as (/* each shard */
                with spent as (
                    select customer_key, sum(revenue)::double as before from customer_days
                    where day between $first and $last group by all
                ),
                known as (
                    select coalesce(before, 0) as before, coalesce(p_purchase, 0) as p,
                           coalesce(expected_revenue, 0) as ahead
                    from customers left join spent using (customer_key) left join customer_value using (customer_id)
                )
                select -fsum(before * (1 - p)) filter (before > 0) as lapsed_customers,
                       fsum(ahead / $prices - before * if(before > 0, p, 1)) filter (before <> 0) as spend_per_customer,
                       fsum(ahead / $prices) filter (before = 0) as returning_customers,
                       fsum(ahead * (1 - 1 / $prices)) as prices
                from known
            ),
            sold as (
                select coalesce(sum(revenue), 0)::double as revenue,
                       coalesce(sum(unidentified_revenue), 0)::double as unidentified
                from daily_sales where day between $first and $last
            )
            select sold.revenue as before, moves.*, new_customers,
                   ahead.unidentified - sold.unidentified as unidentified, total as forecast
            from sold, (select fsum(columns(*)) from parts) as moves, revenue_totals as ahead where span = 'horizon'""",
            first=first,
            last=last,
            prices=stored_totals(context).prices,
        )
        .fillna(0)
        .to_dict("records")
    )
    return pd.DataFrame(
        {"position": range(1, len(steps) + 1), "step": list(steps), "revenue": list(steps.values())}
    )


def projection(context: Context) -> Projection:
    """It adds up to `customer_value`, and its ranges are sized by `revenue_backtest`."""
    # Whole numbers add up to the same in any order.
    parts = """/* each shard */
        select sum(floor(expected_revenue)::bigint) as units,
               sum(((expected_revenue - floor(expected_revenue)) * 1e15)::bigint) as rest
        from customer_value"""
    expected = scalar(context.con, f"select coalesce(sum(units) + sum(rest) / 1e15, 0) from ({parts})")
    totals = stored_totals(context).anchored(context.settings.horizon.days_after(context.as_of), expected)
    return replace(totals, width=width(context.query("from revenue_backtest order by cutoff, span"), TUNING))


def _by_period(context: Context, calendar: Calendar) -> pd.DataFrame:
    first, last = context.as_of + DAY, context.settings.horizon.end_after(context.as_of)
    periods = calendar.covering(first, last)
    rows = projection(context).over((max(period.start, first), min(period.end, last)) for period in periods)
    return rows.drop(columns="error").assign(period=[period.start for period in periods])
