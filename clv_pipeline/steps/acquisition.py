"""What a new customer of each kind is worth, what one costs to win, and when that is paid back."""

import numpy as np
import pandas as pd

from clv_pipeline.common.quoting import listed
from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.forecast.outcome import LIFETIME_DAYS
from clv_pipeline.models.revenue.acquisition import Cohorts
from clv_pipeline.models.revenue.newcomers import Newcomer, opening_days
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.periods import DAY, EPOCH, MONTH
from clv_pipeline.report.facts import earnings
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.steps.forecast import one_offs, sample, stored_model

# A new customer's value comes from those who arrived within this many days of the latest arrival.
RECENT_ARRIVALS_DAYS = 3 * 365
CURVE_MONTHS = 36
OTHER = "(other)"
# Each dimension, and the one that its small groups are drawn towards.
PARENTS = {
    "channel": None,
    "country": None,
    "first_category": None,
    "first_product": "first_category",
    "cohort": None,
}


def acquisition(context: Context) -> Rows:
    cohorts, rate = _cohorts(context), context.settings.discount_rate
    for name in ("country", "first_category", "first_product"):
        is_rare = cohorts.rows.groupby(name)["customers"].transform("sum") < TUNING.pseudo_count
        cohorts.rows.loc[is_rare, name] = OTHER
    parts = [cohorts.values(name, rate, parent).assign(dimension=name) for name, parent in PARENTS.items()]
    rows = pd.concat(
        [parts[0][:1].assign(dimension="all", value="all"), *(part[1:] for part in parts)], ignore_index=True
    )
    _compare_cohorts(context, cohorts)

    rows = rows.merge(_costs(context), how="left", on=["dimension", "value"])
    rows["cac"] = rows["spend"] / rows["won"].where(rows["won"] > 0)
    earned = np.r_[0, np.cumsum(cohorts.curve)]
    rows["payback_months"] = [
        _payback(row.first_purchase + row.repeat_ratio * earned, row.cac) if row.cac >= 0 else np.nan
        for row in rows.itertuples()
    ]
    months = earned[np.round(np.arange(CURVE_MONTHS + 1) * MONTH.days).astype(int)]
    rows["value_by_month"] = (
        rows[["first_purchase"]].to_numpy() + np.outer(rows["repeat_ratio"], months)
    ).tolist()
    is_profit = earnings(context.con) == "profit"
    return rows.drop(columns="repeat_ratio").assign(
        cac_ceiling=rows["first_year_value_p10"].clip(0), is_profit=is_profit
    )


def _payback(earned: np.ndarray, cost: float) -> float:
    """The months until the earnings by each day first cover the cost, or NaN if they never do."""
    return float(np.argmax(earned >= cost) / MONTH.days) if earned.max() >= cost else np.nan


def _cohorts(context: Context) -> Cohorts:
    model, start = stored_model(context), context.timeline.first_sale
    history = model.usable(context.described(sample(context, context.as_of), model.covariates.attributes))
    context.register("one_offs", one_offs(context, model.ceiling, context.as_of))
    rows = context.query(
        f"""select {", ".join(PARENTS)}, joined, sum(customers)::bigint as customers,
                   fsum(columns('^(first|later)(_sq.*)?$'))
            from (/* each shard */
                with arrivals as (
                    select *, period::varchar as cohort, first_purchase_date - $start as joined
                    from customers left join first_purchases using (customer_key)
                    join calendar on day = first_purchase_date
                    where first_purchase_date >= $new_from and first_purchase_date >= (
                        select max(day) from daily_purchases where arrivals > 0) - $recent::int
                ),
                counted as (
                    select customer_key, day, coalesce(share, 1) * if(
                        day < $costs_from, customer_days.revenue * $margin::double, profit) as value
                    from customer_days left join one_offs using (customer_key, day)
                ),
                spent as (
                    select customer_key, fsum(if(counted.day = first_purchase_date, value, 0)) as first,
                           fsum(if(counted.day > first_purchase_date, value, 0)) as later
                    from counted join arrivals using (customer_key) group by customer_key
                )
                select {", ".join(PARENTS)}, joined, count(*) as customers, fsum(first) as first, fsum(later) as later,
                       fsum(first * first) as first_squares, fsum(later * later) as later_squares
                from spent join arrivals using (customer_key) group by all)
            group by all order by all""",
        new_from=history.start + max(opening_days(history) if len(history) else 0, 1) * DAY,
        recent=RECENT_ARRIVALS_DAYS,
        start=start,
        costs_from=EPOCH + model.margins.costs_from * DAY,
        margin=model.margins.overall,
    )
    if rows.empty or not len(history):
        raise NotEnoughData(
            "No customer was first seen after the first day of sales, so none is known to be new."
        )
    context.note(
        f"A new customer's value comes from those first seen on or after {start + int(rows['joined'].min()) * DAY}."
    )
    return Cohorts.of(rows, Newcomer.fit(model, history, LIFETIME_DAYS), model, start, context.as_of)


def _compare_cohorts(context: Context, cohorts: Cohorts) -> None:
    rows = cohorts.rows
    middle = int(np.median(rows["joined"].repeat(rows["customers"])))
    rows["is_newer"] = rows["joined"] > middle
    if rows.groupby("is_newer")["customers"].sum().ge(3 * TUNING.pseudo_count).sum() < 2:
        return
    _, older, newer = cohorts.values("is_newer", 0).itertuples()
    if (
        newer.first_year_value_p10 > older.first_year_value_p90
        or newer.first_year_value_p90 < older.first_year_value_p10
    ):
        change = (newer.first_year_value - older.first_year_value) / abs(older.first_year_value)
        verdict = f"are worth {abs(change):.0%} {'more' if change > 0 else 'less'} in their first year than"
    else:
        verdict = "are not clearly better or worse than"
    context.note(
        f"At equal age, and allowing for the season and prices, the customers won after "
        f"{context.timeline.first_sale + middle * DAY} {verdict} those won before."
    )


def _costs(context: Context) -> pd.DataFrame:
    """The spend, and the customers won, in the whole months that both a channel's spend and the sales cover."""
    costs = context.query(
        """with spent as (
                select lower(channel) as key, channel, date_trunc('month', day)::date as month, day, amount from spend
                where last_day(day) <= $as_of and month >= date_trunc('month', $start::date)
            ),
            spans as (
                select key, min(month) as first, last_day(max(month)) as last, fsum(amount) as spend
                from spent group by key
            ),
            whole as (
                select min(first) as first, max(last) as last, fsum(spend) as spend from spans having count(*) > 0
            ),
            won as (/* each shard */
                select channel, first_purchase_date as day, count(*) as won from customers group by all
            )
            select 'channel' as dimension, coalesce(min(won.channel), key) as value, spend, coalesce(sum(won), 0) as won
            from spans left join won on lower(won.channel) = key and day between first and last group by key, spend
            union all
            select 'all', 'all', spend, coalesce(sum(won), 0)
            from whole left join won on day between first and last group by spend""",
        as_of=context.as_of,
        start=context.timeline.first_sale,
    )
    if unmatched := sorted(costs["value"][(costs["won"] == 0) & (costs["dimension"] == "channel")]):
        context.note(
            f"No new customer has the channel {listed(unmatched)}, "
            f"so that spend counts only in the cost of all new customers."
        )
    return costs
