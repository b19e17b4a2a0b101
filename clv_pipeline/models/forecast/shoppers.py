"""Those who buy when they like: the purchase model times the spend model, before any correction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.outcome import LIFETIME_DAYS
from clv_pipeline.models.forecast.pareto_nbd import Likelihood, ParetoNBD
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.rhythm import Rhythm
from clv_pipeline.models.forecast.spend import Spend
from clv_pipeline.models.level.course import Course
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR


@dataclass(frozen=True)
class Shoppers:
    buying: ParetoNBD
    pace: Course
    """The factor on everybody's rate of buying."""
    spend: Spend
    opening: float
    """The mean days until a customer buys or leaves. Established customers take as long to show up in a file."""
    leaving: float = 1.0
    """A scenario's factor on the future risk of leaving."""

    @classmethod
    def fit(
        cls,
        purchases: Purchases,
        covariates: np.ndarray,
        weight: np.ndarray,
        trading: Trading,
        tuning: Tuning,
    ) -> Self:
        """The purchase model and the pace are fitted in turn, each given the other.

        The pace is that of repeat purchases among those then alive, so a rush of new customers is no season.
        """
        pace, buying, is_open = Course(), None, trading.exposure(*purchases.past)
        repeats = purchases.by_day(purchases.is_repeat * weight[purchases.customer])
        opening = float((weight @ (purchases.last_day - purchases.first_day) + 45) / (repeats.sum() + 1))
        for rounds_left in (2, 1, 0):
            likelihood = Likelihood(purchases, covariates, pace.daily(*purchases.past) * is_open, opening)
            buying = ParetoNBD.fit(likelihood, weight, tuning, buying)
            if rounds_left and repeats.any():
                expected = likelihood.at(np.array(buying.estimate.values)).expected_by_day(weight)
                pace = Course.fit(purchases.origin, repeats, expected, trading, tuning.pace)
            if rounds_left:
                opening = buying.usual_wait
        assert buying
        return cls(buying, pace, Spend.fit(purchases, covariates, weight, trading, tuning), opening)

    def revenue_level(self, first: int, last: int, trading: Trading) -> np.ndarray:
        """Per day: the factor on everybody's revenue."""
        return (
            self.pace.daily(first, last)
            * self.spend.prices.daily(first, last)
            * trading.exposure(first, last)
        )


class BaseForecast:
    """The uncorrected forecast for each customer, over the `days` that follow their purchases.

    The time ahead is cut into stretches that grow longer, each with its chance that the customer is there for it.
    """

    def __init__(
        self, model: Shoppers, purchases: Purchases, covariates: np.ndarray, trading: Trading, days: int
    ) -> None:
        self.model, self.purchases, self.covariates, self.trading, self.days = (
            model,
            purchases,
            covariates,
            trading,
            days,
        )
        self.past_pace = self.pace(*purchases.past)
        self.posterior = model.buying.posterior(
            Likelihood(purchases, covariates, self.past_pace, model.opening)
        )
        self.amount = model.spend.expected_amount(purchases, covariates)
        """At a price level of 1."""
        self.edges = _edges(0, days)
        self.survival = self._survival(self.edges)
        self.exposure = self.posterior.exposure(self.pace(*purchases.ahead(days)), self.edges)
        self.bought_by = self._bought_by(self.survival, self.exposure, 0)
        """Per stretch: the chance of a purchase by its end."""
        self.count = self._expected(self.survival, self.exposure)

    def pace(self, first: int, last: int) -> np.ndarray:
        return self.model.pace.daily(first, last) * self.trading.exposure(first, last)

    @property
    def p_purchase(self) -> np.ndarray:
        return self.bought_by[-1]

    @cached_property
    def rhythm(self) -> Rhythm:
        return Rhythm(self.purchases)

    @cached_property
    def revenue(self) -> np.ndarray:
        return self.weighted_revenue(np.ones(self.days))

    def weighted_revenue(self, per_day: np.ndarray) -> np.ndarray:
        """Over the horizon, with a weight such as a discount factor on each day."""
        exposure = self.posterior.exposure(self._revenue_level(self.days) * per_day, self.edges)
        return self.amount * self._expected(self.survival, exposure)

    def beyond(self, discount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """After the horizon: the chance of a first purchase since today, and the discounted revenue."""
        if self.days >= LIFETIME_DAYS:
            return np.zeros(len(self.count)), np.zeros(len(self.count))
        edges = _edges(self.days, LIFETIME_DAYS)
        survival = self._survival(edges)
        exposure = self.posterior.exposure(self.pace(*self.purchases.ahead(LIFETIME_DAYS)), edges)
        revenue_level = self.posterior.exposure(
            self._revenue_level(LIFETIME_DAYS) * discount[:LIFETIME_DAYS], edges
        )
        chance = self._bought_by(survival, exposure, self.exposure.sum(axis=0))[-1]
        return chance, self.amount * self._expected(survival, revenue_level)

    @property
    def wait(self) -> np.ndarray:
        """The median days until a purchase, given one in the horizon."""
        by, half, customers = (
            np.vstack([0 * self.count, self.bought_by]),
            self.p_purchase / 2,
            np.arange(len(self.count)),
        )
        at = (by[1:] < half).sum(axis=0)
        share = (half - by[at, customers]) / (by[at + 1, customers] - by[at, customers]).clip(1e-300)
        return self.edges[at] + share * np.diff(self.edges)[at]

    def by_day(self, weight: np.ndarray, days: int) -> np.ndarray:
        """Per day from tomorrow: the revenue expected of all, each with their weight."""
        edges = np.unique(np.r_[np.arange(min(days, len(self.posterior.by_age))), _edges(0, days)])
        value = weight * self.posterior.p_alive * self.posterior.rate * self.amount
        ages = self.posterior.by_age.take(self.posterior.age + edges[1:, None], mode="clip")
        pace = (self._survival(edges) * ages) @ value / DAYS_PER_YEAR
        return np.interp(np.arange(days) + 0.5, (edges[1:] + edges[:-1]) / 2, pace) * self._revenue_level(
            days
        )

    def _revenue_level(self, days: int) -> np.ndarray:
        return self.model.revenue_level(*self.purchases.ahead(days), self.trading)

    def _survival(self, edges: np.ndarray) -> np.ndarray:
        return self.posterior.survival((edges[1:] + edges[:-1]) / 2, self.model.leaving)

    def _expected(self, survival: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        return self.posterior.p_alive * self.posterior.rate * np.einsum("ij,ij->j", survival, exposure)

    def _bought_by(
        self, survival: np.ndarray, exposure: np.ndarray, before: np.ndarray | float
    ) -> np.ndarray:
        posterior = self.posterior

        def not_yet(passed: np.ndarray | float) -> np.ndarray:
            return np.exp(-posterior.rate_shape * np.log(1 + passed / posterior.rate_scale))

        # A stretch at a time, which stays in the processor's cache.
        bought, so_far, earlier = np.empty(exposure.shape), 0.0, not_yet(before)
        for stretch, there in enumerate(survival):
            before = before + exposure[stretch]
            later = not_yet(before)
            bought[stretch] = so_far = so_far + there * (earlier - later)
            earlier = later
        bought *= posterior.p_alive
        return bought


def _edges(first: int, last: int) -> np.ndarray:
    """Days from tomorrow, between which the stretches grow by about half."""
    low = max(first, min(last, 6))
    growing = np.geomspace(low, last, int(np.log(last / low) / np.log(1.6)) + 2).round()
    return np.unique(np.r_[first, growing]).astype(np.intp)
