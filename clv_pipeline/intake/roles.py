"""The columns of a sales file, and the cases in which their meaning has to be asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from clv_pipeline.common.quoting import column_option, listed, literal, shown
from clv_pipeline.intake import layouts
from clv_pipeline.intake.exports import EXPORTS, Export, alternatives, find_export
from clv_pipeline.intake.guessing import guess_columns
from clv_pipeline.intake.headers import Headers, recogniser
from clv_pipeline.intake.headings import customers_from_headings
from clv_pipeline.intake.hints import hint
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.summaries import refuse_summary
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import as_words, distinct_texts
from clv_pipeline.intake.words import VERDICTS

SALES_HEADERS = (
    *chain.from_iterable(chain.from_iterable(layouts.HEADERS.values())),
    *chain.from_iterable(chain.from_iterable(layouts.CONTACTS.values())),
    *chain.from_iterable(layouts.DESCRIPTIONS.values()),
    layouts.ITEM_DESCRIPTION,
    *layouts.STATUSES,
    *layouts.CANCELLED_FLAGS,
    *layouts.UNREAL_FLAGS,
    *layouts.LIVE_FLAGS,
    *layouts.REFUNDS,
    *layouts.DISCOUNTS,
    *chain.from_iterable(export.headers for export in EXPORTS),
)
MONEY_ROLES = ("amount", "total", "price")
SALES_PARTS = (("customer",), ("date",), MONEY_ROLES)
_PURPOSES = {
    "customer": "says who the customer is",
    "date": "gives the date",
    "amount": "gives the amount, or a quantity and a price",
}


@dataclass(frozen=True)
class Roles:
    """The customer, the contact details and the status may come from several columns; every other role has one."""

    columns: dict[str, Column]
    customers: list[Column]
    statuses: list[Column]
    flags: list[Column]
    contacts: dict[str, list[Column]]
    chosen: Mapping[str, str]
    export: Export | None = None
    formula: str = Export.revenue
    terms: dict[str, Column] = field(default_factory=dict)  # the formula's columns, by its names for them

    @property
    def money_role(self) -> str | None:
        return next((role for role in MONEY_ROLES if role in self.columns), None)

    @property
    def needed(self) -> set[str | None]:
        """The roles without which a row is no sale."""
        return {"date", self.money_role, "quantity" if self.money_role == "price" else None}

    def words(self, status: Column) -> Mapping[str, str]:
        """The export's own words in this column, by verdict."""
        own = self.export.words if self.export else {}
        return next(
            (
                words
                for headers, words in own.items()
                if key(status.header) in map(key, alternatives(headers))
            ),
            {},
        )

    def headers(self) -> dict[str, str]:
        several = {"customer": self.customers[:1]}
        several |= {
            f"status {n}" if n > 1 else "status": [c] for n, c in enumerate([*self.statuses, *self.flags], 1)
        }
        several |= {
            role: columns[:1] for role, columns in self.contacts.items() if columns[:1] != self.customers[:1]
        }
        first = {role: column for role, columns in several.items() for column in columns}
        return {role: column.header for role, column in (first | self.columns).items()}


def sales_fit(choices: Sequence[Mapping[str, str]], headers: Sequence[str]) -> int:
    """How many of a sale's parts these headers have: its customer, its date and its money."""
    if find_export(headers):
        return len(SALES_PARTS)
    keys = set(map(key, filter(None, headers)))

    def has(role: str) -> bool:
        names = [
            *chain(*layouts.HEADERS.get(role, ())),
            *(chosen[role] for chosen in choices if role in chosen),
        ]
        if role == "price" and not has("quantity"):
            return False
        return not keys.isdisjoint(map(key, names)) or (
            role == "customer" and any(map(recogniser(), headers))
        )

    return sum(any(map(has, roles)) for roles in SALES_PARTS)


