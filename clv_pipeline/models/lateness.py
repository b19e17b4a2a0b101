"""Who is overdue by their own rhythm.

Time runs on a clock that is fast in the business's busy months and slow in its quiet ones, and again in the
customer's own. A silence through months in which someone never buys therefore counts for little. The rhythm
is read from the days up to the last purchase, so the silence cannot excuse itself, and it needs no evidence
that anybody has left for good.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.rhythm import blurred
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.periods import DAYS_PER_YEAR, month_numbers

# Everybody's gap counts as this many of a customer's own, so two purchases in one week are not yet a rhythm.
PSEUDO_GAPS = 0.5
# The pseudo-count of each calendar month's purchases, which draws a customer's season towards the business's.
PSEUDO_PURCHASES = 0.15
# Lateness is in standard deviations of the customer's own gaps, beyond their usual gap.
LATE, VERY_LATE = 0.5, 3
# The forecast has given up on a customer when it expects less than this share of their usual revenue.
GIVEN_UP = 0.4


def rhythms(
    day: np.ndarray,
    count: np.ndarray,
    today: int,
    season: Sequence[float],
    yearly_rate: float,
    trading: Trading,
) -> pd.DataFrame:
    """Per customer: the `missed_purchases` of their silence, and its `lateness`.

    `day` holds the day numbers of each customer's purchases in turn, oldest first, and `count` how many each
    has: two or more. `season`, from January on, and `yearly_rate` describe everybody's buying.
    The clock stops while the business is closed.
    """
    origin = int(day.min(initial=today))
    month, day = month_numbers(origin, today) % 12, day - origin
    customer, ends = np.repeat(np.arange(len(count)), count), np.cumsum(count)
    first, last = day[ends - count], day[ends - 1]

    # Per day and calendar month: the seasonal days that have passed in that month.
    passed = np.cumsum(np.diag(season)[month] * trading.exposure(origin, today)[:, None], axis=0)
    by_first, by_last = passed.take(first, axis=0), passed.take(last, axis=0)
    active, silent = by_last - by_first, passed[-1] - by_last
    gap = (active.sum(axis=1) + PSEUDO_GAPS * DAYS_PER_YEAR / yearly_rate) / (count - 1 + PSEUDO_GAPS)

    bought = np.bincount(12 * customer + month[day], minlength=12 * len(count)).reshape(-1, 12)
    missed = (silent * _own_season(bought, active)).sum(axis=1) / gap
    variation = _variation(passed.sum(axis=1)[day], customer, count)
    return pd.DataFrame({"missed_purchases": missed, "lateness": (missed - 1) / variation})


def is_overdue(lateness: np.ndarray, forecast_share: np.ndarray) -> np.ndarray:
    """Most who are a little late come back unasked, so they count only once the forecast has given up."""
    return lateness > np.where(forecast_share < GIVEN_UP, LATE, VERY_LATE)


def _own_season(bought: np.ndarray, active: np.ndarray) -> np.ndarray:
    """Per customer and calendar month: their purchases over those that the business's season would give."""
    even = active * (bought.sum(axis=1) / active.sum(axis=1))[:, None]
    return (blurred(bought) + PSEUDO_PURCHASES) / (blurred(even) + PSEUDO_PURCHASES)


def _variation(time: np.ndarray, customer: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Per customer: their gaps' standard deviation over their mean. It starts at 1, as for random buying."""
    gaps = np.diff(time) * (np.diff(customer) == 0)
    total, squares = (np.bincount(customer[1:], values, len(count)) for values in (gaps, gaps**2))
    return np.sqrt((count - 1) * squares / total**2 - 1 + 1 / (count - 1))
