"""The commands that only read a project."""

import csv
import json
import math
import sys
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import complain, say
from clv_pipeline.common.text import columns, printable
from clv_pipeline.project import Project

TABLE_ROWS = 200


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A query in DuckDB's SQL.")],
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How to print the result.")
    ] = "table",
    project: ProjectOption = None,
) -> None:
    """Run a read-only query. Only the result goes to standard output.

    \b
    clv query "show tables"
    clv query "from customer_value order by lifetime_value desc limit 10"
    clv query "select * from segment_forecast" --format csv > forecast.csv
    """
    from clv_pipeline.warehouse.reading import user_query

    printers = {"table": _print_table, "csv": _print_csv, "json": _print_json}
    with user_query(Project.at(project), sql) as (names, rows):
        printers[format](names, rows)


def export(
    table: Annotated[str, typer.Argument(metavar="TABLE", help='See them all with: clv query "show tables"')],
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

    count, notes = export_table(Project.at(project), table, output, top)
    say("\n".join([f"Wrote {count:,} rows to {output}.", *notes]))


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
