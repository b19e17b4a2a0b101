"""The days from the first sale to the last one forecast, and how much of a month's trade each one carries."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.trading import Trading
from clv_pipeline.periods import MONTH, Calendar, day_number, month_numbers

RECENT_MONTHS = 24
# No day is ruled out, as the season may leave only such days in a stretch.
LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Days:
    known: int
    """How many of them are past."""
    months: np.ndarray
    """Per day: its month number."""
    rhythm: np.ndarray
    """Per day: the effect of its weekday and its place in the month, with a mean of 1 in each whole month."""
    is_open: np.ndarray

    @classmethod
    def of(cls, start: date, through: date, revenue: np.ndarray, trading: Trading) -> Self:
        """`revenue` has every past day's, from `start` on."""
        whole = Calendar(MONTH).covering(start, through)
        months = month_numbers(day_number(whole[0].start), day_number(whole[-1].end))
        before = (start - whole[0].start).days
        padded = np.full(len(months), np.nan)
        padded[before : before + len(revenue)] = revenue.clip(0)
        wanted = slice(before, before + (through - start).days + 1)
        is_open = trading.exposure(day_number(start), day_number(through)) == 1
        return cls(len(revenue), months[wanted], _rhythm(padded, months - months[0])[wanted], is_open)

    def shape(self, season: np.ndarray | list[float]) -> np.ndarray:
        """Per day: the trade expected on it, relative to an ordinary day, given twelve monthly factors."""
        return np.asarray(season)[self.months % 12] * self.rhythm * self.is_open

    def by_month(self, daily: np.ndarray) -> np.ndarray:
        """Per month of the past: the sum over its open days."""
        past = slice(self.known)
        return np.bincount(self.months[past] - self.months[0], daily[past] * self.is_open[past])

    def always_open(self) -> Self:
        return replace(self, is_open=np.ones_like(self.is_open))


def _rhythm(revenue: np.ndarray, month: np.ndarray) -> np.ndarray:
    """From the latest whole months with sales. `revenue` is NaN on the days that are not known."""
    length = np.bincount(month)
    mean = np.bincount(month, revenue) / length
    used = np.isin(month, np.flatnonzero(mean > 0)[-RECENT_MONTHS:])
    rhythm = np.ones(len(month))
    if len(np.unique(month[used])) < 2:
        return rhythm
    day = np.arange(len(month))
    place = day - (length.cumsum() - length)[month]
    place[length.cumsum() - 1] = 30  # every month's last day is alike
    for kind in (day % 7, place):
        rhythm *= _effects(kind[used], revenue[used] / mean[month[used]], int(kind.max()) + 1)[kind]
    rhythm = rhythm.clip(LEAST_WEIGHT)
    return rhythm / (np.bincount(month, rhythm) / length)[month]


def _effects(kind: np.ndarray, ratio: np.ndarray, kinds: int) -> np.ndarray:
    """Each kind of day's mean ratio, shrunk towards 1 by the share of their scatter that chance explains."""
    days = np.bincount(kind, minlength=kinds)
    excess = np.bincount(kind, ratio - 1, kinds) / days.clip(1)
    chance = ((ratio - 1 - excess[kind]) ** 2).sum() / (len(ratio) - kinds) * kinds
    scatter = days @ excess**2
    # Doubling what chance explains keeps a pattern that is mere luck from showing at all.
    return 1 + excess * (1 - 2 * chance / scatter) if scatter > 2 * chance else np.ones(kinds)
