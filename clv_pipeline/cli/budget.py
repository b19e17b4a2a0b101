"""The command that gives a fiscal year's budget."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import say
from clv_pipeline.common.text import columns, money
from clv_pipeline.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from clv_pipeline.questions.budget import Budget

SHOWN_GROUPS = 20


def budget(
    year: Annotated[
        int | None,
        typer.Option(
            metavar="YYYY", help="The year in which the fiscal year starts. The default is the current one."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Such as country, channel, source or category.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LEVER=CHANGE", help="retention, frequency, price or new_customers, as in price=+8%."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .xlsx, .csv or .parquet file.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Show a fiscal year's revenue by month: what was sold, and then the forecast.

    \b
    clv budget --year 2025 --by country --output budget.xlsx
    clv budget --scenario price=+8% --scenario retention=-10%
    """
    from clv_pipeline.questions import budget as step

    found = step.budget(Project.at(project), year, by, scenario or [])
    if output:
        found.save(output)
    unit = f", in {found.currency}" if found.currency else ""
    say(
        f"Revenue from {found.year.start} to {found.year.end}{unit}, with sales up to {found.as_of}",
        bold=True,
    )
    months = found.rows.groupby(found.rows["month"].dt.strftime("%Y-%m"))[["revenue", "last_year"]].sum(
        min_count=1
    )
    _print_table("Month", months)
    if found.low < found.high:
        say(f"  80% range of the year: {money(found.low)} to {money(found.high)}.")
    if found.by:
        groups = found.rows.groupby(found.by, sort=False)[["revenue", "last_year"]].sum(skipna=False)
        if len(rest := groups[SHOWN_GROUPS:]):
            groups = groups[:SHOWN_GROUPS].copy()
            groups.loc[f"{len(rest):,} others"] = rest.sum(skipna=False)
        say()
        _print_table(found.by.capitalize(), groups)
    _print_effects(found)
    if output:
        say(f"\nWrote {output}.")


def _print_table(label: str, rows: "pd.DataFrame") -> None:
    def cells(name: str, now: float, then: float) -> list[str]:
        return [
            name,
            money(now),
            "" if math.isnan(then) else money(then),
            f"{now / then - 1:+z.1%}" if then > 0 else "",
        ]

    lines = [cells(*row) for row in rows.itertuples()] + [cells("Total", *rows.sum(skipna=False))]
    say(columns([label, "Revenue", "Last year", "Variance"], lines))


def _print_effects(found: "Budget") -> None:
    from clv_pipeline.models.revenue.scenarios import LEVERS

    if not len(found.effects):
        return
    say("\nWhat the scenario changes", bold=True)
    lines = [
        [
            f"{lever} {found.scenario.changes[lever]:+.1%}" if lever in LEVERS else "All together",
            *("+" * (change > 0) + money(change) for change in changes),
        ]
        for lever, *changes in found.effects.itertuples()
    ]
    say(columns(["", "The year's revenue", "Today's customers' lifetime value"], lines))
    for lever in found.scenario.changes:
        say(f"  {lever}: {LEVERS[lever]}")
