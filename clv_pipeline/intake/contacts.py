"""A buyer's e-mail address, phone number and name, in the spelling by which they are compared."""

from collections.abc import Mapping, Sequence

from clv_pipeline.intake.ids import as_email, as_name, as_phone
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import Lookup, corrections, distinct_texts

SPELLINGS = {
    "email": as_email,
    "phone": as_phone,
    "name": as_name,
    "first_name": as_name,
    "last_name": as_name,
}


def read_contacts(table: TextTable, columns: Mapping[str, Sequence[Column]]) -> dict[str, Lookup]:
    """Each detail from the first of its columns that a row fills. A placeholder is no detail."""
    found = {
        role: Lookup.first([_spelled(table, column, role) for column in candidates])
        for role, candidates in columns.items()
        if candidates
    }
    if parts := [found.pop(part) for part in ("first_name", "last_name") if part in found]:
        whole = f"nullif(concat_ws(' ', {', '.join(part.value for part in parts)}), '')"
        joined = Lookup(whole, " ".join(part.join for part in parts))
        found["name"] = Lookup.first([*filter(None, [found.get("name")]), joined])
    return found


def _spelled(table: TextTable, column: Column, role: str) -> Lookup:
    texts = distinct_texts(table, [column])
    return corrections(
        table, column, table.store(f"select text, {SPELLINGS[role]('text')} as value from {texts}")
    )
