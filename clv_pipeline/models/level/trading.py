"""When a business could be bought from, as far as the dates of its sales and the user's events tell.

A long silence of the whole business, such as a missing export or a closure, says nothing about any customer.
It is told from a slow spell by the sales it must have cost, from coarse dates by the usual gap between them,
and from an off-season by the same dates in other years.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR

SHORTEST_CLOSURE_DAYS = 14
# A closure cost at least this many purchases, at the pace of the dates on its quieter side.
FEWEST_LOST, NEARBY_DATES = 20, 20
# It is also about two or more of the usual gaps between dates: a little under, since months differ in length.
FEWEST_GAPS = 1.8
# A file that starts at the opening of a season shows that opening twice, with one long silence between.
SHORTEST_OFF_SEASON_DAYS, OPENING_SHIFT_DAYS = 120, 30
# What a closed day counts for. A sample can miss a stray sale, whose buyer must not have had no chance at all.
CLOSED = 1e-9
_CLOSURE = re.compile(
    r"(?i)\b(clos(ed|ure|ing)|shut(down)?|lockdown|outage|geschlossen|ferm[eé]\w*|cerrado|chius[oa])\b(?!.*\bsale)"
)


@dataclass(frozen=True)
class Event:
    """A promotion or closure that the user has declared. Days are day numbers."""

    first: int
    last: int
    name: str

    @property
    def kind(self) -> str:
        """Events of one kind have one effect, so "Spring sale 2025" learns from "Spring Sale 2024"."""
        return " ".join(re.findall(r"[^\W\d]+", self.name.casefold()))

    @property
    def is_closure(self) -> bool:
        return bool(_CLOSURE.search(self.name))


@dataclass(frozen=True)
class Trading:
    closures: list[tuple[int, int]] = field(default_factory=list)
    """The day numbers of the first and last day of each one that the sales show."""
    events: list[Event] = field(default_factory=list)

    @classmethod
    def of(cls, first: int, purchases: np.ndarray, events: Sequence[Event] = ()) -> Self:
        """From the number of purchases on each day from `first` on."""
        days = np.flatnonzero(purchases)
        if len(days) < 2:
            return cls([], list(events))
        closed = _closed_days(days - days[0], purchases[days], len(purchases) - 1 - days[0])
        first += int(days[0])
        # Short runs are left where an off-season's dates moved a little.
        long = [(start, stop) for start, stop in runs(closed) if stop - start >= SHORTEST_CLOSURE_DAYS]
        return cls([(first + start, first + stop - 1) for start, stop in long], list(events))

    def exposure(self, first: int, last: int) -> np.ndarray:
        """Per day from `first` to `last`: 1 if open, and next to nothing if closed."""
        declared = [(event.first, event.last) for event in self.events if event.is_closure]
        return np.where(covered(first, last, self.closures + declared), CLOSED, 1)

    def is_fair_test(self, first: int, last: int) -> bool:
        """No forecast is held to a stretch of which over a tenth was closed without notice."""
        return bool(
            covered(first, last, self.closures)[Trading([], self.events).exposure(first, last) == 1].sum()
            <= (last - first + 1) / 10
        )

    def silent_days(self, today: int) -> int:
        """The length of a closure that lasts until today, without the days that a declared one accounts for."""
        first = min((start for start, end in self.closures if start <= today <= end), default=today + 1)
        return int((Trading([], self.events).exposure(first, today) == 1).sum())

    def chance_of_reopening(self, today: int, tuning: Tuning) -> float:
        """A silence becomes less likely to end as it lasts."""
        return 1 / (1 + (self.silent_days(today) / tuning.reopening_days) ** 2)

    def pauses(self, first: int, today: int, tuning: Tuning) -> list[tuple[int, int]]:
        """The first and last day of each closure, found or declared, but for one that is probably for good."""
        found = runs(self.exposure(first, today) < 1)
        if self.chance_of_reopening(today, tuning) < 0.5:
            found = found[:-1]
        return [(first + start, first + stop - 1) for start, stop in found]


def covered(first: int, last: int, stretches: Iterable[tuple[int, int]]) -> np.ndarray:
    """Per day from `first` to `last`: whether it lies in one of the stretches."""
    inside = np.zeros(last - first + 1, bool)
    for start, end in stretches:
        inside[max(start - first, 0) : max(end - first + 1, 0)] = True
    return inside


def runs(marked: np.ndarray) -> list[list[int]]:
    """The start and stop of each run of marked days."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()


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
