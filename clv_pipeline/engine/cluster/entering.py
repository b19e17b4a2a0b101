"""The ledger's tasks on a worker. Each runs the usual code on a private store, with only the loads that it needs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.engine.cluster.snapshot import Copy, Snapshot
from clv_pipeline.engine.cluster.worker import private_warehouse
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import ELSEWHERE, create_tables, relations, scalar
from clv_pipeline.warehouse.loads import Load, Upload, current_loads, is_loaded
from clv_pipeline.warehouse.sharded_store import (
    ATTRIBUTES,
    NUMBER,
    check_in,
    check_out,
    following_links,
    is_large,
    of,
    renumbered,
    without,
)
from clv_pipeline.warehouse.shards import Shard, rows_of, show
from clv_pipeline.warehouse.storing import store

_NOT_THE_LEDGERS = {"format", "shards", "builds", "warnings", "forecasts", "forecast_months"}


def small_tables(con: DuckDBPyConnection) -> list[str]:
    """Those of the store that a load may read or change, and that stay in the warehouse."""
    own = (found for found in relations(con) if found.schema == "store" and not found.sql)
    return [
        found.qualified for found in own if not (found.name in _NOT_THE_LEDGERS or is_large(found.qualified))
    ]


@dataclass(frozen=True)
class Store:
    """A project's store, as a task is given it and gives it back."""

    project: Project
    small: dict[str, Copy]
    shards: list[Shard]

    @classmethod
    def of(cls, project: Project, con: DuckDBPyConnection, shards: list[Shard]) -> "Store":
        return cls(project, {name: Copy.of(con, name) for name in small_tables(con)}, shards)


@dataclass(frozen=True)
class Draft:
    """A file, entered as if no stored sale had to do with it."""

    sha256: str = ""
    load: Load | None = None
    """None if it was refused, or is a file that the store has."""
    refusal: ClvError | None = None
    is_loaded: bool = False
    statements: Copy | None = None
    shards: tuple[Shard, ...] = ()


def change(
    given: Store, wanted: Collection[Shard], function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, Store]:
    """Call `function` on a store that holds the `wanted` files. Returns its result, and the store afterwards."""
    others = without(given.shards, wanted)
    with private_warehouse(given.project) as con:
        create_tables(con)
        Snapshot(given.small).restore(con)
        check_out(con, wanted)
        con.execute(f"create view {ELSEWHERE} as from {rows_of(of(others, 'store.sales'))}")
        for shard in others:
            if shard.relation.startswith(ATTRIBUTES):
                show(con, [shard])
        result = function(con, *arguments)
        return result, Store.of(given.project, con, others + check_in(con, given.project.shards))


def draft(given: Store, upload: Upload) -> Draft:
    def enter(con: DuckDBPyConnection) -> Draft:
        if any(load.sha256 == upload.sha256 for load in current_loads(con, "sales")):
            return Draft(upload.sha256, is_loaded=is_loaded(con, upload))
        load = store(con, upload)
        assert load
        own = f"(from store.statements where load_id = {load.load_id})"
        return Draft(upload.sha256, load, statements=Copy.of(con, own))

    try:
        found, after = change(given, [], enter, ())
    except ClvError as error:
        return Draft(refusal=ClvError(str(error)))
    return replace(found, shards=tuple(without(after.shards, given.shards)))


def compare(
    project: Project, sides: tuple[Shard, list[tuple[str, Shard]], list[Shard]]
) -> tuple[set[str], bool]:
    """For a draft's sales: the loads that share an invoice number, and whether other drafts spell an id otherwise."""
    own, numbered, drafts = sides
    with private_warehouse(project) as con:
        numbers = f"select {NUMBER} from {rows_of([own])} where invoice_id is not null"
        con.execute(f"create temp table numbers as {numbers} and {bool(numbered)}")
        sharing = {
            name
            for name, shard in numbered
            if scalar(con, f"select exists (from {rows_of([shard])} where {NUMBER} in (from numbers))")
        }
        # Whether 0 is a customer or a placeholder is a matter of spelling too.
        ids = """select distinct lower(coalesce(customer_id, '0')) as folded, coalesce(customer_id, '') as spelled
            from {} where coalesce(customer_id, '0') = '0' or lower(customer_id) <> upper(customer_id)"""
        con.execute(f"create temp table ids as {ids.format(rows_of([own]))}")
        if not (drafts and scalar(con, "select count(*) from ids")):
            return sharing, False
        others = ids.format(rows_of(drafts))
        differ = f"from ids join ({others}) as other using (folded) where ids.spelled <> other.spelled"
        return sharing, bool(scalar(con, f"select exists ({differ})"))


def renumber(project: Project, load_id: int, shift: int, shards: list[Shard]) -> list[Shard]:
    with private_warehouse(project) as con:
        return renumbered(con, project.shards, shards, load_id, shift)


def follow_links(project: Project, links: Snapshot, shards: list[Shard]) -> list[Shard]:
    with private_warehouse(project) as con:
        links.restore(con)
        return following_links(con, project.shards, shards)


def stamp(path: Path) -> tuple[int, int] | None:
    """What tells whether two machines see the same file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