def find_roles(table: TextTable, chosen: Mapping[str, str]) -> tuple[Roles, dict[str, str]]:
    """Take a column for each role, and record what is missing or ambiguous. Also returns what the values decided."""
    export = find_export(table.headers)
    if export and export.prepare:
        export.prepare(table)
    roles, missing = _by_headers(table, export, chosen)
    guessed = None
    if missing and not table.problems:
        refuse_summary(table, roles.customers, roles.columns)
        taken = [*roles.columns.values(), *roles.customers, *roles.statuses, *roles.flags]
        if guessed := guess_columns(table, roles.columns, missing, taken):
            roles, missing = _by_headers(table, export, {**guessed, **chosen})
            roles = replace(roles, chosen=chosen)
        elif guessed is None:
            missing = []
    for role in missing:
        Headers(table, chosen).missing(role, _PURPOSES[role])
    refuse_summary(table, roles.customers, roles.columns)
    return roles, guessed or {}


def _by_headers(
    table: TextTable, export: Export | None, chosen: Mapping[str, str]
) -> tuple[Roles, list[str]]:
    """Also returns the needed roles that no header names."""
    headers = Headers(table, chosen)
    groups: dict[str, Sequence[Sequence[str]]] = {**layouts.HEADERS, "total": (), "refund": ()}
    is_money_chosen = any(chosen.get(role) for role in MONEY_ROLES)
    if export:
        groups |= {"amount": (), "price": ()}
        for role, names in export.columns.items():
            if role not in {*layouts.DESCRIPTIONS, *layouts.CONTACTS} and not (
                is_money_chosen and role in MONEY_ROLES
            ):
                usual = () if role == "invoice" else groups.get(role, ())  # one invoice may have many charges
                groups[role] = [*([name] for name in alternatives(names)), *usual]
    if chosen.get("total") or chosen.get("price"):
        groups["amount"] = ()
    if chosen.get("unit_cost"):
        groups["cost"] = ()
    columns = {
        role: column for role in groups if role != "price" and (column := headers.find(role, groups[role]))
    }
    customers = _export_customers(headers, export, columns) or headers.customer(is_needed=False)
    missing = [role for role, found in (("customer", customers), ("date", "date" in columns)) if not found]
    unit_price = headers.named(chain(*groups["price"]))
    if not {"amount", "total"} & {*columns, *headers.unsettled}:
        if "quantity" in columns and (price := headers.find("price", groups["price"])):
            columns["price"] = price
        elif "price" not in headers.unsettled:
            missing.append("amount")
    missing = [role for role in missing if role not in headers.unsettled]
    if "total" in columns and ("invoice" not in columns or "amount" in columns):
        table.problems.append(
            "--column total= needs an invoice column, and takes the place of --column amount=."
        )
    if unit_price and "amount" in columns and "quantity" not in columns and "amount" not in chosen:
        _question_amount(table, columns["amount"], unit_price[0])
    _settle_cost(table, columns, chosen, has_unit_price=bool(unit_price) or "price" in columns)
    if "status" in chosen:
        statuses, flags = list(filter(None, [headers.find("status", ())])), []
    else:
        statuses = headers.named([*layouts.STATUSES, *alternatives("|".join(export.words if export else ()))])
        statuses += [
            c for c in table.columns if c not in statuses and not export and _holds_statuses(table, c)
        ]
        flags = headers.named([*layouts.UNREAL_FLAGS, *layouts.LIVE_FLAGS])
    if "cancelled" in chosen or "status" not in chosen:
        flags += headers.every("cancelled", layouts.CANCELLED_FLAGS)
    columns |= _descriptions(headers, export, has_quantity="quantity" in columns, taken=[*columns.values()])
    own = export.columns if export else {}
    contacts = {
        role: headers.every(role, chain(alternatives(own.get(role, "")), *groups))
        for role, groups in layouts.CONTACTS.items()
    }
    if not export or is_money_chosen:
        return Roles(columns, customers, statuses, flags, contacts, chosen, export), missing
    terms = {name: column for name in export.terms if (column := headers.find(name, [[name]]))}
    allowed_for = [column.header for column in terms.values()]
    table.notes.append(
        f"Read as an export from {export.vendor}."
        + (f" Revenue allows for {listed(allowed_for)}." if allowed_for else "")
    )
    return Roles(
        columns, customers, statuses, flags, contacts, chosen, export, export.revenue, terms
    ), missing


