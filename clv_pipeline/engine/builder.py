"""Building one table: run its step, write the rows, check them, and record what was built."""

import importlib
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Scope, Table, catalog
from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.engine.checks import CheckFailed, run_checks
from clv_pipeline.engine.outcome import Built
from clv_pipeline.engine.recipes import recipe
from clv_pipeline.engine.staleness import Task, start_of
from clv_pipeline.errors import NotEnoughData
from clv_pipeline.periods import Period
from clv_pipeline.steps.context import Context, Rows, statements
from clv_pipeline.warehouse.builds import Finding
from clv_pipeline.warehouse.connection import EACH_SHARD, drop_tables, records, table_names
from clv_pipeline.warehouse.shards import listed, place


def set_variables(context: Context) -> None:
    """Give the connection what SQL models may use; see `steps.context`."""
    settings, calendar = context.settings, context.calendar
    variables = {
        "as_of": context.as_of,
        "month_end": context.month_end,
        "margin": settings.margin,
        "discount_rate": settings.discount_rate,
        "period_days": float(calendar.length.days),
        "horizon_days": float(settings.horizon.days),
        "horizon_periods": calendar.periods_in(settings.horizon),
    }
    for name, value in variables.items():
        context.con.execute(f"set variable {name} = ?", [value])


def prepare(context: Context) -> None:
    """Create missing tables, and drop periods that are not closed."""
    con = context.con
    set_building(con, context.periods)
    gone = "period not in (select period from building)"
    held = f"from store.builds where fingerprint is not null and period is not null and {gone} limit 1"
    reopened = con.execute(held).fetchall()
    stored = _stored_columns(con)
    for table in catalog().values():
        if table.partitioned:
            _ensure_table(context, table, stored.get(table.stored_as, []))
            if reopened:
                _delete_periods(context, table, gone)
    con.execute(f"delete from store.warnings where period is not null and {gone}")
    con.execute(f"update store.builds set fingerprint = null where period is not null and {gone}")


def make_room(con: DuckDBPyConnection, tasks: list[Task]) -> None:
    """Drop the tables to be rebuilt whole. Only after a checkpoint do their successors reuse the space."""
    whole = {task.table.name for task in tasks if not task.table.partitioned and task.built_through is None}
    if drop_tables(con, whole):
        con.execute("checkpoint warehouse")


def drop_derived(con: DuckDBPyConnection, keep: Collection[str] = ()) -> None:
    """Drop what was built, and what it noted and warned of. Backfilled periods are remembered, to be built again."""
    drop_tables(con, set(table_names(con)) - set(keep))
    others = "table_name not in (select unnest($1::varchar[]))"
    con.execute(f"delete from store.warnings where {others}", [list(keep)])
    con.execute(f"update store.builds set fingerprint = null, notes = [] where {others}", [list(keep)])


def set_building(con: DuckDBPyConnection, periods: Collection[Period]) -> None:
    con.execute(
        """create or replace temp table building as
           select unnest(?::date[]) as period, unnest(?::date[]) as period_end,
                  unnest(?::integer[]) as period_number""",
        [[one.start for one in periods], [one.end for one in periods], [one.number for one in periods]],
    )


def compute(context: Context, table: Table, periods: list[Period]) -> None:
    """Run the table's SQL or step, and add the rows to it."""
    if table.is_view:
        context.con.execute(f"create or replace view {table.stored_as} as {table.sql}")
    else:
        given = replace(
            context, settings=context.settings.only(recipe(table.name).settings), table=table.name
        )
        (context.workers.write if context.workers else write)(
            given, table, _run_step(given, table, periods), periods
        )


