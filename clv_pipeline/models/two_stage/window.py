"""The base and prediction windows around a reference date: Figure 2 of the paper."""

from dataclasses import dataclass, field
from datetime import date
from typing import Self

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.adjustments import Adjustments
from clv_pipeline.periods import Calendar, Span


@dataclass(frozen=True)
class Window:
    """The base window ends on the reference date, and the prediction window of `length` follows it.

    Only the days on which the business was open count towards either.
    """

    length: Span
    reference: date
    base_days: int
    adjustments: Adjustments = field(default_factory=Adjustments)

    def is_whole_years(self, end: date) -> bool:
        is_unbroken = self.reference == self.length.as_of_before(end)
        return is_unbroken and self.length.unit == "month" and self.length.count % 12 == 0

    @classmethod
    def choose(
        cls, start: date, end: date, horizon: Span, calendar: Calendar, adjustments: Adjustments | None = None
    ) -> Self:
        """Predict the last `horizon` of a history or, if that is over half of it, half of its periods."""
        length, adjustments = horizon, adjustments or Adjustments()
        is_open = adjustments.is_open(start, end)
        if 2 * horizon.days > is_open.sum():
            periods = (len(calendar.closed(start, end)) - round((~is_open).sum() / calendar.length.days)) // 2
            if periods <= 0:
                raise NotEnoughData("the two-stage model needs two closed periods: a base and one to predict")
            half = Span(periods * calendar.length.count, calendar.length.unit)
            length = min(horizon, half, key=lambda span: span.days)
        reference = adjustments.as_of_before(length, end)
        return cls(length, reference, int(is_open[: max((reference - start).days + 1, 0)].sum()), adjustments)
