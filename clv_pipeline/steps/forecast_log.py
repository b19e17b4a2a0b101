"""The log of published forecasts. Its rows live in the `store` schema, as they cannot be rebuilt."""

import math
from datetime import datetime

from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.warehouse.connection import records, scalar


def forecast_log(context: Context) -> Rows:
    return f"""
        with months as (
            select forecast_id, last_day, total,
                   (select coalesce(sum(revenue), 0) from daily_sales
                    where day between first_day and last_day) as actual
            from store.forecast_months where last_day <= getvariable('as_of')
        ),
        so_far as (
            select forecast_id, max(last_day) as compared_through, sum(total) as forecast_so_far,
                   sum(actual) as actual_so_far
            from months group by forecast_id
        )
        select *, forecast_id = {_log_current(context)} as is_current
        from store.forecasts left join so_far using (forecast_id)
        where as_of <= getvariable('as_of') order by forecast_id"""


def forecast_change(context: Context) -> Rows:
    def within(first: str, last: str) -> str:
        days = f"greatest(least(last_day, {last}) - greatest(first_day, {first}) + 1, 0)"
        return f"coalesce(sum(total * {days} / (last_day - first_day + 1)), 0)"

    tomorrow, end = "getvariable('as_of') + 1", "(select max(last_day) from revenue_by_month)"
    return f"""
        with earlier as (
            from forecast_log where as_of < getvariable('as_of') order by as_of desc, forecast_id desc limit 1
        ),
        was as (
            select sum(total) as whole, {within(tomorrow, end)} as shared
            from store.forecast_months semi join earlier using (forecast_id)
        ),
        now as (
            select sum(total) as whole, {within(tomorrow, "(select horizon_end from earlier)")} as shared
            from revenue_by_month
        )
        select unnest([1, 2, 3, 4, 5]) as position,
               unnest(['before', 'days_passed', 'days_added', 'revised', 'forecast']) as step,
               unnest([was.whole, was.shared - was.whole, now.whole - now.shared,
                       now.shared - was.shared, now.whole]) as revenue,
               as_of as since
        from earlier, was, now"""


def _log_current(context: Context) -> int:
    """The current forecast's number. It gets a new one only if it differs from the last for its as-of date."""
    con = context.con
    (totals,) = records(
        con,
        """select coalesce(sum(columns(*)), 0), (select coalesce(sum(total), 0) from revenue_by_month) as total_revenue
           from (/* each shard */
               select count(*) as customers, sum(p_alive) as active_customers,
                      sum(expected_revenue) as expected_revenue, sum(lifetime_value) as lifetime_value
               from customer_value)""",
    )
    days = {"as_of": context.as_of, "horizon_end": context.settings.horizon.end_after(context.as_of)}
    last = "from store.forecasts where as_of = ? and horizon_end = ? order by forecast_id desc limit 1"
    for logged in records(con, last, *days.values()):
        if all(math.isclose(logged[name], value, rel_tol=1e-9) for name, value in totals.items()):
            return int(logged["forecast_id"])

    number = int(scalar(con, "select coalesce(max(forecast_id), 0) + 1 from store.forecasts"))
    row = {"forecast_id": number, "published_at": datetime.now(), **days, **totals}
    con.execute(
        f"insert into store.forecasts by name select {', '.join(f'${name} as {name}' for name in row)}", row
    )
    con.execute(
        "insert into store.forecast_months select ?, first_day, last_day, total from revenue_by_month",
        [number],
    )
    return number
