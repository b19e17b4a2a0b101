"""Axes: how values are placed along one in Vega-Lite, and how a tooltip words them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from clv_pipeline.report.words import money

Spec = dict[str, Any]
"""A part of a Vega-Lite specification."""

_SHORT = "abs(datum.value) < 1000 ? format(datum.value, '~g') : replace(format(datum.value, '~s'), 'G', 'B')"


@dataclass(frozen=True)
class Axis:
    title: str
    percent: bool = False
    whole: bool = False
    log: bool = False
    zero: bool = True

    def encoding(self, field: str, values: Sequence[Any]) -> Spec:
        """For numbers, for dates, or for labels in the order given."""
        axis: Spec = {"title": self.title or None}
        if isinstance(values[0], str):
            scale = {"domain": list(dict.fromkeys(values))}
            return {"field": field, "type": "ordinal", "scale": scale, "axis": axis | {"labelLimit": 170}}
        if isinstance(values[0], date):
            is_long = (max(values) - min(values)).days > 150
            axis |= {"format": "%b %Y" if is_long else "%-d %b", "tickCount": 6}
            return {"field": field, "type": "temporal", "scale": {"type": "utc"}, "axis": axis}
        axis |= {"tickCount": 5} | ({"format": "~%"} if self.percent else {"labelExpr": _SHORT})
        return {
            "field": field,
            "type": "quantitative",
            "scale": {"type": "log", "nice": False} if self.log else {"zero": self.zero},
            "axis": axis | ({"tickMinStep": 1} if self.whole else {}),
        }

    def words(self, value: Any) -> str:
        if isinstance(value, date):
            return f"{value.day} {value:%b %Y}"
        if isinstance(value, str):
            return value
        return f"{value:z.1%}" if self.percent else f"{value:z,.0f}" if self.whole else money(value)

    def said(self, value: Any) -> str:
        return f"{self.title}: {self.words(value)}" if self.title else self.words(value)


CUSTOMERS, BUYERS = Axis("Customers", whole=True), Axis("Buyers", whole=True)


def date_labels(days: Iterable[date]) -> dict[date, str]:
    """In order, each as briefly as tells them apart: "2024", "Mar 2024" or "4 Mar 2024"."""
    ordered = sorted(set(days))
    if any(day.day > 1 for day in ordered):
        return {day: f"{day.day} {day:%b %Y}" for day in ordered}
    is_yearly = len(ordered) > 1 and all(day.month == 1 for day in ordered)
    return {day: f"{day:%Y}" if is_yearly else f"{day:%b %Y}" for day in ordered}
