"""A history reduced to its purchases, which is all that the forecast reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clv_pipeline.models.forecast.trading import CLOSED, Trading
from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR, day_number, month_numbers

# A purchase that was wholly refunded keeps this share of its amount, since the spend model needs logs.
LEAST_KEPT = 0.05


@dataclass(frozen=True, eq=False)
class Purchases:
    """One row per purchase, sorted by customer and day. Days count from the business's first sale."""

    customer: np.ndarray
    day: np.ndarray
    amount: np.ndarray
    """Per row: revenue less the refunds that came before the customer's next purchase."""
    count: np.ndarray
    """Per customer: the number of rows."""
    origin: int
    """The day number of day 0."""
    today: int
    """The last day covered."""
    trading: Trading

    @classmethod
    def of(cls, history: History, trading: Trading | None = None) -> "Purchases":
        """`trading` is the whole business's, and must be given when the history is too small to show it."""
        bought, origin = history.is_purchase, day_number(history.start)
        latest_purchase = np.cumsum(bought) - 1
        since_first = np.arange(len(bought)) >= history.first_row[history.customer]
        net = np.bincount(latest_purchase[since_first], history.revenue[since_first])
        return cls(
            customer=history.customer[bought],
            day=history.day[bought].astype(np.intp) - origin,
            amount=np.maximum(net, LEAST_KEPT * history.revenue[bought]),
            count=history.purchases,
            origin=origin,
            today=day_number(history.end) - origin,
            trading=trading or Trading.of(history),
        )

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def first_row(self) -> np.ndarray:
        return np.cumsum(self.count) - self.count

    @cached_property
    def first_day(self) -> np.ndarray:
        return self.day[self.first_row]

    @cached_property
    def last_day(self) -> np.ndarray:
        return self.day[self.first_row + self.count - 1]

    @cached_property
    def months(self) -> np.ndarray:
        """Per day up to today: its month number."""
        return month_numbers(self.origin, self.origin + self.today)

    @cached_property
    def exposure(self) -> np.ndarray:
        """Per day up to today: whether the business was open."""
        exposure = self.trading.exposure(self.origin, self.origin + self.today)
        exposure[len(exposure) - self.trading.days_waiting(self.origin + self.today) :] = CLOSED
        return exposure

    def exposure_ahead(self, days: int) -> np.ndarray:
        """The same from tomorrow. A closure lies ahead only when a past cut-off is replayed."""
        return self.trading.exposure(self.origin + self.today + 1, self.origin + self.today + days)

    def pace(self, season: list[float]) -> np.ndarray:
        """Per day up to today: the ordinary years of buying that it stands for."""
        return self.daily(season) * self.exposure / DAYS_PER_YEAR

    def months_ahead(self, days: int) -> np.ndarray:
        """Per day from tomorrow: its calendar month, 0 to 11."""
        return month_numbers(self.origin + self.today + 1, self.origin + self.today + days) % 12

    def daily(self, by_calendar_month: np.ndarray | list[float]) -> np.ndarray:
        """Per day up to today: the value of its calendar month."""
        return np.asarray(by_calendar_month)[self.months % 12]

    def total(self, per_row: np.ndarray) -> np.ndarray:
        """Per customer: the sum over their purchases."""
        return np.bincount(self.customer, per_row, len(self))

    def since_first(self, per_day: np.ndarray) -> np.ndarray:
        """Per customer: the sum over the days after their first purchase."""
        running = np.cumsum(per_day)
        return running[-1] - running[self.first_day]
