"""Rows without an invoice number. Equal ones are one sale only where the files overlap: people do buy twice."""

from datetime import date

from clv_pipeline.common.quoting import literal
from clv_pipeline.warehouse.connection import Row
from clv_pipeline.warehouse.ledger.comparison import NUMBERED, SAME_TIME, SEVERAL, UNNUMBERED, Comparison
from clv_pipeline.warehouse.ledger.runs import NO_CHANCE, run_length, share_equal

SAMPLE_ROWS = 1000
_CONTENT = ("customer", "day", "amount", "minute")


def pair_alike(found: Comparison) -> None:
    """Where either side has no number, a sale is known by its customer, day, amount and time."""
    if not (found.any(f"later_left where {UNNUMBERED}") or found.any(f"earlier_left where {UNNUMBERED}")):
        return
    for later, earlier in ((UNNUMBERED, UNNUMBERED), (UNNUMBERED, NUMBERED), (NUMBERED, UNNUMBERED)):
        found.pair("customer, day, amount, minute", "repeated", "alike", later=later, earlier=earlier)
        found.pair("customer, day, amount", "repeated", "alike", later=later, earlier=earlier, both=SAME_TIME)
    _total_days(found)
    found.add(_members("is_equal"), "repeated", "alike")
    if found.statement.is_ordered:
        _part_chance_twins(found)
    differing = f"not is_equal and not {found.at_seam}"
    odd = found.rows(f"select later, earlier from bare_days where {differing} order by all limit 1")
    if odd and found.repeats_its_days():
        question = f"It repeats sales, but only one side has invoice numbers. {found.example(**odd[0])}"
        if found.ask(question, "add") == "replace":
            found.add(_members(differing), "replaced", "answered")


def correct_alike(found: Comparison) -> None:
    """Where an export repeats the same days but for one row, and has a row that differs from it in one thing."""
    if not found.any(f"later_left where {UNNUMBERED}") or not found.repeats_its_days():
        return
    for keys, strictly in (
        ("customer, day, is_sale", False),
        ("day, amount", False),
        ("customer, amount", True),
    ):
        lone = f"select ({keys}) from {{}}_left where not cancelled group by {keys} having count(*) = 1"
        usable = f"{UNNUMBERED} and not {found.at_seam} and ({keys}) in ({lone})"
        found.pair(
            keys,
            "replaced",
            "one change",
            later=f"{usable.format('later')} and {found.in_earlier_span('day', strictly)}",
            earlier=f"{usable.format('earlier')} and {found.in_span('day', strictly)}",
            both=f"coalesce(l.customer, e.customer) is not null and {SAME_TIME}",
        )


def _total_days(found: Comparison) -> None:
    """Lines that have lost their numbers still add up to their invoices, for each customer and day."""
    days = """(select customer, day, sum(amount) as amount, min(id) as id, count(number) = 0 as is_bare
        from {}_left where not cancelled group by customer, day having count(number) in (0, count(*)))"""
    found.con.execute(
        f"""create or replace temp table bare_days as
            select l.customer, l.day, l.id as later, e.id as earlier, l.amount = e.amount as is_equal
            from {days.format("later")} as l join {days.format("earlier")} as e
            on l.customer is not distinct from e.customer and l.day = e.day and l.is_bare <> e.is_bare"""
    )


def _members(where: str) -> str:
    days = (
        f"(from bare_days where {where}) as d on s.customer is not distinct from d.customer and s.day = d.day"
    )
    return f"""select s.id, d.earlier from later_left as s join {days} where not s.cancelled
        union select d.later, s.id from earlier_left as s join {days}"""


def _part_chance_twins(found: Comparison) -> None:
    """Among rows that are otherwise new, equal ones count twice, unless they end one file and begin the other."""
    doubts = [f"day = {literal(day)}" for day in found.seams if not _repeats_the_day(found, day)]
    (shared,) = found.one(
        f"select count(*) from later where not cancelled and {found.in_earlier_span('day')}"
    )
    (repeated,) = found.one("select count(distinct later) from pairs")
    if 2 * repeated <= shared and not found.repeats_its_days():
        doubts.append(
            f"not {found.at_seam} and ({_people_buy_twice(found)} or (customer is null and minute is null))"
        )
    doubted = f"(select id from later where {' or '.join(['false', *doubts])})"
    if not found.any(f"pairs where reason = 'alike' and later in {doubted}"):
        return
    twins = _overlap(found, most=repeated)
    found.part(f"reason = 'alike' and later in {doubted}")
    ids = {id_ for (id_,) in found.con.execute(doubted).fetchall()}
    found.add_found([pair for pair in twins if pair[0] in ids], "repeated", "alike")


def _repeats_the_day(found: Comparison, day: date) -> bool:
    """An export that begins on a day holds all of it, whereas one that ends on it may have been made at noon."""
    earlier, later = (
        found.one(f"select count(*) from {side} where day = '{day}' and not cancelled")[0]
        for side in ("earlier", "later")
    )
    first, last = found.extent.first_day, found.extent.last_day
    size = min(earlier, later) if first == last else earlier if day == first else later
    paired, named, kinds, numbered = found.one(
        f"""select count(*), count(customer), count(distinct (customer, amount, minute)),
                   count(*) filter (reason = 'same')
            from pairs join later on id = later where day = '{day}'"""
    )
    may_be_chance = found.is_paged or (
        kinds < SEVERAL and _people_buy_twice(found) and size < max(earlier, later)
    )
    return bool(numbered) or (not may_be_chance and (paired >= size or 2 * named > size))


def _people_buy_twice(found: Comparison) -> bool:
    """Whether equal rows occur among those that are known to be different sales."""
    twice = f"(from {{}} where not cancelled qualify count(*) over (partition by {', '.join(_CONTENT)}) > 1)"
    return any(found.any(f"{twice.format(side)} where customer is not null") for side in ("later", "earlier"))


def _overlap(found: Comparison, most: int) -> list[tuple[int, int]]:
    """The rows that end one file and begin another, as later and earlier ids."""
    twins: list[tuple[int, int]] = []
    for own_edge, other_edge in (("top", "foot"), ("foot", "top")):
        edge = f"""select distinct stated.load_id, stated.sheet from stated join earlier using (id)
            where stated.at_{other_edge} and (day, amount) in (select (day, amount) from later)"""
        own = _rows_from(found, own_edge, "later", most)
        for statement in found.rows(edge):
            rows = f"""(select position, earlier.* from stated join earlier using (id)
                where stated.load_id = {statement["load_id"]} and stated.sheet = {statement["sheet"]})"""
            other = _rows_from(found, other_edge, rows, most)
            # Both lists run inwards from the edge, so one of them is turned round.
            ending, beginning = (
                [tuple(row[name] for name in _CONTENT) for row in side] for side in (other[::-1], own)
            )
            run = run_length(ending, beginning)
            pairs = [(new["id"], old["id"]) for new, old in zip(own[:run], other[:run][::-1], strict=True)]
            if run and share_equal([ending, beginning]) ** len(set(beginning[:run])) >= NO_CHANCE:
                question = f"It may overlap an earlier file, or follow on from it. {found.example(*pairs[0])}"
                pairs *= found.ask(question, "replace") == "replace"
            twins += pairs
    return list(dict(twins).items())


def _rows_from(found: Comparison, edge: str, rows: str, count: int) -> list[Row]:
    order = "asc" if edge == "top" else "desc"
    return found.rows(
        f"from {rows} where not cancelled order by position {order} limit {max(count, SAMPLE_ROWS)}"
    )
