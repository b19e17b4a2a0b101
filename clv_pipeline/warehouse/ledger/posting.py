"""Entering a statement in the ledger: its new sales are stored, and the versions that they end are marked."""

from typing import Literal

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.dimensions import CONTACTS, OF_LINES, OF_SALES
from clv_pipeline.intake.money import MONEY
from clv_pipeline.intake.writing import FLAGS
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.ledger.columns import widen, writable
from clv_pipeline.warehouse.ledger.comparison import Comparison
from clv_pipeline.warehouse.ledger.matching import match
from clv_pipeline.warehouse.ledger.statement import Statement, lay_out

BUYER = ("customer_id", *CONTACTS)
SALE = (
    "invoice_id",
    "invoice_date",
    "minute",
    "amount",
    "currency",
    "rate",
    "quantity",
    "cost",
    *OF_SALES,
    *FLAGS,
)
LINE = ("minute", "amount", "quantity", "cost", *OF_LINES, "kept")
_STORED = "(from store.sales left join store.buyers using (buyer, source))"
_WORK_TABLES = ("said", "later", "earlier", "later_left", "earlier_left", "stated", "pairs", "contested")


def make_way(con: DuckDBPyConnection, lines: str, source: str) -> None:
    """Give the store the columns that these lines need, before they are posted."""
    widen(con, [*con.sql(f"from {lines}").columns, *(["source"] if source else [])])


def post(con: DuckDBPyConnection, statement: Statement) -> tuple[int, int]:
    """Returns the number of its sales, and how many of them were known.

    Raises `ClvError`, before it has written anything, if the statement can be read in two ways.
    """
    extent = lay_out(con, statement)
    found = Comparison(con, statement, extent)
    if is_compared := found.start():
        match(found)
        _find_exact_repeats(found)
    new = "sale_id not in (select later from pairs where verdict = 'identical')" if is_compared else "true"
    con.execute(
        """insert into store.statements
           select ?, ?, ?, ?, ?, coalesce(sum(amount) filter (not cancelled), 0), ?, ?, ?, ?, ? from said_sales""",
        [
            *(statement.load_id, statement.sheet, statement.source),
            *(extent.first_id, extent.rows, extent.first_day, extent.last_day, extent.last_sale),
            *(statement.may_be_cut, statement.whole_days),
        ],
    )
    _store_sales(con, statement, new)
    if is_compared:
        _complete_cut_sales(found)
        _end_versions(con, statement)
    if statement.lists_refunds:
        con.execute(
            """update store.sales set counts_from = ?
               where source = ? and refunded and not cancelled and counts_from is null and ended_by is null""",
            [statement.load_id, statement.source],
        )
    sales = scalar(
        con,
        f"select count(*) from said_sales where not (cancelled or refunded and {not statement.lists_refunds})",
    )
    known = scalar(con, "select count(distinct later) from pairs where verdict <> 'removed'")
    con.execute("; ".join(f"drop table if exists temp.{name}" for name in _WORK_TABLES))
    return sales, known


def contents(side: Literal["said", "stored"], where: str) -> str:
    """SQL for some sales' `content`, a hash of all that they say, and `detail`, which ranks how much that is."""
    sales, lines = ("said_sales", "said_lines") if side == "said" else (_STORED, "store.lines")
    filled = " + ".join(f"({name} is not null)::integer" for name in (*SALE, *BUYER))
    return f"""(
        with chosen as (from {sales} where {where})
        select sale_id, invoice_date, cancelled, refunded, hash({", ".join((*SALE, *BUYER))}, of_lines) as content,
               (invoice_id is not null, {filled} + on_lines, lines) as detail
        from chosen join (
            select sale_id, sum(hash(hash({", ".join(LINE)}))) as of_lines,
                   {" + ".join(f"(count({name}) > 0)::integer" for name in (*OF_LINES, "kept"))} as on_lines
            from {lines} semi join chosen using (sale_id) group by sale_id) using (sale_id))"""


def _find_exact_repeats(found: Comparison) -> None:
    """Of two versions with the same money, an identical one is not stored, and one that says less does not count."""
    ids = "sale_id in (select {} from pairs where verdict = 'repeated')"
    says_less = " and ".join(
        f"bool_and(l.detail < e.detail) over (partition by {side})" for side in ("later", "earlier")
    )
    found.con.execute(
        f"""create or replace temp table pairs as
            select later, earlier, reason, case
                when verdict <> 'repeated' or l.refunded <> e.refunded then verdict
                when l.content = e.content and is_alone then 'identical'
                when {says_less} and {found.statement.whole_days is None} then 'stands'
                else verdict end as verdict
            from (select *, count(*) over (partition by later) + count(*) over (partition by earlier) = 2 as is_alone
                  from pairs)
            left join {contents("said", ids.format("later"))} as l on l.sale_id = later
            left join {contents("stored", ids.format("earlier"))} as e on e.sale_id = earlier"""
    )