def build(context: Context, task: Task) -> Built:
    con, table, periods, started = context.con, task.table, task.periods, time.monotonic()
    for name in task.absent:  # on this connection alone, an empty table hides the stale one
        con.execute(f"create or replace temp table {name} ({_columns(catalog()[name])})")
    without = sorted({catalog()[name].stage for name in task.absent if name in table.inputs})
    done_without = [f"The {stage} stage failed, so {table.name} was built without it." for stage in without]
    turn_to = lru_cache(maxsize=1)(lambda *chosen: set_building(con, chosen))
    turn_to(*periods)
    # A shard's file cannot be added to.
    built_through = None if _in_shards(context, table) else task.built_through
    con.execute("set variable built_through = ?", [built_through])
    if built_through is None and not table.is_view:
        _clear(context, table)
    elif built_through:
        con.execute(f"delete from {table.name} where {table.touched_rows}")
        table = table.model_copy(update={"sql": f"from ({table.sql}\n) where {table.touched_rows}"})
    notes: dict[date | None, list[str]] = {}
    aside: set[date | None] = set()
    for group in [[period] for period in periods] if table.scope is Scope.LATEST_PERIOD else [periods]:
        key = group[-1].start if group else None
        step_context = replace(context, without=without, notes=notes.setdefault(key, [*done_without]))
        turn_to(*group)
        try:
            if table.scope is Scope.LATEST_PERIOD:
                _follow_inputs_aside(con, table, group[0])
            compute(step_context, table, group)
        except NotEnoughData as reason:
            _clear(context, table)
            notes[key] = [str(reason)]
            aside |= {period.start for period in group} or {None}

    turn_to(*(period for period in periods if period.start not in aside))
    findings = [] if None in aside else run_checks(con, table, in_shards=_in_shards(context, table))
    if any(finding.blocks for finding in findings):
        raise CheckFailed(findings)
    turn_to(*periods)
    _record(con, task, notes, aside, findings)
    return Built(
        task.table,
        figures(con, task.table, task.periods),
        notes,
        findings,
        time.monotonic() - started,
        task.absent,
    )


def _run_step(context: Context, table: Table, periods: list[Period]) -> Rows:
    if table.module is None:
        return str(table.sql)
    step = getattr(importlib.import_module(table.module), table.name)
    arguments: dict[Scope, list[Any]] = {Scope.EVERY_PERIOD: [periods], Scope.LATEST_PERIOD: periods}
    rows: Rows = step(context, *arguments.get(table.scope, []))
    return rows


def _follow_inputs_aside(con: DuckDBPyConnection, table: Table, period: Period) -> None:
    for (reason,) in con.execute(
        "select notes[1] from store.builds where stepped_aside and table_name in ? and period = ? and len(notes) > 0",
        [list(table.inputs), period.start],
    ).fetchall():
        raise NotEnoughData(reason)


def _columns(table: Table) -> str:
    return ", ".join(f"{quoted(name)} {column.type}" for name, column in table.stored_columns.items())


def create_table(con: DuckDBPyConnection, table: Table) -> None:
    con.execute(f"create or replace table {table.stored_as} ({_columns(table)})")


def _stored_columns(con: DuckDBPyConnection) -> dict[str, list[tuple[str, str]]]:
    return dict(
        con.execute(
            """select schema_name || '.' || table_name, list((column_name, data_type) order by column_index)
               from duckdb_columns() where database_name = 'warehouse' group by all"""
        ).fetchall()
    )


def _ensure_table(context: Context, table: Table, found: list[tuple[str, str]]) -> None:
    """Start a partitioned table afresh when it is missing, or when an upgrade has changed its columns."""
    con = context.con
    declared = [(name, str(con.sqltype(column.type))) for name, column in table.stored_columns.items()]
    if declared != (found[: len(declared)] if table.extra_columns else found):
        _empty(context, table)
        con.execute("update store.builds set fingerprint = null where table_name = ?", [table.name])


def _in_shards(context: Context, table: Table) -> bool:
    return table.is_sharded and context.workers is not None


def _empty(context: Context, table: Table) -> None:
    if _in_shards(context, table):
        place(context.con, table.stored_as, [])
    create_table(context.con, table)


def _clear(context: Context, table: Table) -> None:
    """Remove the rows being built."""
    if table.partitioned:
        _delete_periods(context, table, "period in (select period from building)")
    else:
        _empty(context, table)


