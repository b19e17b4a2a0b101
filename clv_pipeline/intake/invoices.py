"""Lines added up to invoices."""

from clv_pipeline.intake.lines import Lines
from clv_pipeline.intake.money import MONEY
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.table import TextTable
from clv_pipeline.quoting import quoted

COLUMNS = {
    "invoice_id": "varchar",
    "customer_id": "varchar",
    "invoice_date": "date",
    "revenue": MONEY,
    "quantity": "double",
    "cost": MONEY,
    "postcode": "varchar",
    "country": "varchar",
    "channel": "varchar",
    "cancelled": "boolean",
    "lines": "integer",
}
GRAIN = ("invoice_id", "customer_id", "invoice_date", "cancelled", "is_refund", "sheet")
NOT_OF_REFUNDS = ("invoice_date", "revenue", "quantity", "cost")
AGGREGATES = {
    "revenue": "sum(revenue)",
    "refund": "sum(refund)",
    "refund_date": "max(refund_date)",
    "quantity": "round(sum(quantity), 9)",  # so that the order of addition does not show
    "cost": "sum(cost)",
    "postcode": "min(postcode)",
    "country": "min(country)",
    "channel": "min(channel)",
}


def write_invoices(table: TextTable, roles: Roles, lines: Lines, into: str) -> None:
    """Rows from several sheets keep a further column, `sheet`."""
    values = lines.values
    typed = ", ".join(f"{sql} as {name}" for name, sql in values.items())
    query = f"select {typed}, 1 as lines, cells.rowid as position from {lines.source}"
    if "cancelled" in values:  # Only a cancelled row can lack its date.
        query = f"from ({query}) where invoice_date is not null"
    if lines.share_invoices:
        grain = ", ".join(name for name in GRAIN if name in values)
        aggregates = AGGREGATES | ({"revenue": "min(revenue)"} if roles.money_role == "total" else {})
        sums = ", ".join(f"{aggregates[name]} as {name}" for name in values if name in aggregates)
        query = f"""select {grain}, {sums}, count(*) as lines from ({query})
            group by {grain}, if(invoice_id is null, position, 0)"""
    if "refund" in values:
        query = _with_refund_rows(table.store(query), [name for name in values if name not in NOT_OF_REFUNDS])
    given = {name: name for name in COLUMNS if name in (*values, "lines")}
    if "cancelled" in values:  # Only a cancelled row can lack its amount.
        given["revenue"] = "coalesce(revenue, 0)"
    # The columns that the file lacks are generated, and so take neither time nor memory.
    absent = {name: f" as ({'false' if name == 'cancelled' else 'null'})" for name in COLUMNS.keys() - given}
    columns = [f"{name} {kind}{absent.get(name, '')}" for name, kind in COLUMNS.items()]
    if "sheet" in values:
        columns.append("sheet integer")
        given["sheet"] = "sheet"
    table.con.execute(f"create or replace temp table {quoted(into)} ({', '.join(columns)})")
    table.con.execute(
        f"insert into {quoted(into)} ({', '.join(given)}) select {', '.join(given.values())} from ({query})"
    )


def _with_refund_rows(sales: str, shared: list[str]) -> str:
    """A dated refund becomes a negative row under its sale's id. It is no line of the file."""
    counts = "refund > 0" + (" and not cancelled" if "cancelled" in shared else "")
    return f"""from {sales} union all by name
        select {", ".join(shared)}, refund_date as invoice_date, -refund as revenue, 0 as lines
        from {sales} where {counts}"""
