"""What a chart is drawn from: the published tables, for one period."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.periods import PERIOD_NAMES, Span
from clv_pipeline.report.facts import Earnings, currency, earnings
from clv_pipeline.report.plots import Reference, Series
from clv_pipeline.report.words import counted, money, money_axis
from clv_pipeline.warehouse.connection import Row, records, scalar

BINS = 25


@dataclass(frozen=True)
class Distribution:
    mean: float
    median: float
    bins: list[tuple[float, float, int]]
    left_out: str
    """A sentence on the values that the bins omit, if there are any."""


@dataclass
class Source:
    con: DuckDBPyConnection
    period: date | None
    """It may be None for a table without partitions."""

    def rows(self, sql: str) -> list[Row]:
        """The rows of a query, which must aggregate or sample customers. `$1` is the period."""
        return records(self.con, sql, *([self.period] if "$1" in sql else []))

    def bins(self, values: str, low: float, high: float) -> list[tuple[float, float, int]]:
        """(from, to, count) for a query's `value`s from `low` to `high`, in bins of equal width."""
        width = (high - low) / BINS or abs(high) / BINS or 1
        counts = self.rows(
            f"""select least(floor((value - {low:.17e}) / {width:.17e}), {BINS - 1})::int as bin, count(*) as count
                from ({values}) where value between {low:.17e} and {high:.17e} group by all order by all"""
        )
        found = dict(points(counts, "bin", "count"))
        return [(low + i * width, low + (i + 1) * width, found.get(i, 0)) for i in range(BINS)]

    def distribution(self, values: str) -> Distribution:
        """The distribution of a query's `value`s, without the far tails that would squash the rest into one bin."""
        (found,) = self.rows(
            f"""select count(*) as count, avg(value) as mean, quantile_disc(value, [0.005, 0.98]) as ends,
                       median(value) as median
                from ({values})"""
        )
        low, high = found["ends"]
        bins = self.bins(values, low, high)
        outside = found["count"] - sum(count for *_, count in bins)
        left_out = f"Not shown: {outside:,} outside {money(low)} to {self.money(high)}." if outside else ""
        return Distribution(found["mean"], found["median"], bins, left_out)

    @cached_property
    def span(self) -> Span:
        """The length of a period."""
        days = scalar(self.con, "select max(period_end - period) + 1 from calendar")
        return min(PERIOD_NAMES, key=lambda span: abs(span.days - days))

    @property
    def unit(self) -> str:
        """A period in a word that takes an s: "month", or "2-month period"."""
        name = PERIOD_NAMES[self.span]
        return name if name.isalpha() else f"{self.span.count}-month period"

    @cached_property
    def earnings(self) -> Earnings:
        return earnings(self.con)

    @cached_property
    def code(self) -> str | None:
        return currency(self.con)

    def money(self, amount: float) -> str:
        return money(amount, self.code)

    def money_axis(self, what: str) -> str:
        return money_axis(what, self.code)

    def count(self, periods: int) -> str:
        return counted(periods, self.unit)


def points(rows: list[Row], x: str, y: str) -> list[tuple[Any, Any]]:
    return [(row[x], row[y]) for row in rows]


def compared(rows: list[Row], x: str, actual: str | None, model: str, naive: str | None) -> Series:
    """These columns, under the same names and in the same colours on every chart."""
    columns = {Reference("Actual"): actual, "Model": model, "Same as last time": naive}
    return {name: points(rows, x, column) if column else [] for name, column in columns.items()}


def against(predicted: float, actual: float, code: str | None = None) -> str:
    """How a prediction missed, to follow "was": "4% too high"."""
    if actual <= 0:
        return f"{money(predicted, code)}, against an actual {money(actual, code)}"
    error = predicted / actual - 1
    return "within 1%" if abs(error) < 0.01 else f"{abs(error):.0%} too {'high' if error > 0 else 'low'}"
