"""The likelihood (equation 5) and its gradient, at a cost that does not grow with a cell's silence.

Equation 5 sums over every period in which a customer may have dropped out. Its terms depend only on
the frequency x and the period t, so one recursion over a grid of (t, x) serves every cell.

In a closed period nobody can buy, but anybody can still leave. It falls at a different t for each cohort, so
the cohorts that lived through one have columns of their own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clv_pipeline.models.bgbb.parameters import Parameters


class _Paths(NamedTuple):
    log_likelihood: np.ndarray
    """Per cell."""
    silent: np.ndarray
    """Per cell: the chance of no purchase from t_x to n, given the history up to t_x."""
    alive: np.ndarray
    """Per cell: the chance of being alive in period n."""
    hazard: np.ndarray
    """Per t: the chance of dropping out right after period t."""
    lingers: np.ndarray
    """Per (t, x): the chance of living through the next period without buying."""


class Likelihood:
    """The likelihood of a fixed set of (x, t_x, n) cells, as a function of the parameters."""

    def __init__(self, x: np.ndarray, t_x: np.ndarray, n: np.ndarray, closed: Sequence[int] = ()) -> None:
        """`closed` lists the closed periods, each by how long before period n it was."""
        self._t = np.arange(n.max(initial=0) + 1)
        kind = x + len(self._t) * n * (n > min(closed, default=len(self._t)))
        seen = np.bincount(kind, minlength=1) > 0
        column = (np.cumsum(seen) - 1)[kind]
        cohort, self._x = np.divmod(np.flatnonzero(seen), len(self._t))
        self._is_next_open = ~np.isin((cohort if cohort.any() else 0) - 1 - self._t[:, None], closed)
        self._chances: np.ndarray = np.cumsum(self._is_next_open, axis=0) - self._is_next_open
        self._misses = np.maximum(self._chances - self._x, 0)
        self._at_last_purchase = t_x * len(self._x) + column
        self._at_end = n * len(self._x) + column

    def log(self, parameters: Parameters) -> np.ndarray:
        """Per cell: the log of the chance of one particular sequence of purchases."""
        return self._paths(parameters).log_likelihood

    def alive(self, parameters: Parameters) -> np.ndarray:
        """Per cell: the chance that the customer was still alive in period n."""
        return self._paths(parameters).alive

    def total_and_gradient(self, parameters: Parameters, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The weighted log-likelihood (equation 6) and its derivatives by the four parameters.

        The gradient is that of a model in which lifetimes are seen, averaged over the unseen lifetimes.
        """
        paths, gamma = self._paths(parameters), parameters.gamma
        survivors = self._on_grid(self._at_end, weights * paths.alive)
        at_risk = self._on_grid(self._at_last_purchase, weights / paths.silent) - survivors
        for t in range(len(at_risk) - 1):
            at_risk[t + 1] += at_risk[t] * paths.lingers[t]
        dropouts = at_risk[:-1] * paths.hazard[:-1, None]

        lives = survivors
        lives[:-1] += dropouts
        by_length, dropouts_by_length = lives.sum(axis=1), dropouts.sum(axis=1)
        by_alpha, by_beta, by_delta, by_buying, by_leaving = _sums_before(1 / self._factors(parameters))
        buying = (lives * by_buying[self._chances]).sum()
        leaving = by_length @ by_leaving + dropouts_by_length @ paths.hazard[:-1] / gamma
        gradient = [
            lives.sum(axis=0) @ by_alpha[self._x] - buying,
            np.vdot(lives, by_beta[self._misses]) - buying,
            dropouts_by_length.sum() / gamma - leaving,
            by_length @ by_delta - leaving,
        ]
        return float(weights @ paths.log_likelihood), np.array(gradient)

    def _paths(self, parameters: Parameters) -> _Paths:
        *_, staying, buying, leaving = factors = self._factors(parameters)
        hazard = parameters.gamma / leaving
        skips = np.where(self._is_next_open, (parameters.beta + self._misses) / buying[self._chances], 1)
        lingers = skips * (staying / leaving)[:, None]

        # The chance of dropping out before buying again, within the grid.
        lost = np.zeros(lingers.shape)
        for t in reversed(range(len(lost) - 1)):
            lost[t] = hazard[t] + lingers[t] * lost[t + 1]

        # The first term of equation 5: x purchases in t periods, alive throughout.
        # Sums of logs, unlike log-gammas, are exact for huge parameters.
        log_alpha, log_beta, log_delta, log_buying, log_leaving = _sums_before(np.log(factors))
        log_alive = log_beta[self._misses] + log_alpha[self._x]
        log_alive += (log_delta - log_leaving)[:, None] - log_buying[self._chances]

        log_head = log_alive.take(self._at_last_purchase)
        lingered = np.exp(log_alive.take(self._at_end) - log_head)
        silent = lingered + np.maximum(
            lost.take(self._at_last_purchase) - lingered * lost.take(self._at_end), 0
        )
        return _Paths(log_head + np.log(silent), silent, lingered / silent, hazard, lingers)

    def _factors(self, parameters: Parameters) -> np.ndarray:
        """Per t (columns): the next factor of each rising product in equation 5."""
        alpha, beta, gamma, delta = parameters
        return np.add.outer((alpha, beta, delta, alpha + beta, gamma + delta), self._t)

    def _on_grid(self, positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(positions, weights, self._misses.size).reshape(self._misses.shape)


def _sums_before(values: np.ndarray) -> np.ndarray:
    """For each row, the sum of the columns before each."""
    sums = np.zeros(values.shape)
    np.add.accumulate(values[:, :-1], axis=1, out=sums[:, 1:])
    return sums
