"""The base and prediction windows around a reference date: Figure 2 of the paper."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.periods import Calendar, Span


@dataclass(frozen=True)
class Window:
    """The base window ends on the reference date, and the prediction window of `length` follows it."""

    length: Span
    reference: date
    base_days: int

    @property
    def is_whole_years(self) -> bool:
        return self.length.unit == "month" and self.length.count % 12 == 0

    @classmethod
    def choose(cls, start: date, end: date, horizon: Span, calendar: Calendar) -> Self:
        """Predict the last `horizon` of a history or, if that is over half of it, half of its periods."""
        length = horizon
        if 2 * horizon.days > (end - start).days + 1:
            periods = len(calendar.closed(start, end)) // 2
            if periods == 0:
                raise NotEnoughData("the two-stage model needs two closed periods: a base and one to predict")
            half = Span(periods * calendar.length.count, calendar.length.unit)
            length = min(horizon, half, key=lambda span: span.days)
        reference = length.as_of_before(end)
        return cls(length, reference, (reference - start).days + 1)
