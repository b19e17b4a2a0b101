"""The command that compares a treated group with a control group."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clv_pipeline.cli.files import named_columns
from clv_pipeline.cli.options import ProjectOption, day_option
from clv_pipeline.cli.terminal import say
from clv_pipeline.common.text import columns
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.project import Project

if TYPE_CHECKING:
    from clv_pipeline.models.segments.comparison import Estimate
    from clv_pipeline.questions.compare import Comparison


def compare(
    groups_file: Annotated[
        Path,
        typer.Argument(
            metavar="GROUPS_FILE",
            help="The treated customers, or both groups with a group column (treated, control).",
            exists=True,
            dir_okay=False,
        ),
    ],
    start: Annotated[date, day_option("--from", help="The day the treatment began.")],
    column: Annotated[
        list[str] | None, typer.Option(metavar="customer=HEADER", help="Which column holds the customer.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Compare treated and other customers: how the gap between them changed, and what that is worth.

    \b
    clv compare mailed.csv --from 2024-03-01
    """
    from clv_pipeline.questions import compare as step

    comparison = step.compare(Project.at(project), groups_file, start, ReadOptions(named_columns(column)))
    _print_groups(comparison)
    _print_worth(comparison)
    _print_matrices(comparison)
    say(
        "\nUnless the groups were picked at random, this shows association only: "
        "customers who were chosen may have done better or worse anyway."
    )


def _print_groups(comparison: "Comparison") -> None:
    control = "others" if comparison.control_is_everyone_else else "in the control group"
    say(
        f"{comparison.treated_customers:,} treated customers against {comparison.control_customers:,} "
        f"{control}, from {comparison.periods[0].start} to {comparison.periods[-1].end}."
    )
    if comparison.unknown_customers:
        say(
            f"Left out: {comparison.unknown_customers:,} in the file "
            f"with no purchase before {comparison.periods[-1].start}."
        )


def _print_matrices(comparison: "Comparison") -> None:
    cells, states = comparison.cells, list(map(str, comparison.names))
    rows = dict(list(cells.groupby("from_segment")))
    for group in ("treated", "control"):
        say(f"\n{group.capitalize()}: % moving from each state to each state", bold=True)
        lines = [
            [
                f"{state} {comparison.names[state]}",
                f"{row[f'{group}_transitions'].sum():,}",
                *(f"{100 * share:.1f}" for share in row[group]),
            ]
            for state, row in rows.items()
        ]
        say(columns(["from", "moves", *states], lines))

    say("\nTreated less control, in points, with 95% intervals (* leaves out zero)", bold=True)
    lines = []
    for state, row in rows.items():
        points = list((100 * row[["difference", "low", "high"]]).itertuples(index=False))
        lines.append([str(state), *(f"{'*' * (low * high > 0)}{value:+.1f}" for value, low, high in points)])
        lines.append(["", *(f"{low:+.1f}..{high:+.1f}" for _, low, high in points)])
    say(columns(["from", *states], lines))
    if missing := [str(state) for state in comparison.names if state not in rows]:
        say(f"Not compared, as one group was never seen leaving them: states {', '.join(missing)}.")


def _print_worth(comparison: "Comparison") -> None:
    def money(estimate: "Estimate", customers: int) -> str:
        value, low, high = (customers * float(x) for x in (estimate.value, estimate.low, estimate.high))
        return f"{value:+,.2f} ({low:+,.2f} to {high:+,.2f})"

    change, horizon = comparison.change, comparison.settings.horizon
    spans = {
        "Change in the gap, over one period": change,
        "  The gap before the treatment": comparison.beforehand,
        "  The gap since" if change else "The gap, over one period": comparison.next_period,
    }
    # What may be only chance, or only the groups' old difference, is not multiplied up.
    if (change or comparison.next_period).sign and not comparison.is_explained:
        spans[f"The {'change' if change else 'gap'} over {horizon}, if it lasts"] = comparison.over_horizon
    unit = f" ({comparison.currency})" if comparison.currency else ""
    say(comparison.verdict, bold=True)
    say(
        f"\nTreated less controls from the same segments, in discounted {comparison.money}{unit}, with 95% intervals",
        bold=True,
    )
    lines = [
        [span, money(each, 1), money(each, comparison.treated_customers)]
        for span, each in spans.items()
        if each
    ]
    say(columns(["", "per treated customer", "all treated customers"], lines))
