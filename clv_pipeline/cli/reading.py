"""The commands that only read a project."""

import csv
import json
import math
import re
import sys
import textwrap
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from clv_pipeline.catalog import MAIN_TABLES, catalog
from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import complain, say
from clv_pipeline.common.text import columns, printable
from clv_pipeline.dictionary import main_tables
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project

TABLE_ROWS = 200
TABLES_HELP = f'The main tables are {", ".join(MAIN_TABLES)}. `clv query "show tables"` lists them all.'
_UNKNOWN_TABLE = re.compile(r"Catalog Error: Table with name (.*) does not exist")


def query(
    sql: Annotated[str | None, typer.Argument(metavar="SQL", help="A query in DuckDB's SQL.")] = None,
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How to print the result.")
    ] = "table",
    project: ProjectOption = None,
) -> None:
    """Run a read-only query. Only the result goes to standard output.

    \b
    clv query "describe customer_value"
    clv query "from customer_value order by lifetime_value desc limit 10"
    clv query "select * from segment_forecast" --format csv > forecast.csv
    """
    from clv_pipeline.warehouse.reading import user_query

    if sql is None:
        raise ClvError(f'Give a query, as in: clv query "from customer_value limit 10"\n\n{_table_guide()}')
    printers = {"table": _print_table, "csv": _print_csv, "json": _print_json}
    try:
        with user_query(Project.at(project), sql) as (names, rows):
            printers[format](names, rows)
    except ClvError as error:
        if unknown := _UNKNOWN_TABLE.match(str(error)):
            raise _no_table(unknown[1]) from None
        raise


def export(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="The table to write.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .parquet or .xlsx file.")
    ],
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the first N rows, in the table's order.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Write a table to CSV, Parquet or xlsx.

    \b
    clv export customer_value --output customers.xlsx
    clv export win_back --top 100 --output list.xlsx
    """
    from clv_pipeline.warehouse.reading import export_table

    if table.lower() not in catalog():
        raise _no_table(table)
    count, notes = export_table(Project.at(project), table, output, top)
    say("\n".join([f"Wrote {count:,} rows to {output}.", *notes]))


def _no_table(name: str) -> ClvError:
    if name.lower() in catalog():
        return ClvError(f"The table {name} is not built yet. Build it with: clv run")
    guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name.lower(), catalog(), 1))
    return ClvError(f"There is no table {name!r}.{guess}\n\n{_table_guide()}")


def _table_guide() -> str:
    width = max(map(len, MAIN_TABLES)) + 4
    entries = (
        textwrap.fill(summary, 100, initial_indent=f"  {name}".ljust(width), subsequent_indent=" " * width)
        for name, summary in main_tables().items()
    )
    return "\n".join(["The main tables:", *entries, 'List them all with: clv query "show tables"'])


def _print_table(names: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, Decimal):
            return f"{value:.2f}" if value == round(value, 2) else f"{value.normalize():f}"
        if isinstance(value, float):
            return f"{value:.2f}" if abs(value) >= 100 else f"{value:.4g}"
        return "" if value is None else str(value)

    rows = list(islice(rows, TABLE_ROWS + 1))
    text = [index for index in range(len(names)) if any(isinstance(row[index], str) for row in rows)]
    say(columns(names, [[cell(value) for value in row] for row in rows[:TABLE_ROWS]], left=text, indent=""))
    if len(rows) > TABLE_ROWS:
        complain(f"These are the first {TABLE_ROWS} rows. Use --format csv for all of them.")


def _print_csv(names: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    if sys.stdout.isatty():
        rows = (tuple(printable(value) if isinstance(value, str) else value for value in row) for row in rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(rows)


def _print_json(names: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, Decimal | float):
            return float(value) if math.isfinite(value) else None
        return value

    print("[", end="")
    for number, row in enumerate(rows):
        record = json.dumps(dict(zip(names, map(plain, row), strict=True)), default=str)
        print("," * (number > 0), record, sep="\n", end="")
    print("\n]")
