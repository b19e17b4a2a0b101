"""What the budget's page says, for the year, the split and the scenario in its address."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from clv_pipeline.app.asking import Asked
from clv_pipeline.app.edition import Edition
from clv_pipeline.models.revenue.scenarios import LEVERS, MOST_CHANGE, Scenario
from clv_pipeline.questions.budget import Budget
from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.revenue import PARTS
from clv_pipeline.report.source import points
from clv_pipeline.report.words import money_axis, plain
from clv_pipeline.warehouse.connection import Row

SHOWN_GROUPS = 20
MOST_PERCENT = {lever: 100 if lever == "retention" else 100 * MOST_CHANGE for lever in LEVERS}


def asked_for(edition: Edition, given: Mapping[str, str]) -> tuple[Asked, Budget]:
    asked = Asked(given, ("year", "by", *LEVERS))
    changes = {lever: (asked.number(lever, -100, most) or 0) / 100 for lever, most in MOST_PERCENT.items()}
    year, by = (
        asked.one_of("year", [*map(str, edition.budgeter.years)]),
        asked.one_of("by", edition.groupings),
    )
    return asked, edition.budgeter.budget(int(year) if year else None, by or None, Scenario(**changes))


def page(edition: Edition, given: Mapping[str, str]) -> dict[str, Any]:
    """The template's variables."""
    asked, budget = asked_for(edition, given)
    figures = ["revenue", "last_year"]
    by_month = budget.rows.groupby("month")[figures].sum(min_count=1).reindex(budget.months["month"])
    by_month["revenue"] = by_month["revenue"].fillna(0)
    months = [
        _compared(f"{month.month:%B %Y}", *sums) | _range(month.low, month.high)
        for month, sums in zip(budget.months.itertuples(), by_month.to_numpy(), strict=True)
    ]
    total = _compared("The year", *by_month.sum(skipna=False)) | {"is_total": True}
    return {
        "asked": asked,
        "budget": budget,
        "years": edition.budgeter.years,
        "groupings": edition.groupings,
        "levers": LEVERS,
        "most_percent": MOST_PERCENT,
        "total": total,
        "months": [*months, total | _range(budget.low, budget.high)],
        "groups": _groups(budget.rows.groupby(budget.by, sort=False)[figures].sum(skipna=False))
        if budget.by
        else [],
        "effects": [
            {
                "lever": f"{plain(lever)} {100 * budget.scenario.changes[lever]:+g}%"
                if lever in LEVERS
                else "All together",
                "revenue": revenue,
                "worth": worth,
                "is_total": lever not in LEVERS,
            }
            for lever, revenue, worth in budget.effects.itertuples()
        ],
        "chart": _chart(budget),
    }


def _compared(name: str, now: float, then: float) -> Row:
    return {
        "label": name,
        "revenue": now,
        "last_year": None if math.isnan(then) else then,
        "change": now / then - 1 if then > 0 else None,
    }


def _range(low: float, high: float) -> Row:
    """What has been sold has none."""
    return {"low": low, "high": high} if low < high else {"low": None, "high": None}


def _groups(sums: pd.DataFrame) -> list[Row]:
    rows = [_compared(*row) for row in sums[:SHOWN_GROUPS].itertuples()]
    rest = sums[SHOWN_GROUPS:]
    return rows + (
        [_compared(f"{len(rest):,} more, in the workbook", *rest.sum(skipna=False))] if len(rest) else []
    )


def _chart(budget: Budget) -> Chart:
    rows = budget.months.assign(month=budget.months["month"].dt.date).to_dict("records")
    parts = {plots.Reference("Sold"): "sold"} | PARTS
    used = [part for part in parts.values() if any(row[part] for row in rows)] or ["sold"]
    series = {name: points(rows, "month", part) if part in used else [] for name, part in parts.items()}
    ranges = {row["month"]: (row["low"], row["high"]) for row in rows if row["low"] < row["high"]}
    best = max(rows, key=lambda row: row["revenue"])
    return Chart(
        f"{best['month']:%B %Y} is the largest month" if best["revenue"] > 0 else "The year has no revenue",
        "What was sold, and then the forecast. Lines span the 10% to 90% range.",
        plots.stacked_bars(series, ranges, Axis(""), Axis(money_axis("Revenue", budget.currency))),
    )
