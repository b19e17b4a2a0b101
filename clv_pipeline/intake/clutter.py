"""Rows that are not records: empty ones, repeated headers, totals and remarks."""

from collections import Counter
from collections.abc import Sequence

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.layouts import SAYS_TOTAL, TOTAL_WORDS
from clv_pipeline.intake.numbers import READINGS, parse_numbers
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import tidy

# Spelled out, because DuckDB can rule out a list of constants without reading the rows.
BARE_TOTALS = ", ".join(
    literal(spell(word) + end)
    for word in TOTAL_WORDS
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":", " ")
)
TOTAL_ROW = "total row"
OTHER_HEADER = "other header"


def remove_clutter(
    table: TextTable, anchor: Column, labels: Sequence[Column], numbers: Sequence[Column] = ()
) -> Counter[str]:
    """Delete the clutter and count it by kind.

    Every record fills `anchor`, and has a digit in one of `numbers`. `labels` identify it. A row with a
    date is a total only if its first label says just that, which keeps the sales of Total Fitness Ltd.
    """
    cells = "[" + ", ".join(_lowered(column.sql) for column in table.columns) + "]"
    kinds = {
        "empty row": f"list_max({cells}) = ''",
        "repeated header": " and ".join(
            f"{_lowered(c.sql)} = {_lowered(literal(c.header))}" for c in table.columns
        ),
        OTHER_HEADER: f"list_contains({cells}, {_lowered(literal(anchor.header))})" if numbers else "false",
    }
    bare_totals = [
        " and ".join([f"{label.sql} in ({BARE_TOTALS})", *(f"{c.sql} is null" for c in labels[:i])])
        for i, label in enumerate(labels)
    ]
    kinds[TOTAL_ROW] = " or ".join(["false", *bare_totals])
    if numbers:
        kinds[TOTAL_ROW] += f" or {_is_undated_total(cells, anchor, labels)}"
        kinds["remark"] = _is_remark(cells, [*numbers, *labels])

    suspects = table.store(
        " union ".join(
            f"select rowid as position from {table.cells} where {where}"
            for where in (_unlike_a_record(anchor, is_number=bool(numbers)), *bare_totals)
        )
    )
    if not table.all(f"from {suspects} limit 1"):
        return Counter()
    rows = f"select rowid as position, * from {table.cells} where rowid in (from {suspects})"
    cases = " ".join(f"when {condition} then '{kind}'" for kind, condition in kinds.items())
    clutter = (
        table.store(f"select position, case {cases} end as kind from ({rows})") + " where kind is not null"
    )
    counts = Counter(dict(table.all(f"select kind, count(*) from {clutter} group by all order by all")))
    if counts[OTHER_HEADER]:
        headers = f"cells.rowid in (select position from {clutter} and kind = '{OTHER_HEADER}')"
        table.reject(anchor, headers, "starts a table with other columns. Save each table as its own file.")
    if counts:
        table.con.execute(f"delete from {table.name} where rowid in (select position from {clutter})")
    return counts


def remove_unlabelled_total(table: TextTable, money: Column, others: Sequence[Column]) -> Counter[str]:
    """A row with nothing but a sum of money is a total if the other rows add up to it."""
    bare = " and ".join(f"{column.sql} is null" for column in others)
    if table.one(f"select count(*) from {table.cells} where {bare}") == (1,):
        parsed = parse_numbers(table, money)
        for mark in READINGS:
            amount = parsed.lookup(table, mark)
            total, rest = (f"sum({amount.value}) filter ({rows})" for rows in (bare, f"not ({bare})"))
            if table.one(f"select abs({total} - {rest}) < 0.01 from {table.cells} {amount.join}")[0]:
                table.con.execute(f"delete from {table.name} where {bare}")
                return Counter([TOTAL_ROW])
    return Counter()


def _unlike_a_record(anchor: Column, is_number: bool) -> str:
    """Beside totals, only these rows can be clutter, and a clean file has next to none."""
    if anchor.typed:
        return f"{anchor.value} is null"
    unlike = f"({anchor.sql} is null or {anchor.sql} < '0' or {anchor.sql} >= ':')"
    if is_number:
        return unlike
    return f"{unlike} and {_lowered(anchor.sql)} in ('', {_lowered(literal(anchor.header))})"


def _lowered(value: str) -> str:
    return f"lower(coalesce({tidy(value)}, ''))"


def _is_undated_total(cells: str, day: Column, labels: Sequence[Column]) -> str:
    """A row with a code and a customer is a sale that lacks its date, whatever its words."""
    is_sale = "false"
    if len(labels) > 1:
        is_sale = rf"regexp_full_match({_lowered(labels[0].sql)}, '\S*\d\S*') and {labels[1].sql} is not null"
    return rf"""case when regexp_matches({day.sql}, '(\d.*){{4}}')
        then regexp_full_match({_lowered(day.sql)}, '{SAYS_TOTAL}')
        else list_bool_or([regexp_full_match(cell, '{SAYS_TOTAL}') for cell in {cells}])
            and not ({is_sale}) end"""


def _is_remark(cells: str, columns: Sequence[Column]) -> str:
    """No digit where a record has some, or a lone cell of several words."""
    digits = " or ".join(rf"regexp_matches(coalesce({column.sql}, ''), '\d')" for column in columns)
    filled = " + ".join(f"({column.sql} is not null)::integer" for column in columns)
    return rf"""not ({digits}) or case when {filled} = 1
        then len([cell for cell in {cells} if cell <> '']) = 1
        and regexp_matches(list_max({cells}), '\pL.* .*\pL') end"""
