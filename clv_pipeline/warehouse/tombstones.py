"""Keeping forgotten people out of later loads. Only salted hashes of their ids and addresses are kept."""

import secrets
from collections.abc import Iterable

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.intake import layouts
from clv_pipeline.intake.dimensions import ATTRIBUTES, CONTACTS
from clv_pipeline.intake.ids import as_email, as_phone, canonical
from clv_pipeline.intake.spelling import key
from clv_pipeline.warehouse.connection import scalar

PERSONAL = (*ATTRIBUTES, "accepts_marketing", "kept")
"""What a sale loses, beside its buyer."""


def in_source(source: str, customer_id: str) -> str:
    """SQL for the name of an id that stands for another person in another source."""
    return f"if({source} = '', 'default', {source}) || ':' || {customer_id}"


def phone_mark(phone: str) -> str:
    """SQL for a number without its country, which exports may leave out."""
    return f"('phone ' || right({phone}, 9))"


def bury(con: DuckDBPyConnection, marks: Iterable[str]) -> None:
    salt = _salt(con) or secrets.token_hex(16)
    con.execute(
        f"""insert into store.forgotten
            select distinct $1, sha256($1 || {canonical("mark")}), false from (select unnest($2::varchar[]) as mark)
            except from store.forgotten""",
        [salt, list(marks)],
    )


def is_forgotten(con: DuckDBPyConnection, *marks: str) -> str:
    """A SQL condition: one of these ids or addresses was forgotten."""
    salt, tests = _salt(con), ["false"]
    for mark in marks if salt else ():
        tests.append(f"sha256({literal(salt)} || {canonical(mark)}) in (select digest from store.forgotten)")
        tests.append(
            f"sha256({literal(salt)} || lower({mark})) in (select digest from store.forgotten where any_case)"
        )
    return f"coalesce({' or '.join(tests)}, false)"


def without_forgotten(con: DuckDBPyConnection, lines: str, source: str) -> str:
    """A query for a table of lines in which those of forgotten people name nobody."""
    if not _salt(con):
        return f"from {lines}"
    present = con.table(lines).columns
    marks = {"customer_id": "customer_id", "email": "email", "phone": phone_mark("phone")}
    theirs = is_forgotten(
        con, in_source(literal(source), "customer_id"), *(marks[name] for name in marks if name in present)
    )
    con.execute(
        f"""create or replace temp table forgotten_ids as select customer_id
            from (select distinct {", ".join(name for name in marks if name in present)} from {lines}) where {theirs}"""
    )
    blanked = (
        f"if(customer_id in (from forgotten_ids), null, {name}) as {name}"
        for name in ("customer_id", *CONTACTS, *PERSONAL)
        if name in present
    )
    return f"select * replace ({', '.join(blanked)}) from {lines}"


def marks_in(con: DuckDBPyConnection, table: str) -> list[str]:
    """SQL for each id and address that a row of a customer file or a merge file holds."""
    marks = []
    for name in con.table(table).columns:
        cell = f"{quoted(name)}::varchar"
        if name in ("customer_id", "same_as"):
            marks.append(cell)
        elif any(key(name) in map(key, names) for names in layouts.CUSTOMER_EMAILS):
            marks.append(as_email(cell))
        elif any(key(name) in map(key, names) for names in layouts.CUSTOMER_PHONES):
            marks.append(phone_mark(as_phone(cell)))
    return marks


def without_their_rows(con: DuckDBPyConnection, table: str) -> str:
    return f"from {table} where not {is_forgotten(con, *marks_in(con, table))}"


def _salt(con: DuckDBPyConnection) -> str | None:
    salt: str | None = scalar(con, "select any_value(salt) from store.forgotten")
    return salt
