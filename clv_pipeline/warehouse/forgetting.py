"""Answering a deletion request: the revenue stays, and all that says whose it was goes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.dimensions import OF_LINES
from clv_pipeline.intake.ids import as_phone, canonical
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.coverage import COUNTING
from clv_pipeline.warehouse.ledger.columns import writable
from clv_pipeline.warehouse.links import SURVIVORS, find_links
from clv_pipeline.warehouse.loads import all_loads, record
from clv_pipeline.warehouse.tombstones import PERSONAL, bury, in_source, is_forgotten, marks_in, phone_mark

_QUOTED = re.compile(r"""(?<!\w)'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|\bcustomer_id ([^,;\n]+)""")


@dataclass(frozen=True)
class Forgotten:
    invoices: int
    files: list[str]
    """The user's own files, or database, that named the customer."""
    traces: list[str]
    """Their ids and contact details, to be cleared from other places. They are never stored or shown."""


def mentions(traces: Collection[str], message: str) -> bool:
    """Our messages quote users' values, or put them after `customer_id`. Their dates and counts name nobody."""
    values = "\n".join("".join(found) for found in _QUOTED.findall(message))
    for trace in traces:
        is_code = re.search(r"[a-z]\S*[A-Z]|[\d_]\S*[A-Z]\S*[a-z]", trace) and " " not in trace
        alone = rf"(?<![\w@])(?<!\w[-./:]){re.escape(trace)}(?![\w@]|[-./:]\w)"
        if re.search(alone, values, 0 if is_code else re.IGNORECASE):
            return True
    return False


def forget(con: DuckDBPyConnection, typed: str) -> Forgotten:
    """Remove a person, given any of their ids or addresses. The derived tables must be rebuilt, in a fresh file."""
    files = [load for load in all_loads(con) if load.kind != "sales" and not load.unloaded]
    _list_marks(con, [load.table for load in files])
    marks = _their_marks(con, typed)
    bury(con, marks)

    buyers = "buyer in (select buyer from marks where is_theirs)"
    details = f"select unnest([customer_id, email, phone, name]) as trace from store.buyers where {buyers}"
    traces = {typed, *marks, *(trace for (trace,) in con.execute(details).fetchall() if trace)}
    invoices = scalar(con, f"select count(*) from {COUNTING} where {buyers}")
    named = con.execute(
        f"""with theirs as (select sale_id, load_id from store.sales where {buyers})
            select file from store.loads where load_id in (
                select load_id from theirs union select load_id from store.repeats semi join theirs using (sale_id))"""
    ).fetchall()
    _clear_sales(con, buyers, traces)
    for load in files:
        theirs = is_forgotten(con, *marks_in(con, load.table))
        if scalar(con, f"delete from {load.table} where {theirs}"):
            named.append((load.file,))
    _clear_messages(con, traces)
    return Forgotten(invoices, sorted({file for (file,) in named}), sorted(traces))


def _list_marks(con: DuckDBPyConnection, tables: list[str]) -> None:
    """The table `marks`: every id and address in the store, with the person whom it is about."""
    columns = [list(column) for column in zip(*find_links(con, date.max), strict=True)] or [[]] * 4
    con.execute(
        """create or replace temp table linked as
           select unnest(?::varchar[]) as source, unnest(?::varchar[]) as customer_id,
               unnest(?::varchar[]) as same_as""",
        columns[:3],
    )
    joined = f"(select customer_id as _id, same_as as _person from {SURVIVORS.format('linked')})"
    listed = [
        f"""select null, false, coalesce(_person, customer_id), unnest([{", ".join(marks)}])
            from {table} left join {joined} on _id = customer_id"""
        for table in tables
        if (marks := marks_in(con, table))
    ]
    sold = f"""select buyer, buyer in (select buyer from {COUNTING}) as is_current, coalesce(same_as,
        customer_id) as person,
                      unnest([customer_id, same_as, email, {phone_mark("phone")}]) as mark
               from store.buyers left join linked using (source, customer_id)"""
    con.execute(
        f"""create or replace temp table marks as select *, false as is_theirs
            from ({" union all ".join([sold, *listed])}) where mark is not null"""
    )


def _their_marks(con: DuckDBPyConnection, typed: str) -> list[str]:
    """Find the one person that was meant, and return the ids and addresses that are theirs alone."""
    text = literal(typed)
    by_phone = f"mark = {phone_mark(as_phone(text))} and regexp_full_match({text}, '[+\\d\\s().-]+')"
    people: list[tuple[str]] = []
    for fits in (f"person = {text}", f"mark = {text}", f"{canonical('mark')} = {canonical(text)}", by_phone):
        people = (
            people
            or con.execute(
                f"""select person from marks where {fits} group by person
                    qualify bool_or(is_current) = max(bool_or(is_current)) over ()"""
            ).fetchall()
        )
    if len(people) > 1:
        raise ClvError(f"{len(people):,} customers share that, so nothing was changed. Give the id of one.")
    if not people:
        traces_are_possible = f"""select {is_forgotten(con, text, phone_mark(as_phone(text)))}
            or exists (from store.loads where unloaded) or exists (from store.watched where refusal is not null)"""
        if not scalar(con, traces_are_possible):
            raise ClvError("There is no such customer, so nothing was changed.")
        return [typed]
    con.execute("update marks set is_theirs = true where person = ?", people[0])
    shared = """(select mark from marks where not is_theirs and (is_current or buyer is null
        and mark <> person and mark not like '%@%'))"""
    own = con.execute(
        f"""select mark from marks where is_theirs and mark not in {shared}
            union select {in_source("source", "customer_id")} from store.buyers
            where buyer in (select buyer from marks where is_theirs) and customer_id in {shared}"""
    )
    return [mark for (mark,) in own.fetchall()]


def _clear_sales(con: DuckDBPyConnection, buyers: str, traces: Collection[str]) -> None:
    names = literal("|".join(rf"\b{re.escape(trace)}\b" for trace in traces if not trace.isdecimal()) or "$^")
    blanked = {name: f"if(regexp_matches({name}, {names}, 'i'), null, {name})" for name in OF_LINES} | {
        "kept": "null"
    }
    if on_lines := ", ".join(f"{name} = {blanked[name]}" for name in writable(con, "lines", blanked)):
        con.execute(
            f"update store.lines set {on_lines} where sale_id in (select sale_id from store.sales where {buyers})"
        )
    personal = writable(con, "sales", ["buyer", *(name for name in PERSONAL if name != "kept")])
    con.execute(
        f"""update store.sales set {", ".join(f"{name} = null" for name in personal)} where {buyers};
            delete from store.buyers where {buyers};
            -- Versions that no longer count may hold their address under another id.
            update store.buyers set email = null where email is not null and {is_forgotten(con, "email")};
            update store.buyers set phone = null where phone is not null and {is_forgotten(con, phone_mark("phone"))}"""
    )


def _clear_messages(con: DuckDBPyConnection, traces: Collection[str]) -> None:
    """Notes and refusals quote example values."""
    for load in all_loads(con):
        notes = [note for note in load.reading.notes if not mentions(traces, note)]
        if notes != load.reading.notes:
            record(con, replace(load, reading=replace(load.reading, notes=notes)))
    for file, refusal in con.execute(
        "select file, refusal from store.watched where refusal is not null"
    ).fetchall():
        if mentions(traces, refusal):
            reason = f"{file} was refused. `clv load` on it gives the reason."
            con.execute("update store.watched set refusal = ? where file = ?", [reason, file])
