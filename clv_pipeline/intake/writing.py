"""The typed lines of a file as a table, in the file's order."""

from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake.dimensions import CONTACTS, DIMENSIONS
from clv_pipeline.intake.lines import Lines
from clv_pipeline.intake.money import MONEY
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.table import TextTable

FLAGS = ("cancelled", "refunded", "is_refund", "attached")
"""A row that is no sale; a sale marked as refunded; a refund that stays apart from a sale of the same number
and day; and a refund that the file shows beside its sale rather than as a row."""
LINE_COLUMNS = {
    "invoice_id": "varchar",
    "customer_id": "varchar",
    "invoice_date": "date",
    "minute": "smallint",
    "amount": MONEY,
    "currency": "varchar",
    "rate": "double",
    "quantity": "double",
    "cost": MONEY,
    **dict.fromkeys((*CONTACTS, *DIMENSIONS), "varchar"),
    "kept": "map(varchar, varchar)",
    **dict.fromkeys(FLAGS, "boolean"),
    "sheet": "integer",
}
"""Every column that a table of lines may have. It leaves out those that its file lacks."""
SALE_KEY = ("invoice_id", "customer_id", "invoice_date", "currency", *FLAGS, "sheet")
"""What the lines of one sale share. A line without an invoice number is a sale of its own."""
NOT_OF_REFUNDS = ("invoice_date", "minute", "amount", "quantity", "cost")


def write_lines(table: TextTable, roles: Roles, lines: Lines, into: str) -> None:
    values = lines.values
    typed = ", ".join(f"{sql} as {name}" for name, sql in values.items())
    query = f"select {typed}, cells.rowid as position from {lines.source}"
    names = [name for name in LINE_COLUMNS if name in values]
    if "cancelled" in values:  # Only a row that is no sale can lack its date,
        query = f"from ({query}) where invoice_date is not null and not is_other"
    if lines.share_invoices and roles.money_role == "total":
        query = _spread_totals(query, [name for name in SALE_KEY if name in values], "weight" in values)
    if "cancelled" in values:  # or its amount.
        query = f"select * replace (coalesce(amount, 0) as amount) from ({query})"
    if "refund" in values:
        query = _with_refund_rows(table.store(query), [name for name in names if name not in NOT_OF_REFUNDS])
        names.append("attached")
    columns = ", ".join(f"{name}::{LINE_COLUMNS[name]} as {name}" for name in names)
    table.con.execute(
        f"create or replace temp table {quoted(into)} as select {columns}, position from ({query})"
    )


def _spread_totals(lines: str, key: list[str], is_weighted: bool) -> str:
    """Share each order's total among its lines, by their list value if known. The first takes the rounding."""
    order = f"partition by {', '.join(key)}, if(invoice_id is null, position, 0)"
    weight = "coalesce(weight, 0)" if is_weighted else "0"
    return f"""
        select * replace (
            if(position = min(position) over same, total - sum(amount) over same, 0) + amount as amount)
        from (
            select * replace (cast(
                min(amount) over same * coalesce({weight} / nullif(sum({weight}) over same, 0), 1 / count(*) over same)
                as {MONEY}) as amount), min(amount) over same as total
            from ({lines}) window same as ({order})
        ) window same as ({order})"""


def _with_refund_rows(lines: str, shared: list[str]) -> str:
    """A dated refund becomes a negative line under its sale's number."""
    counts = "refund > 0" + (" and not cancelled" if "cancelled" in shared else "")
    return f"""select *, false as attached from {lines} union all by name
        select {", ".join(shared)}, position, refund_date as invoice_date, -refund as amount, true as attached
        from {lines} where {counts}"""
