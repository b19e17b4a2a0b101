"""The rows of a user's SQL query, saved with their types for the usual reader."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from clv_pipeline.common.frames import column_of
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.url import with_url

BEGINNING = date(1900, 1, 1)
_UNREAD = "The database cannot be read"
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SINCE = re.compile(r"(?<![:\w]):since\b")
# A last ORDER BY that is in no bracket and limits nothing. SQL Server refuses it in a subquery.
_ORDER = re.compile(r"(?is)\border\s+by\b(?!.*\b(limit|offset|fetch)\b)([^()']|\([^()]*\))*$")

T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    sql: str
    url_variable: str

    def save(self, path: Path) -> int:
        """Write every row to `path`, and return their number. The query runs as it was written."""
        return self._run(lambda connection: _write(connection, self._text(BEGINNING), path))

    def save_since(self, path: Path, date_column: str, since: date) -> int:
        """Write the rows from a day on. Returns 0 if there are none, or the database cannot pick them."""

        def save(connection: sa.Connection) -> int:
            if _SINCE.search(self.sql):
                return _write(connection, self._text(since), path)
            bound = self._comparable(connection, date_column, since)
            return _write(connection, self.rows_since(date_column, bound), path) if bound else 0

        return self._run(lambda connection: _unless_refused(save, connection)) or 0

    def tally(self, columns: Mapping[str, str], before: date) -> str | None:
        """A digest of the counts and sums of the rows before a day, or None if the database cannot give them."""

        def tally(connection: sa.Connection) -> str | None:
            if not (bound := self._comparable(connection, columns["date"], before)):
                return None
            rows = connection.execute(self.tally_before(columns, bound)).all()
            cells = [[round(cell, 2) if isinstance(cell, float) else cell for cell in row] for row in rows]
            return hashlib.sha256(repr(sorted(map(repr, cells))).encode()).hexdigest()

        return self._run(lambda connection: _unless_refused(tally, connection))

    def rows_since(self, date_column: str, bound: object) -> sa.Select[Any]:
        return (
            sa.select(sa.literal_column("sales.*"))
            .select_from(self._sales())
            .where(sa.column(date_column) >= bound)
        )

    def tally_before(self, columns: Mapping[str, str], bound: object) -> sa.Select[Any]:
        """By status, so that an old order's cancellation shows too."""
        named: dict[str, sa.ColumnClause[Any]] = {role: sa.column(header) for role, header in columns.items()}
        states = [column for role, column in named.items() if role.startswith("status")]
        figures = [
            sa.func.sum(named[role])
            for role in ("amount", "total", "price", "quantity", "refund", "cost")
            if role in named
        ]
        customers = [sa.func.count(sa.distinct(named["customer"]))] if "customer" in named else []
        counted = sa.select(*states, sa.func.count(), *customers, *figures).select_from(self._sales())
        return counted.where(named["date"] < bound).group_by(*states)

    def _comparable(self, connection: sa.Connection, date_column: str, day: date) -> object:
        """A day in the column's own type. Dates stored as numbers, or as text that does not sort by time, have none."""
        column: sa.ColumnClause[object] = sa.column(date_column)
        example = connection.scalar(
            sa.select(column).select_from(self._sales()).where(column.is_not(None)).limit(1)
        )
        if isinstance(example, datetime):
            return datetime.combine(day, time(), example.tzinfo)
        if isinstance(example, date):
            return day
        return day.isoformat() if _ISO_DAY.match(str(example)) else None

    def _sales(self) -> sa.Subquery:
        return self._text(BEGINNING, ordered=False).columns().subquery("sales")

    def _text(self, since: date, ordered: bool = True) -> sa.TextClause:
        sql = self.sql.strip().rstrip(";")
        if not ordered and not re.search(r"(?i)\bselect\s+(top|distinct\s+on)\b", sql):
            sql = _ORDER.sub("", sql)
        text = sa.text(":since".join(part.replace(":", r"\:") for part in _SINCE.split(sql)) + "\n")
        return text.bindparams(sa.bindparam("since", since, sa.Date())) if _SINCE.search(sql) else text

    def _run(self, work: Callable[[sa.Connection], T]) -> T:
        def read(url: sa.URL) -> T:
            if (
                url.get_backend_name() == "sqlite"
                and not url.query
                and not Path(url.database or "").is_file()
            ):
                raise ClvError(f"{_UNREAD}: there is no file where {self.url_variable} points.")
            engine = sa.create_engine(
                url, poolclass=sa.NullPool, execution_options={"postgresql_readonly": True}
            )
            with engine.connect() as connection:  # never commits
                if engine.dialect.name in ("mysql", "mariadb"):
                    connection.exec_driver_sql("start transaction read only")
                return work(connection)

        return with_url(self.url_variable, read, _UNREAD)


def _unless_refused(work: Callable[[sa.Connection], T], connection: sa.Connection) -> T | None:
    """Not every query can be wrapped in another. It is then read in full, which also reports any real fault."""
    try:
        return work(connection)
    except sa.exc.DBAPIError:
        return None


def _write(connection: sa.Connection, statement: sa.Executable, path: Path) -> int:
    result = connection.execution_options(yield_per=100_000).execute(statement)
    names = list(result.keys())
    parts = [
        [column_of(_portable(values)) for values in zip(*rows, strict=True)] for rows in result.partitions()
    ]
    if not parts:
        return 0
    table = pa.table([_joined(chunks) for chunks in zip(*parts, strict=True)], names=names)
    pq.write_table(table, path)
    return int(table.num_rows)


def _portable(values: Sequence[Any]) -> Sequence[Any]:
    """A column of Arrow's has one zone, whereas a driver may give each moment its own offset."""
    example = next((value for value in values if value is not None), None)
    if isinstance(example, datetime) and example.tzinfo and not isinstance(example.tzinfo, ZoneInfo):
        return [value and value.isoformat(" ") for value in values]
    return values


def _joined(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    try:
        return pa.concat_tables([pa.table({"": chunk}) for chunk in chunks], promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks])
