"""Telling a list of customers, with their totals, from a list of sales."""

import re
from collections.abc import Mapping, Sequence

from clv_pipeline.common.quoting import listed
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.table import Column, TextTable

_SALES = "(order|purchase|transaction|invoice|gift|donation|visit|sale|payment)"
_COUNT = (
    rf"(numberof|numof|num|noof|n|total|lifetime){_SALES}s|{_SALES}s?count|orders|purchases|frequency|recency"
)
_TOTAL = (
    r"total(spent|spend|giving)|amountspent|lifetime.*|ltv|clv|monetary(value)?|(avg|average)ordervalue|aov"
)
_FIRST_OR_LAST = rf"(date)?(of)?(first|last|latest|mostrecent)({_SALES}|seen|active).*"


def is_summary_header(header: str) -> bool:
    return re.fullmatch(f"{_COUNT}|{_TOTAL}|{_FIRST_OR_LAST}", key(header)) is not None


def refuse_summary(table: TextTable, customers: Sequence[Column], columns: Mapping[str, Column]) -> None:
    """A list of sales may carry such columns too, but then has a date and an amount of its own."""
    marks = [header for header in table.headers if is_summary_header(header)]
    own = [columns.get("date"), columns.get("amount") or columns.get("price")]
    is_sale = all(column and column.header not in marks for column in own)
    dates_the_account = own[0] and re.search("creat|sign|regist|join|since", key(own[0].header))
    has_count = any(re.fullmatch(_COUNT, key(header)) for header in marks)
    if (
        not marks
        or not customers
        or "invoice" in columns
        or (is_sale and not (dates_the_account and has_count))
    ):
        return
    ids = customers[0].sql
    is_list = table.one(f"select count(distinct {ids}) = count({ids}) from {table.cells}")[0]
    # On one day, each of a few sales may well have another customer and a column called "Total spent".
    if is_list and (len(marks) > 1 or not own[0] or own[0].header in marks):
        raise ClvError(
            f"it has one row for each customer, with totals such as {listed(marks)}. That is a summary, and the "
            "models need the day and the amount of every sale. Export the orders, invoices or transactions instead. "
            "This file can go beside them, with --customers."
        )
