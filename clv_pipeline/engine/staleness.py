"""What needs building. A partition is fresh while the fingerprint it was built with is still its fingerprint."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from itertools import accumulate

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Scope, Table, catalog, upstream
from clv_pipeline.engine.recipes import digest, recipe
from clv_pipeline.periods import DAY, Period, Timeline
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import EACH_SHARD, FORMAT_VERSION, format_version, scalar
from clv_pipeline.warehouse.coverage import covered_through
from clv_pipeline.warehouse.links import depends_on_the_day

_SIDE_TABLES = {"customers": "customer_attributes", "events": "events", "spend": "spend"}
"""The kinds of file that leave the sales alone, and the table that each fills."""


@dataclass(frozen=True)
class Task:
    """A table to build: the fingerprint of each period to build, or of `None` for the whole table."""

    table: Table
    fingerprints: dict[Period | None, str]
    built_through: date | None = None
    """If only the table's `touched_rows` are to be built: the last day that it holds already."""
    absent: frozenset[str] = frozenset()
    """The tables upstream that could not be built, and that it is to find empty."""

    @property
    def periods(self) -> list[Period]:
        return sorted(period for period in self.fingerprints if period)


def start_of(period: Period | None) -> date | None:
    return period.start if period else None


class _Recipes:
    """A digest of how each table is made: its code, the settings that it reads, and the same of its inputs."""

    def __init__(self, settings: Settings, absent: Collection[str] = ()) -> None:
        self._values, self._absent = settings.for_models(), absent
        self._known: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._known:
            own = recipe(name)
            values = [(setting, self._values[setting]) for setting in sorted(own.settings)]
            inputs = [None if source in self._absent else self[source] for source in catalog()[name].inputs]
            self._known[name] = digest(own.code_version, values, inputs)
        return self._known[name]


def _built(con: DuckDBPyConnection) -> dict[tuple[str, date | None], str | None]:
    rows = con.execute("select table_name, period, fingerprint from store.builds").fetchall()
    return {(name, period): fingerprint for name, period, fingerprint in rows}


def stale_loads(
    con: DuckDBPyConnection, settings: Settings, as_of: date | None = None, force: Collection[str] = ()
) -> list[Task]:
    """The tables that follow from the loads alone. The others cannot be planned until these are fresh."""
    loads = con.execute(
        "select load_id, loaded_at, kind from store.loads where not unloaded order by all"
    ).fetchall()
    start = [scalar(con, "select count(*) from store.forgotten")]
    start += ["in shards"] * bool(settings.dask)
    if format_version(con) == FORMAT_VERSION and depends_on_the_day(con):
        start.append(as_of or covered_through(con))
    built, recipes, tasks = _built(con), _Recipes(settings), []
    for table in catalog().values():
        if table.scope is Scope.LOADS:
            read = [load for load in loads if _SIDE_TABLES.get(load[2], table.name) == table.name]
            fingerprint = digest(recipes[table.name], start, read)
            if table.name in force or built.get((table.name, None)) != fingerprint:
                tasks.append(Task(table, {None: fingerprint}))
    return tasks


def _hint(name: str) -> str:
    return EACH_SHARD * catalog()[name].is_sharded


class Planner:
    def __init__(
        self, con: DuckDBPyConnection, settings: Settings, timeline: Timeline, absent: Collection[str] = ()
    ) -> None:
        """What is built without the `absent` tables has another fingerprint, and is stale once they are back."""
        self._timeline, self._absent = timeline, frozenset(absent)
        self._recipes = _Recipes(settings, absent)
        self._built = _built(con)
        days = con.execute("select day, digest from daily_sales order by day").fetchall()
        self._days = [day for day, _ in days]
        # Entry i covers the calendar and the first i days, so a change spreads to all that follows.
        self._through = list(
            accumulate(days, digest, initial=digest(str(settings.period), settings.year_start))
        )
        self._loads = con.execute(
            "select load_id, loaded_at, unloaded from store.loads order by all"
        ).fetchall()
        self._sides = {
            name: scalar(
                con,
                f"select sum(part) from ({_hint(name)} select sum(hash(hash(*columns(*)))) as part from {name})",
            )
            for name in _SIDE_TABLES.values()
        }

    def plan(
        self, names: Collection[str], periods: list[Period] | None = None, force: bool = False
    ) -> list[Task]:
        """What to build, in order, so that the named tables and all that they read are fresh.

        `periods` picks the named tables' partitions; without it each table gets those of its scope.
        `force` rebuilds the named ones even if fresh.
        """
        tables = [table for table in catalog().values() if table.scope is not Scope.LOADS]
        asked = {t.name: self._asked(t, periods) if t.name in names else set() for t in tables}
        needed = {name: set(parts) for name, parts in asked.items()}
        for table in reversed(tables):
            needed[table.name] = self._with_earlier(table, needed[table.name])
            for name in table.inputs:
                if name in needed and name not in self._absent and needed[table.name]:
                    needed[name] |= self._read_by(catalog()[name], table, needed[table.name])

        tasks = []
        for table in tables:
            current = {part: self._fingerprint(table, part) for part in needed[table.name]}
            due = {part for part in current if self._built.get((table.name, start_of(part))) != current[part]}
            due |= asked[table.name] if force else set()
            if due and table.scope is Scope.EVERY_PERIOD:  # steps are promised consecutive periods
                first = min(part for part in due if part)
                due = {part for part in current if part and part >= first}
            if due:
                patch = None if force and asked[table.name] else self._built_through(table)
                absent = self._absent & upstream(table.name)
                tasks.append(Task(table, {part: current[part] for part in due}, patch, absent))
        return tasks

    def _built_through(self, table: Table) -> date | None:
        """The earlier as-of date for which the table is fresh. A month end builds it whole, and so in order."""
        month_end, as_of = self._timeline.month_end, self._timeline.as_of
        days = (month_end + n * DAY for n in range((as_of - month_end).days if table.touched_rows else 0))
        held = self._built.get((table.name, None))
        return next((day for day in days if self._fingerprint_at(table, day) == held), None)

    def _asked(self, table: Table, periods: list[Period] | None) -> set[Period | None]:
        closed = self._timeline.periods
        if not table.partitioned:
            return {None}
        if periods is not None:
            return set(periods)
        backfilled = [period for period in closed if (table.name, period.start) in self._built]
        return {*closed[-1:], *backfilled}

    def _with_earlier(self, table: Table, parts: set[Period | None]) -> set[Period | None]:
        if table.scope is not Scope.EVERY_PERIOD or not parts:
            return parts
        last = max(part for part in parts if part)
        return {period for period in self._timeline.periods if period <= last}

    def _read_by(self, source: Table, reader: Table, parts: set[Period | None]) -> set[Period | None]:
        if not source.partitioned:
            return {None}
        return parts if reader.partitioned else set(self._timeline.periods[-1:])

    def _fingerprint(self, table: Table, period: Period | None) -> str:
        timeline = self._timeline
        if table.scope is Scope.PERIOD_END and timeline.periods:
            period = timeline.periods[-1]
        whole = timeline.month_end if table.scope is Scope.MONTH_END else timeline.as_of
        return self._fingerprint_at(table, period.end if period else whole)

    def _fingerprint_at(self, table: Table, end: date) -> str:
        sides = [rows for name, rows in self._sides.items() if name in upstream(table.name)]
        loads = self._loads if table.scope is Scope.EVERYTHING else None
        sales = self._through[bisect_right(self._days, end)]
        return digest(self._recipes[table.name], sales, end, sides, loads)
