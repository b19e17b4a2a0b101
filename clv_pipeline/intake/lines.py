"""The rows of a sales file as typed lines: who bought, when, for how much, and whether it counts."""

from collections.abc import Mapping
from dataclasses import dataclass

from clv_pipeline.common.quoting import literal, shown
from clv_pipeline.intake import dates
from clv_pipeline.intake.clock import day_and_minute
from clv_pipeline.intake.contacts import read_contacts
from clv_pipeline.intake.dimensions import CONTACTS, DIMENSIONS
from clv_pipeline.intake.ids import read_customer_ids, read_invoice_ids
from clv_pipeline.intake.money import find_currencies, parse_figures
from clv_pipeline.intake.numbers import Numbers, decimal_marks
from clv_pipeline.intake.options import DateOrder, ReadOptions
from clv_pipeline.intake.orders import complete_lines, has_shared_ids, order_key, question_totals
from clv_pipeline.intake.revenue import money_values
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.status import count_set_aside, is_about_the_sale, question_unknown_words, read_status
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import Lookup, read_labels

READ_AS_IF: DateOrder = "day-first"  # while the order is in doubt, so that other problems are still found
TAKEN_AS_THEY_ARE = {"invoice": "invoice_id", "date": "invoice_date"} | {
    role: role for role in ("minute", "quantity", "currency", "rate", *DIMENSIONS, *CONTACTS)
}


@dataclass(frozen=True)
class Lines:
    """`values` maps the output's columns to SQL over `source`. Those that the file lacks are absent."""

    source: str
    values: dict[str, str]
    share_invoices: bool
    lists_refunds: bool
    set_aside: dict[str, int]
    learned: ReadOptions
    """What this file shows about its layout, for a later one whose few rows may not."""