def _holds_statuses(table: TextTable, column: Column) -> bool:
    """Under a header that is in no list, it takes an order that came to nothing to show that."""
    if hint(column.header) != "status":
        return False
    said = distinct_texts(table, [column])
    void = literal(f"{VERDICTS['cancelled']}|{VERDICTS['refunded']}")
    return bool(table.all(f"from {said} where regexp_full_match({as_words('text')}, {void}) limit 1"))


def _descriptions(
    headers: Headers, export: Export | None, has_quantity: bool, taken: Sequence[Column]
) -> dict[str, Column]:
    found = {}
    for role, usual in layouts.DESCRIPTIONS.items():
        names = [*alternatives(export.columns.get(role, "") if export else ""), *usual]
        if role == "product" and has_quantity:  # A name says more than a code.
            names.insert(names.index("sku"), layouts.ITEM_DESCRIPTION)
        free = [c for c in headers.every(role, names) if c not in taken or role in headers.chosen]
        if free:
            found[role] = free[0]
    return found


def _export_customers(headers: Headers, export: Export | None, columns: Mapping[str, Column]) -> list[Column]:
    if not export or "customer" in headers.chosen:
        return []
    found = [column for name in alternatives(export.customers) for column in headers.named([name])]
    if not found and export.customer_headings and {"date", "amount"} <= set(columns):
        return customers_from_headings(headers.table, columns["date"], columns["amount"])
    return found


def question_adjustments(table: TextTable, roles: Roles) -> None:
    """Refunds and discounts in columns of their own may or may not be in the amount already."""
    headers = Headers(table, roles.chosen)
    if "refund" not in {*roles.chosen, *roles.columns}:
        for column in headers.named(layouts.REFUNDS):
            table.reject(
                column,
                f"regexp_matches(lower({column.sql}), '[1-9]|true|yes')",
                f"is a refund. Pass {column_option('refund', column.header)} to take these sums "
                "off the amount, or --column refund= if the amount allows for them already.",
            )
    if roles.money_role == "price" and "price" not in roles.chosen:
        for column in headers.named(layouts.DISCOUNTS):
            table.reject(
                column,
                f"regexp_matches({column.sql}, '[1-9]')",
                "is a discount that quantity times price leaves out. Add a column of line amounts, "
                f"or pass {column_option('price', roles.columns['price'].header)} if the price includes it.",
            )
    extras = [shown(header) for header in table.headers if key(header) in map(key, layouts.EXTRAS)]
    if extras and roles.money_role != "price" and not roles.export:
        table.notes.append(f"The amount is taken as written: {', '.join(extras)} is not taken off it.")


def _question_amount(table: TextTable, amount: Column, price: Column) -> None:
    """Beside a price, an "Amount" of small whole numbers may well be the quantity."""
    is_money = rf"regexp_matches({amount.sql}, '\d[.,]\d|\d{{4}}')"
    if key(amount.header) == layouts.PLAIN_AMOUNT and not table.all(
        f"from {table.cells} where {is_money} limit 1"
    ):
        options = " or ".join(column_option(role, amount.header) for role in ("quantity", "amount"))
        table.reject(amount, f"{amount.sql} <> {price.sql}", f"could be a count or money. Pass {options}.")


def _settle_cost(
    table: TextTable, columns: dict[str, Column], chosen: Mapping[str, str], has_unit_price: bool
) -> None:
    cost, quantity = columns.get("cost"), columns.get("quantity")
    if cost:
        columns.pop("unit_cost", None)
        if quantity and has_unit_price and "cost" not in chosen and key(cost.header) == layouts.PLAIN_COST:
            table.reject(
                cost,
                f"{cost.sql} is not null and abs(try_cast({quantity.sql} as double)) <> 1",
                f"could be the cost of one unit or of the line. "
                f"Pass {column_option('unit_cost', cost.header)} or {column_option('cost', cost.header)}.",
            )
    elif "unit_cost" in columns and not quantity:
        header = columns["unit_cost"].header
        table.problems.append(
            f"column {shown(header)} is a cost per unit, but no column gives the quantity. Pass "
            f"--column quantity=HEADER, or {column_option('cost', header)} if it is each line's whole cost."
        )
