"""Bringing a warehouse of an earlier format up to date. It happens in the private copy, so a crash loses nothing."""

from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake import layouts
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.spelling import key
from clv_pipeline.warehouse.connection import (
    FORMAT_VERSION,
    create_store,
    drop_tables,
    format_version,
    records,
    scalar,
)
from clv_pipeline.warehouse.coverage import COUNTING
from clv_pipeline.warehouse.ledger.posting import make_way, post
from clv_pipeline.warehouse.loads import DATABASE, Load, current_loads, record, statement_of

# Format 1 named a row without a number by an unsalted hash of its customer, day and amount.
_HASHED = r"row-[0-9a-f]{1,16}-\d+"
_CHANGED = {"format", "sales", "loads", "forgotten"}


@dataclass(frozen=True)
class Upgrade:
    restored: Decimal
    """The revenue of the sales that the earlier format had dropped."""
    doubled: Decimal
    """The revenue that it had counted twice."""


def upgrade(con: DuckDBPyConnection) -> Upgrade | None:
    """Format 1 kept each load's version of each invoice, so its loads can be entered in the ledger in turn."""
    if format_version(con) == FORMAT_VERSION:
        return None
    _replace_store(con)
    for load in current_loads(con, "sales"):
        _keep_names_as_ids(con, load)
        rows = f"from old_sales where load_id = {load.load_id}"
        days = None
        if load.file == DATABASE:
            days = [
                day
                for (day,) in con.execute(
                    f"select distinct invoice_date from ({rows}) order by all"
                ).fetchall()
            ]
            rows = _database_days(load, rows)
        lines = _filled_columns(con, _as_lines(load, rows))
        make_way(con, lines, load.source)
        post(con, statement_of(con, load, lines, may_be_cut=False, whole_days=days, may_ask=False))

    def counted(sales: str, amount: str) -> str:
        return f"select source, customer_id, invoice_date, {amount} as amount from {sales}"

    old, new = (
        counted("main.invoices", "revenue"),
        counted(f"{COUNTING} left join store.buyers using (buyer, source)", "amount"),
    )
    change = f"""select sum(amount) as amount from ({new} union all select * replace (-amount as amount)
        from ({old})) group by source, customer_id, invoice_date"""
    restored, doubled = scalar(
        con,
        f"select (coalesce(sum(greatest(amount, 0)), 0), coalesce(-sum(least(amount, 0)), 0)) from ({change})",
    )
    drop_tables(con, ["invoices"])
    con.execute("drop table old_sales; drop table if exists old_lines")
    return Upgrade(restored, doubled)


def _replace_store(con: DuckDBPyConnection) -> None:
    names = [
        name
        for (name,) in con.execute(
            "select table_name from duckdb_tables() where schema_name = 'store'"
        ).fetchall()
    ]
    for name in names:
        con.execute(f"create temp table old_{name} as from store.{name}")
    con.execute("drop schema store cascade")
    create_store(con)
    con.execute(
        """insert into store.loads by name select *, false as has_lines from old_loads;
           insert into store.forgotten by name select *, true as any_case from old_forgotten"""
    )
    for name in set(names) - _CHANGED:
        con.execute(
            f"""create table if not exists store.{name} as
                from old_{name} limit 0; insert into store.{name} from old_{name}"""
        )


def _keep_names_as_ids(con: DuckDBPyConnection, load: Load) -> None:
    """A phone number now comes before a name, which would give these customers new ids in the next file."""
    reading, header = load.reading, load.reading.columns["customer"]
    if key(header) in map(key, chain(layouts.BARE_CUSTOMER, *layouts.CUSTOMER_NAMES)):
        record(
            con,
            replace(load, reading=replace(reading, choices=reading.choices.over(ReadOptions({"phone": ""})))),
        )


def _database_days(load: Load, rows: str) -> str:
    """A read of the database held only what had changed. These are all its sales on the days that it touched."""
    reads = f"select load_id from store.loads where file = {literal(DATABASE)} and source = {literal(load.source)}"
    return f"""from (
        from old_sales where load_id in ({reads}) and load_id <= {load.load_id}
        qualify load_id = max(load_id) over (partition by invoice_id)
    ) where invoice_date in (select invoice_date from ({rows})) and (not cancelled or load_id = {load.load_id})"""


def _filled_columns(con: DuckDBPyConnection, lines: str) -> str:
    con.execute(f"create or replace temp table old_lines as from {lines}")
    (filled,) = records(con, "select bool_or(columns(*)::varchar <> 'false') from old_lines")
    needed = ("invoice_id", "customer_id", "invoice_date", "amount", "position")
    return f"(select {', '.join(name for name in filled if filled[name] or name in needed)} from old_lines)"


def _as_lines(load: Load, rows: str) -> str:
    return f"""(
        select * exclude (load_id, source, revenue) replace (
                   if(regexp_full_match(invoice_id, '{_HASHED}'), null, invoice_id) as invoice_id),
               revenue as amount, revenue < 0 as is_refund, is_refund
                   and {"refund_date" in load.reading.columns} as attached,
               {literal(load.reading.currency) if load.reading.currency else "null::varchar"} as currency,
               row_number() over (order by invoice_date, invoice_id, customer_id, revenue, cancelled, quantity,
                   cost) as position
        from ({rows}))"""
