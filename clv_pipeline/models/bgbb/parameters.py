"""The four parameters, and what follows from them before any customer's history is seen."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from clv_pipeline.errors import ClvError

# The discounted sum runs until the discount factor falls to exp(-36), the precision of a float.
NEGLIGIBLE = 36
MOST_TERMS = 2_000_000


class Parameters(NamedTuple):
    """Each period a living customer drops out with probability theta, and if not, buys with probability p.

    Across customers p is Beta(alpha, beta) and theta is Beta(gamma, delta). The paper's closed forms
    divide by gamma - 1 and overflow on long histories, so the series behind them are summed instead.
    """

    alpha: float
    beta: float
    gamma: float
    delta: float

    @property
    def mean_purchase_rate(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    @property
    def mean_dropout_rate(self) -> float:
        return self.gamma / (self.gamma + self.delta)

    def purchase_rate_shares(self, edges: np.ndarray) -> np.ndarray:
        """The share of new customers whose p lies between each edge and the next (equation 1)."""
        return np.diff(betainc(self.alpha, self.beta, edges))

    def dropout_rate_shares(self, edges: np.ndarray) -> np.ndarray:
        """The share of new customers whose theta lies between each edge and the next (equation 2)."""
        return np.diff(betainc(self.gamma, self.delta, edges))

    def purchase_rate(self, x: np.ndarray, n: np.ndarray) -> np.ndarray:
        """The mean p of customers who are alive in period n and have bought in x of the n."""
        return (self.alpha + x) / (self.alpha + self.beta + n)

    def retention(self, n: np.ndarray) -> np.ndarray:
        """The chance that a customer alive in period n is alive in the next."""
        return (self.delta + n) / (self.gamma + self.delta + n)

    def purchase_curve(self, periods: int) -> np.ndarray:
        """The chance that a new customer buys in each later period. Its running sum is equation 8."""
        return self.mean_purchase_rate * np.cumprod(self.retention(np.arange(periods)))

    def periods_alive(self, n: np.ndarray, horizon: int, discount_rate: float = 0) -> np.ndarray:
        """How many of the next `horizon` periods a customer alive in period n can expect to live."""
        ages = np.arange(n.max(initial=0) + 1)[:, None] + np.arange(horizon)
        return np.cumprod(self.retention(ages) / (1 + discount_rate), axis=1).sum(axis=1)[n]

    def discounted_periods_alive(self, n: np.ndarray, discount_rate: float) -> np.ndarray:
        """The same over all future periods, each discounted at `discount_rate` a period.

        The series is summed once, for the oldest customer; younger ones follow by recursion.
        """
        if not discount_rate > 0:
            raise ClvError("The discount rate must be above zero: without one, lifetime value has no bound.")
        oldest = int(n.max(initial=0))
        terms = int(min(NEGLIGIBLE / np.log1p(discount_rate), MOST_TERMS)) + 1
        carried = self.retention(np.arange(oldest + terms)) / (1 + discount_rate)
        value = np.empty(oldest + 1)
        value[oldest] = np.cumprod(carried[oldest:]).sum()
        for age in reversed(range(oldest)):
            value[age] = carried[age] * (1 + value[age + 1])
        return value[n]
