"""Small files whose columns have fixed roles, such as a rate for each day and currency."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake import dates, numbers
from clv_pipeline.intake.clutter import remove_clutter
from clv_pipeline.intake.headers import Headers, recogniser
from clv_pipeline.intake.options import DecimalMark, ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.spelling import signature
from clv_pipeline.intake.table import Column, TextTable, text_table
from clv_pipeline.intake.text import Lookup


@dataclass
class FixedTable:
    """A file whose columns have fixed roles, without its clutter."""

    table: TextTable
    columns: dict[str, Column]
    options: ReadOptions
    set_aside: dict[str, int]

    def require(self, values: Mapping[str, str], source: str, where: str = "true") -> None:
        """Record a problem for each role whose value is null in one of these rows."""
        for role, value in values.items():
            self.table.reject(
                self.columns[role], f"{value} is null and {where}", "must be filled in.", source
            )

    def keep(self, into: str, rows: str) -> Reading:
        """Create the temporary table `into`, unless there are problems."""
        table = self.table
        table.raise_problems()
        table.con.execute(f"create or replace temp table {quoted(into)} as {rows}")
        taken = {role: column.header for role, column in self.columns.items()}
        return Reading(
            signature(table.headers),
            self.options,
            taken,
            table.rows,
            set_aside=self.set_aside,
            notes=table.notes,
        )


@contextmanager
def fixed_table(
    con: duckdb.DuckDBPyConnection,
    path: Path,
    options: ReadOptions,
    headers: Mapping[str, Sequence[str]],
    labels: Sequence[str],
    figures: Sequence[str] = (),
) -> Iterator[FixedTable]:
    """Every record fills the first role of `headers`. `labels` and `figures` are as for `remove_clutter`."""
    with text_table(con, path, recogniser(*headers.values())) as table:
        columns = Headers(table, {}).require(headers)
        set_aside = remove_clutter(
            table,
            next(iter(columns.values())),
            [columns[role] for role in labels],
            [columns[role] for role in figures],
        )
        yield FixedTable(table, columns, options, dict(set_aside))


@dataclass(frozen=True)
class DatedFigures:
    """SQL over `source`. The rows that are not `stated` have no figure."""

    day: str
    label: str
    figure: str
    source: str
    stated: str


def dated_figures(
    file: FixedTable,
    read_label: Callable[[TextTable, Column], Lookup],
    decimal_mark: Callable[[numbers.Numbers], DecimalMark],
    figure_name: str,
) -> DatedFigures:
    """Read a file whose roles are a date, a label and a figure, in that order."""
    table = file.table
    (date_role, date_column), (label_role, label_column), (_, figure_column) = file.columns.items()
    days = dates.parse_dates(table, date_column, month_ends=False)
    day = days.lookup(dates.settled_order(table, days, file.options.date_order) or "day-first")
    parsed = numbers.parse_numbers(table, figure_column)
    numbers.reject_unreadable(table, parsed, "Correct it.")
    figure, label = parsed.lookup(table, decimal_mark(parsed)), read_label(table, label_column)
    table.raise_problems()

    source, stated = " ".join([table.cells, day.join, figure.join, label.join]), f"{figure.value} is not null"
    file.require({date_role: day.value, label_role: label.value}, source, stated)
    if empty := table.one(f"select count(*) from {source} where not {stated}")[0]:
        file.set_aside[f"without {figure_name} in column {figure_column.header!r}"] = empty
    return DatedFigures(day.value, label.value, figure.value, source, stated)
