"""A cluster project's large tables: Parquet files that never change, listed in `store.shards` and read through views.

So publishing the warehouse publishes the files too, and one that it does not list is of no account. Every row has
a `bucket`, the top bits of its customer's key, and a shard of the customers is a range of buckets.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import date
from itertools import groupby
from pathlib import Path
from uuid import uuid4

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.dimensions import CONTACTS
from clv_pipeline.warehouse.connection import records, relations

BUCKETS = range(2**16)
BUYER = ", ".join(("customer_id", *CONTACTS))
_LIST = """create table store.shards (
    relation varchar not null, file varchar not null, first_bucket integer not null, last_bucket integer not null,
    periods date[], load_id integer, last_id bigint, days date[], numbers varchar[])"""


@dataclass(frozen=True)
class Shard:
    relation: str
    """Such as `keyed.customers`."""
    file: str
    first_bucket: int = BUCKETS[0]
    last_bucket: int = BUCKETS[-1]
    periods: list[date] | None = None
    """Of a partitioned table: the periods whose rows in this file still count."""
    load_id: int | None = None
    """Of the store: the load whose rows these are."""
    last_id: int | None = None
    """Of a load's sales, as are the next two: the highest `sale_id`."""
    days: list[date] | None = None
    """The first and the last."""
    numbers: list[str] | None = None
    """The lowest and the highest invoice number, spelled so that they sort."""


def bucket_of(key: str) -> str:
    return f"({key} >> 48)::usmallint"


def split(count: int) -> list[range]:
    """The buckets of that many shards."""
    size = -(-len(BUCKETS) // count)
    return [BUCKETS[start : start + size] for start in range(0, len(BUCKETS), size)]


def start_list(con: DuckDBPyConnection) -> None:
    con.execute(_LIST)


def point_at(con: DuckDBPyConnection, folder: Path) -> None:
    """Other programs look in this folder. We set `file_search_path`, and so can read a project that has moved."""
    where = f"coalesce(nullif(current_setting('file_search_path'), ''), {literal(folder)})"
    con.execute(f"create or replace macro store.shard(file) as {where} || '/' || file")


def listed(con: DuckDBPyConnection) -> list[Shard]:
    """Those of the relations that exist. Each one's are in the order of its rows."""
    known = {found.qualified: found for found in relations(con)}
    if "store.shards" not in known:
        return []
    views = {name for name, found in known.items() if found.sql}
    rows = records(con, "from store.shards order by relation, periods, load_id, first_bucket")
    return [Shard(**row) for row in rows if row["relation"] in views]


def place(con: DuckDBPyConnection, relation: str, shards: list[Shard]) -> None:
    """From now on the relation is a view of these files. Without any, it is gone."""
    for found in relations(con):
        if found.qualified in _views_of(relation):
            con.execute(f"drop {found.kind} {found.qualified}")
    con.execute("delete from store.shards where relation = ?", [relation])
    if shards:
        columns = [list(column) for column in zip(*map(astuple, shards), strict=True)]
        con.execute(f"insert into store.shards select {', '.join(['unnest(?)'] * len(columns))}", columns)
        show(con, shards)


def show(con: DuckDBPyConnection, shards: list[Shard], buckets: range = BUCKETS) -> None:
    """Make the views of one relation's files, or of their rows in some buckets."""
    for name, query in _views_of(shards[0].relation).items():
        con.execute(f"create view {name} as {query.format(rows_of(shards, buckets))}")


def rows_of(shards: Iterable[Shard], buckets: range = BUCKETS) -> str:
    """A subquery for the files' rows, with their `bucket`."""
    parts = []
    for periods, alike in groupby(shards, lambda shard: shard.periods):
        group = list(alike)
        near = [one for one in group if one.first_bucket <= buckets[-1] and buckets[0] <= one.last_bucket]
        files = ", ".join(f"store.shard({literal(shard.file)})" for shard in near or group[:1])
        wanted = [f"period in ({', '.join(f'date {literal(day)}' for day in periods)})"] if periods else []
        wanted += [f"bucket between {buckets[0]} and {buckets[-1]}"] * (buckets != BUCKETS)
        # A folder named like `year=2024` must add no column.
        read = f"select * from read_parquet([{files}], hive_partitioning = false)"
        parts.append(f"{read} where {' and '.join(wanted) or 'true'}")
    return f"({' union all '.join(parts)})"


def write_file(con: DuckDBPyConnection, query: str, folder: Path, relation: str) -> str:
    """Returns its name, which no other file has had. So a task may be run again, or be left over from a killed run."""
    path = folder / f"{relation}-{uuid4().hex}.parquet"
    con.execute(f"copy ({query}\n) to {literal(path)} (format parquet, row_group_size 65536)")
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return path.name


def sweep(folder: Path, keep: Collection[Shard]) -> None:
    """Delete our other files, and the folder if that empties it. Call it with the lock held."""
    kept = {shard.file for shard in keep}
    for path in folder.glob(f"*-{'[0-9a-f]' * 32}.parquet"):
        if path.name not in kept:
            with suppress(PermissionError):  # Windows keeps a file that is open, until a later sweep
                path.unlink()
    with suppress(OSError):
        folder.rmdir()


def _views_of(relation: str) -> dict[str, str]:
    """A buyer is kept with their sales, and has the number of their first in that load."""
    if relation == "store.sales":
        return {
            relation: f"select * exclude (bucket, {BUYER}) from {{}}",
            "store.buyers": f"select buyer, source, {BUYER} from {{}} where buyer = sale_id",
        }
    return {relation: "select * exclude (bucket) from {}"}
