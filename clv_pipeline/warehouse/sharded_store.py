"""Moving loads between the store's tables, where the ledger works on them, and a cluster project's files.

A load of sales has a file each for its sales, their lines, and the later statements that repeat them. All three are
sorted by bucket, so a worker finds its customers' rows without reading the others.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.warehouse.connection import create_tables, relations, scalar
from clv_pipeline.warehouse.ledger.columns import widen, writable
from clv_pipeline.warehouse.shards import (
    BUYER,
    Shard,
    bucket_of,
    listed,
    place,
    point_at,
    rows_of,
    start_list,
    write_file,
)

LEDGER = ("store.sales", "store.lines", "store.repeats")
ATTRIBUTES = "store.attributes_"
EMPTY = 0
"""The number of a load without rows, whose files give the views their columns."""
NUMBER = "lpad(ltrim(lower(invoice_id), '#0'), 40, ' ')"
"""What is equal for any two invoice numbers that the ledger may take for one, and rises as numbers do."""
_CONSTANTS = """select table_name, column_name, generation_expression from information_schema.columns
    where table_schema = 'store' and is_generated = 'ALWAYS'"""


def is_large(relation: str) -> bool:
    """Whether a cluster project keeps this table of the store in files."""
    return relation in (*LEDGER, "store.buyers") or relation.startswith(ATTRIBUTES)


def of(shards: Collection[Shard], relation: str) -> list[Shard]:
    return [shard for shard in shards if shard.relation == relation]


def without(shards: Collection[Shard], others: Collection[Shard]) -> list[Shard]:
    files = {shard.file for shard in others}
    return [shard for shard in shards if shard.file not in files]


def move_into_files(con: DuckDBPyConnection, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    shards = _write_load(con, folder, EMPTY) + check_in(con, folder)
    start_list(con)
    point_at(con, folder)
    for relation in {shard.relation for shard in shards}:
        place(con, relation, of(shards, relation))


def move_into_warehouse(con: DuckDBPyConnection) -> None:
    shards = listed(con)
    for relation in {shard.relation for shard in shards}:
        place(con, relation, [])
    create_tables(con)
    check_out(con, shards)
    con.execute("drop table store.shards; drop macro store.shard")


def check_out(con: DuckDBPyConnection, shards: Collection[Shard]) -> None:
    """Fill a store's empty tables from these files."""
    for shard in shards:
        if shard.relation.startswith(ATTRIBUTES):
            con.execute(f"create table {shard.relation} as select * exclude (bucket) from {rows_of([shard])}")
    if not of(shards, "store.sales"):
        return
    rows = {relation: rows_of(of(shards, relation)) for relation in LEDGER}
    # A statement that only repeats others' sales may come to have its own.
    held = {"sheet"} if scalar(con, "select max(sheet) from store.statements") else set()
    for table, name, constant in con.execute(_CONSTANTS).fetchall():
        if scalar(
            con, f"select exists (from {rows[f'store.{table}']} where {name} is distinct from {constant})"
        ):
            held.add(name)
    widen(con, held)
    buyer = f"source, {BUYER}"
    same = " and ".join(f"sale.{name} is not distinct from buyers.{name}" for name in buyer.split(", "))
    con.execute(
        f"""insert into store.buyers by name select row_number() over () as buyer, *
            from (select distinct {buyer} from {rows["store.sales"]} where buyer = sale_id)"""
    )
    rows["store.sales"] = (
        f"(select sale.* replace (buyers.buyer as buyer) from {rows['store.sales']} as sale "
        f"left join store.buyers on {same})"
    )
    for relation in LEDGER:
        columns = ", ".join(writable(con, relation.removeprefix("store."), con.table(relation).columns))
        con.execute(f"insert into {relation} by name select {columns} from {rows[relation]} order by sale_id")


def check_in(con: DuckDBPyConnection, folder: Path) -> list[Shard]:
    """Write files of all that the store's large tables hold."""
    shards = []
    for found in relations(con):
        if found.qualified.startswith(ATTRIBUTES) and not found.sql:
            rows = f"select *, {bucket_of('md5_number_lower(customer_id)')} as bucket from {found.qualified}"
            file = write_file(con, f"{rows} order by bucket", folder, found.qualified)
            shards.append(Shard(found.qualified, file))
    for (load_id,) in con.execute("select distinct load_id from store.sales order by all").fetchall():
        shards += _write_load(con, folder, load_id)
    return shards


def renumbered(
    con: DuckDBPyConnection, folder: Path, shards: list[Shard], load_id: int, shift: int
) -> list[Shard]:
    """A copy of the latest load's files, under another number and with each `sale_id` that much higher."""
    changes = {name: f"{name} + {shift}" for name in ("sale_id", "buyer")} | {
        name: f"if({name} is null, null, {load_id})::integer"
        for name in ("load_id", "counts_from", "ended_by")
    }
    copies = []
    for shard in shards:
        rows = rows_of([shard])
        columns = ", ".join(
            f"{changes.get(name, name)} as {name}" for name in con.sql(f"from {rows}").columns
        )
        file = write_file(con, f"select {columns} from {rows}", folder, shard.relation)
        copies.append(
            replace(shard, file=file, load_id=load_id, last_id=shard.last_id and shard.last_id + shift)
        )
    return copies


def following_links(con: DuckDBPyConnection, folder: Path, shards: list[Shard]) -> list[Shard]:
    """A load's files, written again if `customer_links` gives some sale to a customer of another bucket."""
    person = "md5_number_lower(coalesce(same_as, customer_id))"
    con.execute(
        f"""create temp table moved as
            select sale_id, {bucket_of(person)} as home
            from {rows_of(of(shards, "store.sales"))} left join customer_links using (source, customer_id)
            where home <> bucket"""
    )
    if not scalar(con, "select count(*) from moved"):
        return shards
    rows = """select own.* replace (coalesce(home, bucket) as bucket)
        from {} as own left join moved using (sale_id) order by coalesce(home, bucket)"""
    return [
        replace(shard, file=write_file(con, rows.format(rows_of([shard])), folder, shard.relation))
        for shard in shards
    ]


def _write_load(con: DuckDBPyConnection, folder: Path, load_id: int) -> list[Shard]:
    own = f"(from store.sales where load_id = {load_id})"
    con.execute(
        f"""create or replace temp table homes as
            select buyer, first_id, {BUYER}, {bucket_of("md5_number_lower(customer_id)")} as bucket
            from (select buyer, min(sale_id) as first_id from {own} group by buyer) join store.buyers using (buyer);
            create or replace temp view placed as
            select sale.* replace (first_id as buyer, ended_as::varchar as ended_as), {BUYER},
                   coalesce(bucket, {bucket_of("hash(sale_id)")}) as bucket
            from {own} as sale left join homes using (buyer)"""
    )
    shards = []
    for relation in LEDGER:
        rows = "placed"
        if relation != "store.sales":
            rows = f"{relation} join (select sale_id, bucket from placed) using (sale_id)"
        # Files are read together by the position of their columns, which differs between stores.
        columns = ", ".join(sorted(con.sql(f"from {rows}").columns))
        file = write_file(con, f"select {columns} from {rows} order by bucket", folder, relation)
        shards.append(Shard(relation, file, load_id=load_id))
    last_id, days, numbers = con.execute(
        f"select max(sale_id), [min(invoice_date), max(invoice_date)], [min({NUMBER}), max({NUMBER})] from {own}"
    ).fetchall()[0]
    days, numbers = (None if None in ends else ends for ends in (days, numbers))
    return [replace(shards[0], last_id=last_id, days=days, numbers=numbers), *shards[1:]]
