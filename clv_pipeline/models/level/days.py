"""How a month's trade is shared among its days: by weekday, by day of the month, and around holidays."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clv_pipeline.periods import first_day_of, month_of

# No day is ruled out, as a stretch may hold only such days.
LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class DayPattern:
    effects: list[list[float]] = field(default_factory=list)
    """For each of the three ways to sort days, the factor of each kind."""

    @classmethod
    def fit(cls, first: int, actual: np.ndarray, expected: np.ndarray) -> Self:
        """From each day's trade, and what it would be at an even pace. Only whole months tell."""
        days = np.arange(first, first + len(actual))
        month = month_of(days)
        length, month = first_day_of(month + 1) - first_day_of(month), month - month[0]
        level = (np.bincount(month, actual) / np.bincount(month, expected).clip(1e-300))[month]
        used = (np.bincount(month, expected > 0)[month] == length) & (level > 0)
        if len(np.unique(month[used])) < 2:
            return cls()
        actual, expected = actual[used], (expected * level)[used]
        # Busy months count for more, though not in full.
        weight = np.sqrt(expected.mean() / (np.bincount(month[used], expected) / 30)[month[used]])
        actual, expected, effects = actual * weight, expected * weight, []
        for kind, kinds in _kinds(days[used]):
            effects.append(_effects(kind, kinds, actual, expected).tolist())
            expected = expected * np.array(effects[-1])[kind]
        return cls(effects)

    def daily(self, first: int, last: int) -> np.ndarray:
        """Per day: its factor. These have a mean of 1 in each whole month."""
        if not self.effects:
            return np.ones(last - first + 1)
        start, stop = first_day_of(month_of(np.array([first, last])) + np.array([0, 1]))
        days = np.arange(start, stop)
        pattern, month = np.ones(len(days)), month_of(days)
        for effects, (kind, _) in zip(self.effects, _kinds(days), strict=True):
            pattern *= np.array(effects)[kind]
        month -= month[0]
        pattern /= (np.bincount(month, pattern) / np.bincount(month))[month]
        return pattern[first - start : last + 1 - start]


def lagged_sums(daily: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each lag from 0: the sum of `weights[i] * daily[i + lag]`, as far as `daily` goes."""
    return np.correlate(daily, weights, "full")[len(weights) - 1 :]


def _kinds(days: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """The weekday; the place in the month, with all last days alike; and the quarter of a calendar month."""
    month = month_of(days)
    place = np.where(days + 1 == first_day_of(month + 1), 30, days - first_day_of(month))
    return [(days % 7, 7), (place, 31), (month % 12 * 4 + (place + 1) // 8, 48)]


def _effects(kind: np.ndarray, kinds: int, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each kind's ratio of actual to expected, shrunk towards 1 so that a ratio within chance does not show."""
    total = np.bincount(kind, expected, kinds).clip(1e-9 * expected.mean())
    excess = np.bincount(kind, actual - expected, kinds) / total
    squares = (actual - expected * (1 + excess[kind])) ** 2
    pooled = squares.sum() / expected.sum() * len(kind) / max(len(kind) - len(np.unique(kind)), 1)
    # One freak day makes its own kind uncertain.
    variance = np.maximum(pooled * total, np.bincount(kind, squares, kinds)) / total / total
    # When the kinds differ clearly, each is believed. Otherwise one must stand out on its own, as Christmas does.
    together = 1 - 2 * np.count_nonzero(excess) / max((excess**2 / variance.clip(1e-12)).sum(), 1e-12)
    alone = 1 - 6 * variance / (excess**2).clip(1e-12)
    return (1 + excess * np.maximum(alone, together).clip(0)).clip(LEAST_WEIGHT)
