"""Who pays on a schedule, and on which.

A purchase looks like a bill if it repeats an earlier one's amount or plan a whole number of cycles later. Each of
a customer's latest purchases is evidence for or against every cycle, weighed against how often that happens by
chance in this business. The prior comes from the others on the same plan, or with the same first amount, which is
all that is known of somebody who has paid once.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.level.days import lagged_sums
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR, month_of, months_later


@dataclass(frozen=True)
class Cycle:
    name: str
    words: str
    """A pattern for the plans that name it."""
    slack: float
    """The days by which a bill may be early or late."""
    weeks: int = 0
    months: int = 0

    @property
    def days(self) -> float:
        return 7 * self.weeks + self.months * DAYS_PER_YEAR / 12

    def after(self, days: np.ndarray, cycles: np.ndarray | int) -> np.ndarray:
        """The day numbers so many cycles later."""
        return months_later(days, self.months * cycles) if self.months else days + 7 * self.weeks * cycles

    def due_by(self, days: np.ndarray, last: int) -> np.ndarray:
        """How many bills fall due after each of the day numbers, up to day `last`."""
        if not self.months:
            return ((last - days) // (7 * self.weeks)).clip(0)
        cycles = (month_of(np.array(last)) - month_of(days)) // self.months
        return (cycles - (self.after(days, cycles) > last)).clip(0)

    def fits(self, gaps: np.ndarray) -> np.ndarray:
        return np.abs(gaps - (gaps / self.days).round().clip(1) * self.days) <= self.slack


# A plan takes the first cycle that it names.
CYCLES = (
    Cycle("four_weekly", r"(4|four)\W?week|28\W?day", 1.5, weeks=4),
    Cycle("fortnightly", r"fortnight|(bi|2|two)\W?week", 1.5, weeks=2),
    Cycle("weekly", r"week", 0.5, weeks=1),
    Cycle("half_yearly", r"(semi|bi)\W?annual|half\W?year|(\b6|six)\W?month", 7.5, months=6),
    Cycle("yearly", r"annual|year|12\W?month|j[aä]hr|anual|annuel", 12.5, months=12),
    Cycle("quarterly", r"quart|(\b3|three)\W?month|trimest", 5.5, months=3),
    Cycle("two_monthly", r"(bi|\b2|two)\W?month", 4.5, months=2),
    Cycle("monthly", r"month|monat|mensu", 3.5, months=1),
)
LATEST_PURCHASES = 8
"""So many of a customer's purchases are evidence, and a bill is looked for among as many before each."""
LOOKS_LIKE_A_BILL = 0.85
"""The share of a recurring payer's purchases that do."""
VARYING_SHARE = 0.1
"""The share of payers taken to have bills that vary, such as metered ones, and so to be known by their dates alone."""


