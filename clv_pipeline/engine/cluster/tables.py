"""Building and reading tables on the workers, a shard of the customers to each task."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from clv_pipeline.catalog import Spread, Table, upstream
from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.engine.builder import create_table, write
from clv_pipeline.engine.cluster.client import Cluster
from clv_pipeline.engine.cluster.snapshot import Snapshot, names_read
from clv_pipeline.engine.cluster.worker import private_warehouse
from clv_pipeline.periods import Period
from clv_pipeline.project import Project
from clv_pipeline.steps.context import Context, Rows, collect
from clv_pipeline.warehouse.connection import ALL_SHARDS, EACH_SHARD, relations, scalar
from clv_pipeline.warehouse.shards import BUCKETS, Shard, bucket_of, listed, place, split, write_file

MOST_LINES_IN_A_SHARD = 10_000_000
_HINT = re.compile(rf"\(\s*({re.escape(EACH_SHARD)}|{re.escape(ALL_SHARDS)})")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|--.*|[()]""")
_Part = tuple[str | None, str, list[str]]
"""A task's file if it has any columns, how to read those with their own types, and its notes."""


@dataclass(frozen=True)
class _Job:
    project: Project
    snapshot: Snapshot
    rows: Rows
    parameters: Mapping[str, Any]
    context: Context | None
    """Without its connection."""

    @contextmanager
    def opened(self, buckets: range) -> Iterator[Context]:
        with private_warehouse(self.project) as con:
            self.snapshot.restore(con, buckets)
            yield replace(self.context, con=con, notes=[]) if self.context else Context(con, cast(Any, None))


