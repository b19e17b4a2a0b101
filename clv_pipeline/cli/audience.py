"""The command that lists customers to contact."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import say
from clv_pipeline.project import Project


def audience(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .csv file; a plain one may be .xlsx or .parquet."
        ),
    ],
    where: Annotated[
        str | None,
        typer.Option(
            metavar="SQL", help="A condition on customer_value, watchlist_status and the attributes."
        ),
    ] = None,
    format: Annotated[
        Literal["plain", "klaviyo", "meta", "google"],
        typer.Option(help="For Meta and Google Ads, contact details are hashed."),
    ] = "plain",
    cost_per_contact: Annotated[
        float | None, typer.Option(metavar="X", help="Keep only those whom it pays to contact at this cost.")
    ] = None,
    uplift: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="What a contact adds to expected profit. The default is 0.1."),
    ] = None,
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Set this share aside as a control group.")
    ] = None,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="The country of customers who have none, such as GB.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Write customers to contact, leaving out those who opted out.

    \b
    clv audience --where "watchlist_status = 'late'" --holdout 0.2 --output late.csv
    clv audience --where "lifetime_value > 500" --format meta --output best.csv
    """
    from clv_pipeline.questions.audience import selection

    found = selection.audience(
        Project.at(project), output, where, format, cost_per_contact, uplift, holdout, country
    )
    say(f"Wrote {len(found.rows):,} of {found.selected:,} selected customers to {output}.")
    for reason, count in found.left_out.items():
        say(f"  Left out: {count:,} {reason}.")
    for note in found.notes:
        say(note)
