"""The estimator: fitted once on a sample, then able to score any customers on any later day."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from clv_pipeline.models.forecast.base import Base, Outlook
from clv_pipeline.models.forecast.correction import Correction
from clv_pipeline.models.forecast.one_offs import without_one_offs
from clv_pipeline.models.forecast.ranges import revenue_range
from clv_pipeline.models.forecast.signals import OWN_SEASON, signals
from clv_pipeline.models.forecast.trading import Trading
from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR, YEAR, Span

# Under Pareto/NBD the mean lifetime can be infinite, so without a discount the sum needs an end.
LIFETIME_YEARS = 50
# Purchases a year. The model cannot tell someone slower from someone who has left, and nor does it matter.
LEAST_ACTIVE_RATE = 0.05
MOST_DISAGREEMENT = 2
FEWEST_CUSTOMERS, MOST_CUSTOMERS, SAMPLE_DAYS = 2_500, 25_000, 500_000


def sample_size(customers: int, days: int) -> int:
    """How many customers to fit on, of a business with these many, and these many customer-days."""
    return min(max(customers * SAMPLE_DAYS // max(days, 1), FEWEST_CUSTOMERS), MOST_CUSTOMERS)


@dataclass(frozen=True)
class Fit:
    base: Base
    correction: Correction


_STORED = TypeAdapter(Fit)


class Forecaster:
    """Each customer's purchases, revenue and profit over `horizon`, and their discounted lifetime value."""

    fit_: Fit

    def __init__(self, horizon: Span = YEAR, discount_rate: float = 0.1) -> None:
        self.horizon = horizon
        self.discount_rate = discount_rate

    def fit(self, history: History) -> Self:
        """Any history will do: the less it holds, the more the priors decide."""
        with threadpool_limits(1):  # the order of a threaded sum would change the last digits
            base = Base.fit(history)
            usual = without_one_offs(history, base.ceiling)
            self.fit_ = Fit(base, Correction.fit(base, usual, self._days(history)))
        return self

    @property
    def converged_(self) -> bool:
        return self.fit_.base.buying.converged and self.fit_.base.spend.converged

    def to_json(self) -> str:
        return _STORED.dump_json(self.fit_).decode()

    def load_json(self, text: str) -> Self:
        """Take the place of `fit`, with what `to_json` gave for the same horizon."""
        self.fit_ = _STORED.validate_json(text)
        return self

    def update_trading(self, trading: Trading) -> Self:
        """Learn of closures since the fit. The customers being scored may be too few to show them."""
        self.fit_ = replace(self.fit_, base=replace(self.fit_.base, trading=trading))
        return self

    def predict(self, history: History) -> pd.DataFrame:
        """A row per customer, for the horizon that starts the day after the history ends."""
        base, correction = self.fit_.base, self.fit_.correction
        outlook = Outlook(base, history, self._days(history))
        buying, spending = signals(outlook)
        count_lift, amount_lift = correction.buying.factor(buying), correction.spending.factor(spending)
        # Buying in the horizon's own months is no reason to buy more in the years after it.
        lasting_lift = correction.buying.factor({k: v for k, v in buying.items() if k != OWN_SEASON})
        p_purchase, trading = correction.p_purchase(outlook, count_lift), base.trading
        # Where the calibration finds a purchase far less likely than the count implies, the count follows it.
        implied = outlook.p_purchase(count_lift)
        believed = _capped(np.ones(len(history)), implied, MOST_DISAGREEMENT * p_purchase)
        count_lift = count_lift * believed
        if outlook.days >= 365:  # in a shorter horizon, they may only not be due yet
            lasting_lift = lasting_lift * believed
        # Nobody buys on more dates than there are, which matters where sales are dated by the month or year.
        occasions = trading.occasions(outlook.days)
        most = occasions * np.maximum(outlook.customers.p_alive, p_purchase)
        count_lift = _capped(count_lift, outlook.count, most)
        yearly = outlook.customers.p_alive * outlook.customers.rate
        lasting_lift = _capped(lasting_lift, yearly, DAYS_PER_YEAR / trading.spacing)

        days = np.arange(max(outlook.days, round(LIFETIME_YEARS * DAYS_PER_YEAR)))
        discount = (1 + self.discount_rate) ** -((days + 0.5) / DAYS_PER_YEAR)
        within = outlook.weighted_revenue(discount[: outlook.days])
        beyond = outlook.weighted_revenue(discount * (days >= outlook.days))

        count, revenue = outlook.count * count_lift, outlook.revenue * count_lift * amount_lift
        p_purchase = p_purchase.clip(np.minimum(count / occasions, 1), count)
        low, high = revenue_range(outlook, count, revenue, p_purchase)
        p_alive = np.minimum(outlook.customers.p_alive, yearly * lasting_lift / LEAST_ACTIVE_RATE)
        margin = base.spend.expected_margin(without_one_offs(history, base.ceiling))
        return pd.DataFrame(
            {
                # Where the corrections find that the lapsed come back, they are the better evidence of life.
                "p_alive": np.maximum(p_alive, p_purchase),
                "p_purchase": p_purchase,
                "expected_purchases": count,
                "expected_revenue": revenue,
                "revenue_p10": low,
                "revenue_p90": high,
                "expected_profit": revenue * margin,
                "lifetime_value": (within * count_lift + beyond * lasting_lift) * amount_lift * margin,
            },
            index=history.customer_id.rename("customer_id"),
        )

    def _days(self, history: History) -> int:
        return (self.horizon.end_after(history.end) - history.end).days


def _capped(lift: np.ndarray, count: np.ndarray, most: np.ndarray | float) -> np.ndarray:
    """The lift, lowered where it would take the count above `most`."""
    return np.divide(most, count, out=lift.copy(), where=lift * count > most)
