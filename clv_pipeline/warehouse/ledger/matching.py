"""Which stored sales a statement repeats, corrects or cancels.

Two rows are one sale only on evidence. Each step pairs what the steps before it left, from the strongest
evidence to the weakest. Whatever stays unpaired counts, on either side.
"""

from clv_pipeline.common.quoting import literal
from clv_pipeline.warehouse.ledger.comparison import (
    MEETING,
    NUMBERED,
    SAME_TIME,
    SEVERAL,
    UNNUMBERED,
    Comparison,
)
from clv_pipeline.warehouse.ledger.redating import pair_redated
from clv_pipeline.warehouse.ledger.unnumbered import correct_alike, pair_alike
from clv_pipeline.warehouse.ledger.versions import settle_versions


def match(found: Comparison) -> None:
    if found.statement.whole_days is not None:
        _pair_with_own_days(found)
    # The foot of one file and the top of the next may be two parts of one sale, even if they are equal.
    found.pair(
        "number, customer, day, amount",
        "repeated",
        "same",
        later=NUMBERED,
        both=f"{SAME_TIME} and not ({MEETING})",
    )
    if not (found.any("later_left") and found.any("earlier_left")):
        return
    pair_alike(found)
    settle_versions(found)
    _pair_cancellations(found)
    _pair_attached_refunds(found)
    _drop_labels(found)
    found.pair("number, day, amount", "replaced", "customer", later=NUMBERED)
    pair_redated(found)
    _pair_by_number_alone(found)
    correct_alike(found)
    _question_equal_days(found)


def _pair_with_own_days(found: Comparison) -> None:
    """The database knows which sales it has, so one that it no longer lists is gone."""
    days = f"day in (select unnest([{', '.join(map(literal, found.statement.whole_days or []))}]::date[]))"
    own = "id in (select id from stated semi join (from spans where whole_days is not null) using (load_id))"
    found.con.execute(f"delete from earlier_left where {own} and not {days}")
    found.pair("number, customer, day, amount", "repeated", "database", earlier=own)
    found.pair("number, is_sale", "replaced", "database", later=NUMBERED, earlier=own)
    found.add(f"select null, id from earlier_left where {own}", "removed", "database")


def _pair_cancellations(found: Comparison) -> None:
    """A cancelled row removes the sale of its number, customer and day. Voiding may zero its amount or its customer."""
    if not found.any("later_left where cancelled"):
        return
    # A failed attempt or a struck line that once stood beside the sale says nothing new about it.
    found.con.execute(
        f"""delete from later_left where id in (
            select l.id from later_left as l
            join earlier_left as e on l.day = e.day and l.customer is not distinct from e.customer
                and l.number is not distinct from e.number
            join stated on stated.id = e.id
            where l.cancelled and (
                (({MEETING}) and l.number is not null and (l.amount not in (0, e.amount) or {found.is_paged}))
                or exists (
                    from store.sales as struck left join store.buyers using (buyer)
                    where struck.cancelled and struck.load_id = stated.load_id and struck.invoice_date = l.day
                        and struck.amount = l.amount and customer_id is not distinct from l.customer
                        and struck.invoice_id is not distinct from l.invoice_id)))"""
    )
    same = "l.number = e.number and l.day = e.day and (l.is_sale = e.is_sale or l.amount = 0)"
    whose = "l.customer is not distinct from e.customer or (l.amount = e.amount and (l.customer = e.customer) is null)"
    ids = f"select l.id, e.id from later_left as l join earlier_left as e on {same} where l.cancelled and ({whose})"
    found.add(ids, "removed", "cancelled")
    # On a page that merely follows, a failed payment is another attempt.
    follows = f"{found.at_seam} and {found.any('later where not cancelled') and not found.any('pairs')}"
    for later, earlier in ((UNNUMBERED, "true"), (NUMBERED, UNNUMBERED)):
        later += f" and not ({follows})"
        found.pair(
            "customer, day, amount",
            "removed",
            "cancelled",
            later=later,
            earlier=earlier,
            both=SAME_TIME,
            cancelled=True,
        )


def _pair_attached_refunds(found: Comparison) -> None:
    """A refund shown beside its sale is the total so far. It goes with the sale, and its latest state counts."""
    if not found.any("earlier_left where attached"):
        return
    found.pair("number", "replaced", "attached", both="l.day >= e.day", later="attached", earlier="attached")
    found.pair("number", "stands", "attached", later="attached", earlier="attached")
    found.add(
        """select pairs.later, refund.id from pairs join earlier as sale on sale.id = pairs.earlier
           join earlier_left as refund on refund.attached and refund.number = sale.number where verdict = 'removed'""",
        "removed",
        "attached",
    )


