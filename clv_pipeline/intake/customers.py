"""A file of customers' attributes, one row each."""

import re
from collections.abc import Sequence
from pathlib import Path

import duckdb

from clv_pipeline.common.quoting import quoted, shown
from clv_pipeline.intake import dates, layouts, numbers
from clv_pipeline.intake.clutter import remove_clutter
from clv_pipeline.intake.dimensions import ATTRIBUTES
from clv_pipeline.intake.headers import Headers, recogniser
from clv_pipeline.intake.hints import header_words
from clv_pipeline.intake.ids import read_customer_ids
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.roles import SALES_PARTS, sales_fit
from clv_pipeline.intake.spelling import column_name, signature
from clv_pipeline.intake.table import Column, TextTable, text_table
from clv_pipeline.intake.text import Lookup, distinct_texts, is_missing, read_labels

BARE_ID = ("id",)
BIRTH = "birth|born|dob|geburt|naissance|nacimiento"
DATED = r"date|datum|fecha|\b(since|joined|signup|signed|created|registered|at|on)\b"
FIRST_SERIAL, LAST_SERIAL = 3654, 65380  # 1910 and 2078; smaller numbers are years
CODE = (
    r"\s*(0\d+|\+\d[\d ]{6,}|\d{16,})\s*"  # leading zeros, telephone numbers, more digits than a double holds
)


def read_customers(
    con: duckdb.DuckDBPyConnection, path: Path, into: str, options: ReadOptions, known_ids: str | None = None
) -> Reading:
    """Create the temporary table `into`: customer_id, then each other column as a number, a date or text.

    `known_ids` is as for `read_sales`.
    """
    usual = [name for role in ATTRIBUTES for group in layouts.HEADERS[role] for name in group]
    names_customer = recogniser(BARE_ID, [options.columns.get("customer", "")])

    def fit(headers: Sequence[str]) -> int:
        """A workbook may hold the sales too, on a sheet that also names customers."""
        is_sales = sales_fit([], headers) == len(SALES_PARTS)
        return any(map(names_customer, headers)) * (1 if is_sales else 2)

    with text_table(con, path, recogniser(BARE_ID, usual, options.columns.values()), fit=fit) as table:
        headers = Headers(table, options.columns)
        found = headers.customer(BARE_ID)
        if not found:
            table.raise_problems()
        set_aside = dict(remove_clutter(table, found[0], found[:1]))
        ids = [read_customer_ids(table, column, known_ids, is_only=len(found) == 1) for column in found]
        customer = f"coalesce({', '.join(lookup.value for lookup in ids)})"
        source = " ".join([table.cells, *(lookup.join for lookup in ids)])
        repeated = f"select {customer} from {source} group by all having count(*) > 1"
        reason = "names a customer who has several rows. Keep one row for each."
        table.reject(found[0], f"{customer} in ({repeated})", reason, source)

        roles = {role: column for role in ATTRIBUTES if (column := headers.find(role, layouts.HEADERS[role]))}
        lookups = read_labels(table, roles)
        others = [c for c in table.columns if c not in (found[0], *roles.values()) and c.header]
        for column, lookup in _typed(table, others, options).items():
            lookups[column_name(column.header, {"customer_id", *ATTRIBUTES, *lookups})] = lookup
        table.raise_problems()

        values = "".join(f", {lookup.value} as {quoted(name)}" for name, lookup in lookups.items())
        (loaded,) = table.one(
            f"""create or replace temp table {quoted(into)} as select {customer} as customer_id{values}
            from {source} {" ".join(lookup.join for lookup in lookups.values())}
                where {customer} is not null"""
        )
        if nameless := table.rows - sum(set_aside.values()) - loaded:
            set_aside["no customer"] = nameless
        taken = {role: column.header for role, column in {"customer": found[0], **roles}.items()}
        return Reading(
            signature(table.headers), options, taken, table.rows, set_aside=set_aside, notes=table.notes
        )


def _typed(table: TextTable, columns: list[Column], options: ReadOptions) -> dict[Column, Lookup]:
    """Numbers if every filled cell is one, else dates if every one is, else text."""
    lookups = {column: Lookup(f"{column.value}::date") for column in columns if column.typed == "moment"}
    lookups |= {
        column: Lookup(
            f"date '1899-12-30' + floor(try_cast(replace({column.sql}, ',', '.') as double))::integer"
        )
        for column in columns
        if column not in lookups and _holds_serials(table, column)
    }
    undecided, numeric = [column for column in columns if column not in lookups], []
    if not undecided:
        return {column: lookups[column] for column in columns}
    texts = distinct_texts(table, undecided)
    all_parsed = numbers.parse_columns(table, [column.as_text for column in undecided], texts)
    signs = table.all(
        rf"""select place, bool_or(regexp_full_match(text, '{CODE}')), bool_or(regexp_matches(text, '\d\d[-/. ,]'))
            from {texts} group by place"""
    )
    for place, has_codes, may_be_dates in sorted(signs):
        column, parsed = undecided[place], all_parsed[place]
        if has_codes:
            continue
        if parsed.readable and not parsed.unreadable:
            numeric.append(parsed)
        elif parsed.readable > parsed.unreadable:
            example = table.example(column, parsed.where(numbers.UNREADABLE))
            table.notes.append(f"Column {shown(column.header)} is kept as text because of {example}.")
        elif parsed.unreadable and may_be_dates and (lookup := _as_dates(table, column, options)):
            lookups[column] = lookup
    marks = numbers.decimal_marks(table, numeric, options.decimal)
    lookups |= {
        parsed.column: parsed.lookup(table, mark) for parsed, mark in zip(numeric, marks, strict=True)
    }
    lookups |= read_labels(table, {column: column for column in columns if column not in lookups})
    return {column: lookups[column] for column in columns}


def _holds_serials(table: TextTable, column: Column) -> bool:
    """A date that has lost its format is saved as a count of days. Only the header tells it from a number."""
    if not re.search(rf"{BIRTH}|{DATED}", header_words(column.header)):
        return False
    days = f"try_cast(replace({column.sql}, ',', '.') as double)"
    is_serial = f"coalesce({days} between {FIRST_SERIAL} and {LAST_SERIAL}, false)"
    return bool(
        table.one(f"select bool_and({is_serial}) from {table.cells} where not {is_missing(column.sql)}")[0]
    )


def _as_dates(table: TextTable, column: Column, options: ReadOptions) -> Lookup | None:
    parsed = dates.parse_dates(table, column)
    if table.all(f"from {parsed.values} where {dates.UNREADABLE} limit 1"):
        return None
    lookup = parsed.lookup(dates.date_order(table, parsed, options.date_order) or "day-first")
    if not re.search(BIRTH, column.header, re.IGNORECASE):
        return lookup
    day = lookup.value  # A birth in '55 was in 1955, as spreadsheets have it.
    return Lookup(
        f"if(year({day}) between 2030 and 2068, ({day} - interval 100 year)::date, {day})", lookup.join
    )
