"""The base forecast: the purchase model times the spend model, before any correction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.one_offs import find_ceiling, without_one_offs
from clv_pipeline.models.forecast.pareto_nbd import ParetoNBD
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.spend import Spend
from clv_pipeline.models.forecast.trading import Trading
from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR


@dataclass(frozen=True)
class Base:
    buying: ParetoNBD
    spend: Spend
    trading: Trading
    ceiling: float | None = None
    """The most that a one-off amount counts for."""

    @classmethod
    def fit(cls, history: History, seasonal: bool = True) -> Self:
        ceiling = find_ceiling(history)
        history = without_one_offs(history, ceiling)
        purchases = Purchases.of(history)
        buying, spend = ParetoNBD.fit(purchases, seasonal), Spend.fit(history, purchases, seasonal)
        return cls(buying, spend, purchases.trading, ceiling)

    @property
    def revenue_season(self) -> np.ndarray:
        """From January on: the factor on everybody's revenue."""
        return np.multiply(self.buying.season, self.spend.season)


class Outlook:
    """The base forecast for each customer of a history, over the `days` that follow it."""

    def __init__(self, base: Base, history: History, days: int) -> None:
        self.base, self.days = base, days
        self.purchases = Purchases.of(without_one_offs(history, base.ceiling), base.trading)
        self.customers = base.buying.customers(self.purchases)
        self.amount = base.spend.expected_amount(self.purchases)

    @cached_property
    def count(self) -> np.ndarray:
        """The expected number of purchases."""
        return self.customers.expected(self._ahead(np.array(self.base.buying.season), self.days))

    @cached_property
    def revenue(self) -> np.ndarray:
        return self.weighted_revenue(np.ones(self.days))

    def weighted_revenue(self, per_day: np.ndarray) -> np.ndarray:
        """Expected revenue with a weight, such as a discount factor, on each day from tomorrow."""
        orders = self.customers.expected(per_day * self._ahead(self.base.revenue_season, len(per_day)))
        return orders * self.amount * self.base.spend.kept

    @cached_property
    def dispersion(self) -> np.ndarray:
        """If alive today: the variance of rate times time served, over its squared mean."""
        customers = self.customers
        # For the time served, that is a third of a small risk of leaving, and 1 for a large one.
        risk = customers.leaving_shape * np.log1p(self.days / DAYS_PER_YEAR / customers.leaving_scale)
        return (1 + 1 / customers.rate_shape) * (1 + risk / (3 + risk)) - 1

    def p_purchase(self, lift: np.ndarray) -> np.ndarray:
        """The chance of any purchase: a negative binomial's, with its mean multiplied by `lift`."""
        shape, p_alive = 1 / self.dispersion, self.customers.p_alive
        if_alive = np.divide(self.count * lift, p_alive, out=np.zeros(len(shape)), where=p_alive > 0)
        return -p_alive * np.expm1(-shape * np.log1p(if_alive / shape))

    def _ahead(self, season: np.ndarray, days: int) -> np.ndarray:
        return season[self.purchases.months_ahead(days)] * self.purchases.exposure_ahead(days)
