"""Which column plays which role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain

from clv_pipeline.common.quoting import column_option, listed, literal, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake import layouts
from clv_pipeline.intake.options import ROLES
from clv_pipeline.intake.spelling import key, spelling
from clv_pipeline.intake.table import Column, TextTable


def recogniser(*names: Iterable[str]) -> Callable[[str], bool]:
    """A test for these headers and for the usual names of the customer."""
    groups = (
        layouts.BARE_CUSTOMER,
        *layouts.CUSTOMER_IDS,
        *layouts.CUSTOMER_EMAILS,
        *layouts.CUSTOMER_PHONES,
        *layouts.CUSTOMER_NAMES,
    )
    keys = {key(name) or spelling(name) for name in chain(*names, *groups) if name}
    return lambda header: (key(header) or spelling(header)) in keys


class Headers:
    """Finds columns by role. `chosen` maps roles to the user's headers; an empty one turns a role off."""

    def __init__(self, table: TextTable, chosen: Mapping[str, str]) -> None:
        if unknown := sorted(set(chosen) - set(ROLES)):
            raise ClvError(f"--column has no role {shown(unknown[0])}. The roles are {', '.join(ROLES)}.")
        self.table = table
        self.chosen = chosen
        self.unsettled: set[str] = set()

    def named(self, names: Iterable[str]) -> list[Column]:
        """The columns under these headers that hold something and have not been given a role by the user."""
        keys = set(map(key, names))
        taken = {spelling(header) for header in self.chosen.values()}
        return [
            column
            for column in self.table.columns
            if key(column.header) in keys
            and spelling(column.header) not in taken
            and self._first_values(column)
        ]

    def find(self, role: str, groups: Sequence[Sequence[str]]) -> Column | None:
        if role in self.chosen:
            return self._chosen(role)
        return next((self._single(role, found) for names in groups if (found := self.named(names))), None)

    def require(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, Column]:
        """The columns of a small table with fixed roles, each under the first of its headers that the file has."""
        found = {}
        for role, names in wanted.items():
            fitting = [
                column for name in names for column in self.table.columns if key(column.header) == key(name)
            ]
            if fitting:
                found[role] = fitting[0]
            else:
                self.table.problems.append(f"it has no column {shown(role)}. {self._listed()}")
        self.table.raise_problems()
        return found

    def every(self, role: str, names: Iterable[str]) -> list[Column]:
        """The column that the user chose, else all under these headers, in their order. The customer's is one too."""
        if role in self.chosen:
            return list(filter(None, [self._chosen(role)]))
        order = list(map(key, names))
        found = [c for c in self.table.columns if key(c.header) in order and self._first_values(c)]
        return sorted(found, key=lambda column: order.index(key(column.header)))

    def customer(self, more_ids: Sequence[str] = (), is_needed: bool = True) -> list[Column]:
        """The columns that say who bought, best first: id, e-mail, phone, name."""
        if "customer" in self.chosen:
            found = [self._chosen("customer")]
        else:
            bare = self.named(layouts.BARE_CUSTOMER)
            coded = [column.header for column in bare if re.search(r"[\d@]", self._first_values(column)[0])]
            found = [
                self.find("customer", [*layouts.CUSTOMER_IDS, coded, more_ids]),
                self.find("customer", layouts.CUSTOMER_EMAILS),
                self.find("customer", [*layouts.CUSTOMER_NAMES, layouts.BARE_CUSTOMER]),
            ]
            self._question_doubtful_id(*found)
            found[2:2] = self.every("phone", chain(*layouts.CUSTOMER_PHONES))
        if not any(found) and "customer" not in self.unsettled:  # A day's export may hold only guests.
            found = [next((column for column in self.table.columns if recogniser()(column.header)), None)]
        if is_needed and not any(found):
            self.missing("customer", "says who the customer is")
        return list(dict.fromkeys(filter(None, found)))

    def missing(self, role: str, purpose: str) -> None:
        if role not in self.unsettled:
            self._problem(
                role, f"no filled column {purpose}. Name it with --column {role}=HEADER. {self._listed()}"
            )

    def _question_doubtful_id(self, code: Column | None, email: Column | None, name: Column | None) -> None:
        """A user may be the cashier, and an account the ledger's: each then serves many customers."""
        other = email or name
        if code and other and code != other and key(code.header) in map(key, layouts.DOUBTFUL_IDS):
            shared = f"""select {code.sql} from {self.table.name}
                group by all having count(distinct {other.sql}) > 2"""
            options = " or ".join(column_option("customer", column.header) for column in (other, code))
            reason = f"stands beside several values of {shown(other.header)}. Pass {options}."
            self.table.reject(code, f"{code.sql} in ({shared})", reason)

    def _chosen(self, role: str) -> Column | None:
        header = self.chosen[role].strip()
        if not header:
            return None
        found = [column for column in self.table.columns if column.header == header] or [
            column for column in self.table.columns if spelling(column.header) == spelling(header)
        ]
        if not found:
            self._problem(role, f"{column_option(role, header)} names no column. {self._listed()}")
            return None
        return self._single(role, found)

    def _single(self, role: str, found: list[Column]) -> Column | None:
        """The one candidate. Several are fine only if they hold the same values."""
        differ = " or ".join(f"{found[0].sql} is distinct from {column.sql}" for column in found[1:])
        cells = ", ".join(column.sql for column in found)
        rows = differ and self.table.all(
            f"select rowid, {cells} from {self.table.cells} where {differ} limit 1"
        )
        if not rows:
            return found[0]
        index, *values = rows[0]
        seen = " or ".join(
            f"{shown(c.header)} ({shown(v or '')})" for c, v in zip(found, values, strict=True)
        )
        options = list(dict.fromkeys(column_option(role, column.header) for column in found))
        advice = f"Pass {' or '.join(options)}." if len(options) > 1 else "Rename one of them."
        self._problem(
            role, f"the {role} could be column {seen}, as in row {self.table.row_number(index)}. {advice}"
        )
        return None

    def _first_values(self, column: Column) -> tuple[str, ...]:
        filled = f"trim({column.sql}) not in ('', {literal(column.header)})"
        return next(
            iter(self.table.all(f"select {column.sql} from {self.table.cells} where {filled} limit 1")), ()
        )

    def _problem(self, role: str, text: str) -> None:
        self.unsettled.add(role)
        self.table.problems.append(text)

    def _listed(self) -> str:
        headers = [header for header in self.table.headers if header]
        return f"The headers are {listed(headers)}."
