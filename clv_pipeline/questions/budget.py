"""A fiscal year's revenue by month and by group: what was sold, and then the forecast."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clv_pipeline.common.offline import empty_database
from clv_pipeline.errors import ClvError
from clv_pipeline.models.revenue.projection import PARTS
from clv_pipeline.models.revenue.scenarios import Scenario
from clv_pipeline.periods import DAY, MONTH, YEAR, Calendar, Period
from clv_pipeline.project import Project
from clv_pipeline.questions.allocation import Allocation
from clv_pipeline.questions.fresh import fresh_context
from clv_pipeline.questions.levers import Levers
from clv_pipeline.questions.workbook import write_workbook
from clv_pipeline.report import facts
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.revenue import projection
from clv_pipeline.warehouse.connection import Row, another_connection
from clv_pipeline.warehouse.reading import drafted, write_rows

TABLES = ["revenue_totals", "revenue_bridge"]


@dataclass(frozen=True, eq=False)
class Budget:
    year: Period
    as_of: date
    by: str | None
    currency: str | None
    rows: pd.DataFrame
    """By `month` and any group: `revenue`, `last_year` and the `variance`. The last two need earlier sales."""
    months: pd.DataFrame
    """By `month`: what is `sold` already, the three parts of the forecast, and the `revenue`, `low` to `high`."""
    low: float
    high: float
    """The year's 80% range."""
    scenario: Scenario
    effects: pd.DataFrame
    """For each lever alone, and for `all` together: the change in the year's `revenue` and in today's customers'
    `lifetime_value`."""
    bridge: list[Row]
    tests: dict[str, Row]
    notes: list[str]

    @property
    def total(self) -> float:
        return float(self.months["revenue"].sum())

    def save(self, output: str | Path) -> None:
        """A workbook, or `rows` as CSV or Parquet, by the file's extension."""
        with drafted(Path(output)) as draft:
            if draft.suffix == ".xlsx":
                write_workbook(self, draft)
                return
            with empty_database() as con:
                con.register("budget", self.rows)
                write_rows(con, "select * replace (month::date as month) from budget", draft)


def budget(
    project: Project, year: int | None = None, by: str | None = None, scenarios: Iterable[str] = ()
) -> Budget:
    """`year` is the one in which the fiscal year starts. The default holds the day after the as-of date."""
    scenario = Scenario.parse(scenarios)
    with fresh_context(project, TABLES) as context:
        return Budgeter(context).budget(year, by, scenario)


class Budgeter:
    """Budgets of one forecast. It keeps whatever is slow to find, and several threads may use it."""

    def __init__(self, context: Context) -> None:
        self._context, self._totals, con = context, projection(context), context.con
        self._baseline = self._totals.scales.open * np.array(
            [self._totals.streams[name].daily for name in PARTS]
        )
        self._facts: dict[str, Any] = {
            "currency": facts.currency(con),
            "bridge": facts.revenue_bridge(con),
            "tests": facts.revenue_tests(con),
            "notes": facts.notes(con, "forecast_model", "revenue_model"),
        }
        self._years = Calendar(YEAR, context.settings.year_start)
        self._current = self._years.period_of(context.as_of + DAY)
        self.years = range(
            self._years.period_of(context.timeline.first_sale).start.year, self._current.start.year + 4
        )
        """Those in which a fiscal year with a budget starts."""
        self.allocation = cache(lambda by: Allocation(self._own_connection(), by))
        self.levers = cache(lambda: Levers(self._own_connection(), self._baseline.shape[1]))

    def budget(self, year: int | None, by: str | None, scenario: Scenario) -> Budget:
        as_of, chosen, allocation = self._context.as_of, self._fiscal_year(year), self.allocation(by)
        days = pd.date_range(as_of + DAY, periods=self._baseline.shape[1], unit="s")
        inside = (days >= pd.Timestamp(chosen.start)) & (days <= pd.Timestamp(chosen.end))
        factors, effects = self._effects(scenario, inside)
        ahead = pd.DataFrame((self._baseline * factors).T, days, list(PARTS)).resample("MS").sum()

        months = pd.date_range(YEAR.shift(chosen.start, -1), chosen.end, freq="MS", unit="s")
        sold, ahead = allocation.sold(months), ahead.reindex(months, fill_value=0)
        revenue = sold.add(allocation.forecast(ahead), fill_value=0)
        is_known = months >= pd.Timestamp(self._context.timeline.first_sale.replace(day=1))
        summary = ahead[12:].assign(sold=sold.sum(axis=1), revenue=revenue.sum(axis=1))

        def bounds(first: date, last: date, row: pd.Series) -> tuple[float, float]:
            """The forecast's own range, in proportion to what a scenario makes of it."""
            if last <= as_of:
                return row["sold"], row["sold"]
            made = self._totals.over([(max(first, as_of + DAY), last)]).iloc[0]
            scale = (row["revenue"] - row["sold"]) / made["total"] if made["total"] else 0
            return row["sold"] + scale * made["total_p10"], row["sold"] + scale * made["total_p90"]

        low, high = bounds(chosen.start, chosen.end, summary.sum())
        summary[["low", "high"]] = [
            bounds(day.date(), MONTH.end_after(day.date() - DAY), row) for day, row in summary.iterrows()
        ]
        return Budget(
            year=chosen,
            as_of=as_of,
            by=allocation.name,
            rows=_rows(revenue, is_known, allocation.name),
            months=summary.rename_axis("month").reset_index(),
            low=low,
            high=high,
            scenario=scenario,
            effects=effects,
            **self._facts,
        )

    def _own_connection(self) -> Context:
        return replace(self._context, con=another_connection(self._context.con))

    def _fiscal_year(self, year: int | None) -> Period:
        if year is None:
            return self._current
        if year not in self.years:
            raise ClvError(f"--year cannot be {year}: choose one from {self.years[0]} to {self.years[-1]}.")
        return self._years.period(self._current.number + year - self._current.start.year)

    def _effects(self, scenario: Scenario, inside: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
        """The scenario's factors on the baseline's daily parts, and what each lever changes."""
        factors, rows = np.ones(self._baseline.shape), {}
        alone = {lever: replace(Scenario(), **{lever: change}) for lever, change in scenario.changes.items()}
        for name, one in (alone | ({"all": scenario} if len(alone) > 1 else {})).items():
            factors, worth = self.levers().effect(one)
            rows[name] = (self._baseline * (factors - 1))[:, inside].sum(), worth
        return factors, pd.DataFrame.from_dict(rows, "index", columns=["revenue", "lifetime_value"])


def _rows(revenue: pd.DataFrame, is_known: np.ndarray, by: str | None) -> pd.DataFrame:
    """From two years of months by groups. The largest group comes first, and one without revenue is left out."""
    revenue = revenue.loc[:, revenue.ne(0).any()] if by else revenue.sum(axis=1).to_frame()
    revenue = revenue[revenue[12:].sum().sort_index().sort_values(ascending=False, kind="stable").index]
    now, before = revenue[12:].to_numpy(), np.where(is_known[:12, None], revenue[:12], np.nan)
    groups = {by: np.tile(revenue.columns, 12)} if by else {}
    figures = {"revenue": now.ravel(), "last_year": before.ravel(), "variance": (now - before).ravel()}
    return pd.DataFrame({"month": revenue.index[12:].repeat(now.shape[1]), **groups, **figures})