def _store_sales(con: DuckDBPyConnection, statement: Statement, new: str) -> None:
    present = set(con.table("said").columns)
    details = [name for name in BUYER if name in present]
    same = " and ".join(f"sale.{name} is not distinct from known.{name}" for name in details)
    absent = "".join(f" and {name} is null" for name in BUYER if name not in present)
    known = f"(from store.buyers where source = $source{absent}) as known"
    con.execute(
        f"""insert into store.buyers by name
            select {scalar(con, "select coalesce(max(buyer), 0) from store.buyers")} + row_number() over () as buyer,
                   $source as source, sale.*
            from (select distinct {", ".join(details)} from said where customer_id is not null) as sale
            anti join {known} on {same}""",
        {"source": statement.source},
    )
    values = {name: f"sale.{name}" for name in SALE if name in present}
    values |= {"source": literal(statement.source), "sheet": str(statement.sheet)}
    con.execute(
        f"""insert into store.sales by name
            select sale_id, $load as load_id, buyer, lines, at_top, at_foot,
                   {", ".join(f"{values[name]} as {name}" for name in writable(con, "sales", values))},
                   if(cancelled or refunded, null, $load) as counts_from
            from (from said_sales where {new}) as sale left join {known} on {same}""",
        {"load": statement.load_id, "source": statement.source},
    )
    columns = ", ".join(
        name for name in writable(con, "lines", LINE) if name in con.sql(f"from {statement.lines}").columns
    )
    con.execute(
        f"insert into store.lines by name select sale_id, position, {columns} from said_lines where {new}"
    )


def _complete_cut_sales(found: Comparison) -> None:
    """The later part of a sale takes over the earlier part's lines, so that the two are one invoice."""
    if not found.borrowed:
        return
    found.con.execute(
        f"""insert into store.lines by name
            select later as sale_id, new as position, {", ".join(writable(found.con, "lines", LINE))}, true as borrowed
            from (select unnest(?) as later, unnest(?) as sale_id, unnest(?) as position, unnest(?) as new)
            join store.lines using (sale_id, position)""",
        [list(column) for column in zip(*found.borrowed, strict=True)],
    )
    meet = "(sales.at_top and part.at_foot) or (sales.at_foot and part.at_top)"
    values = {name: f"least(sales.{name}, part.{name})" for name in ("minute", *OF_SALES)}
    values |= {name: f"whole.{name}" for name in ("amount", "quantity", "cost", "lines")}
    changes = ", ".join(f"{name} = {values[name]}" for name in writable(found.con, "sales", values))
    found.con.execute(
        f"""update store.sales set {changes},
                -- The edges at which the parts met are now inside it.
                at_top = sales.at_top::integer + part.at_top::integer > ({meet})::integer,
                at_foot = sales.at_foot::integer + part.at_foot::integer > ({meet})::integer
            from pairs join store.sales as part on part.sale_id = earlier join (
                select sale_id as later, sum(amount)::{MONEY} as amount, round(sum(quantity), 9) as quantity,
                       sum(cost)::{MONEY} as cost, count(*) as lines
                from store.lines where sale_id in (select later from pairs where verdict = 'continued') group by sale_id
            ) as whole using (later)
            where sales.sale_id = later and verdict = 'continued'"""
    )


def _end_versions(con: DuckDBPyConnection, statement: Statement) -> None:
    con.execute(
        """insert into store.repeats select ?, ?, earlier, position, at_top, at_foot
           from pairs join later on id = later where verdict = 'identical' order by position""",
        [statement.load_id, statement.sheet],
    )
    con.execute(
        """update store.sales set ended_by = ?, ended_as = ending from (
               select earlier as id, min(case
                   when verdict = 'removed' or (said.refunded and not ?) then 'removed'
                   when verdict = 'replaced' then 'replaced' else 'repeated' end) as ending
               from pairs left join said_sales as said on sale_id = later
               where verdict not in ('identical', 'stands') group by all
               union all
               select later, 'repeated' from pairs group by later having bool_and(verdict = 'stands')
           ) where sale_id = id""",
        [statement.load_id, statement.lists_refunds],
    )
