"""One number, customer and amount on two days: a corrected date, or the next bill under the same number?"""

from clv_pipeline.warehouse.connection import everywhere
from clv_pipeline.warehouse.ledger.comparison import MEETING, Comparison

SHORTEST_CYCLE_DAYS = 7
"""Hardly anything is billed more often."""
EVIDENT = 2
"""The score from which a date was corrected. At 0 or less there are two sales, and in between the user is asked."""


def pair_redated(found: Comparison) -> None:
    """A statement that covers the other's day would have listed both sales, had there been two."""
    nearest = " union all ".join(
        f"""select l.id as later, e.id as earlier, abs(l.day - e.day) as shift
            from (select *, (number, coalesce(customer, ''), amount)::varchar as alike from later_left
                  where number is not null and not cancelled) as l
            asof join (select *, (number, coalesce(customer, ''), amount)::varchar as alike from earlier_left
                       where number in (select number from later_left)) as e on l.alike = e.alike
                           and l.day {side} e.day"""
        for side in "<>"
    )
    found.con.execute(
        f"""create or replace temp table moved as
            from (from ({nearest}) qualify row_number() over (partition by later order by shift, earlier) = 1)
            qualify row_number() over (partition by earlier order by shift, later) = 1"""
    )
    brings_news = found.any("later_left where not cancelled and id not in (select later from moved)")
    if found.any("moved"):
        _score(found, brings_news)
        found.add(f"select later, earlier from moved where score >= {EVIDENT}", "replaced", "date")
        _ask(found, f"select later, earlier from moved where score > 0 and score < {EVIDENT}")
    if not found.repeats_its_days():
        # Its day and its amount both differ, yet it falls on a day whose sales are known.
        _ask(
            found,
            f"""select l.id as later, e.id as earlier from later_left as l
                join earlier_left as e using (number, customer)
                where l.is_sale and e.is_sale and not l.cancelled and l.amount <> e.amount and not ({MEETING})
                    and {found.in_earlier_span("l.day", strictly=True)} and not {found.in_span("e.day", strictly=True)}
                    and not exists (from later_left anti join earlier_left using (number, customer))
                qualify count(*) over (partition by l.number, l.customer) = 1""",
        )


def _ask(found: Comparison, ids: str) -> None:
    if first := found.rows(f"from ({ids}) order by all limit 1"):
        question = f"A date may have been corrected, or a number used again. {found.example(**first[0])}"
        if found.ask(question, "replace") == "replace":
            found.add(ids, "replaced", "date")


def _score(found: Comparison, brings_news: bool) -> None:
    """Points for a correction, less points for signs that numbers recur."""
    (moved,) = found.one("select count(*) from moved")
    (stored,) = found.con.execute(
        f"""select count(*) from {everywhere(found.con, "sales", "source, ended_by, cancelled")}
            where source = ? and ended_by is null and not cancelled""",
        [found.statement.source],
    ).fetchall()[0]
    (strangers,) = found.one(
        """select count(*) from (from later_left where is_sale and not cancelled
            and id not in (select later from moved))
           semi join (from earlier_left where is_sale) using (number)"""
    )
    is_export = found.repeats_its_days()
    comes_round = (2 * moved > stored and not is_export) or strangers > moved
    found.con.execute(
        "create or replace temp table recurring as "
        + " union ".join(
            f"""select number, customer, min(amount) = max(amount) and bool_and(is_sale) as is_bill from {side}
                where number is not null and not cancelled group by all having count(*) > 1"""
            for side in ("later", "earlier")
        )
    )
    others_recur = found.any("recurring where is_bill and customer is not null")
    recurs = """exists (from recurring as r where r.number = l.number and r.customer is not distinct from l.customer
                        and (r.is_bill or not l.is_sale))"""
    repeated_days = (
        "(select day from earlier where id in (select earlier from pairs where verdict = 'repeated'))"
    )
    found.con.execute(
        f"""create or replace temp table moved as
            select later, earlier,
                case when {found.in_earlier_span("l.day", strictly=True)} then 2
                    when l.day in {repeated_days} then 1 else 0 end
                + case when not {is_export} then 0 when {found.in_span("e.day", strictly=True)} then 2
                       when e.day in {repeated_days} then 1 else 0 end
                + (shift < {SHORTEST_CYCLE_DAYS})::integer
                + {int(not brings_news)}
                - case when {comes_round} or {recurs} or ({brings_news} and ({MEETING})) then 2
                       else {int(others_recur)} end as score
            from moved join later as l on l.id = later join earlier as e on e.id = earlier"""
    )
