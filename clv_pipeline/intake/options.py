"""What a user can say about a file that does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.dimensions import CONTACTS, DIMENSIONS

ROLES = (
    "customer",
    "date",
    "amount",
    "invoice",
    "quantity",
    "price",
    "cost",
    "unit_cost",
    "total",
    "refund",
    "status",
    "cancelled",
    "currency",
    "rate",
    "time",
    *CONTACTS,
    *DIMENSIONS,
)
# Different ways to give the same figure.
RIVAL_ROLES = ({"amount", "total", "price"}, {"cost", "unit_cost"})

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]
Meaning = Literal["sale", "refund", "none"]


def checked_zone(name: object) -> str:
    try:
        return ZoneInfo(str(name).strip()).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('name a time zone such as "Europe/London"') from None


@dataclass(frozen=True)
class ReadOptions:
    """`columns` maps a role to its header. Whatever is left out is worked out from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    keep: tuple[str, ...] = ()
    """The headers of further columns to store with each line."""
    statuses: Mapping[str, Meaning] = field(default_factory=dict)
    """What the words in a status column mean."""
    timezone: str | None = None
    """The zone whose days count, if the times are in UTC or name their offset."""

    def __post_init__(self) -> None:
        if self.timezone:
            try:
                checked_zone(self.timezone)
            except ValueError as error:
                raise ClvError(f"--timezone cannot be {self.timezone!r}: {error}.") from None

    def over(self, earlier: "ReadOptions") -> "ReadOptions":
        """These choices, and the earlier ones that they do not overrule."""
        overruled = {role for rivals in RIVAL_ROLES if rivals & set(self.columns) for role in rivals}
        kept = {role: header for role, header in earlier.columns.items() if role not in overruled}
        return ReadOptions(
            {**kept, **self.columns},
            self.date_order or earlier.date_order,
            self.decimal or earlier.decimal,
            tuple(filter(None, self.keep or earlier.keep)),
            {**earlier.statuses, **self.statuses},
            earlier.timezone if self.timezone is None else self.timezone,
        )
