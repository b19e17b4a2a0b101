"""The forecast behind `customer_value`, and what any model must do to be tested beside it."""

from datetime import date
from typing import Protocol, Self

import pandas as pd

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.forecast.one_offs import without_one_offs
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.revenue.projection import Projection
from clv_pipeline.models.threads import one_thread
from clv_pipeline.models.tuning import TUNING, Tuning
from clv_pipeline.periods import Span

FEWEST_CUSTOMERS, MOST_CUSTOMERS, SAMPLE_DAYS = 2_500, 25_000, 500_000


def sample_size(customers: int, days: int) -> int:
    """How many customers to fit on, of a business with these many, and these many customer-days."""
    return min(max(customers * SAMPLE_DAYS // max(days, 1), FEWEST_CUSTOMERS), MOST_CUSTOMERS)


class ValueModel(Protocol):
    """A model of each customer's revenue."""

    def fit(self, history: History, horizon: Span) -> Self:
        """Learn from the sales up to `history.end`. Raise `NotEnoughData` to step aside."""

    def predict(self, history: History) -> pd.DataFrame:
        """Indexed by `customer_id`: the `expected_revenue` of the horizon after `history.end`.

        `p_purchase`, `revenue_p10` with `revenue_p90`, and `next_purchase_date` are tested too where they are given.
        """


class Forecaster:
    """The customers' model, reconciled with the whole business's revenue."""

    horizon: Span
    customers_: CustomerModel
    totals_: Projection

    def __init__(
        self, discount_rate: float = 0.1, tuning: Tuning = TUNING, business: Business | None = None
    ) -> None:
        """`business` is for a history that is only a sample. Its days after the history's end are never read."""
        self.discount_rate, self.tuning, self.business = discount_rate, tuning, business

    def fit(self, history: History, horizon: Span, through: date | None = None) -> Self:
        """The totals reach to the horizon's end, or to `through`."""
        self.horizon, days = horizon, horizon.days_after(history.end)
        business = self.business.between(None, history.end) if self.business else Business.of(history)
        with one_thread():
            self.customers_ = model = CustomerModel.fit(history, business.trading, days, self.tuning)
            business = business.without(
                history.day, history.revenue - without_one_offs(history, model.ceiling).revenue
            )
            reach = max(days, (through - history.end).days if through else 0)
            self.totals_ = Projection.fit(model, history, business, days, reach, self.tuning)
        return self

    def predict(self, history: History) -> pd.DataFrame:
        days = self.horizon.days_after(history.end)
        return self.customers_.predict(history, days, self.discount_rate, self.totals_.scales)
