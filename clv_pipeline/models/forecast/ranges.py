"""The spread of a customer's revenue, given a purchase: a gamma distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import numpy as np
from scipy.special import expit, gammainccinv, logit

from clv_pipeline.models.forecast.outcome import TAIL

# Inverting the gamma distribution is slow, so it is tabulated, by log variance and log odds of exceeding.
_LOG_VARIANCES, _LOG_ODDS = np.linspace(-14, 4, 109), np.linspace(-2.5, 9.5, 97)
_VARIANCES = np.exp(_LOG_VARIANCES)[:, None]
_QUANTILES = _VARIANCES * gammainccinv(1 / _VARIANCES, expit(_LOG_ODDS))
_STEPS = np.diff(_QUANTILES, append=0)


def gamma_exceeded(variance: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """What a gamma variable with a mean of 1 exceeds with this chance. Without variance it is 1."""
    return _exceeded_with(chance)(variance)


def _exceeded_with(chance: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The same as a function of the variance, for a search that tries many. It interpolates bilinearly."""
    column, across = _place(logit(chance), _LOG_ODDS)

    def exceeded(variance: np.ndarray) -> np.ndarray:
        row, down = _place(np.log(np.maximum(variance, 1e-9)), _LOG_VARIANCES)
        cell = row * len(_LOG_ODDS) + column
        upper, lower = (
            _QUANTILES.take(at) + across * _STEPS.take(at) for at in (cell, cell + len(_LOG_ODDS))
        )
        return np.where(variance > 1e-9, upper + down * (lower - upper), 1)

    return exceeded


def _place(values: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The step of an even grid in which each value lies, and how far along it."""
    place = ((values - grid[0]) / (grid[1] - grid[0])).clip(0, len(grid) - 1 - 1e-12)
    step = place.astype(np.intp)
    return step, place - step


@dataclass(frozen=True)
class Dispersion:
    """The variance over the squared mean has a part that lasts, and one that more purchases average out."""

    lasting: float = 0.25
    per_purchase: float = 0.5

    @classmethod
    def fit(cls, ratio: np.ndarray, p_purchase: np.ndarray, sampling: np.ndarray, weight: np.ndarray) -> Self:
        """The pair whose ranges would have scored best, by the quantile loss.

        `ratio` is actual revenue over that expected of a buyer. `sampling` is one over the purchases expected of a
        buyer, plus one over those seen. The loss also holds a few customers' worth of pull towards the defaults.
        """
        rows = np.flatnonzero(p_purchase > TAIL)
        rows = rows[:: len(rows) // 4000 + 1]
        ends = [
            (tail, _exceeded_with(tail / p_purchase[some]), ratio[some], sampling[some], weight[some])
            for tail, some in ((TAIL, rows), (1 - TAIL, rows[p_purchase[rows] > 1 - TAIL]))
        ]

        @cache
        def loss(steps: tuple[int, int]) -> float:
            trial, total = cls(cls.lasting * 2 ** (steps[0] / 2), cls.per_purchase * 2 ** (steps[1] / 2)), 0.0
            for tail, exceeded, actual, by_chance, counts in ends:
                miss = actual - exceeded(trial.variance(by_chance))
                total += counts @ np.maximum((1 - tail) * miss, -tail * miss)
            return round(total + 0.02 * (steps[0] ** 2 + steps[1] ** 2), 6)

        first, second = min(product(range(-8, 5, 2), range(-6, 5, 2)), key=loss)
        first, second = min(product(range(first - 1, first + 2), range(second - 1, second + 2)), key=loss)
        return cls(cls.lasting * 2 ** (first / 2), cls.per_purchase * 2 ** (second / 2))

    def widened(self, variance: float) -> Self:
        """For the level of the months ahead, which the replays knew."""
        return type(self)(self.lasting + variance, self.per_purchase)

    def variance(self, sampling: np.ndarray) -> np.ndarray:
        return self.lasting + self.per_purchase * sampling
