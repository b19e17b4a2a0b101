"""A statement side by side with the stored sales that it could be about, and the pairs found so far.

`later` holds the statement's sales and `earlier` the stored ones; `later_left` and `earlier_left` hold those not
yet paired. A row of `pairs` gives two sales, the verdict on the earlier one, and the reason.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.ids import canonical
from clv_pipeline.warehouse.connection import Row, records, scalar
from clv_pipeline.warehouse.ledger.statement import Answer, Extent, Statement

Verdict = Literal["repeated", "replaced", "removed", "stands", "continued"]
"""The later sale has the same money; corrects it; cancels it; is an older or shorter copy; or adds lines to it."""
SEVERAL = 3
"""Fewer cases than this may be chance, and show no pattern."""
PAGE_ROWS = 100
"""Exports that come in pages have a multiple of this many rows."""

NUMBERED, UNNUMBERED = "number is not null", "number is null"
SAME_TIME = "coalesce(l.minute = e.minute, true)"
MEETING = "(e.at_foot and l.at_top) or (e.at_top and l.at_foot)"
"""SQL for an earlier and a later sale that would touch if their files were laid end to end."""

# Trimming is slow, and a number that sorts from 1 up has nothing to trim.
_ROUGH_NUMBER = "if(invoice_id >= '1', lower(invoice_id), ltrim(lower(invoice_id), '#0'))"
_NUMBER = rf"""case when invoice_id not in (lower(invoice_id), upper(invoice_id))
    or regexp_matches(invoice_id, '^\D+0') then regexp_replace(ltrim({canonical("invoice_id")}, '#0'),
        '(\D)0+(\d)', '\1\2', 'g')
    else {_ROUGH_NUMBER} end"""
_COLUMNS = f"""sale_id as id, invoice_id, {_NUMBER} as number, customer_id as customer, invoice_date as day, minute,
    amount, amount >= 0 as is_sale, cancelled, refunded, attached, at_top, at_foot, lines"""


@dataclass
class Comparison:
    con: DuckDBPyConnection
    statement: Statement
    extent: Extent
    borrowed: list[tuple[int, int, int, int]] = field(default_factory=list)
    """Lines that a later sale takes over: its id, the earlier sale's, and the line's old and new positions."""

    def start(self) -> bool:
        """Returns whether any stored sale could be concerned."""
        con, source = self.con, self.statement.source
        con.execute(
            "create or replace temp table pairs (later bigint, earlier bigint, verdict varchar, reason varchar)"
        )
        con.execute("create or replace temp table spans as from store.statements where source = ?", [source])
        if not self.any("spans"):
            return False
        first, last = scalar(con, "select (min(invoice_date), max(invoice_date)) from said_sales")
        days = [day for day in (first, last, *(self.statement.whole_days or ())) if day]
        con.execute(
            f"""create or replace temp table earlier as
                select {_COLUMNS}, load_id, sheet from (
                    from store.sales where source = ? and ended_by is null and not cancelled and (
                        invoice_date between ? and ? or {_ROUGH_NUMBER} in (select {_ROUGH_NUMBER} from said_sales))
                ) left join store.buyers using (buyer)""",
            [source, min(days, default=None), max(days, default=None)],
        )
        if not self.any("earlier"):
            return False
        con.execute(
            f"""create or replace temp table later as select {_COLUMNS}, position from said_sales;
                create or replace temp table stated as
                    select id, load_id, sheet, (id - first_id) // 2 as position, at_top, at_foot
                    from earlier join spans using (load_id, sheet) union all
                    select sale_id, load_id, sheet, position, at_top, at_foot from store.repeats
                    where sale_id in (select id from earlier);
                -- A sale may lack lines only if every statement had it at the edge.
                update earlier set at_top = false where at_top and id in (select id from stated where not at_top);
                update earlier set at_foot = false where at_foot and id in (select id from stated where not at_foot);
                create or replace temp table later_left as from later;
                create or replace temp table earlier_left as from earlier"""
        )
        return True

    def pair(
        self,
        keys: str,
        verdict: Verdict,
        reason: str,
        *,
        later: str = "true",
        earlier: str = "true",
        both: str = "true",
        cancelled: bool = False,
    ) -> None:
        """Pair the leftovers that agree on `keys`, one to one and in order. `both` sees them as `l` and `e`."""
        same = " and ".join(f"l.{key} is not distinct from e.{key}" for key in keys.split(", "))
        turn = f"row_number() over (partition by {keys} order by day, minute, id) as turn"
        self.add(
            f"""with l as (from later_left where cancelled = {cancelled} and ({later})),
                e as (from earlier_left where {earlier})
                select l.id, e.id from (select *, {turn} from l semi join e on {same}) as l
                join (select *, {turn} from e semi join l on {same}) as e on {same} and l.turn = e.turn
                where {both}""",
            verdict,
            reason,
        )

    def add(self, ids: str, verdict: Verdict, reason: str) -> None:
        """Record the pairs of ids that a query gives."""
        if scalar(self.con, f"insert into pairs select *, '{verdict}', '{reason}' from ({ids})"):
            for side in ("later", "earlier"):
                self.con.execute(
                    f"delete from {side}_left where id in (select {side} from pairs where reason = '{reason}')"
                )

    def add_found(self, ids: list[tuple[int, int]], verdict: Verdict, reason: str) -> None:
        if ids:
            self.add("values " + ", ".join(map(str, ids)), verdict, reason)

    def part(self, where: str) -> None:
        """Take pairs back: both of their sales count."""
        self.con.execute(f"delete from pairs where {where}")

    def ask(self, question: str, otherwise: Answer, first_advice: str = "") -> Answer:
        """The user's answer, or a refusal. `otherwise` is the reading when nobody can be asked."""
        if self.statement.answer or not self.statement.may_ask:
            return self.statement.answer or otherwise
        raise ClvError(
            f"{self.statement.name} can be read in two ways. {question} {first_advice}"
            "Pass --doubtful replace to count the new version alone, or --doubtful add to count both."
        )

    def example(self, later: int, earlier: int) -> str:
        new, old = (
            self.rows(f"from {side} where id = {id_}")[0]
            for side, id_ in (("later", later), ("earlier", earlier))
        )
        return f"It has {_describe(new)}, and the project has {_describe(old)}."

    def any(self, rows: str) -> bool:
        return bool(self.con.execute(f"from {rows} limit 1").fetchall())

    def one(self, sql: str) -> tuple[Any, ...]:
        return self.con.execute(sql).fetchall()[0]

    def rows(self, sql: str) -> list[Row]:
        return records(self.con, sql)

    def in_span(self, day: str, strictly: bool = False) -> str:
        """SQL for whether this statement covers a day. It may hold only a part of its first and last days."""
        first, last, below = self.extent.first_day, self.extent.last_day, "<" if strictly else "<="
        return f"(date '{first}' {below} {day} and {day} {below} date '{last}')" if first else "false"

    def in_earlier_span(self, day: str, strictly: bool = False) -> str:
        below = "<" if strictly else "<="
        days = """select unnest(generate_series(first_day, last_day, interval 1 day))::date as day, first_day,
            last_day from spans"""
        return f"({day} in (select day from ({days}) where first_day {below} day and day {below} last_day))"

    @cached_property
    def seams(self) -> list[date]:
        """The days on which this statement only touches the earlier ones, as a page does the page before."""
        first, last = self.extent.first_day, self.extent.last_day
        touching = """select bool_and((last_day = $day and $day = $first) or (first_day = $day and $day = $last))
                      from spans where $day between first_day and last_day"""
        days = sorted({day for day in (first, last) if day})
        return [
            day
            for day in days
            if self.con.execute(touching, {"day": day, "first": first, "last": last}).fetchall()[0][0]
        ]

    @property
    def at_seam(self) -> str:
        return f"day in ({', '.join(map(literal, self.seams))})" if self.seams else "false"

    @cached_property
    def is_paged(self) -> bool:
        """Whether this or the last statement is one of several with the same round number of rows."""
        sizes = [
            rows for (rows,) in self.con.execute("select rows from spans order by load_id, sheet").fetchall()
        ]
        sizes.append(self.extent.rows)
        return any(rows % PAGE_ROWS == 0 and sizes.count(rows) > 1 for rows in sizes[-2:])

    def repeats_its_days(self) -> bool:
        """Whether it is evidently another export of the same books: it repeats most sales of its days."""
        stored, repeated = self.one(
            f"""select count(*), count(*) filter (id in (select earlier from pairs where verdict = 'repeated'))
                from earlier where is_sale and {self.in_span("day")}"""
        )
        return bool(repeated) and 2 * repeated >= stored


def _describe(sale: Row) -> str:
    what = f"invoice {shown(sale['invoice_id'])}" if sale["invoice_id"] else "a row without an invoice number"
    who = f"of {shown(sale['customer'])}" if sale["customer"] else "without a customer"
    return f"{what} {who} on {sale['day']} for {sale['amount']:,.2f}"