def _drop_labels(found: Comparison) -> None:
    """A "number" that stands for counter sales, such as POS or 9999, says nothing about which sale a row is."""
    labels = " union ".join(
        f"""select number from {side} where number in (select number from later_left) and not cancelled and is_sale
            group by number, if(regexp_matches(number, '\\d'), day, null)
            having count(distinct coalesce(customer, '')) >= if(regexp_matches(number, '\\d'), {SEVERAL}, 2)"""
        for side in ("later", "earlier")
    )
    found.con.execute(f"create or replace temp table labels as {labels}")
    for side in ("later", "earlier"):
        found.con.execute(f"update {side}_left set number = null where number in (from labels)")


def _pair_by_number_alone(found: Comparison) -> None:
    """On days that both sides cover, one number on two unlike sales is an edited invoice, or a second till."""
    found.pair("number, is_sale, day", "replaced", "number", later=NUMBERED)
    found.pair(
        "number, is_sale",
        "replaced",
        "number",
        later=f"{NUMBERED} and {found.in_earlier_span('day', strictly=True)}",
        earlier=found.in_span("day", strictly=True),
    )
    # Agreeing on a guest, or on an amount that most sales have, is no agreement.
    found.con.execute(
        """create or replace temp table contested as
           select later, earlier, reason, l.amount, l.amount = e.amount as is_equal, reason = 'number' as is_unlike,
                  not coalesce(l.customer = e.customer, l.amount = e.amount and reason <> 'customer'
                               and coalesce(l.minute = e.minute, true)) as lacks_customer
           from pairs join later as l on l.id = later join earlier as e on e.id = earlier
           where l.number = e.number and l.is_sale and verdict in ('repeated', 'replaced') and reason <> 'database'"""
    )
    (amounts,) = found.one("select count(distinct amount) from contested where lacks_customer and is_equal")
    weak = f"lacks_customer and not is_unlike and not (is_equal and {amounts >= SEVERAL})"
    shared, unlike, vague = found.one(
        f"select count(*), count(*) filter (is_unlike), count(*) filter ({weak}) from contested"
    )
    (stored,) = found.one(f"select count(*) from earlier where is_sale and {found.in_span('day')}")
    counts_vague = vague >= SEVERAL and 2 * (vague + unlike) > stored
    doubtful = f"is_unlike or ({weak})" if counts_vague else "is_unlike"
    if 2 * (count := unlike + vague * counts_vague) > shared:
        example = found.example(
            *found.one(f"select later, earlier from contested where {doubtful} order by all limit 1")
        )
        question = (
            f"On days already loaded, {count:,} of its invoice numbers belong to other sales. {example}"
        )
        advice = "If it comes from another till or system, name that with --source NAME. "
        if found.ask(question, "replace", advice) == "add":
            others = "is_unlike or lacks_customer or not is_equal"
            found.part(f"(later, earlier) in (select (later, earlier) from contested where {others})")
    elif not found.repeats_its_days():
        found.part("reason = 'number'")


def _question_equal_days(found: Comparison) -> None:
    """Unpaired sales that come to the same total day after day are the same books under other numbers, ids or times."""
    totals = (
        "(select day, sum(amount) as amount, min(id) as id from {}_left where not cancelled group by day)"
    )
    found.con.execute(
        f"""create or replace temp table twin_days as
            select day, l.amount, l.amount = e.amount as is_equal, l.id as later, e.id as earlier
            from {totals.format("later")} as l join {totals.format("earlier")} as e using (day)"""
    )
    days, equal = found.one("select count(*), count(*) filter (is_equal) from twin_days")
    (amounts,) = found.one(
        "select count(distinct amount) from later_left semi join (from twin_days where is_equal) using (day)"
    )
    if amounts < 2 * SEVERAL or 2 * equal <= days:
        return
    example = found.example(
        *found.one("select later, earlier from twin_days where is_equal order by day limit 1")
    )
    question = f"On {equal:,} days its total equals what is loaded already, but its rows differ. {example}"
    if found.ask(question, "add") == "replace":
        covered = f"is_equal or {found.in_span('day', strictly=True)}"
        found.add(
            f"select later, id from earlier_left join twin_days using (day) where {covered}",
            "replaced",
            "answered",
        )
