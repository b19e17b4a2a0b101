"""Any supported file as a temporary table of text columns, with the means to say what is wrong in it."""

import glob
import gzip
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import duckdb

from clv_pipeline.common.quoting import literal, rows_text, shown
from clv_pipeline.errors import ClvError, UnreadableFile
from clv_pipeline.intake.delimited import Delimited
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.unpack import MAX_ROW_BYTES, WORKBOOKS, as_utf8, starts_with, unpacked
from clv_pipeline.intake.workbook import Sheet, choose_sheets, column_text, read_sheets

MAX_COLUMNS = 2000
OFFSET = r"[+-]\d\d:\d\d"


@dataclass(frozen=True)
class Column:
    """`sql` names the column in the table, so headers never reach a query."""

    header: str
    sql: str
    is_number: bool = field(
        default=False, compare=False
    )  # stored as a number, so its decimal mark is beyond doubt
    typed: Literal["number", "moment"] | None = field(
        default=None, compare=False
    )  # `value` then holds it, and `sql` is its text on demand
    zone: str | None = None  # of a moment, which `value` gives by the clock there

    @property
    def value(self) -> str:
        return f"cells.{self.sql}_value"

    @property
    def as_text(self) -> "Column":
        return replace(self, typed=None)


@dataclass
class TextTable:
    """The rows below a file's header. Queries call it `cells`, and `cells.rowid` is the file's order."""

    con: duckdb.DuckDBPyConnection
    path: Path
    name: str = field(default_factory=lambda: f"intake_{uuid4().hex}")
    headers: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    rows: int = 0
    row_number: Callable[[int], int | str] = lambda index: index + 1
    sheets: list[str] = field(default_factory=list)  # of a workbook; `cells.sheet` is an index into them
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    work_tables: list[str] = field(default_factory=list)

    @property
    def cells(self) -> str:
        return f"{self.name} as cells"

    def all(self, query: str) -> list[tuple[Any, ...]]:
        return self.con.execute(query).fetchall()

    def one(self, query: str) -> tuple[Any, ...]:
        return self.all(query)[0]

    def store(self, query: str) -> str:
        """Keep a query's rows for as long as this table lives, and return their name."""
        name = f"{self.name}_{len(self.work_tables)}"
        self.con.execute(f"create temp table {name} as {query}")
        self.work_tables.append(name)
        return name

    def sample(self, rows: int) -> "TextTable":
        """Its first rows, as a table that lives as long as this one."""
        return replace(self, name=self.store(f"from {self.name} limit {rows}"), rows=min(rows, self.rows))

    def find(self, headers: str) -> Column | None:
        """The column under the first of these headers, which are joined by `|`."""
        found = (
            column
            for header in headers.split("|")
            for column in self.columns
            if key(column.header) == key(header)
        )
        return next(found, None)

    def change(self, column: Column, value: str, where: str = "true", source: str = "") -> int:
        """Set a column's text, and return the number of rows changed."""
        column = self.columns[self.columns.index(column)] if column in self.columns else column
        if column.typed:
            self.con.execute(
                f"""alter table {self.name} drop column {column.sql};
                    alter table {self.name} add column {column.sql} varchar;
                    update {self.cells} set {column.sql} = {column.value}"""
            )
            self.columns[self.columns.index(column)] = column.as_text
        (changed,) = self.one(f"update {self.cells} set {column.sql} = {value} {source} where {where}")
        return int(changed)

    def add_column(self, header: str, value: str) -> None:
        column = Column(header, f"added_{len(self.columns)}")
        self.con.execute(f"alter table {self.name} add column {column.sql} varchar")
        self.columns.append(column)
        self.change(column, value)

    def example(self, column: Column, where: str, source: str | None = None) -> str | None:
        """The first value that meets a condition, with its row and the number of others, or None."""
        count, index, value = self.one(
            f"""select count(*), min(cells.rowid), arg_min_null(cells.{column.sql}, cells.rowid)
            from {source or self.cells} where {where}"""
        )
        if not count:
            return None
        others = f" (and {rows_text(count - 1)} more)" if count > 1 else ""
        return f"{shown(value) if value else 'an empty cell'} in row {self.row_number(index)}{others}"

    def reject(self, column: Column, where: str, reason: str, source: str | None = None) -> None:
        """Record a problem if any row meets the condition."""
        if example := self.example(column, where, source):
            self.problems.append(f"column {shown(column.header)}: {example} {reason}")

    def raise_problems(self) -> None:
        if len(self.problems) > 1:
            raise ClvError("\n  - ".join([f"{len(self.problems)} problems.", *self.problems]))
        if self.problems:
            raise ClvError(self.problems[0])


