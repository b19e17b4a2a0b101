"""How the three published methods read odd sales: by the forecast's rules for one-offs, costs and closures."""

from dataclasses import dataclass, field
from datetime import date
from typing import Self

import numpy as np

from clv_pipeline.models.forecast.margins import Margins
from clv_pipeline.models.forecast.one_offs import find_ceiling, without_one_offs
from clv_pipeline.models.history import History
from clv_pipeline.models.level.trading import Trading, covered
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.periods import DAY, Span, day_number


@dataclass(frozen=True)
class Adjustments:
    """The default takes every sale at face value."""

    ceiling: float | None = None
    """The most that a one-off amount counts for."""
    margins: Margins = field(default_factory=Margins)
    closures: list[tuple[int, int]] = field(default_factory=list)
    """The day numbers of the first and last day of each."""

    @classmethod
    def fit(cls, history: History, trading: Trading) -> Self:
        ceiling = find_ceiling(history)
        closures = trading.pauses(day_number(history.start), day_number(history.end), TUNING)
        return cls(ceiling, Margins.fit(without_one_offs(history, ceiling)), closures)

    def amounts(self, history: History) -> History:
        """With one-offs cut down, and with a profit for the sales that came before any cost."""
        return without_one_offs(self.margins.filled_in(history), self.ceiling)

    def is_open(self, first: date, last: date) -> np.ndarray:
        """Per day from `first` to `last`."""
        return ~covered(day_number(first), day_number(last), self.closures)

    def open_days_after(self, days: np.ndarray, end: date) -> np.ndarray:
        """For each day number: the days on which the business has since been open, up to `end`."""
        today = day_number(end)
        since = today - days
        for first, last in self.closures:
            since = since - (min(last, today) - np.maximum(days, first - 1)).clip(0)
        return since

    def as_of_before(self, span: Span, end: date) -> date:
        """The day before the stretch that ends on `end` and has as many open days as the span has days."""
        day = span.as_of_before(end)
        for first, last in sorted(self.closures, reverse=True):
            if first <= day_number(end) and last > day_number(day):
                day -= (min(last, day_number(end)) - first + 1) * DAY
        return day
