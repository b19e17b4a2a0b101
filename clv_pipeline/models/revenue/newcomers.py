"""What a new customer spends at each age: the model's curve, bent to what recent arrivals really spent."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.base import Base, Outlook
from clv_pipeline.models.forecast.forecaster import LIFETIME_YEARS
from clv_pipeline.models.history import History
from clv_pipeline.models.revenue.days import Days
from clv_pipeline.periods import DAYS_PER_YEAR, day_number

LIFETIME_DAYS = round(LIFETIME_YEARS * DAYS_PER_YEAR)
# The curve is bent separately between these ages, in days.
AGE_BANDS = (1, 15, 46, 92, 183, 366, 731)
# A band's own sales outweigh the band before it once it has this many purchases.
CREDIBLE_PURCHASES = 50
# A cohort's weight halves in this share of the history, up to a year.
MEMORY_SHARE = 1 / 4
LEAST_OPENING_DAYS, USUAL_GAPS = 90, 0.9
_KNOTS = np.unique(np.geomspace(7, LIFETIME_DAYS, 24) // 7).astype(int) * 7


@dataclass(frozen=True)
class Newcomer:
    first_purchase: float
    """In a month of ordinary amounts."""
    ages: list[float]
    repeats: list[float]
    """At those ages in days: the revenue of an ordinary day, averaged over those who have left too."""
    due: list[float]
    """For each past day: what the curve expects somebody who arrived on it to have spent since."""

    @classmethod
    def fit(cls, base: Base, history: History, days: Days) -> Self:
        known, joined = days.known, history.day[history.first_row] - day_number(history.start)
        half_life = min(MEMORY_SHARE * known, DAYS_PER_YEAR)
        weight = 0.5 ** ((joined.max() - joined) / half_life) * (joined >= opening_days(history))
        weight *= weight.sum() / (weight @ weight)  # so that they add up to the effective number of customers
        amounts = np.array(base.spend.season)[days.months[joined] % 12]
        first = float(weight @ history.revenue[history.first_row] / (weight @ amounts))

        middles, pace = _model_pace(base, history)
        ages = np.unique(np.r_[middles, AGE_BANDS, np.subtract(AGE_BANDS[1:], 1)])
        age = history.day - history.day[history.first_row][history.customer]
        spent = np.bincount(age.clip(0), history.revenue * weight[history.customer], known)
        shape = days.shape(base.revenue_season)[:known]
        exposure = _lagged_sums(shape, np.bincount(joined, weight, known))
        expected = exposure * np.interp(np.arange(known), middles, pace)

        bends, amount = [], first
        for start, stop in pairwise((*AGE_BANDS, None)):
            evidence = expected[start:stop].sum() + CREDIBLE_PURCHASES
            amount = (max(spent[start:stop].sum(), 0) + CREDIBLE_PURCHASES * amount) / evidence
            bends.append(amount)
        bend = np.array(bends)[np.searchsorted(AGE_BANDS, ages, side="right") - 1]
        repeats = bend * np.interp(ages, middles, pace)
        due = _lagged_sums(shape, np.interp(np.arange(known), ages, repeats, left=0))
        return cls(first, ages.tolist(), repeats.tolist(), due.tolist())

    def repeat_revenue(self, days: int) -> np.ndarray:
        """Per day of age, from that of the first purchase, which has none."""
        return np.interp(np.arange(days), self.ages, self.repeats, left=0)

    def revenue(self, base: Base, arrivals: np.ndarray, days: Days) -> np.ndarray:
        """Per future day: what all who have arrived by then spend on it."""
        repeats = np.convolve(arrivals, self.repeat_revenue(len(arrivals)))[: len(arrivals)]
        firsts = arrivals * self.first_purchase * np.array(base.spend.season)[days.months[days.known :] % 12]
        return firsts + repeats * days.shape(base.revenue_season)[days.known :]


def _lagged_sums(daily: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each lag from 0: the sum of `weights[i] * daily[i + lag]`, as far as `daily` goes."""
    return np.correlate(daily, weights, "full")[len(weights) - 1 :]


def opening_days(history: History) -> int:
    """How long established customers take to show up in a file: until then, a first sighting is seldom new.

    It covers most gaps between purchases, but leaves at least half of the time in which anyone arrived.
    """
    bought = history.is_purchase
    gaps = np.diff(history.day[bought])[np.diff(history.customer[bought]) == 0]
    usual = max(np.quantile(gaps, USUAL_GAPS) if len(gaps) else 0, LEAST_OPENING_DAYS)
    latest = history.day[history.first_row].max() - day_number(history.start)
    return int(min(usual, (latest + 1) // 2))


def _model_pace(base: Base, history: History) -> tuple[np.ndarray, np.ndarray]:
    """Some ages, and at each the purchases a day expected of somebody who first bought on the last day."""
    one = history.select(np.arange(len(history)) == 0)
    row = one.first_row
    arrival = replace(
        one,
        customer=one.customer[row],
        day=np.array([day_number(history.end)]),
        revenue=one.revenue[row],
        profit=one.profit[row],
        quantity=one.quantity[row],
    )
    customers = Outlook(base, arrival, 1).customers
    edges, totals = np.r_[0, _KNOTS], [0, *(customers.expected(np.ones(days))[0] for days in _KNOTS)]
    return (edges[1:] + edges[:-1]) / 2, np.diff(totals).clip(0) / np.diff(edges)
