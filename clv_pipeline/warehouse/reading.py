"""Users' own queries and exports. Neither can change the warehouse."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal, quoted, rows_text, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import is_sharded, published, records, scalar, table_names

XLSX_ROWS, XLSX_CHARACTERS = 1_048_575, 32_767
# A spreadsheet would run text that starts like this. Plain numbers such as -5 or +4412345 are harmless.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"[+-]?\d+(\.\d+)?"


@contextmanager
def user_query(project: Project, sql: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """The column names and rows of a query that can read the warehouse and touch nothing else."""
    with published(project) as con:
        confine(con)
        try:
            if not (statements := con.extract_statements(sql)):
                raise ClvError("The query is empty.")
            # DuckDB lets a connection write wherever it may read.
            if is_sharded(con) and any(one.type != duckdb.StatementType.SELECT for one in statements):
                raise ClvError("A cluster project takes only queries that read, such as SELECT and DESCRIBE.")
            yield _stream(con, sql)
        except duckdb.Error as error:
            raise ClvError(str(error)) from None


def confine(con: DuckDBPyConnection) -> DuckDBPyConnection:
    """From now on the connection can reach no file but the project's tables, and cannot undo that."""
    if shards := scalar(con, "select current_setting('file_search_path')"):
        con.execute(f"set allowed_directories = [{literal(shards)}]")
    return con.execute("set enable_external_access = false; set lock_configuration = true")


def _stream(con: DuckDBPyConnection, sql: str) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    result = con.execute(sql)
    batches = iter(lambda: result.fetchmany(10_000), [])
    return [column[0] for column in result.description or []], chain.from_iterable(batches)


def export_table(project: Project, name: str, output: Path, top: int | None = None) -> tuple[int, list[str]]:
    """Write a table, or its `top` rows. Returns the row count, and what the reader of the file should know."""
    with drafted(output) as draft, published(project) as con:
        sql = in_order(con, name.lower())
        count = int(scalar(con, f"select count(*) from {name}"))
        if top is not None and top < count:
            sql, count = f"{sql} limit {top:d}", top
        notes = write_rows(con, sql, draft)
        first = records(con, f"from {name} limit 1")
        if first and first[0].get("valued_in") == "revenue":
            notes.append(
                "No costs or --margin were given, so expected_profit and lifetime_value hold revenue."
            )
        return count, notes


@contextmanager
def drafted(output: Path) -> Iterator[Path]:
    """A path to write to, which then takes the output's place. So the file appears whole or not at all."""
    if output.suffix.lower() not in (".csv", ".parquet", ".xlsx"):
        raise ClvError(f"--output must end in .csv, .parquet or .xlsx, which {output.name} does not.")
    if not output.parent.is_dir():
        raise ClvError(f"The folder {output.parent} does not exist.")
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".clv-") as folder:
        draft = Path(folder, "draft").with_suffix(output.suffix.lower())
        yield draft
        draft.replace(output)


def write_rows(con: DuckDBPyConnection, sql: str, draft: Path) -> list[str]:
    """Returns notes on what the format could not hold."""
    return {".csv": _write_csv, ".parquet": _write_parquet, ".xlsx": _write_xlsx}[draft.suffix](
        con, sql, draft
    )


def in_order(con: DuckDBPyConnection, name: str) -> str:
    from clv_pipeline.catalog import catalog

    built = [table for table in table_names(con) if table in catalog()]
    if name not in built:
        raise ClvError(f"There is no table {name!r}. The warehouse has: {', '.join(built)}.")
    table = catalog()[name]
    order = [table.order] if table.order else []
    order += [quoted(key).replace("customer_key", "customer_id") for key in table.grain]
    return f"select columns(lambda c: c <> 'customer_key') from {name} order by {', '.join(order) or 'all'}"


def _write_parquet(con: DuckDBPyConnection, sql: str, path: Path) -> list[str]:
    con.execute(f"copy ({sql}) to {literal(path)} (format parquet)")
    return []


def not_a_formula(text: str) -> str:
    """For a cell of a CSV file."""
    return "'" + text if re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text) else text


def _write_csv(con: DuckDBPyConnection, sql: str, path: Path) -> list[str]:
    def cell(name: str, kind: str) -> str:
        risky = f"regexp_matches({name}, '{_FORMULA}') and not regexp_full_match({name}, '{_NUMBER}')"
        return f"if({risky}, chr(39) || {name}, {name}) as {name}" if kind == "VARCHAR" else name

    cells = (cell(quoted(name), kind) for name, kind, *_ in con.execute(f"describe {sql}").fetchall())
    con.execute(f"copy (select {', '.join(cells)} from ({sql})) to {literal(path)} (format csv)")
    return []


def _write_xlsx(con: DuckDBPyConnection, sql: str, path: Path) -> list[str]:
    import xlsxwriter

    if (count := scalar(con, f"select count(*) from ({sql})")) > XLSX_ROWS:
        raise ClvError(
            f"A sheet holds {XLSX_ROWS:,} rows and this table has {count:,}. Use .csv or .parquet."
        )
    names, rows = _stream(con, sql)
    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "default_date_format": "yyyy-mm-dd",
    }
    cut: Counter[str] = Counter()

    def write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
        cut[names[column]] += len(text) > XLSX_CHARACTERS
        return int(sheet.write_string(row, column, text[:XLSX_CHARACTERS], *style))

    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        # Without this, text such as {=A1} would be written as an array formula.
        sheet.add_write_handler(str, write_text)
        sheet.freeze_panes(1, 0)
        for index, name in enumerate(names):
            sheet.set_column(index, index, max(len(name), len(str(date.max))) + 3)
        sheet.write_row(0, 0, names, book.add_format({"bold": True}))
        for number, row in enumerate(rows, start=1):
            sheet.write_row(number, 0, row)
    return [
        f"Column {shown(name)} is cut short in {rows_text(count)}, as a cell holds {XLSX_CHARACTERS:,} characters. "
        "Use .csv or .parquet for the whole text."
        for name, count in (+cut).items()
    ]
