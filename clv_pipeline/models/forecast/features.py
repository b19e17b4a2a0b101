"""What the purchase and spend models overlook about a shopper, as inputs to their correction.

Every feature is free of units, spans a few units at most, and levels off. One that grew with the length of
the history, such as a log count, would be larger today than at any cut-off that the correction learns from.
"""

import numpy as np

from clv_pipeline.models.forecast.rhythm import blurred
from clv_pipeline.models.forecast.shoppers import BaseForecast
from clv_pipeline.periods import DAYS_PER_YEAR, month_numbers

Features = dict[str, np.ndarray]

MEMORY_DAYS = {"month": 30, "quarter": 90, "year": 365}


def features(projection: BaseForecast) -> tuple[Features, Features]:
    """Those for the number of purchases, and those for their amount."""
    purchases, posterior, model = projection.purchases, projection.posterior, projection.model
    pace = projection.past_pace / DAYS_PER_YEAR
    clock = np.cumsum(pace)
    open_days = np.cumsum(projection.trading.exposure(*purchases.past))
    years_ago = (open_days[-1] - open_days) / DAYS_PER_YEAR
    missed = posterior.rate * (clock[-1] - clock[purchases.last_day])
    size = 4 * projection.amount / (projection.amount + model.spend.typical)
    relative = model.spend.even_amounts(purchases) / projection.amount[purchases.customer]
    buying = {
        "alive": 2 * posterior.p_alive,
        "log_alive": np.log(posterior.p_alive + 0.02),
        "frequent": 4 * posterior.rate / (posterior.rate + model.buying.mean_rate),
        "few_purchases": 3 / np.sqrt(purchases.count),
        "one_purchase": (purchases.count == 1).astype(float),
        "new": 2 * np.exp(-2 * years_ago[purchases.first_day]),
        "recent": 2 * np.exp(-years_ago[purchases.last_day]),
        "not_yet_due": np.exp(-2 * missed),
        "size": size,
        "own_season": _share_ahead(projection, pace),
        **projection.rhythm.features(projection.days),
    }
    # The purchases of the same dates a year ago, give or take a week.
    in_season = 1.0 * (
        np.abs(purchases.today - purchases.day - 365 + projection.days / 2) <= projection.days / 2 + 7
    )
    spending = {
        "size": size,
        "few_purchases": buying["few_purchases"],
        "new": buying["new"],
        "first": np.log((1 + relative[purchases.first_row]) / 2).clip(max=3),
        # The geometric mean over the mean: low where a few large purchases make up the expected amount.
        "steady_amounts": (purchases.total(np.log(relative)) / (purchases.count + 1)).clip(-2, 2),
        "own_season": np.log(
            (0.5 + purchases.total(in_season * relative)) / (0.5 + purchases.total(in_season))
        ),
        "largest": np.log(np.maximum.reduceat(relative, purchases.first_row)).clip(-2, 3),
    }
    for name, days in MEMORY_DAYS.items():
        memory = np.exp((open_days - open_days[-1]) / days)
        weight = memory[purchases.day]
        bought = purchases.total(weight)
        expected = posterior.rate * purchases.since_first(memory * pace)
        buying[f"pace_this_{name}"] = np.log((1 + bought - memory[purchases.first_day]) / (1 + expected))
        spending[f"amount_this_{name}"] = np.log((0.5 + purchases.total(weight * relative)) / (0.5 + bought))
    return buying | {name: spending[name] for name in ("amount_this_year", "steady_amounts")}, spending


def _share_ahead(projection: BaseForecast, pace: np.ndarray) -> np.ndarray:
    """How much more of a customer's buying than of everybody's has fallen in the months ahead."""
    purchases, days = projection.purchases, projection.days
    ahead = 12 * np.bincount(month_numbers(*purchases.ahead(days)) % 12, minlength=12) / days
    match, first = blurred(ahead)[month_numbers(*purchases.past) % 12], purchases.first_day
    usual = (purchases.since_first(pace * match) + (pace * match)[first]) / (
        purchases.since_first(pace) + pace[first]
    )
    return np.log((1 + purchases.total(match[purchases.day])) / (1 + purchases.count * usual))
