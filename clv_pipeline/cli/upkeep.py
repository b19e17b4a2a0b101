"""The commands for looking after a project: its state, and taking back a load or a customer."""

from pathlib import Path
from typing import Annotated

import typer

from clv_pipeline.cli.building import attempt
from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import say
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project


def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if anything is refused, failed, stale or late.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Show the last sale, the loads, what is stale and the failed checks.

    \b
    clv status
    """
    from clv_pipeline.cli.status import print_status

    if not print_status(Project.at(project)) and check:
        raise typer.Exit(1)


def unload(
    load: Annotated[str, typer.Argument(metavar="LOAD", help="Its number in `clv status`, or its file.")],
    project: ProjectOption = None,
) -> None:
    """Take a wrong load back, restore what it replaced, and rebuild.

    \b
    clv unload 7
    clv unload march-draft.csv
    """
    from clv_pipeline.engine.request import Request

    target = Project.at(project)
    outcome = attempt(target, Request(unload=load, tables=_built_tables(target)))
    if taken := outcome.unloaded:
        restored = f" The {taken.replaced:,} invoices that it replaced count again." if taken.replaced else ""
        say(f"Took back load {taken.load_id}, {Path(taken.file).name}.{restored}")
    outcome.raise_failures()


def forget(
    customer: Annotated[
        str, typer.Argument(metavar="CUSTOMER", help="An id, e-mail address or phone number.")
    ],
    project: ProjectOption = None,
) -> None:
    """Answer a deletion request. The revenue stays, without a customer. This cannot be undone.

    \b
    clv forget 17850
    clv forget ana@example.com
    """
    from clv_pipeline.defs.history import delete_runs_naming
    from clv_pipeline.defs.instance import project_instance
    from clv_pipeline.engine.request import Request
    from clv_pipeline.intake.ids import normalise_id
    from clv_pipeline.warehouse.deliveries import holding_forgotten
    from clv_pipeline.warehouse.publishing import old_copies

    target, customer_id = Project.at(project), normalise_id(customer)
    if customer_id is None:
        raise ClvError(f"{customer!r} is not a customer's id.")
    outcome = attempt(target, Request(forget=customer_id, tables=_built_tables(target)))
    if forgotten := outcome.forgotten:
        with project_instance(target) as instance:
            runs = delete_runs_naming(target, instance, forgotten.traces)
        stay = f"Their {forgotten.invoices:,} invoices stay, without a customer."
        say(f"Forgot the customer. {stay if forgotten.invoices else 'No invoice in the project was theirs.'}")
        if runs:
            say(f"Deleted {runs:,} runs that named them from Dagster's history.")
        say("Loading an old export will not bring them back. These are yours to clean:")
        held = [f"{path}, an old warehouse that another program has open" for path in old_copies(target)]
        others = [f"anything else in {target.inbox}", "exports, back-ups and copies of this project"]
        delivered = [f"{name}, which was written to a destination" for name in holding_forgotten(target)]
        for place in forgotten.files + held + delivered + others:
            say(f"  {place}")
    outcome.raise_failures()


def _built_tables(project: Project) -> list[str]:
    from clv_pipeline.catalog import catalog
    from clv_pipeline.warehouse.connection import published

    with published(project) as con:
        built = con.execute(
            "select distinct table_name from store.builds where fingerprint is not null"
        ).fetchall()
    return [name for name in catalog() if (name,) in built]
