"""What one file, sheet or read of the database says, as the temporary views `said_lines` and `said_sales`."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import duckdb
from duckdb import DuckDBPyConnection

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.dimensions import CONTACTS, OF_SALES
from clv_pipeline.intake.money import MONEY
from clv_pipeline.intake.numbers import LARGEST
from clv_pipeline.intake.writing import FLAGS, LINE_COLUMNS, SALE_KEY
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.stragglers import ordinary_span

Answer = Literal["add", "replace"]
_SUMS = {
    "amount": f"sum(amount)::{MONEY}",
    "cost": f"sum(cost)::{MONEY}",
    "quantity": "round(sum(quantity), 9)",  # so that the order of addition does not show
    **{name: f"min({name})" for name in ("minute", "rate", *CONTACTS, *OF_SALES)},
}


@dataclass(frozen=True)
class Statement:
    load_id: int
    sheet: int
    source: str
    lines: str
    """A table or view with `position` and some of `LINE_COLUMNS`."""
    name: str
    may_be_cut: bool = True
    """Whether its rows are lines in the file's order, so that its first and last sales may lack some."""
    is_ordered: bool = True
    """False if the order of its rows was not kept. It then tells nothing of where a file was cut."""
    whole_days: list[date] | None = None
    """From the database: the days on which it has no other sales."""
    lists_refunds: bool = False
    answer: Answer | None = None
    may_ask: bool = True
    """False when it is posted again, and nobody is there to answer."""


@dataclass(frozen=True)
class Extent:
    first_id: int
    rows: int
    first_day: date | None
    """With `last_day`, the span of its ordinary trading. None if it holds only refunds or cancellations."""
    last_day: date | None
    last_sale: date | None
    is_scattered: bool
    """Whether the lines of some sale do not stand together."""


def with_all_columns(con: DuckDBPyConnection, lines: str) -> str:
    """A query that gives the columns that a file lacks as constants, which take neither time nor memory."""
    present = con.sql(f"from {lines}").columns
    empty = dict.fromkeys(FLAGS, "false") | {"sheet": "0"}
    absent = [
        f", {empty.get(name, 'null')}::{kind} as {name}"
        for name, kind in LINE_COLUMNS.items()
        if name not in present
    ]
    return f"select *{''.join(absent)} from {lines}"


def lay_out(con: DuckDBPyConnection, statement: Statement) -> Extent:
    """Add the lines up to sales, and give each the `sale_id` that it will have if it is stored."""
    present = con.sql(f"from {statement.lines}").columns
    key = [name for name in SALE_KEY if name in present]
    sums = [f"{sql} as {name}" for name, sql in _SUMS.items() if name in present]
    alone = "if(invoice_id is null, position, 0)" if "invoice_id" in present else "position"
    try:
        con.execute(
            f"""create or replace temp table said as
                select {", ".join([*key, *sums])}, count(*)::integer as lines,
                       min(position) as position, max(position) as last_position
                from {statement.lines} group by {", ".join(key)}, {alone}"""
        )
    except duckdb.ConversionException:
        raise ClvError(
            f"An invoice in {statement.name} comes to more than the limit of {LARGEST:,}."
        ) from None
    base = scalar(con, "select coalesce(max(sale_id), 0) + 1 from store.sales")
    # A refund shown beside its sale has that sale's position.
    sale_id = f"{base} + 2 * {{}}" + " + attached::integer" * ("attached" in key)
    con.execute(
        f"create or replace temp view numbered as select {sale_id.format('position')} as sale_id, * from said"
    )
    rows, top, foot, is_scattered = scalar(
        con,
        "select (sum(lines), min(position), max(last_position), bool_or(last_position - position >= lines)) from said",
    )
    edges = (
        f"{statement.may_be_cut} and position = {top or 0}",
        f"{statement.may_be_cut} and last_position = {foot or 0}",
    )
    con.execute(
        f"""create or replace temp view said_sales as
            select *, {edges[0]} and not attached as at_top, {edges[1]} and not attached as at_foot
            from ({with_all_columns(con, "numbered")})"""
    )
    lines = _with_sale_ids(statement, key, sale_id, is_scattered)
    con.execute(f"create or replace temp view said_lines as {with_all_columns(con, lines)}")
    daily = dict(
        con.execute(
            "select invoice_date, count(*) from said_sales where amount >= 0 and not cancelled group by all"
        ).fetchall()
    )
    first_day, last_day = ordinary_span(daily) if daily else (None, None)
    return Extent(base, rows or 0, first_day, last_day, max(daily, default=None), bool(is_scattered))


def _with_sale_ids(statement: Statement, key: list[str], sale_id: str, is_scattered: bool) -> str:
    """Lines that stand together find their sale by position, which is quicker than by its text."""
    if is_scattered:
        same = [f"line.{name} is not distinct from sale.{name}" for name in key]
        same.append(
            "if(line.invoice_id is null, line.position, 0) = if(sale.invoice_id is null, sale.position, 0)"
        )
        return f"(select sale_id, line.* from {statement.lines} as line join numbered as sale on {' and '.join(same)})"
    attached = ", attached" * ("attached" in key)
    further = f"""select position as first{attached}, unnest(range(position + 1, last_position + 1)) as position
        from said where lines > 1"""
    return f"""(select {sale_id.format("coalesce(first, position)")} as sale_id, line.*
        from {statement.lines} as line left join ({further}) using (position{attached}))"""
