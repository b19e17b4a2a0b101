"""The estimator: fit it to a recency-frequency matrix, then ask about any history."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clv_pipeline.errors import ClvError
from clv_pipeline.models.bgbb.cells import as_cells, counted_cells
from clv_pipeline.models.bgbb.fitting import maximise
from clv_pipeline.models.bgbb.likelihood import Likelihood
from clv_pipeline.models.bgbb.parameters import Parameters


class BGBB:
    """The beta-geometric/beta-Bernoulli model of customers who can buy once a period, and leave unseen.

    A history is counted from the period after the first purchase: of `n` periods, `x` had a purchase,
    the latest being number `t_x`. Methods take numbers or arrays, and return one value per history.

        model = BGBB().fit(rf_matrix)
        model.p_alive(x=4, t_x=5, n=6)
    """

    parameters_: Parameters
    standard_errors_: dict[str, float | None]
    """By parameter; None where the data leave it open or push it to a limit."""
    log_likelihood_: float
    converged_: bool
    dropout_estimable_: bool
    """False if the data cannot tell drop-out from slow buying. P(alive) and DERT then mean little."""
    closed_: Sequence[int]

    def fit(self, rf_matrix: pd.DataFrame, *, closed: Sequence[int] = ()) -> Self:
        """Fit to the columns x, t_x, n and customers. Rows may repeat a history.

        `closed` lists the periods in which nobody could buy, counted back from 0 for the latest.
        """
        self.closed_ = _closed(closed)
        fit = maximise(*counted_cells(rf_matrix, self.closed_), self.closed_)
        self.parameters_ = fit.parameters
        self.standard_errors_ = fit.standard_errors
        self.log_likelihood_ = fit.log_likelihood
        self.converged_ = fit.converged
        self.dropout_estimable_ = fit.dropout_estimable
        return self

    @classmethod
    def from_parameters(
        cls, alpha: float, beta: float, gamma: float, delta: float, *, closed: Sequence[int] = ()
    ) -> Self:
        """A model that predicts from parameters estimated earlier or elsewhere."""
        model = cls()
        model.parameters_ = Parameters(alpha, beta, gamma, delta)
        model.closed_ = _closed(closed)
        if not all(0 < value < np.inf for value in model.parameters_):
            raise ClvError("alpha, beta, gamma and delta must be positive and finite.")
        return model

    def log_likelihood(self, x: ArrayLike, t_x: ArrayLike, n: ArrayLike) -> np.ndarray:
        """The log of equation 5."""
        return Likelihood(*as_cells(x, t_x, n, self.closed_), self.closed_).log(self.parameters_)

    def p_alive(self, x: ArrayLike, t_x: ArrayLike, n: ArrayLike) -> np.ndarray:
        """The chance of being alive in period n + 1 (equation 11)."""
        x, t_x, n = as_cells(x, t_x, n, self.closed_)
        return Likelihood(x, t_x, n, self.closed_).alive(self.parameters_) * self.parameters_.retention(n)

    def p_purchase(self, x: ArrayLike, t_x: ArrayLike, n: ArrayLike, horizon: int) -> np.ndarray:
        """The chance of any purchase in the next `horizon` periods."""
        x, t_x, n = as_cells(x, t_x, n, self.closed_)
        # Someone known to be alive in period n has the likelihood of someone who last bought in it.
        so_far = Likelihood(x, n, n, self.closed_).log(self.parameters_)
        ahead = _periods(horizon)
        then_silent = Likelihood(x, n, n + ahead, [ago + ahead for ago in self.closed_]).log(self.parameters_)
        buys_if_alive = np.maximum(-np.expm1(then_silent - so_far), 0)
        return Likelihood(x, t_x, n, self.closed_).alive(self.parameters_) * buys_if_alive

    def expected_purchases(self, x: ArrayLike, t_x: ArrayLike, n: ArrayLike, horizon: int) -> np.ndarray:
        """In how many of the next `horizon` periods the customer will buy (equation 13)."""
        x, t_x, n = as_cells(x, t_x, n, self.closed_)
        return self._current_rate(x, t_x, n) * self.parameters_.periods_alive(n, _periods(horizon))

    def dert(
        self, x: ArrayLike, t_x: ArrayLike, n: ArrayLike, discount_rate: float, periods: int | None = None
    ) -> np.ndarray:
        """Discounted expected residual transactions (equation 14), at a rate per period.

        They are summed over all the future, or over so many `periods`.
        """
        x, t_x, n = as_cells(x, t_x, n, self.closed_)
        if periods is None:
            alive = self.parameters_.discounted_periods_alive(n, discount_rate)
        else:
            alive = self.parameters_.periods_alive(n, _periods(periods), discount_rate)
        return self._current_rate(x, t_x, n) * alive

    def det(self, discount_rate: float, periods: int | None = None) -> float:
        """A new customer's discounted expected transactions, the first included."""
        return 1 + self.dert(0, 0, 0, discount_rate, periods).item()

    def tracking(self, arrivals: ArrayLike, periods: int) -> np.ndarray:
        """Expected repeat buyers in each of the first `periods` calendar periods (equation 8, by cohort).

        `arrivals` is the number of new customers in each period, or one number for a single cohort.
        """
        curve = np.r_[0, self.parameters_.purchase_curve(_periods(periods))]
        return np.convolve(np.asarray(arrivals, dtype=float), curve)[:periods]

    def _current_rate(self, x: np.ndarray, t_x: np.ndarray, n: np.ndarray) -> np.ndarray:
        """The expected p in period n, counting those who have left as zero."""
        rate = self.parameters_.purchase_rate(x, n - np.searchsorted(self.closed_, n))
        return Likelihood(x, t_x, n, self.closed_).alive(self.parameters_) * rate


def _closed(closed: Sequence[int]) -> list[int]:
    return sorted(set(map(_periods, closed)))


def _periods(count: int) -> int:
    if not (count >= 0 and float(count).is_integer()):
        raise ClvError(f"A number of periods must be whole and not negative, which {count} is not.")
    return int(count)
