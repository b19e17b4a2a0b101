"""A history reduced to its purchases, which is all that the forecast reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clv_pipeline.models.history import History
from clv_pipeline.periods import day_number

# A purchase that was wholly refunded keeps this share of its amount, since the spend model needs logs.
LEAST_KEPT = 0.05


@dataclass(frozen=True, eq=False)
class Purchases:
    """One row per purchase, sorted by customer and day. Days count from the business's first sale."""

    customer: np.ndarray
    day: np.ndarray
    paid: np.ndarray
    """Per row: the day's revenue."""
    amount: np.ndarray
    """Per row: that, less the refunds that came before the customer's next purchase."""
    plan: pd.Categorical | None
    count: np.ndarray
    """Per customer: the number of rows."""
    origin: int
    """The day number of day 0."""
    today: int
    """The last day covered."""

    @classmethod
    def of(cls, history: History) -> "Purchases":
        bought, origin = history.purchase_rows, day_number(history.start)
        refunds = np.flatnonzero(~history.is_purchase)
        refunds = refunds[refunds > history.first_row[history.customer[refunds]]]
        paid = history.revenue[bought]
        net = paid + np.bincount(np.searchsorted(bought, refunds) - 1, history.revenue[refunds], len(paid))
        return cls(
            customer=history.customer[bought],
            day=history.day[bought].astype(np.intp) - origin,
            paid=paid,
            amount=np.maximum(net, LEAST_KEPT * paid),
            plan=None if history.plan is None else history.plan[bought],
            count=history.purchases,
            origin=origin,
            today=day_number(history.end) - origin,
        )

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def first_row(self) -> np.ndarray:
        return np.cumsum(self.count) - self.count

    @cached_property
    def last_row(self) -> np.ndarray:
        return self.first_row + self.count - 1

    @cached_property
    def first_day(self) -> np.ndarray:
        return self.day[self.first_row]

    @cached_property
    def last_day(self) -> np.ndarray:
        return self.day[self.last_row]

    @cached_property
    def is_repeat(self) -> np.ndarray:
        return np.diff(self.customer, prepend=-1) == 0

    @property
    def past(self) -> tuple[int, int]:
        """The day numbers of day 0 and of today."""
        return self.origin, self.origin + self.today

    def ahead(self, days: int) -> tuple[int, int]:
        """The day numbers of the first and last of so many days from tomorrow."""
        return self.origin + self.today + 1, self.origin + self.today + days

    def total(self, per_row: np.ndarray) -> np.ndarray:
        """Per customer: the sum over their purchases."""
        return np.add.reduceat(per_row, self.first_row, dtype=float)

    def by_day(self, per_row: np.ndarray) -> np.ndarray:
        """Per day up to today: the sum over its purchases."""
        return np.bincount(self.day, per_row, self.today + 1)

    def latest(self, marked: np.ndarray) -> np.ndarray:
        """Per customer: their last marked row, or else their first row."""
        rows = np.where(marked | ~self.is_repeat, np.arange(len(marked)), 0)
        return np.maximum.accumulate(rows)[self.last_row]

    def since_first(self, per_day: np.ndarray) -> np.ndarray:
        """Per customer: the sum over the days after their first purchase."""
        running = np.cumsum(per_day)
        return running[-1] - running[self.first_day]