@contextmanager
def text_table(
    con: duckdb.DuckDBPyConnection,
    path: Path,
    known: Callable[[str], bool],
    *,
    fit: Callable[[Sequence[str]], int] | None = None,
    is_enough: Callable[[Sequence[str]], bool] | None = None,
) -> Iterator[TextTable]:
    """Read separated text, Parquet or a workbook. `known` recognises headers, which is how their row is found.

    `fit` scores a sheet's headers, to tell the table from covers and summaries. If `is_enough` holds for
    the headers, only the known columns are read.
    Every `ClvError` raised inside gets the file's name, and recorded problems are raised on leaving.
    Do not call it in a transaction: an irregular file fails DuckDB's strict reader before it is repaired.
    """
    table = TextTable(con, path)
    known = cache(known)  # the search for the header asks about each of the first rows, under each separator
    try:
        with tempfile.TemporaryDirectory(prefix="clv-") as folder:
            _load(table, Path(folder), known, fit or (lambda headers: sum(map(known, headers))), is_enough)
            yield table
            table.raise_problems()
    except ClvError as error:
        raise UnreadableFile(path, str(error)) from error
    finally:
        for name in (table.name, *table.work_tables):
            con.execute(f"drop table if exists temp.{name}")


def _load(
    table: TextTable,
    scratch: Path,
    known: Callable[[str], bool],
    fit: Callable[[Sequence[str]], int],
    is_enough: Callable[[Sequence[str]], bool] | None,
) -> None:
    def matters(header: str) -> bool:
        return not is_enough or known(header)

    @cache
    def needs_all() -> bool:
        return not is_enough or not is_enough(table.headers)

    def keep(index: int, header: str) -> bool:
        return (
            needs_all() or known(header) or index == 0 or not header
        )  # the last two hold labels such as "Total"

    if table.path.is_dir():
        raise ClvError("it is a folder. Name the files in it.")
    try:
        path = unpacked(table.path, scratch)
        if starts_with(path, b"PAR1"):
            _load_parquet(table, path, keep)
        elif starts_with(path, *WORKBOOKS):
            _load_sheets(table, choose_sheets(read_sheets(path, known), fit, matters, table.notes), keep)
        else:
            path, encoding = as_utf8(path, scratch)
            if not encoding.startswith("utf"):
                table.notes.append(f"The text was read as {encoding}. If names look wrong, save it as UTF-8.")
            _load_delimited(table, Delimited.find(path, known), scratch, keep)
    except UnicodeError as error:
        raise ClvError("it mixes text encodings. Save it as CSV UTF-8.") from error
    except (
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
        duckdb.InvalidInputException,
        duckdb.IOException,
    ) as error:
        raise ClvError(f"it is damaged or cut off: {shown(str(error))}. Export it again.") from error
    except OSError as error:
        raise ClvError(f"{error.strerror or shown(str(error))}.") from error
    if not table.rows:
        raise ClvError("it has no rows below its header.")


def _load_delimited(
    table: TextTable, text: Delimited, scratch: Path, keep: Callable[[int, str], bool]
) -> None:
    _set_headers(table, text.headers)
    table.columns = [Column(header, f"c{i}") for i, header in enumerate(table.headers) if keep(i, header)]
    table.row_number = text.row_number
    types = ", ".join(f"c{i}: 'varchar'" for i in range(len(table.headers)))

    def read(path: Path) -> None:
        (table.rows,) = table.one(
            f"""create temp table {table.name} as select {", ".join(column.sql for column in table.columns)}
            from read_csv({_exactly(path)}, columns = {{{types}}}, delim = {literal(text.separator)},
                header = true, quote = '"', escape = '"', auto_detect = false, strict_mode = true,
                compression = 'none', hive_partitioning = false, max_line_size = {MAX_ROW_BYTES})"""
        )

    if untitled := text.from_header(scratch / "untitled"):
        try:
            return read(untitled)
        except duckdb.InvalidInputException:
            pass  # The copy below repairs the file, or names the row that is beyond repair.
    text.write_regular(scratch / "regular")
    return read(scratch / "regular")


