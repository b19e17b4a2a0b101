"""The models that the forecast is tested beside. Each is a `ValueModel`."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from clv_pipeline.models.adjustments import Adjustments
from clv_pipeline.models.bgbb import BGBB, spend
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.two_stage.features import no_attributes
from clv_pipeline.models.two_stage.model import TwoStageModel
from clv_pipeline.models.two_stage.samples import draw_samples
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import MONTH, Calendar, Span, day_number


class SameAsLastTime:
    """Each customer spends what they did in the span before."""

    def fit(self, history: History, horizon: Span) -> Self:
        self.horizon = horizon
        return self

    def predict(self, history: History) -> pd.DataFrame:
        spent = history.total(history.revenue, after=self.horizon.as_of_before(history.end))
        return pd.DataFrame({"expected_revenue": spent.clip(0)}, index=history.customer_id)


class BGBBRevenue:
    """The BG/BB model, on periods that are counted back from the history's end."""

    def __init__(self, period: Span) -> None:
        self.period = period

    def fit(self, history: History, horizon: Span) -> Self:
        self.adjustments = _adjustments(history)
        ago = self._ago(np.arange(day_number(history.start), day_number(history.end) + 1), history)
        is_open = self.adjustments.is_open(history.start, history.end)
        self.closed = np.flatnonzero(2 * np.bincount(ago, is_open) < np.bincount(ago)).tolist()
        active, cells = self._periods(self.adjustments.amounts(history))
        self.model = BGBB().fit(cells.assign(customers=1), closed=self.closed)
        self.periods = horizon.days / self.period.days
        self.weight = spend.credibility_weight(active["customer"], active["revenue"])
        self.typical = spend.typical_profit(active.groupby("customer")["revenue"].mean().to_numpy())
        return self

    def predict(self, history: History) -> pd.DataFrame:
        history = self.adjustments.amounts(history)
        active, cells = self._periods(history)
        distinct, cell = np.unique(cells.to_numpy(), axis=0, return_inverse=True)
        x, t_x, n = distinct.T
        whole, rest = divmod(round(self.periods, 6), 1)
        chance, count = (
            ((1 - rest) * method(x, t_x, n, int(whole)) + rest * method(x, t_x, n, int(whole) + 1))[cell]
            for method in (self.model.p_purchase, self.model.expected_purchases)
        )
        each = (history.total(history.revenue).clip(0) + self.weight * self.typical) / (
            active.groupby("customer").size() + self.weight
        )
        return pd.DataFrame(
            {"p_purchase": chance, "expected_revenue": count * each.to_numpy()}, index=history.customer_id
        )

    def _ago(self, days: np.ndarray, history: History) -> np.ndarray:
        return ((day_number(history.end) - days + 0.5) // self.period.days).astype(int)

    def _periods(self, history: History) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The revenue of each customer's periods with a purchase, and each customer's x, t_x and n."""
        ago = self._ago(history.day, history)
        customer, ago, revenue = (
            values[history.purchase_rows] for values in (history.customer, ago, history.revenue)
        )
        is_first = np.diff(customer, prepend=-1) != 0
        starts = np.flatnonzero(is_first | (np.diff(ago, prepend=-1) != 0))
        active = pd.DataFrame(
            {"customer": customer[starts], "ago": ago[starts], "revenue": np.add.reduceat(revenue, starts)}
        )
        counted = active[~active["ago"].isin(self.closed) | is_first[starts]]
        seen = counted.groupby("customer")["ago"].agg(["size", "min", "max"])
        return active, pd.DataFrame(
            {"x": seen["size"] - 1, "t_x": seen["max"] - seen["min"], "n": seen["max"]}
        )


class TwoStageRevenue:
    """The two-stage model, with revenue for its target. A window that it had to shorten is scaled up."""

    def fit(self, history: History, horizon: Span) -> Self:
        history = _at_no_cost(history)
        window = Window.choose(history.start, history.end, horizon, Calendar(MONTH), _adjustments(history))
        self.model = TwoStageModel().fit(draw_samples(history, no_attributes(history), window), window)
        self.model.learn_season(history)
        self.stretch = horizon.days / window.length.days
        return self

    def predict(self, history: History) -> pd.DataFrame:
        scores = self.model.score(_at_no_cost(history), no_attributes(history)).set_index("customer_id")
        revenue = pd.DataFrame({"expected_revenue": scores["expected_profit"].clip(0) * self.stretch})
        return revenue.assign(p_purchase=scores["p_purchase"]) if self.stretch == 1 else revenue


def _adjustments(history: History) -> Adjustments:
    return Adjustments.fit(history, Business.of(history).trading)


def _at_no_cost(history: History) -> History:
    return replace(history, profit=history.revenue)