class Workers:
    """The cluster as a step or a table sees it; see `steps.context.Workers`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._answers: dict[str, list[_Part]] = {}
        """To the queries that read nothing but files, which never change. Many steps count the same customers."""

    def connection(self, con: DuckDBPyConnection) -> DuckDBPyConnection:
        return cast(DuckDBPyConnection, _Connection(con, self))

    def write(self, context: Context, table: Table, rows: Rows, periods: list[Period]) -> None:
        if not table.is_sharded:
            if table.spread is Spread.WHOLE:
                gathered = self.gather(context, rows, each=False)
                rows = f"from {gathered}" if gathered else []
            elif isinstance(rows, str):  # once, as `write` may look at a statement before it runs it
                rows = self.follow_hints(context.con, rows, {})
            write(context, table, rows, periods)
            return
        job = self._job(context.con, rows, {}, context)
        ranges = self._ranges(context.con, each=table.spread is Spread.PER_CUSTOMER)
        written = self._cluster.map(partial(_write_shard, job, table, periods), ranges, table.name)
        _pass_on_notes(context, [notes for _, notes in written])
        held = [shard for shard in listed(context.con) if shard.relation == table.stored_as]
        place(context.con, table.stored_as, held + [shard for shard, _ in written])

    def gather(self, context: Context, rows: Rows, *, each: bool) -> str | None:
        return self._gather(context.con, self._job(context.con, rows, {}, context), each, context)

    def follow_hints(self, con: DuckDBPyConnection, sql: str, parameters: Mapping[str, Any]) -> str:
        """Have the workers run each marked subquery, innermost first, and read their results in its place."""
        while hint := next(reversed(list(_HINT.finditer(sql))), None):
            end = _closing(sql, hint.end())
            job = self._job(con, sql[hint.end() : end], parameters, None)
            sql = f"{sql[: hint.start()]}(from {self._gather(con, job, hint[1] == EACH_SHARD)}{sql[end:]}"
        return sql

    def _job(
        self, con: DuckDBPyConnection, rows: Rows, parameters: Mapping[str, Any], context: Context | None
    ) -> _Job:
        if isinstance(rows, str):
            rows = self.follow_hints(con, rows, parameters)
            names, parameters = names_read(rows), _used(parameters, rows)
        else:
            assert context, "a function is given a context"
            store = (found.qualified for found in relations(con) if found.schema == "store")
            names = {*upstream(context.table), "building", *store} - {"store.shards"}
        bare = context and replace(context, con=cast(Any, None), models={}, workers=None)
        return _Job(self._cluster.project, Snapshot.take(con, names), rows, parameters, bare)

    def _gather(
        self, con: DuckDBPyConnection, job: _Job, each: bool, context: Context | None = None
    ) -> str | None:
        scratch, question = (
            self._cluster.scratch,
            repr((job.rows, job.parameters, each, job.snapshot.sharded)),
        )
        parts = self._answers.get(question) or self._cluster.map(
            partial(_write_part, job, scratch), self._ranges(con, each), "part"
        )
        if context:
            _pass_on_notes(context, [notes for *_, notes in parts])
        elif not (job.snapshot.copies or job.snapshot.views or "getvariable" in question):
            self._answers[question] = parts
        if not (files := ", ".join(literal(scratch / file) for file, *_ in parts if file)):
            return None
        name, columns = f"parts_{uuid4().hex}", next(columns for file, columns, _ in parts if file)
        rows = f"read_parquet([{files}], hive_partitioning = false, union_by_name = true)"
        con.execute(f"create temp view {name} as select {columns} from {rows}")
        return name

    def _ranges(self, con: DuckDBPyConnection, each: bool) -> list[range]:
        if not each:
            return [BUCKETS]
        lines = scalar(con, "select coalesce(sum(rows), 0) from store.statements")
        return split(max(self._threads, math.ceil(lines / MOST_LINES_IN_A_SHARD)))

    @cached_property
    def _threads(self) -> int:
        return self._cluster.threads()


class _Connection:
    """A connection that follows the hints in a query."""

    def __init__(self, con: DuckDBPyConnection, workers: Workers) -> None:
        self._con, self._workers = con, workers

    def __getattr__(self, name: str) -> Any:
        return getattr(self._con, name)

    def cursor(self) -> "_Connection":
        return _Connection(self._con.cursor(), self._workers)

    def execute(self, sql: str, parameters: Any = ()) -> "_Connection":
        self._con.execute(*self._followed(sql, parameters))
        return self

    def sql(self, sql: str, params: Any = ()) -> DuckDBPyRelation:
        sql, params = self._followed(sql, params)
        return self._con.sql(sql, params=params or None)

    def _followed(self, sql: str, parameters: Any) -> tuple[str, Any]:
        if not _HINT.search(sql):
            return sql, parameters
        if not isinstance(parameters, Mapping):
            parameters = {str(number): value for number, value in enumerate(parameters, 1)}
        sql = self._workers.follow_hints(self._con, sql, parameters)
        return sql, _used(parameters, sql)


def _closing(sql: str, start: int) -> int:
    """The place of the bracket that closes the one before `start`."""
    depth = 1
    for token in _TOKEN.finditer(sql, start):
        if not (depth := depth + {"(": 1, ")": -1}.get(token[0], 0)):
            return token.start()
    raise ValueError(f"a bracket is not closed: {sql}")


def _used(parameters: Mapping[str, Any], sql: str) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if re.search(rf"\${name}\b", sql)}


def _pass_on_notes(context: Context, notes: list[list[str]]) -> None:
    context.notes.extend(dict.fromkeys(note for own in notes for note in own))


def _write_part(job: _Job, folder: Path, buckets: range) -> _Part:
    with job.opened(buckets) as context:
        if not (name := collect(context, job.rows, job.parameters)):
            return None, "", context.notes
        found = context.con.table(name)
        types = {quoted(name): str(kind) for name, kind in zip(found.columns, found.types, strict=True)}
        # Parquet has no integer this wide.
        stored = (f"{name}::varchar as {name}" if "HUGEINT" in kind else name for name, kind in types.items())
        file = write_file(context.con, f"select {', '.join(stored)} from {name}", folder, "part")
        return file, ", ".join(f"{name}::{kind} as {name}" for name, kind in types.items()), context.notes


def _write_shard(job: _Job, table: Table, periods: list[Period], buckets: range) -> tuple[Shard, list[str]]:
    with job.opened(buckets) as context:
        create_table(context.con, table)
        write(context, table, job.rows, periods)
        key = "customer_key" if "customer_key" in table.stored_columns else "md5_number_lower(customer_id)"
        rows = f"""select *, {bucket_of(key)} as bucket from {table.stored_as}
            where bucket between {buckets[0]} and {buckets[-1]}
            {"" if table.spread is Spread.PER_CUSTOMER else "order by bucket"}"""
        file = write_file(context.con, rows, job.project.shards, table.stored_as)
        starts = [period.start for period in periods] or None
        return Shard(table.stored_as, file, buckets[0], buckets[-1], starts), context.notes
