"""The share of a customer's revenue that is profit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clv_pipeline.models.history import History


@dataclass(frozen=True)
class Margins:
    overall: float = 1.0
    costs_from: int = 0
    """The day number from which profit is known. Earlier purchases, which came without costs, say nothing of it."""

    @classmethod
    def fit(cls, history: History) -> Self:
        if not len(history):
            return cls()
        with_cost = history.day[history.is_purchase & (history.profit != history.revenue)]
        costs_from = int(with_cost.min()) if len(with_cost) else 0
        costed = history.is_purchase & (history.day >= costs_from)
        overall = min(float(history.profit[costed].sum() / history.revenue[costed].sum()), 1)
        return cls(overall, costs_from if (costed != history.is_purchase).any() else 0)

    def filled_in(self, history: History) -> History:
        """With the overall margin on the sales that came before any cost."""
        if not self.costs_from:
            return history
        uncosted = history.day < self.costs_from
        return replace(history, profit=np.where(uncosted, history.revenue * self.overall, history.profit))

    def of(self, history: History, pseudo_revenue: float) -> np.ndarray:
        """Per customer, shrunk towards everybody's. Refunds are taken to give up profit in the same proportion."""
        costed = history.is_purchase & (history.day >= self.costs_from)
        profit = history.total(history.profit * costed) + pseudo_revenue * self.overall
        return np.minimum(profit / (history.total(history.revenue * costed) + pseudo_revenue), 1)
