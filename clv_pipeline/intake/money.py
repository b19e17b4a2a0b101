"""The number columns of a sales file, and their currency."""

from collections.abc import Mapping
from itertools import combinations

from clv_pipeline.common.quoting import literal, shown
from clv_pipeline.intake.currency import canonical, same_currency
from clv_pipeline.intake.numbers import Numbers, parse_numbers, reject_unreadable
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.spelling import header_currency
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import Lookup, distinct_texts, is_missing

MONEY = "decimal(18, 6)"
# Factors stay floating point, so that only their product is rounded to a millionth.
KINDS = {
    **dict.fromkeys(("amount", "total", "refund", "charged", "cost"), MONEY),
    **dict.fromkeys(("quantity", "price", "unit_cost", "rate", "line_price", "line_value"), "double"),
}
MOST_CURRENCIES = 200


def parse_figures(table: TextTable, roles: Roles) -> dict[str, Numbers]:
    """The columns of all number roles. Cells that are no number are recorded as problems."""
    parsed = {
        role: parse_numbers(table, column, KINDS.get(role, MONEY))
        for role, column in (roles.columns | roles.terms).items()
        if role in KINDS or role in roles.terms
    }
    for role, numbers in parsed.items():
        if role in ("line_price", "line_value"):  # They only share out a total.
            continue
        is_optional = role in KINDS and role not in roles.needed
        advice = f", or leave the column out with --column {role}=" if is_optional else ""
        reject_unreadable(table, numbers, f"Correct it{advice}.")
    return parsed


def read_currencies(table: TextTable, column: Column) -> Lookup:
    texts = distinct_texts(table, [column])
    return _as_codes(table, f"cells.{column.sql}", f"select text from {texts} where not {is_missing('text')}")


def find_currencies(table: TextTable, parsed: Mapping[str, Numbers], roles: Roles) -> Lookup | None:
    """Each row's currency, from its currency column, its amounts' signs or their headers. These must agree."""
    sources = [
        (column, read_currencies(table, column)) for column in filter(None, [roles.columns.get("currency")])
    ]
    foreign = ("rate", "quantity", *(("charged", "refund") if "charged" in parsed else ()))
    for numbers in (numbers for role, numbers in parsed.items() if role not in foreign):
        signs = f"select distinct currency from {numbers.values} where currency is not null"
        if table.all(f"{signs} limit 1"):
            signed = table.store(f"select text, currency from {numbers.values} where currency is not null")
            sign = Lookup.of(signed, f"cells.{numbers.column.sql}", "currency")
            sources.append((numbers.column, Lookup(_as_codes(table, sign.value, signs).value, sign.join)))
        if code := header_currency(numbers.column.header):
            sources.append((numbers.column, Lookup(literal(code))))
    if not sources:
        return None
    source = " ".join([table.cells, *(lookup.join for _, lookup in sources)])
    seen = table.all(
        f"select distinct {', '.join(lookup.value for _, lookup in sources)} from {source} order by all"
    )
    for marks in seen:
        if not all(same_currency(*pair) for pair in combinations(filter(None, marks), 2)):
            said = "; ".join(
                f"{shown(c.header)} says {shown(mark)}"
                for (c, _), mark in zip(sources, marks, strict=True)
                if mark
            )
            advice = " If the amounts are converted already, pass --column currency=." * (
                "currency" in roles.columns
            )
            table.problems.append(f"one row names more than one currency: {said}.{advice}")
            break
    named = sorted({max(filter(None, marks), key=len) for marks in seen if any(marks)})
    if all(same_currency(*pair) for pair in combinations(named, 2)):
        return Lookup(literal(max(named, key=len))) if named else None
    return Lookup.first([lookup for _, lookup in sources])


def _as_codes(table: TextTable, value: str, texts: str) -> Lookup:
    found = table.all(f"{texts} limit {MOST_CURRENCIES}")
    cases = " ".join(f"when {literal(text)} then {literal(canonical(text))}" for (text,) in found)
    return Lookup(f"case {value} {cases} end" if found else "null::varchar")
