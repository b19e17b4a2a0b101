"""What each line is worth, with returns negative however the file marks them."""

from collections.abc import Mapping, Sequence

from clv_pipeline.common.quoting import column_option, rows_text, shown
from clv_pipeline.intake.exports import TERM
from clv_pipeline.intake.money import MONEY
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.table import TextTable


def money_values(
    table: TextTable, roles: Roles, source: str, cell: Mapping[str, str], verdicts: Sequence[str]
) -> tuple[dict[str, str], bool]:
    """SQL over `source` for the amount, cost, flags and dated refunds, and whether refunds have rows of their own.

    `cell` is SQL for each role.
    """

    def says(verdict: str) -> str:
        return "({})".format(
            " or ".join(["false", *(f"{v} is not distinct from '{verdict}'" for v in verdicts)])
        )

    quantity = cell.get("quantity", "null")
    paid = cell.get("amount") or cell.get("total")
    if not paid:  # A return with a minus on both factors is still a return.
        price = cell["price"]
        paid = f"cast({quantity} * if({quantity} < 0, abs({price}), {price}) as {MONEY})"
    terms = {name: f"coalesce({cell[name]}, 0)" for name in roles.terms} | {"paid": paid}
    revenue = f"({{}})::{MONEY}".format(TERM.sub(lambda term: terms.get(term[1], "0"), roles.formula))
    refunded = f"coalesce(abs({cell.get('refund', 0)}), 0)"
    values, refunds = (
        {"cancelled": f"({says('cancelled')} or {says('other')})", "is_other": says("other")}
        if verdicts
        else {},
        0,
    )
    quantity_has_sign = "quantity" in cell and "total" not in cell and not roles.export
    if verdicts or (quantity_has_sign and "price" not in cell):
        is_return = f"({says('refund')} or {quantity} < 0)" if quantity_has_sign else says("refund")
        is_undone = f"({says('refunded')} and {refunded} = 0)"
        if "total" in cell and "refund" in cell:  # Only one line of an order may show its refund.
            invoice = f"cells.{roles.columns['invoice'].sql}"
            shown_refunds = table.store(
                f"select {invoice} as id from {source} where {refunded} > 0 and id is not null"
            )
            is_undone = f"({is_undone} and coalesce({invoice} not in (from {shown_refunds}), true))"
        unsigned, signed, undone, refunds = table.one(
            f"""select count(*) filter ({is_return} and {revenue} > 0),
                count(*) filter ({is_return} and {revenue} < 0),
                count(*) filter ({is_undone} and {revenue} > 0),
                count(*) filter ({says("refund")} or {says("refunded")} and {revenue} < 0)
            from {source} where {is_return} or {says("refunded")}"""
        )
        if unsigned > signed:
            revenue = f"if({is_return}, -abs({revenue}), {revenue})"
            table.notes.append(
                f"Returns written without a minus sign count as negative in {rows_text(unsigned)}."
            )
        if undone:
            values["refunded"] = f"({is_undone} and coalesce({revenue}, 0) >= 0)"
        if undone and not refunds:
            table.notes.append(
                f"Sales marked as refunded, in {rows_text(undone)}, count only if an export lists refunds as rows."
            )
    values["amount"] = revenue
    if "line_value" in cell or "line_price" in cell:
        values["weight"] = cell.get("line_value") or f"coalesce({quantity}, 1) * {cell['line_price']}"
    if "refund" in cell:
        _question_double_refunds(table, roles, source, paid, refunded)
        # The refund may be in the buyer's currency, and is then a share of what they paid in it.
        charged = f"coalesce({cell['charged']}, {paid})" if "charged" in cell else paid
        values |= _refunds(revenue, charged, refunded, cell.get("refund_date"))
    if roles.export and roles.export.refunds_reuse_ids:
        values["is_refund"] = f"{revenue} < 0"
    if "cost" in cell or "unit_cost" in cell:
        cost = cell.get("cost") or f"cast({quantity} * {cell['unit_cost']} as {MONEY})"
        values["cost"] = (
            f"case when {revenue} < 0 then -abs({cost}) when {revenue} > 0 then abs({cost}) else {cost} end"
        )
    return values, refunds > 0 or bool(roles.export and roles.export.lists_refunds)


def _refunds(revenue: str, paid: str, refunded: str, day: str | None) -> dict[str, str]:
    """A refund pays back tax and shipping too, so it takes its share of what was paid off the revenue."""
    share = f"""case when {refunded} = 0 or {revenue} = {paid} then {refunded}
        when {refunded} >= {paid} then {revenue}
        else cast({revenue}::double * {refunded} / {paid} as {MONEY}) end"""
    if not day:
        return {"amount": f"({revenue} - {share})"}
    return {
        "amount": f"({revenue} - if({day} is null, {share}, 0))",
        "refund": f"if({day} is null, 0, {share})",
        "refund_date": day,
    }


def _question_double_refunds(table: TextTable, roles: Roles, source: str, paid: str, refunded: str) -> None:
    """An exporter can be set to list refunds as rows, while it still shows them beside their sales."""
    if (
        "refund" not in roles.chosen
        and roles.money_role
        and table.all(f"from {source} where {refunded} > 0 limit 1")
    ):
        header = roles.columns["refund"].header
        reason = (
            f"may be a refund that column {shown(header)} holds too. Pass --column refund= to count only "
            f"such rows, or {column_option('refund', header)} to count both."
        )
        table.reject(roles.columns[roles.money_role], f"{paid} < 0", reason, source)