def _delete_periods(context: Context, table: Table, condition: str) -> None:
    """With none left, the table also sheds its extra columns."""
    con = context.con
    if _in_shards(context, table):
        shards = [shard for shard in listed(con) if shard.relation == table.stored_as]
        held = sorted({start for shard in shards for start in shard.periods or ()})
        left = con.execute(
            f"from (select unnest(?::date[]) as period) where not ({condition})", [held]
        ).fetchall()
        kept = [replace(one, periods=[day for day in one.periods or () if (day,) in left]) for one in shards]
        if left:
            place(con, table.stored_as, [shard for shard in kept if shard.periods])
            return
    elif con.execute(f"from {table.name} where not ({condition}) limit 1").fetchall():
        con.execute(f"delete from {table.name} where {condition}")
        return
    _empty(context, table)


def write(context: Context, table: Table, rows: Rows, periods: list[Period]) -> None:
    con = context.con
    for sql in statements(context, rows):
        if table.scope is Scope.LATEST_PERIOD or table.extra_columns:
            given = {name: kind for name, kind, *_ in con.execute(f"describe {sql}").fetchall()}
            if table.extra_columns:
                _add_columns(con, table, given)
            if table.partitioned and "period" not in given:
                sql = f"select date {literal(periods[-1].start)} as period, * from ({sql}\n)"
        con.execute(f"insert into {table.name} by name ({sql}\n)")


def _add_columns(con: DuckDBPyConnection, table: Table, given: dict[str, str]) -> None:
    existing = con.table(table.name).columns
    added = [
        f"null::{'VARCHAR' if kind.startswith('ENUM') else kind} as {quoted(name)}"
        for name, kind in given.items()
        if name not in existing
    ]
    if added:  # Each `alter table` would take longer than copying the few rows that there are.
        con.execute(
            f"create or replace table {table.stored_as} as select *, {', '.join(added)} from {table.name}"
        )


def _record(
    con: DuckDBPyConnection,
    task: Task,
    notes: dict[date | None, list[str]],
    aside: set[date | None],
    findings: list[Finding],
) -> None:
    name = task.table.name
    for log_table in ("builds", "warnings"):
        rebuilt = "period is null or period in (select period from building)"
        con.execute(f"delete from store.{log_table} where table_name = ? and ({rebuilt})", [name])
    now = datetime.now()
    keyed = [(start_of(period), fingerprint) for period, fingerprint in task.fingerprints.items()]
    _append(
        con, "builds", [(name, key, print_, now, key in aside, notes.get(key, [])) for key, print_ in keyed]
    )
    _append(con, "warnings", [(name, f.period, f.check, f.offenders, f.examples) for f in findings])


def _append(con: DuckDBPyConnection, log_table: str, rows: list[tuple[object, ...]]) -> None:
    if rows:
        columns = [list(column) for column in zip(*rows, strict=True)]
        con.execute(
            f"insert into store.{log_table} select {', '.join(['unnest(?)'] * len(columns))}", columns
        )


def figures(
    con: DuckDBPyConnection, table: Table, periods: list[Period]
) -> dict[date | None, dict[str, float]]:
    """The periods must be those in `building`."""
    aggregates = ", ".join(f"({sql})::double as {quoted(name)}" for name, sql in table.figures.items())
    if table.is_view:
        query = f"select null as _period, {aggregates}"
    elif table.partitioned:
        query = f"""select period as _period, count(*) as rows, {aggregates} from {table.name}
            where period in (select period from building) group by period"""
    else:
        query = f"select null as _period, count(*) as rows, {aggregates} from {table.name}"
    if table.is_sharded:
        query = (
            f"select _period, sum(columns(* exclude (_period))) from ({EACH_SHARD} {query}) group by _period"
        )
    found: dict[date | None, dict[str, float]] = {period.start: {"rows": 0} for period in periods}
    for row in records(con, query):
        key = row.pop("_period")
        found[key] = {name: value for name, value in row.items() if value is not None}
    return found