class Payments:
    """Per purchase: whether it repeats an earlier one's amount or plan, and the days since that, or since the last."""

    def __init__(self, purchases: Purchases) -> None:
        self.purchases = purchases
        plans = [] if purchases.plan is None else list(purchases.plan.categories)
        named = np.full(len(purchases.day), -1) if purchases.plan is None else purchases.plan.codes
        is_single = np.array([*(named_cycle(f"plan {plan}")[0] for plan in plans), False])
        self.plan = np.where(is_single[named], -1, named)
        self.gap, size = np.diff(purchases.day, prepend=0), len(purchases.day)
        self.repeats, self.repeats_amount = np.zeros((2, size), bool)
        # The latest with the same amount is the likeliest to be this bill's forerunner, and then any on its plan.
        if plans:
            self._link(self.repeats, np.where(self.plan < 0, np.nan, self.plan))
        self._link(self.repeats_amount, purchases.paid)
        self.repeats |= self.repeats_amount
        # A single gift is no change of plan, unless the bills have stopped.
        billed, latest = purchases.latest(self.plan >= 0), purchases.latest(named >= 0)
        goes_on = (
            purchases.day[latest] - purchases.day[billed] <= 1.5 * self.gap[billed] * self.repeats[billed]
        )
        latest_plan = named[np.where(goes_on, billed, latest)]
        own_plan = latest_plan[purchases.customer]
        # After a change of plan, the earlier bills say nothing about the new one.
        self.is_evidence = purchases.is_repeat & ((own_plan < 0) | ((named == own_plan) & self.repeats))
        self.is_evidence &= purchases.last_row[purchases.customer] - np.arange(size) < LATEST_PURCHASES
        self.group, keys = pd.factorize(
            np.where(latest_plan >= 0, -1.0 - latest_plan, purchases.paid[purchases.first_row])
        )
        self.group_names = [f"plan {plans[int(-1 - key)]}" if key < 0 else repr(key) for key in keys.tolist()]

    def _link(self, found: np.ndarray, what: np.ndarray) -> None:
        """Mark each purchase that repeats `what` on the same plan, and take its gap from the latest such."""
        customer, day = self.purchases.customer, self.purchases.day
        for back in range(min(LATEST_PURCHASES, len(day)), 0, -1):
            same = (what[back:] == what[:-back]) & (customer[back:] == customer[:-back])
            rows = np.flatnonzero(same & (self.plan[back:] == self.plan[:-back])) + back
            self.gap[rows], found[rows] = day[rows] - day[rows - back], True

    def grace(self, cycle: Cycle) -> int:
        rows = self.repeats & (np.abs(self.gap - cycle.days) <= cycle.slack)
        day = self.purchases.origin + self.purchases.day[rows]
        late = day - cycle.after(day - self.gap[rows], 1)
        return max(int(np.quantile(late, 0.95)), 0) if len(late) else int(cycle.slack)

    def log_ratios(
        self, same_amount: float, on_schedule: list[float], by_calendar: list[float]
    ) -> np.ndarray:
        """A row for buying at will and one per cycle, with each customer's evidence for it. See `Schedules`."""
        rows = np.flatnonzero(self.is_evidence)
        gap, customer = self.gap[rows], self.purchases.customer[rows]
        same = np.where(self.plan[rows] >= 0, 1, same_amount)

        def evidence(cycle: Cycle, looks_like_one: np.ndarray, chance: np.ndarray | float) -> np.ndarray:
            chance = np.minimum(chance, LOOKS_LIKE_A_BILL)
            as_bill = LOOKS_LIKE_A_BILL / chance / (gap / cycle.days).round().clip(1)
            ratio = np.where(looks_like_one, as_bill, (1 - LOOKS_LIKE_A_BILL) / (1 - chance))
            return np.bincount(customer, np.log(ratio), len(self.purchases))

        ratios = np.zeros((1 + len(CYCLES), len(self.purchases)))
        for row, (cycle, share, luck) in enumerate(zip(CYCLES, on_schedule, by_calendar, strict=True), 1):
            is_due = cycle.fits(gap)
            ratios[row] = evidence(cycle, is_due & self.repeats[rows], same * share)
            if luck < LOOKS_LIKE_A_BILL:
                ratios[row] = np.logaddexp(
                    ratios[row] + np.log(1 - VARYING_SHARE),
                    evidence(cycle, is_due, luck) + np.log(VARYING_SHARE),
                )
        return ratios

    @cached_property
    def _pairs(self) -> np.ndarray:
        """For each number of days from 0: the pairs of purchases that lie so far apart."""
        daily = self.purchases.by_day(np.ones(len(self.gap)))
        return lagged_sums(daily, daily)

    def by_calendar(self, cycle: Cycle) -> float:
        """The chance that two purchases about a cycle apart, whoever made them, are exactly one apart.

        It is 1 for cycles of weeks, on which a date alone cannot tell a bill from a habit or a delivery round.
        """
        lags = np.arange(len(self._pairs))
        pairs = self._pairs * (np.abs(lags / cycle.days - 1) < 0.5)
        if cycle.weeks or not pairs.any():
            return 1.0
        return max(float(pairs @ cycle.fits(lags) / pairs.sum()), 2 * cycle.slack / cycle.days)


