"""The files that `clv run` and `clv load` take, and the options that say how to read them."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from clv_pipeline.cli.options import day_option
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ROLES, DateOrder, DecimalMark, Meaning, ReadOptions


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def file_options(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Sales files, oldest first; or folders or patterns."),
    ] = None,
    customers: Annotated[Path | None, _file("One row per customer, with any attributes.")] = None,
    merge: Annotated[Path | None, _file("Ids that are one customer: customer_id, same_as.")] = None,
    rates: Annotated[Path | None, _file("date, currency, rate: one unit's worth in --currency.")] = None,
    events: Annotated[Path | None, _file("first_day, last_day, name: promotions and closures.")] = None,
    spend: Annotated[
        Path | None, _file("date, channel, amount: what was spent on winning customers.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADER", help=f"Which column holds what. Roles: {', '.join(ROLES)}."),
    ] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="How to read dates such as 01/02/2024.")
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        typer.Option(metavar="MARK", help="The decimal mark in amounts: a point or a comma."),
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD=sale|refund|none", help="What a status means. Remembered."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Turn times in UTC into this zone's days, such as Europe/Paris."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="Another column to store in invoice_lines.")
    ] = None,
    source: Annotated[
        str, typer.Option(metavar="NAME", help="A till or system with its own invoice numbers.")
    ] = "",
    complete_through: Annotated[
        date | None, day_option(help="The export covers every sale up to this day.")
    ] = None,
    doubtful: Annotated[
        Literal["add", "replace"] | None,
        typer.Option(
            help="Where a row may be a new sale or a new version of a loaded one: count both, or the new."
        ),
    ] = None,
) -> dict[str, Any]:
    """The fields of a `Request` that these options set."""
    return {
        "files": files or [],
        "customers": customers,
        "merge": merge,
        "rates": rates,
        "events": events,
        "spend": spend,
        "read": ReadOptions(
            named_columns(column), date_order, decimal, tuple(keep or ()), _statuses(status), timezone
        ),
        "source": source,
        "complete_through": complete_through,
        "doubtful": doubtful,
    }


def named_columns(pairs: list[str] | None) -> dict[str, str]:
    columns = {}
    for pair in pairs or []:
        role, equals, header = pair.partition("=")
        role = role.strip().lower()
        if role not in ROLES or not equals:
            raise ClvError(
                f"--column cannot be {pair!r}: write ROLE=HEADER, with ROLE one of {', '.join(ROLES)}."
            )
        columns[role] = header
    return columns


def _statuses(pairs: list[str] | None) -> dict[str, Any]:
    statuses = {}
    for pair in pairs or []:
        word, _, meaning = pair.rpartition("=")
        if not word.strip() or meaning.strip().lower() not in get_args(Meaning):
            raise ClvError(f"--status cannot be {pair!r}: write WORD=sale, WORD=refund or WORD=none.")
        statuses[word] = meaning.strip().lower()
    return statuses
