"""What `clv status` prints."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Scope, catalog
from clv_pipeline.cli.terminal import say
from clv_pipeline.common.text import columns
from clv_pipeline.engine.account import file_total
from clv_pipeline.engine.collecting import standing_refusals
from clv_pipeline.engine.failures import standing_failures
from clv_pipeline.engine.freshness import freshness
from clv_pipeline.engine.planning import plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.staleness import stale_loads
from clv_pipeline.project import Project
from clv_pipeline.report.words import counted
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.builds import standing_warnings
from clv_pipeline.warehouse.connection import published, scalar, table_names
from clv_pipeline.warehouse.deliveries import undelivered
from clv_pipeline.warehouse.inbox import arrivals
from clv_pipeline.warehouse.loads import all_loads

SHOWN_LOADS = 20


def print_status(project: Project) -> bool:
    """Returns whether all is well. Warnings about the models' quality do not count against that."""
    settings = project.settings()
    failed = standing_failures(project)
    if failed and not project.warehouse.exists():
        _section("Failed runs", failed)
        return False
    with published(project) as con:
        fresh = freshness(con, settings.schedule)
        say(str(fresh or "No sales are loaded."))
        _loads(con)
        waiting = [
            found.name for found in arrivals(project, con) if found.upload.path.is_relative_to(project.inbox)
        ]
        _section("Waiting in the inbox", waiting)
        refused = standing_refusals(project, con)
        stale = _stale(con, settings) if fresh else []
        _section("Refused", refused)
        _section("Failed runs", failed)
        _section("Stale", stale, "Nothing.")
        _section("Missing", _missing(con))
        _section("Not yet in the destination", behind := undelivered(project, con))
        # A check that warns in many periods is shown once, for the latest of them.
        warnings = {(found.table.name, found.check): found for found in standing_warnings(con)}
        _section("Failed checks", [f"Warning from {found}" for found in warnings.values()], "None.")
    return bool(fresh and fresh.is_fresh) and not (failed or refused or stale or behind)


def _section(title: str, lines: list[str], otherwise: str | None = None) -> None:
    if lines or otherwise:
        say(f"\n{title}", bold=True)
        say("\n".join(f"  {line}" for line in "\n".join(lines or [str(otherwise)]).splitlines()))


def _loads(con: DuckDBPyConnection) -> None:
    loads = all_loads(con)
    say(f"\nLoads{f' (the last {SHOWN_LOADS} of {len(loads):,})' * (len(loads) > SHOWN_LOADS)}", bold=True)
    rows = [
        [
            str(load.load_id),
            f"{load.loaded_at:%Y-%m-%d %H:%M}",
            Path(load.file).name + " (taken back)" * load.unloaded,
            load.source if load.kind == "sales" else f"({load.kind})",
            f"{load.reading.rows:,}",
            f"{load.replaced:,}",
            file_total(load.reading) if load.kind == "sales" else "",
        ]
        for load in loads[-SHOWN_LOADS:]
    ]
    say(columns(["No.", "When", "File", "Source", "Rows", "Replaced", "Revenue"], rows, left=(1, 2, 3)))


def _stale(con: DuckDBPyConnection, settings: Settings) -> list[str]:
    if stale_loads(con, settings):
        return [
            "Everything, since an upgrade, a new currency or a run as of another day. `clv run` rebuilds it."
        ]
    alike: dict[str, list[str]] = {}
    for task in plan(con, settings, Request())[2]:
        keys = [period.key for period in task.periods]
        when = f"{len(keys)} periods, {keys[0]} to {keys[-1]}" if len(keys) > 1 else "".join(keys) or "Whole"
        alike.setdefault(when, []).append(task.table.name)
    lines = [f"{when}: {', '.join(names)}" for when, names in alike.items()]
    return [*lines, "`clv run` rebuilds these."] if lines else []


def _missing(con: DuckDBPyConnection) -> list[str]:
    """What Dagster shows as missing partitions. A run builds the models for the latest period alone."""
    if "calendar" not in table_names(con):
        return []
    names = [table.name for table in catalog().values() if table.scope is Scope.LATEST_PERIOD]
    count, first, last = scalar(
        con,
        """select (count(distinct period), min(period), max(period)) from calendar
           where is_closed and period < (select max(period) from calendar where is_closed) and period not in (
               select period from store.builds where table_name in ? group by all having count(*) = ?)""",
        names,
        len(names),
    )
    command = f"`clv backfill --from {first} --to {last}` builds them"
    return [f"The models of {counted(count, 'earlier period')}. {command}."] if count else []
