"""What a sale can say beside its customer, day and money. The readers, the ledger and the tables take it from here.

A new dimension also needs its headers in `intake/layouts.py`, and a column in `warehouse/store.sql`.
"""

from dataclasses import dataclass
from typing import Literal

Level = Literal["line", "sale", "customer"]


@dataclass(frozen=True)
class Dimension:
    level: Level
    """What it describes. A customer's is stored with each sale, and taken from their first."""
    description: str


DIMENSIONS = {
    "product": Dimension("line", "What was sold."),
    "category": Dimension("line", "The kind of product."),
    "plan": Dimension("sale", "The subscription or membership that was billed."),
    "accepts_marketing": Dimension("sale", "Whether the buyer agreed to be contacted, as written."),
    "postcode": Dimension("customer", "The buyer's postcode, as written."),
    "country": Dimension("customer", "The buyer's country, as written."),
    "channel": Dimension("customer", "How the buyer was won, or where they bought."),
}
CONTACTS = ("email", "phone", "name")
"""What identifies a person, beside their id."""


def dimensions(*levels: str) -> tuple[str, ...]:
    return tuple(name for name, dimension in DIMENSIONS.items() if dimension.level in levels)


ATTRIBUTES = dimensions("customer")
OF_SALES = dimensions("sale", "customer")
OF_LINES = dimensions("line")
