"""What a new customer spends at each age: the model's curve, bent to what recent arrivals really spent."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.history import History
from clv_pipeline.models.level.days import lagged_sums
from clv_pipeline.periods import DAYS_PER_YEAR, day_number

# The curve is bent separately between these ages, in days.
AGE_BANDS = (1, 15, 46, 106, 198, 380, 745)
# A band's own sales outweigh the band before it once it has this many purchases.
PSEUDO_PURCHASES = 50


@dataclass(frozen=True, eq=False)
class Newcomer:
    """Amounts are at a price level of 1."""

    first_purchase: float
    repeats: np.ndarray
    """Per day of age: the revenue of an ordinary day, averaged over those who have left too."""
    shoppers: float
    """The share of that which follows the business's pace and prices. The rest is bills."""

    @classmethod
    def fit(cls, model: CustomerModel, history: History, days: int) -> Self:
        """For so many days of age, or as many as the history has."""
        start, today = day_number(history.start), day_number(history.end)
        known, joined = today - start + 1, history.day[history.first_row] - start
        # A cohort's weight halves in a quarter of the history, up to a year.
        weight = 0.5 ** ((joined.max() - joined) / min(known / 4, DAYS_PER_YEAR)) * (
            joined >= opening_days(history)
        )
        weight *= weight.sum() / (weight @ weight)  # so that they add up to the effective number of customers
        at_will, bills = cls.curve(model, history, max(days, known))
        curve = at_will + bills
        share = at_will[:730].sum() / max((at_will + bills)[:730].sum(), 1e-300)
        unbent = cls(1.0, curve, share)

        prices, revenue_level = unbent.levels(model, start, today)
        first = float(weight @ history.revenue[history.first_row] / (weight @ prices[joined]))
        age = history.day - history.day[history.first_row][history.customer]
        spent = np.bincount(age.clip(0), history.revenue * weight[history.customer], known)
        expected = lagged_sums(revenue_level, np.bincount(joined, weight, known)) * curve[:known]
        bend, repeats = first, curve.copy()
        for low, high in pairwise((*AGE_BANDS, None)):
            bend = (max(spent[low:high].sum(), 0) + PSEUDO_PURCHASES * bend) / (
                expected[low:high].sum() + PSEUDO_PURCHASES
            )
            repeats[low:high] *= bend
        return cls(first, repeats, share)

    @staticmethod
    def curve(model: CustomerModel, history: History, days: int) -> np.ndarray:
        """Per day of age and unit of first purchase: what the latest arrivals would spend at will, and in bills."""
        joined = history.day[history.first_row]
        latest = history.select(joined >= np.quantile(joined, 0.8)).sample(200).first_purchases()
        by_day = np.array(model.in_even_times().by_day(latest, 1, days))
        return np.c_[[0, 0], by_day[:, :-1]] / latest.revenue.sum()

    def levels(self, model: CustomerModel, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Per day: the factor on a first purchase, and that on later revenue."""
        prices, revenue_level = (
            model.shoppers.spend.prices.daily(first, last),
            model.shoppers.revenue_level(first, last, model.trading),
        )
        bills = 1 - self.shoppers
        return self.shoppers * prices + bills, self.shoppers * revenue_level + bills * model.trading.exposure(
            first, last
        )

    def revenue(self, model: CustomerModel, first: int, arrivals: np.ndarray) -> np.ndarray:
        """Per day from day number `first`: what all who have arrived since then spend on it."""
        prices, revenue_level = self.levels(model, first, first + len(arrivals) - 1)
        repeats = np.convolve(arrivals, self.repeats[: len(arrivals)])[: len(arrivals)]
        return arrivals * self.first_purchase * prices + repeats * revenue_level


def opening_days(history: History) -> int:
    """How long established customers take to show up in a file: until then, a first sighting is seldom new.

    It is 90 days, or nine in ten of the gaps between purchases, but leaves the last tenth of the customers.
    """
    bought = history.is_purchase
    gaps = np.diff(history.day[bought])[np.diff(history.customer[bought]) == 0]
    usual = max(np.quantile(gaps, 0.9) if len(gaps) else 0, 90)
    return int(
        min(
            usual,
            np.quantile(history.day[history.first_row], 0.9, method="lower") - day_number(history.start),
        )
    )
