"""How the three methods count each day and each amount, as far as the sales up to a period's end can tell.

Nothing here reads `customers`, so that a change of attributes leaves the BG/BB tables as they are.
"""

from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from clv_pipeline.models.adjustments import Adjustments
from clv_pipeline.models.forecast.margins import Margins
from clv_pipeline.models.forecast.one_offs import MULTIPLE, ceiling_over, counted_shares
from clv_pipeline.models.level.trading import Event, Trading, runs
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.periods import Period, day_number
from clv_pipeline.steps.context import Context, Rows

SAMPLED_PURCHASES = 500_000


def counted_days(context: Context, period: Period) -> Rows:
    start = context.timeline.first_sale
    first, last = day_number(start), day_number(period.end)
    sold = context.query(
        """from (/* each shard */ select day - $start as day, count(*) as purchases from customer_days
                 where revenue > 0 and day between $start and $end group by all)""",
        start=start,
        end=period.end,
    )
    purchases = np.bincount(sold["day"], sold["purchases"], last - first + 1)
    declared = context.con.execute("select first_day, last_day, name from events").fetchall()
    events = [Event(day_number(begins), day_number(ends), name) for begins, ends, name in declared]
    found = Adjustments(closures=Trading.of(first, purchases, events).pauses(first, last, TUNING))
    days, margins = np.arange(first, last + 1), _margins(context, period.end)
    rows = pd.DataFrame(
        {
            "day": days.astype("datetime64[D]"),
            "is_open": found.is_open(start, period.end),
            "open_days_after": found.open_days_after(days, period.end),
            "margin": np.where(days < margins.costs_from, margins.overall, np.nan),
            "ceiling": _ceiling(context, period.end, int(purchases.sum())),
        }
    )
    return rows.astype({"margin": "Float64", "ceiling": "Float64"})


def large_amounts(context: Context, period: Period) -> Rows:
    return partial(_large_amounts, stored_adjustments(context, period.start).ceiling or np.inf, period)


def _large_amounts(ceiling: float, period: Period, context: Context) -> pd.DataFrame:
    days = context.query(
        """select customer_key, day, revenue::double as revenue from customer_days
           where day <= $end and abs(revenue::double) * $multiple > $ceiling order by all""",
        end=period.end,
        multiple=MULTIPLE,
        ceiling=ceiling,
    )
    customer = days["customer_key"].factorize()[0]
    return days.assign(share=counted_shares(customer, days["revenue"].to_numpy(), ceiling))


def stored_adjustments(context: Context, period: date) -> Adjustments:
    """It reads `counted_days`."""
    days = context.query("from counted_days where period = $period order by day", period=period)
    first, uncosted = day_number(context.timeline.first_sale), days["margin"].dropna()
    return Adjustments(
        ceiling=None if days["ceiling"].isna().all() else float(days["ceiling"].iloc[0]),
        margins=Margins(float(uncosted.iloc[0]), first + len(uncosted)) if len(uncosted) else Margins(),
        closures=[(first + start, first + stop - 1) for start, stop in runs(~days["is_open"].to_numpy(bool))],
    )


def _ceiling(context: Context, end: date, purchases: int) -> float | None:
    largest = context.query(
        """select max(revenue)::double as revenue from customer_days
           where day <= $end and revenue > 0 and customer_key <= $last_key::ubigint group by customer_key""",
        end=end,
        last_key=min(2**64 * SAMPLED_PURCHASES // max(purchases, 1), 2**64 - 1),
    )
    return ceiling_over(largest["revenue"].to_numpy())


def _margins(context: Context, end: date) -> Margins:
    """For the days on which `customer_days` knew of no margin, if there have been costs since."""
    margin, last_without = context.con.execute(
        """select arg_max(margin_so_far, day), max(day) filter (margin_so_far is null)
           from daily_sales where day <= ?""",
        [end],
    ).fetchall()[0]
    if context.settings.margin is not None or margin is None or last_without is None:
        return Margins()
    return Margins(min(margin, 1), day_number(last_without) + 1)
