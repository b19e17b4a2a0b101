"""The commands that change a project."""

import tempfile
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clv_pipeline.cli.files import file_options
from clv_pipeline.cli.options import ProjectOption, day_option, setting_options, with_groups
from clv_pipeline.cli.terminal import progress, say
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.settings import Settings

if TYPE_CHECKING:
    from clv_pipeline.engine.outcome import Outcome
    from clv_pipeline.engine.request import Request

DEMO_SOURCE = "simulated shop"


@with_groups(files=file_options, settings=setting_options(*Settings.options()))
def run(
    *,
    project: ProjectOption = None,
    as_of: Annotated[
        date | None, day_option(help="Answer as of this day, ignoring later sales. Not saved.")
    ] = None,
    files: dict[str, Any],
    settings: dict[str, str],
) -> None:
    """Load the files, build whatever is missing or stale, and print the answer.

    \b
    clv run sales.csv
    clv run 2023.csv 2024.csv --horizon "6 months" --margin 0.35
    clv run till.csv --column customer="Card no" --project till
    clv run --as-of 2024-06-30
    """
    from clv_pipeline.engine.request import Request

    _answer(Project.at(project), Request(**files, settings=settings, as_of=as_of))


@with_groups(files=file_options, settings=setting_options("currency"))
def load(
    *,
    project: ProjectOption = None,
    files: dict[str, Any],
    settings: dict[str, str],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be loaded, and write nothing.")
    ] = False,
) -> None:
    """Load files in the order given, all of them or none, without building the models.

    \b
    clv load january.csv february.csv
    clv load exports/ --dry-run
    clv load market-stall.csv --source stall
    clv load --customers members.csv
    """
    from clv_pipeline.catalog import LOAD, stages
    from clv_pipeline.engine.request import Request

    request = Request(**files, settings=settings, tables=stages()[LOAD])
    if not request.uploads:
        raise ClvError("Name a file to load: clv load FILE")
    if dry_run:
        from clv_pipeline.engine.run import rehearse

        with progress():
            outcome = rehearse(Project.at(project), request)
        _describe_loads(outcome, verb="Would load")
        say("Nothing was written.")
    else:
        outcome = execute(Project.at(project), request)
    for finding in (finding for built in outcome.built for finding in built.findings):
        say(f"Warning from {finding}")


def backfill(
    first: Annotated[date, day_option("--from", help="Periods that start on or after this day.")],
    last: Annotated[date, day_option("--to", help="Periods that start on or before this day.")],
    project: ProjectOption = None,
) -> None:
    """Build every partitioned table, models too, for a range of closed periods.

    \b
    clv backfill --from 2024-01-01 --to 2024-06-30
    """
    from clv_pipeline.catalog import catalog
    from clv_pipeline.engine.request import Request

    tables = [table.name for table in catalog().values() if table.partitioned]
    outcome = execute(Project.at(project), Request(tables=tables, periods=(first, last)))
    periods = sorted({period for built in outcome.built for period in built.figures if period})
    if periods:
        say(f"Built {len(outcome.built)} tables, for periods starting from {periods[0]} to {periods[-1]}.")
    else:
        say("Those periods are already up to date.")


def demo(
    project: Annotated[Path, typer.Option(metavar="DIR", help="The project folder.")] = Path("clv-demo"),
) -> None:
    """Run on a seeded, simulated shop.

    \b
    clv demo
    clv ui --project clv-demo
    """
    from clv_pipeline.engine.request import Request
    from clv_pipeline.models.simulate import Shop
    from clv_pipeline.warehouse.connection import published
    from clv_pipeline.warehouse.loads import all_loads

    target = Project.at(project)
    if target.warehouse.exists():
        with published(target) as con:
            if any(load.source != DEMO_SOURCE for load in all_loads(con)):
                raise ClvError(
                    f"{target.folder} holds other data. Give the demo its own folder with --project."
                )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo-shop.csv")
        Shop().sales().to_csv(path, index=False)
        _answer(target, Request(files=[path], source=DEMO_SOURCE))


def execute(project: Project, request: "Request") -> "Outcome":
    outcome = attempt(project, request)
    outcome.raise_failures()
    return outcome


def attempt(project: Project, request: "Request") -> "Outcome":
    """Carry out a request and say what was loaded. Dagster is started only if there is work to do."""
    from clv_pipeline.engine.planning import outcome_if_idle

    with progress():
        outcome = outcome_if_idle(project, request)
        if outcome is None:
            from clv_pipeline.defs.instance import run_in_dagster

            outcome = run_in_dagster(project, request)
    _describe_loads(outcome)
    for name, rows in outcome.delivered.items():
        say(f"Wrote {rows:,} rows to {name} in the destination.")
    return outcome


def _describe_loads(outcome: "Outcome", verb: str = "Loaded") -> None:
    from clv_pipeline.engine.account import account
    from clv_pipeline.report.summary import Heading

    for line in account(outcome, verb):
        say(line, bold=isinstance(line, Heading))


def _answer(project: Project, request: "Request") -> None:
    from clv_pipeline.catalog import METHODS, stages
    from clv_pipeline.cli.answer import print_answer

    outcome = attempt(project, request)
    if not (outcome.built or outcome.refusals or outcome.failures):
        say("Nothing is new: every table is up to date.")
    if outcome.timeline and not outcome.failures.keys() & stages().keys() - METHODS:
        print_answer(project, outcome.timeline)
    outcome.raise_failures()
    if outcome.refusals:
        raise ClvError("\n".join(outcome.refusals))