@dataclass(frozen=True)
class Schedules:
    priors: dict[str, list[float]] = field(default_factory=dict)
    """For each group, and under "" for the rest: the chance of buying at will, and of each cycle."""
    same_amount: float = 1.0
    """The chance that a purchase at will repeats an amount."""
    on_schedule: list[float] = field(default_factory=list)
    """Per cycle: the chance that it falls on a due date."""
    by_calendar: list[float] = field(default_factory=list)
    """Per cycle: that chance, judged by the days on which the whole business sells."""
    grace: list[int] = field(default_factory=list)
    """Per cycle: the days after which a bill counts as missed, since nineteen in twenty come sooner."""

    @classmethod
    def fit(cls, purchases: Purchases, tuning: Tuning) -> Self:
        if not tuning.recurring or not len(purchases):
            return cls()
        payments, k = Payments(purchases), tuning.pseudo_count
        gaps, repeats = payments.gap[purchases.is_repeat], payments.repeats[purchases.is_repeat]
        fits = np.array([cycle.fits(gaps) for cycle in CYCLES])
        by_luck = np.array([2 * cycle.slack / cycle.days for cycle in CYCLES])
        # Where sales are dated by the month, or delivered on Tuesdays, any purchase falls on a due date.
        on_schedule = np.maximum(
            (fits[:, ~repeats].sum(axis=1) + k * by_luck) / ((~repeats).sum() + k), by_luck
        )
        unscheduled = repeats[~fits.any(axis=0)]
        sizes = np.bincount(payments.group)
        same_amount = float(
            (unscheduled.sum() + k * (sizes @ sizes) / sizes.sum() ** 2) / (len(unscheduled) + k)
        )
        by_calendar = [payments.by_calendar(cycle) for cycle in CYCLES]
        ratios = payments.log_ratios(same_amount, on_schedule.tolist(), by_calendar)

        names = np.array(payments.group_names, object)
        names[(sizes < k) & ~np.char.startswith(payments.group_names, "plan ")] = ""
        group, names = pd.factorize(np.r_[[""], names[payments.group]])
        told = np.flatnonzero(purchases.total(payments.is_evidence))
        group, likelihood = group[1:][told], softmax(ratios[:, told], axis=0)
        named = np.array([named_cycle(name) for name in names]).T
        at_will = np.eye(len(ratios))[:, :1]
        priors = np.full((len(ratios), len(names)), 1 / len(ratios))
        for _ in range(30):  # the EM algorithm
            posterior = likelihood * priors[:, group]
            posterior /= posterior.sum(axis=0)
            counts = np.array([np.bincount(group, row, len(names)) for row in posterior])
            overall = (counts.sum(axis=1, keepdims=True) + at_will) / (len(told) + 1)
            priors = counts + np.where(named.any(axis=0), k * named, overall) + 1e-9
            priors /= priors.sum(axis=0)
        # A cycle must have more payers than luck would give it, unless a plan names it.
        evidence = np.log1p(-(posterior[1:] - priors[1:, group]) / (1 - priors[1:, group] + 1e-12) + 1e-12)
        is_real = (-evidence.sum(axis=1) > k) | named[1:].any(axis=1) | (overall[1:, 0] > 0.5)
        if not is_real.any():
            return cls()
        priors[1:] *= is_real[:, None]
        priors /= priors.sum(axis=0)
        return cls(
            dict(zip(names.tolist(), priors.T.tolist(), strict=True)),
            same_amount,
            on_schedule.tolist(),
            by_calendar,
            [payments.grace(cycle) for cycle in CYCLES],
        )

    def among(self, names: Collection[str]) -> Self:
        """Without the cycles that nobody was found on."""
        kept = np.array([True, *(cycle.name in names for cycle in CYCLES)])
        priors = {group: (np.array(chances) * kept).tolist() for group, chances in self.priors.items()}
        return replace(self, priors=priors if kept[1:].any() else {})

    def chances(self, payments: Payments) -> np.ndarray:
        """A row for buying at will and one per cycle, with each customer's chance of it."""
        priors = np.array([self.priors.get(name, self.priors[""]) for name in payments.group_names]).T
        with np.errstate(divide="ignore"):
            prior = np.log(priors.reshape(1 + len(CYCLES), -1))[:, payments.group]
        return softmax(
            prior + payments.log_ratios(self.same_amount, self.on_schedule, self.by_calendar), axis=0
        )


def named_cycle(group: str) -> np.ndarray:
    """A 1 for the cycle that a plan's name gives, or in first place if it says that there is none."""
    words = [r"one\W?(time|off)|once|single|lifetime", *(cycle.words for cycle in CYCLES)]
    found = np.array(
        [group.startswith("plan ") and bool(re.search(one, group, re.IGNORECASE)) for one in words]
    )
    return found & (found.cumsum() == 1)
