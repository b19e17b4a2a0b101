"""The lists of customers: who is on each, and how an address filters, sorts and pages it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.app.asking import Asked
from clv_pipeline.app.roster import ROSTER, Roster, folded
from clv_pipeline.common.quoting import literal
from clv_pipeline.warehouse.connection import records, scalar

PAGE_ROWS, MOST_WORDS, MOST_OPTIONS = 50, 6, 300
FILTERS = {
    "status": "Watchlist",
    "action": "Action",
    "segment": "Segment",
    "payers": "Payers",
    "cohort": "First bought",
    "channel": "Channel",
    "country": "Country",
}
OPTIONS = ("q", *FILTERS, "least_value", "sort", "order", "page")
COLUMNS = {
    "customer_id": ("Customer", "customer"),
    "segment_name": ("Segment", "text"),
    "status": ("Watchlist", "badge"),
    "action": ("Action", "badge"),
    "value_at_risk": ("Revenue at risk", "money"),
    "lifetime_value": ("Lifetime value", "money"),
    "expected_revenue": ("Expected revenue", "money"),
    "revenue": ("Spent so far", "money"),
    "p_alive": ("Still a customer", "chance"),
    "last_purchase_date": ("Last purchase", "day"),
    "usual_gap_days": ("Usual gap, days", "whole"),
}
"""Each one's heading and kind."""


@dataclass(frozen=True)
class Kind:
    title: str
    members: str
    """A condition on the roster."""
    sort: str
    columns: tuple[str, ...]


_AT_RISK = ("value_at_risk", "lifetime_value", "p_alive", "last_purchase_date", "usual_gap_days")
_VALUES = ("lifetime_value", "expected_revenue", "revenue", "p_alive", "last_purchase_date")
KINDS = {
    "customers": Kind(
        "Customers", "true", "lifetime_value", ("customer_id", "segment_name", "status", *_VALUES)
    ),
    "watchlist": Kind(
        "Watchlist", "status is not null", "value_at_risk", ("customer_id", "status", *_AT_RISK)
    ),
    "win-back": Kind(
        "Win-back list", "action is not null", "value_at_risk", ("customer_id", "action", "status", *_AT_RISK)
    ),
}


def matching(con: DuckDBPyConnection, typed: str) -> tuple[str, bool]:
    """A condition on the roster, and whether the text is a whole id or address, which finds only its owner.

    Otherwise each word must be part of the customer's id, name or address.
    """
    text = " ".join(scalar(con, f"select {folded('?')}", typed).split())
    owners = con.execute(
        f"select place from {ROSTER} where contains(spellings, ?)", [f"\n{text}\n"]
    ).fetchall()
    if owners:
        return f"place in ({', '.join(str(place) for (place,) in owners)})", True
    parts = [f"contains(spellings, {literal(word)})" for word in text.split(maxsplit=MOST_WORDS)]
    return " and ".join(parts) or "false", False


class Listing:
    def __init__(self, con: DuckDBPyConnection, roster: Roster, name: str, given: Mapping[str, str]) -> None:
        self._con, self.name, self.kind, self.asked = con, name, KINDS[name], Asked(given, OPTIONS)
        self._choices = roster.choices
        self.chosen = {
            name: value for name in FILTERS if (value := self.asked.one_of(name, roster.choices[name]))
        }
        conditions = [
            self.kind.members,
            *(f"{name} = {literal(value)}" for name, value in self.chosen.items()),
        ]
        if (least := self.asked.number("least_value")) is not None:
            conditions.append(f"lifetime_value >= {least:.17e}")
        if "q" in self.asked:
            conditions.append(matching(con, self.asked["q"])[0])
        self._members = f"{ROSTER} where {' and '.join(conditions)}"
        self.sort = self.asked.one_of("sort", self.kind.columns, self.kind.sort)
        self.order = self.asked.one_of("order", ("ascending", "descending"), _first_order(self.sort))
        key = {"customer_id": "alphabet", "segment_name": "segment_order"}.get(self.sort, self.sort)
        self._order = f"{key} {'asc' if self.order == 'ascending' else 'desc'}, place"

    def everyone(self) -> str:
        """The whole list, as `listed_audience` takes it. Only the win-back list has controls."""
        is_control = "action = 'control'" if "action" in self.kind.columns else "null::boolean"
        return f"""select * replace (row_number() over (order by {self._order}) as place), {is_control} as is_control
                   from {self._members}"""

    def page(self) -> dict[str, Any]:
        """The template's variables."""
        (sums,) = records(
            self._con,
            f"""select count(*) as customers, count(lifetime_value) as valued,
                       coalesce(sum(columns('^(lifetime_value|expected_revenue|value_at_risk)$')), 0) as "\\0"
                from {self._members}""",
        )
        last = max(math.ceil(sums["customers"] / PAGE_ROWS), 1)
        number = int(self.asked.number("page", 1, last, whole=True) or 1)
        first = (number - 1) * PAGE_ROWS
        # Sorting whole rows would be slow, so the page's places are found first.
        found = self._con.execute(
            f"select place from {self._members} order by {self._order} limit {PAGE_ROWS} offset {first}"
        )
        places = [place for (place,) in found.fetchall()]
        wanted = f"place in ({', '.join(map(str, [0, *places]))})"
        rows = records(
            self._con, f"select place, name, {', '.join(self.kind.columns)} from {ROSTER} where {wanted}"
        )
        return {
            "listing": self,
            "sums": sums,
            "rows": sorted(rows, key=lambda row: places.index(row["place"])),
            "columns": [(COLUMNS[key][0], key, COLUMNS[key][1]) for key in self.kind.columns],
            "sorts": {key: self._sorting(key) for key in self.kind.columns},
            "first_row": first + 1,
            "number": number,
            "last": last,
        }

    def options(self, name: str) -> list[tuple[str, str]]:
        """A filter's commonest values, and the chosen one, with their words."""
        choices = enumerate(self._choices[name].items())
        return [
            choice for place, choice in choices if place < MOST_OPTIONS or choice[0] == self.chosen.get(name)
        ]

    def address(self, **changes: object) -> str:
        return self.asked.address(f"/{self.name}", **{"page": None} | changes)

    def _sorting(self, key: str) -> tuple[str, str | None]:
        """Where its heading leads, and its order now."""
        if key != self.sort:
            return self.address(sort=key, order=None), None
        other = "ascending" if self.order == "descending" else "descending"
        return self.address(sort=key, order=other), self.order


def _first_order(key: str) -> str:
    return "ascending" if COLUMNS[key][1] in ("customer", "text", "badge") else "descending"