def _load_sheets(table: TextTable, sheets: list[Sheet], keep: Callable[[int, str], bool]) -> None:
    import pyarrow as pa

    _set_headers(table, sheets[0].headers)
    table.sheets = [sheet.name for sheet in sheets]
    places = [(index, number) for index, sheet in enumerate(sheets) for number in sheet.rows]
    table.row_number = lambda row: f"{places[row][1]} of sheet {shown(table.sheets[places[row][0]])}"
    cells = {"sheet": pa.array([index for index, _ in places], pa.int32())}
    for name, i in sheets[0].positions.items():
        if keep(i, table.headers[i]):
            texts, is_number = column_text(sheets, name)
            table.columns.append(Column(table.headers[i], f"c{i}", is_number))
            cells[f"c{i}"] = pa.array(texts, pa.string())
    table.con.register("workbook_cells", pa.table(cells))
    (table.rows,) = table.one(f"create temp table {table.name} as from workbook_cells")
    table.con.unregister("workbook_cells")


def _load_parquet(table: TextTable, path: Path, keep: Callable[[int, str], bool]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import read_schema

    try:
        schema = read_schema(path)
    except pa.ArrowException as error:
        raise ClvError("it is a damaged or cut-off Parquet file. Export it again.") from error
    _set_headers(table, schema.names)
    columns, values = [], []
    for i, (header, kind) in enumerate(zip(table.headers, schema.types, strict=True)):
        if not keep(i, header):
            continue
        column, value, stored = Column(header, f"c{i}", pa.types.is_floating(kind)), f"#{i + 1}", "varchar"
        # A number of single precision is better known by its shortest text.
        if pa.types.is_float64(kind) or pa.types.is_decimal(kind):
            column = replace(column, is_number=True, typed="number")
            stored = (
                "double"
                if pa.types.is_float64(kind) or kind.precision > 38
                else f"decimal({kind.precision}, {kind.scale})"
            )
        elif pa.types.is_timestamp(kind):
            column, value, stored = (
                replace(column, typed="moment", zone=kind.tz),
                _local_time(value, kind.tz),
                "timestamp",
            )
        elif pa.types.is_date(kind):
            column, stored = replace(column, typed="moment"), "date"
        table.columns.append(column)
        values.append(value)
        columns.append(
            f"c{i}_value {stored}, c{i} as (c{i}_value::varchar)" if column.typed else f"c{i} varchar"
        )
    table.con.execute(f"create temp table {table.name} ({', '.join(columns)})")
    (table.rows,) = table.one(
        f"""insert into {table.name} select {", ".join(values)}
            from read_parquet({_exactly(path)}, hive_partitioning = false)"""
    )


def _local_time(moment: str, zone: str | None) -> str:
    """The clock in the zone that the file names, not in this machine's."""
    if zone and re.fullmatch(OFFSET, zone):
        moment = f"(timezone('UTC', {moment}) + interval {literal(zone.lstrip('+') + ':00')})"
    elif zone:
        moment = f"timezone({literal(zone)}, {moment})"
    return f"date_trunc('second', {moment}::timestamp)"


def _set_headers(table: TextTable, headers: list[str]) -> None:
    if len(headers) > MAX_COLUMNS:
        raise ClvError(f"it has {len(headers):,} columns, and the limit is {MAX_COLUMNS:,}.")
    if any("\0" in header.strip("\0") for header in headers):
        raise ClvError("it is not text in a known encoding. Save it as CSV UTF-8.")
    table.headers = [header.strip() for header in headers]


def _exactly(path: Path) -> str:
    """DuckDB takes a path for a pattern, and would read `sales1.csv` when given `sales[1].csv`."""
    return literal(glob.escape(str(path.resolve())))
