"""Invoices of several lines, on which exports repeat some cells and leave others out."""

from clv_pipeline.common.quoting import column_option, rows_text, shown
from clv_pipeline.intake import layouts
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.table import TextTable
from clv_pipeline.intake.text import Lookup

SAMPLE_ROWS = 20_000
BARE_COLUMNS = 4  # invoice, customer, date and amount: equal rows are then simply equal sales


def has_shared_ids(table: TextTable, invoice: Lookup) -> bool:
    """Whether an invoice may have several lines. If none has, there is no cell to complete and no total to share."""
    ids = f"select {invoice.value} as id from {table.cells} {invoice.join} where id is not null"

    def repeat_among(rows: str) -> bool:
        return table.one(f"select count(*) > count(distinct hash(id)) from ({rows})")[0]

    if repeat_among(f"{ids} limit {SAMPLE_ROWS}"):
        return True
    # Ids that only rise or only fall cannot repeat, and that is much quicker to see.
    rises, falls, steps = table.one(
        f"""select count(*) filter (rise > 0), count(*) filter (rise < 0), count(before) from (
            select lag(id) over () as before,
                case when strlen(id) <> strlen(before) then strlen(id) - strlen(before)
                when id > before then 1 when id < before then -1 end as rise
            from ({ids}))"""
    )
    return steps not in (rises, falls) and repeat_among(ids)


def order_key(table: TextTable, roles: Roles) -> str:
    """SQL for what the lines of one invoice share. Another sheet may hold another version of it."""
    parts = [roles.columns["invoice"].sql, roles.columns["date"].sql, *(["sheet"] if table.sheets else [])]
    return "({})".format(", ".join(f"cells.{part}" for part in parts))


def complete_lines(table: TextTable, roles: Roles) -> None:
    """Where only some lines of an invoice name its customer or its status, those hold for all of them."""
    invoice, order = roles.columns["invoice"].sql, order_key(table, roles)
    for column in (*roles.customers, *roles.statuses, *roles.flags):
        if not table.all(f"from {table.cells} where {column.sql} is null limit 1"):
            continue
        known = f"""from (
            select {invoice} as invoice, {order} as order_key, min({column.sql}) as value from {table.cells}
            where {column.sql} is not null
                and {invoice} in (select {invoice} from {table.name} where {column.sql} is null)
            group by all having value = max({column.sql}) and regexp_matches(invoice, '[1-9]')
        ) as known"""
        filled = table.change(
            column, "known.value", f"cells.{column.sql} is null and {order} = known.order_key", known
        )
        if filled and not roles.export:
            table.notes.append(
                f"Column {shown(column.header)} was completed from the same invoice in {rows_text(filled)}."
            )


def question_totals(table: TextTable, roles: Roles) -> None:
    """An order's total repeated on each of its lines must count once, and a line's amount each time."""
    if roles.money_role not in ("amount", "total"):
        return
    column = roles.columns[roles.money_role]
    invoice, order = roles.columns["invoice"].sql, order_key(table, roles)
    as_total, as_amount = (column_option(role, column.header) for role in ("total", "amount"))

    # An authorization and its capture, or a failed attempt and the next, are not lines of one invoice.
    states = "".join(f", {status.sql}" for status in roles.statuses if roles.money_role == "amount")

    def several_lines(rows: str, cell: str = column.sql) -> str:
        return f"""(select {invoice} as id, min({cell}) <> max({cell}) as varies from {rows} as cells
            group by id, {order}{states} having count({column.sql}) > 1 and regexp_matches(id, '[1-9]'))"""

    if roles.money_role == "total":
        varying = f"{invoice} in (select id from {several_lines(table.name)} where varies)"
        table.reject(column, varying, f"differs from another line of its invoice. Pass {as_amount} instead.")
        for who in roles.customers[:1]:  # The total would count once for each of them.
            shared = several_lines(table.name, f"lower(trim({who.sql}))")
            reason = "differs from another line of its invoice. Give the invoice one customer."
            table.reject(who, f"{invoice} in (select id from {shared} where varies)", reason)
        alike = ", ".join([order, *(other.sql for other in (column, *roles.customers))])
        nameless = f"select unnest(list(rowid)) from {table.cells} where {invoice} is null and {column.sql} is not null"
        reason = "may be one total on several lines, but they have no invoice id. Fill it in."
        table.reject(column, f"cells.rowid in ({nameless} group by {alike} having count(*) > 1)", reason)
        return
    name = key(column.header)
    is_bare = sum(map(bool, table.headers)) <= BARE_COLUMNS
    is_total = "total" in name
    if (
        roles.export
        or "amount" in roles.chosen
        or name in map(key, layouts.LINE_AMOUNTS)
        or (is_bare and not is_total)
    ):
        return
    sample = several_lines(f"(from {table.name} limit {SAMPLE_ROWS})")
    invoices, varying = table.one(f"select count(*), count(*) filter (varies) from {sample}")
    if invoices >= (1 if is_total else 2) and varying <= invoices / 100:
        table.reject(
            column,
            f"{invoice} in (select id from {sample} where not varies)",
            f"is the same on every line of its invoice. Pass {as_total} to count it once per invoice, "
            f"or {as_amount} to add up the lines.",
        )
