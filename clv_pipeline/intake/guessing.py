"""Where no header is a known one, the values say which column is the customer, the date and the money."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from clv_pipeline.common.quoting import column_option, listed, shown
from clv_pipeline.intake import dates, numbers
from clv_pipeline.intake.hints import ID_WORDS, header_words, hint
from clv_pipeline.intake.table import Column, TextTable

SAMPLE_ROWS = 20_000
NEARLY_ALL = 0.9
"""Of a column's filled cells. The others may be a footer, or mistakes that the reader will name."""
FEWEST_CUSTOMERS = 20
"""In a column whose header does not say so. A shop has as many as this, but seldom as many tills or salespeople."""
MOST_DAYS = 0.25
"""The share of all trading days on which a typical customer buys, at most."""
USEFUL = ("cost", "quantity", "refund", "discount", "currency")


@dataclass(frozen=True)
class Profile:
    column: Column
    hint: str | None
    is_date: bool
    is_number: bool
    has_decimals: bool


def guess_columns(
    table: TextTable, known: Mapping[str, Column], missing: Collection[str], taken: Collection[Column]
) -> dict[str, str] | None:
    """A header for as many missing roles as the values settle. None if two columns fit one, which is then asked."""
    sample = table.sample(SAMPLE_ROWS)
    free = [_profile(sample, column) for column in table.columns if column.header and column not in taken]
    found: dict[str, Column] = {}
    asked = len(table.problems)

    def take(role: str, fitting: Sequence[Profile]) -> None:
        fitting = [one for one in fitting if one.hint == role] or fitting
        if len(fitting) > 1:
            options = " or ".join(column_option(role, one.column.header) for one in fitting)
            table.problems.append(
                f"the {role} could be any of {listed([one.column.header for one in fitting])}. Pass {options}."
            )
        elif fitting:
            found[role] = fitting[0].column
            free.remove(fitting[0])

    if "date" in missing:
        take("date", [one for one in free if one.is_date and one.hint in (None, "date")])
    day = found.get("date") or known.get("date")
    if "customer" in missing and day:
        take(
            "customer", _customers(table, [one for one in free if not (one.is_date or one.has_decimals)], day)
        )
    if "amount" in missing:
        figures = [one for one in free if one.is_number]
        named = {
            role: [one for one in figures if one.hint == role]
            for role in ("amount", "price", "quantity", None)
        }
        unnamed = [one for one in named[None] if one.has_decimals] or named[None]
        if named["amount"] or not (named["quantity"] or "quantity" in known):
            take("amount", named["amount"] or named["price"] or unnamed)
        elif named["price"]:
            take("price", named["price"])
            take("quantity", [] if "quantity" in known else named["quantity"])
        elif len(unnamed) == 1:  # beside a quantity, it may be the price of one
            options = " or ".join(
                column_option(role, unnamed[0].column.header) for role in ("amount", "price")
            )
            count = "".join(
                f" with {column_option('quantity', one.column.header)}" for one in named["quantity"][:1]
            )
            header = shown(unnamed[0].column.header)
            table.problems.append(
                f"column {header} could be a line's amount or the price of one. Pass {options}{count}."
            )
        else:
            take("amount", unnamed)
    if found and day and "invoice" not in known:
        numbered = [
            one for one in free if one.hint == "invoice" and _days_per_value(table, one.column, day)[1] == 1
        ]
        take("invoice", numbered if len(numbered) == 1 else [])
    if len(table.problems) > asked:
        return None
    if found:
        said = ", ".join(f"{shown(column.header)} for the {role}" for role, column in found.items())
        table.notes.append(f"Going by the values, the reader took {said}. --column changes that.")
    return {role: column.header for role, column in found.items()}


def note_passed_over(table: TextTable, used: Collection[str], filled: Collection[str]) -> None:
    """Name the columns that look as if they could fill a role that is still open."""
    useful = [
        (role, header)
        for header in table.headers
        if header not in used and (role := hint(header)) in USEFUL and role not in filled
    ]
    if useful:
        said = (
            f"{shown(header)} ({column_option(str(role), header)})" if role != "discount" else shown(header)
            for role, header in useful[:8]
        )
        table.notes.append(f"Passed over, but perhaps of use: {', '.join(said)}.")


def _profile(sample: TextTable, column: Column) -> Profile:
    suggested = hint(column.header)
    figures, days = numbers.parse_numbers(sample, column.as_text), dates.parse_dates(sample, column.as_text)
    cells, readable, marked, compact = sample.one(
        rf"""select count(*), count(coalesce(with_point, with_comma)),
                    count(*) filter (currency is not null or coalesce(with_point, with_comma) % 1 <> 0),
                    count(*) filter (regexp_full_match(text, '(19|20)\d{{6}}'))
             from {figures.values} where not missing"""
    )
    (dated,) = sample.one(
        f"select count(coalesce(day_first, month_first)) / count(*) filter (not missing) from {days.values}"
    )
    is_number = cells > 0 and readable >= NEARLY_ALL * cells
    # A bare number is a spreadsheet's day, or a Unix time, only under a header that says so.
    is_date = (dated or 0) >= NEARLY_ALL and (not is_number or suggested == "date" or compact == cells)
    return Profile(column, suggested, is_date, is_number and not is_date, is_number and marked > 0)


def _customers(table: TextTable, profiles: list[Profile], day: Column) -> list[Profile]:
    """An id that repeats, but has many values, none of which turns up every day."""
    (all_days,) = table.one(f"select count(distinct {dates.day_key(day)}) from {table.cells}")
    fitting = []
    for one in (one for one in profiles if one.hint in (None, "customer")):
        values, most_days, usual_days = _days_per_value(table, one.column, day)
        is_many = (
            values >= max(FEWEST_CUSTOMERS, table.rows**0.5)
            and most_days > 1
            and usual_days <= max(1, MOST_DAYS * all_days)
        )
        if is_many or (one.hint and values > 1):
            fitting.append((one, values))
    # Beside their id, a file may give the customers' town or age, which has far fewer values.
    most = max((values for one, values in fitting if one.hint), default=0)
    named = [one for one, values in fitting if one.hint and values >= NEARLY_ALL * most]
    coded = [one for one in named if re.search(ID_WORDS, header_words(one.column.header))]
    return (coded if len(coded) == 1 else named) or [one for one, _ in fitting]


def _days_per_value(table: TextTable, column: Column, day: Column) -> tuple[int, int, float]:
    """A column's number of values, and the most and the median number of days on which one is seen."""
    days = f"""select count(distinct {dates.day_key(day)}) as days from {table.cells}
        where {column.sql} is not null group by {column.sql}"""
    values, most, usual = table.one(
        f"select count(*), coalesce(max(days), 0), coalesce(median(days), 0) from ({days})"
    )
    return values, most, usual
