"""The record of what was built, and of what its steps noted and its checks found."""

from dataclasses import dataclass
from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table, catalog


@dataclass(frozen=True)
class Finding:
    """The rows that fail one check, in one period if the table has periods."""

    table: Table
    check: str
    period: date | None
    offenders: int
    examples: list[str]

    @property
    def blocks(self) -> bool:
        return self.table.checks[self.check].severity == "block"

    def __str__(self) -> str:
        where = f" for {self.period}" if self.period else ""
        more = f"; and {self.offenders - len(self.examples):,} more" * (self.offenders > len(self.examples))
        expected = self.table.checks[self.check].description
        return f"{self.table.name}.{self.check}{where}. Expected: {expected} Found: {'; '.join(self.examples)}{more}"


@dataclass(frozen=True)
class Note:
    table: Table
    text: str


@dataclass(frozen=True)
class Audit:
    """The notes and check results of the whole tables, and of one period of the others."""

    notes: list[Note]
    checked: list[Table]
    """A table whose model stepped aside has no rows to check."""
    warnings: list[Finding]

    @property
    def passed(self) -> int:
        return sum(len(table.own_checks) for table in self.checked) - len(self.warnings)


def fingerprints(con: DuckDBPyConnection) -> dict[str, dict[date | None, str]]:
    """Of each period that each table holds, or under None of the whole table."""
    held: dict[str, dict[date | None, str]] = {}
    rows = con.execute(
        "select table_name, period, fingerprint from store.builds where fingerprint is not null"
    )
    for name, period, fingerprint in rows.fetchall():
        held.setdefault(name, {})[period] = fingerprint
    return held


def standing_warnings(con: DuckDBPyConnection) -> list[Finding]:
    """The warnings on the rows that the tables hold, in the tables' order and then oldest period first."""
    rows = con.execute(
        "select table_name, check_name, period, offenders, examples from store.warnings order by period, check_name"
    ).fetchall()
    return [
        Finding(table, check, *found)
        for table in catalog().values()
        for name, check, *found in rows
        if name == table.name and check in table.checks
    ]


def audit(con: DuckDBPyConnection, period: date | None) -> Audit:
    rows = con.execute(
        "select table_name, stepped_aside, notes from store.builds where period is null or period = ?",
        [period],
    ).fetchall()
    builds = [
        (table, aside, notes)
        for table in catalog().values()
        for name, aside, notes in rows
        if name == table.name
    ]
    # The page cannot count its own checks, and the terminal gives the same count.
    checked = [table for table, aside, _ in builds if not aside and table.name != "report"]
    return Audit(
        notes=[Note(table, text) for table, _, notes in builds for text in notes],
        checked=checked,
        warnings=[
            found
            for found in standing_warnings(con)
            if found.table in checked and found.period in (None, period)
        ],
    )