def read_lines(
    table: TextTable,
    roles: Roles,
    kept: Mapping[str, Column],
    options: ReadOptions,
    usual: ReadOptions,
    known_ids: str | None,
) -> Lines:
    """Convert every column that has a role, recording each problem on the way."""
    columns, choices = roles.columns, options.over(usual)
    figures = parse_figures(table, roles)
    marks = decimal_marks(table, list(figures.values()), options.decimal, usual.decimal)
    lookups = {role: figures[role].lookup(table, mark) for role, mark in zip(figures, marks, strict=True)}
    if currency := find_currencies(table, figures, roles):
        lookups["currency"] = currency
    parsed: dict[str, Numbers | dates.Dates] = dict(figures)
    share_invoices, proved_order = False, None
    if "date" in columns:
        parsed["date"] = days = dates.parse_dates(table, columns["date"])
        order = dates.settled_order(table, days, options.date_order, usual.date_order)
        if order and table.all(
            f"from {days.values} where (day_first is null) <> (month_first is null) limit 1"
        ):
            proved_order = order
        lookups |= _read_days(table, roles, days, order, choices)
        if "invoice" in columns:
            lookups["invoice"] = read_invoice_ids(
                table, columns["invoice"], [columns["date"], *roles.customers[:1]]
            )
            share_invoices = has_shared_ids(table, lookups["invoice"])
    if share_invoices:
        complete_lines(table, roles)
    if share_invoices or {"total", "invoice", "date"} <= set(columns):
        question_totals(table, roles)
    lookups |= read_labels(table, {role: columns[role] for role in DIMENSIONS if role in columns})
    lookups |= read_contacts(table, roles.contacts)
    own = read_labels(table, kept)
    customers = [
        read_customer_ids(table, c, known_ids, is_only=len(roles.customers) == 1) for c in roles.customers
    ]
    statuses = [
        read_status(table, roles, column, choices.statuses) for column in (*roles.statuses, *roles.flags)
    ]
    every = [*lookups.values(), *customers, *own.values(), *(status.lookup for status in statuses)]
    source = " ".join([table.cells, *(lookup.join for lookup in every)])

    cell = {role: lookup.value for role, lookup in lookups.items()}
    values = {name: cell[role] for role, name in TAKEN_AS_THEY_ARE.items() if role in cell}
    if own:
        cells = ", ".join(lookup.value for lookup in own.values())
        values["kept"] = f"map([{', '.join(map(literal, own))}], [{cells}])"
    if customers:
        values["customer_id"] = Lookup.first(customers).value
    if len(customers) > 1:
        preference = ", else ".join(shown(column.header) for column in roles.customers)
        table.notes.append(f"The customer is {preference}, whichever a row fills first.")
    if len(table.sheets) > 1:
        values["sheet"] = "cells.sheet"
    if not (roles.money_role and "date" in cell):
        table.raise_problems()

    of_others = [
        flag
        for flag in statuses
        if flag.column in roles.flags
        and not is_about_the_sale(table, roles, flag, statuses, source, cell["date"])
    ]
    statuses = [status for status in statuses if status not in of_others]
    money, lists_refunds = money_values(
        table, roles, source, cell, [status.lookup.value for status in statuses]
    )
    values |= money
    question_unknown_words(table, roles, statuses, source, values["amount"])
    cancelled, refunded = (values.get(flag, "false") for flag in ("cancelled", "refunded"))
    for role in [role for role in parsed if role in roles.needed]:
        excused = f"({cancelled} or {refunded})"
        if role == "total" and share_invoices:  # An order's total may stand on one of its lines only.
            same_order = order_key(table, roles)
            stated = f"select {same_order} from {source} where {cell['total']} is not null"
            excused = f"({excused} or ({cell['invoice']} is not null and {same_order} in ({stated})))"
        _reject_gaps(table, role, parsed[role], source, excused)
    if currency and currency.value.startswith("coalesce"):
        lacking = f"{currency.value} is null and {values['amount']} is not null and not {cancelled}"
        table.reject(
            columns[str(roles.money_role)],
            lacking,
            "has no currency, where the file has several. Fill it in.",
            source,
        )
    set_aside = count_set_aside(
        table, statuses, source, f"{cancelled} or ({refunded} and not {lists_refunds})"
    )
    learned = ReadOptions({"cancelled": ""} if of_others else {}, proved_order)
    return Lines(source, values, share_invoices, lists_refunds, set_aside, learned)


def _read_days(
    table: TextTable, roles: Roles, days: dates.Dates, order: DateOrder | None, choices: ReadOptions
) -> dict[str, Lookup]:
    """The sale's day and minute, and the day of its refund."""
    columns = roles.columns
    if order:
        dates.reject_strays(table, days, order)
    written = days.lookup(order or READ_AS_IF)
    timed = [columns[role] for role in ("date", "time") if role in columns]
    day, minute = day_and_minute(table, written.value, timed, choices.timezone)
    lookups = {"date": Lookup(day, written.join)} | ({"minute": Lookup(minute)} if minute else {})
    if "refund_date" in columns:
        refund_days = dates.parse_dates(table, columns["refund_date"])
        written = refund_days.lookup(
            dates.settled_order(table, refund_days, None, order or READ_AS_IF) or READ_AS_IF
        )
        day, _ = day_and_minute(table, written.value, [columns["refund_date"]], choices.timezone)
        lookups["refund_date"] = Lookup(day, written.join)
    return lookups


def _reject_gaps(
    table: TextTable, role: str, parsed: Numbers | dates.Dates, source: str, excused: str
) -> None:
    """A sale needs its date and its amount. Rows that meet `excused`, such as cancelled ones, may lack them."""
    empty = f"{parsed.column.value if parsed.column.typed else f'cells.{parsed.column.sql}'} is null"
    if table.all(f"from {parsed.values} where missing") or table.all(
        f"from {table.cells} where {empty} limit 1"
    ):
        reason = f"leaves a sale without its {role}. Fill it in, or remove the row."
        table.reject(
            parsed.column, f"({empty} or {parsed.where('missing')}) and not {excused}", reason, source
        )
