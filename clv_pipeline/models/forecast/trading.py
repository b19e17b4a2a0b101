"""When a business could be bought from, as far as the dates of its sales tell.

A long silence of the whole business, such as a missing export or a closure, says nothing about any customer.
It is told from a slow spell by the sales it must have cost, from coarse dates by the usual gap between them,
and from an off-season by the same dates in other years.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR, day_number

SHORTEST_CLOSURE_DAYS = 14
# A closure cost at least this many purchases, at the pace of the dates on its quieter side.
FEWEST_LOST, NEARBY_DATES = 20, 20
# It is also about two or more of the usual gaps between dates: a little under, since months differ in length.
FEWEST_GAPS = 1.8
# A file that starts at the opening of a season shows that opening twice, with one long silence between.
SHORTEST_OFF_SEASON_DAYS, OPENING_SHIFT_DAYS = 120, 30
# Dates are coarse when they are all a week or more apart, and shared by this many purchases on average.
CROWD = 5
# What a closed day counts for. A sample can miss a stray sale, whose buyer must not have had no chance at all.
CLOSED = 1e-9
# Months differ in length, so the next date may be this many spacings away.
WAITING_SLACK = 1.05


@dataclass(frozen=True)
class Trading:
    closures: list[tuple[int, int]] = field(default_factory=list)
    """The day numbers of each one's first and last day."""
    spacing: float = 1
    """The days from one date that a sale can bear to the next: about 365 for gifts dated by the year."""
    dates: list[int] = field(default_factory=list)
    """Where they are that far apart: the day numbers with a purchase."""

    @classmethod
    def of(cls, history: History) -> Self:
        days, purchases = np.unique(history.day[history.is_purchase], return_counts=True)
        return cls.from_daily(days, purchases, day_number(history.end))

    @classmethod
    def from_daily(cls, days: np.ndarray, purchases: np.ndarray, today: int) -> Self:
        """From the day numbers with a purchase, in order, and how many each had."""
        if len(days) < 2:
            return cls()
        gaps = np.diff(days)
        is_coarse = gaps.min() >= 7 and purchases.mean() >= CROWD
        spacing = gaps[gaps < FEWEST_GAPS * np.median(gaps)].mean() if is_coarse else 1
        first = int(days[0])
        closed = _closed_days(days - first, purchases, today - first)
        closures = [(first + start, first + stop - 1) for start, stop in _long_runs(closed)]
        return cls(closures, float(spacing), days.tolist() if is_coarse else [])

    def exposure(self, first: int, last: int) -> np.ndarray:
        """Per day from `first` to `last`: 1 if open, and next to nothing if closed."""
        days = np.arange(first, last + 1)
        exposure = np.ones(len(days))
        for start, end in self.closures:
            exposure[(days >= start) & (days <= end)] = CLOSED
        return exposure

    def days_waiting(self, today: int) -> int:
        """With coarse dates: the days since the latest, in which nobody could buy as the next has yet to come."""
        since = min((today - day for day in self.dates if day <= today), default=0)
        return since if since <= WAITING_SLACK * self.spacing else 0

    def occasions(self, days: int) -> int:
        """The most purchases that one customer can make in so many days, give or take a leap day."""
        return max(1, int(np.ceil(days / self.spacing - 0.01 * (self.spacing > 1))))


def _closed_days(days: np.ndarray, purchases: np.ndarray, today: int) -> np.ndarray:
    """Per day from the first sale, which is day 0: whether it lies in a silence that is no season."""
    gaps = np.diff(days, append=today + 1)
    silent, costly = np.zeros(today + 1, bool), []
    for at in np.flatnonzero(gaps > SHORTEST_CLOSURE_DAYS).tolist():
        sides = [np.arange(max(at - NEARBY_DATES, 0), at), np.arange(at + 1, len(days) - 1)[:NEARBY_DATES]]
        nearby = gaps[np.concatenate(sides)]
        if len(nearby) < 2 or gaps[at] < FEWEST_GAPS * np.quantile(nearby, 0.75, method="lower"):
            continue
        # With coarse dates, only the stretch around the missing ones is silent.
        margin = int(np.median(nearby)) // 2
        stretch = np.arange(days[at] + 1 + margin, days[at] + gaps[at] - margin * (at < len(days) - 1))
        silent[stretch] = True
        pace = min(purchases[side].mean() / np.median(gaps[side]) for side in sides if len(side))
        if pace * len(stretch) >= FEWEST_LOST and not _ends_first_year(stretch, today):
            costly.append(stretch)
    closed = np.zeros(today + 1, bool)
    for stretch in costly:
        closed[stretch] = ~_recurs(stretch, silent)
    return closed


def _ends_first_year(stretch: np.ndarray, today: int) -> bool:
    reopened_on_time = stretch[-1] < today and abs(stretch[-1] - DAYS_PER_YEAR) <= OPENING_SHIFT_DAYS
    return bool(reopened_on_time and len(stretch) >= SHORTEST_OFF_SEASON_DAYS)


def _recurs(stretch: np.ndarray, silent: np.ndarray) -> np.ndarray:
    """Per day of the stretch: whether that date was silent in at least half of the other years that saw it."""
    years = int(len(silent) / DAYS_PER_YEAR)
    others = stretch + np.round(np.arange(-years, years + 1) * DAYS_PER_YEAR).astype(int)[:, None]
    seen = (others >= 0) & (others < len(silent)) & ((others < stretch[0]) | (others > stretch[-1]))
    again = (seen & silent.take(others, mode="clip")).sum(axis=0)
    return (again > 0) & (2 * again >= seen.sum(axis=0))


def _long_runs(marked: np.ndarray) -> list[list[int]]:
    """The start and stop of each. The short ones are left where an off-season's dates moved a little."""
    runs = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= SHORTEST_CLOSURE_DAYS].tolist()
