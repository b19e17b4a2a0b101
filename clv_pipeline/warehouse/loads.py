"""The record of loads: one per file, or per read of the database."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from duckdb import DuckDBPyConnection
from pydantic import TypeAdapter

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.warehouse.connection import records, scalar
from clv_pipeline.warehouse.ledger.statement import Answer, Statement

Kind = Literal["sales", "customers", "merges", "rates", "events", "spend"]
DATABASE = "the database"
"""The file name of a load that came from the `[database]` query."""
_READING = TypeAdapter(Reading)
_OPTIONS = TypeAdapter(ReadOptions)


@dataclass(frozen=True)
class Upload:
    """A file, and what the user said about it."""

    kind: Kind
    path: Path
    options: ReadOptions
    source: str = ""
    complete_through: date | None = None
    doubtful: Answer | None = None
    is_last: bool = True
    """Whether no further sales were given with it."""

    currency: str | None = None
    """The project's, if it has been chosen."""
    label: str | None = None
    """What to call it, if the path is only that of a temporary copy."""

    @property
    def name(self) -> str:
        return self.label or self.path.name

    @property
    def file(self) -> str:
        """What the record of loads calls it."""
        return self.label or str(self.path.absolute())

    @cached_property
    def sha256(self) -> str:
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise ClvError(f"{self.path} cannot be read: {error.strerror}.") from None


@dataclass(frozen=True)
class Load:
    """A row of `store.loads`."""

    load_id: int
    kind: Kind
    file: str
    sha256: str
    options: ReadOptions
    source: str
    loaded_at: datetime
    reading: Reading
    complete_through: date | None = None
    invoices: int = 0
    replaced: int = 0
    """Invoices that an earlier load also had."""
    unloaded: bool = False
    doubtful: Answer | None = None
    has_lines: bool = False
    """False for sales that were read in format 1, which kept neither lines nor contact details."""

    @property
    def table(self) -> str:
        """Where a file other than sales is stored."""
        return f"store.{'attributes' if self.kind == 'customers' else self.kind}_{self.load_id}"

    @property
    def lacks_lines(self) -> bool:
        return self.kind == "sales" and not (self.has_lines or self.unloaded)


def all_loads(con: DuckDBPyConnection) -> list[Load]:
    """Oldest first, with those that were taken back."""
    rows = records(con, "from store.loads order by load_id")
    for row in rows:
        row.update(
            options=_OPTIONS.validate_json(row["options"]), reading=_READING.validate_json(row["reading"])
        )
    return [Load(**row) for row in rows]


def current_loads(con: DuckDBPyConnection, kind: Kind) -> list[Load]:
    return [load for load in all_loads(con) if load.kind == kind and not load.unloaded]


def stored_tables(con: DuckDBPyConnection, kind: Kind) -> list[str]:
    """Oldest first."""
    return [load.table for load in current_loads(con, kind)]


def latest_rows(con: DuckDBPyConnection, kind: Kind, key: str) -> str | None:
    """A query for the rows of all files of a kind. For each `key`, those of the last file that has it count."""
    files = [f"select {load.load_id} as load_id, * from {load.table}" for load in current_loads(con, kind)]
    latest = f"qualify load_id = max(load_id) over (partition by {key})"
    return f"from ({' union all '.join(files)}) {latest}" if files else None


def statement_of(con: DuckDBPyConnection, load: Load, lines: str, sheet: int = 0, **shape: Any) -> Statement:
    lists_refunds = """select bool_or((reading ->> 'lists_refunds')::boolean) from store.loads
        where not unloaded and source = ? and load_id < ?"""
    return Statement(
        load.load_id,
        sheet,
        load.source,
        lines,
        name=Path(load.file).name,
        lists_refunds=load.reading.lists_refunds
        or bool(scalar(con, lists_refunds, load.source, load.load_id)),
        answer=load.doubtful,
        is_ordered=load.has_lines,
        **shape,
    )


def is_loaded(con: DuckDBPyConnection, upload: Upload) -> bool:
    """Whether loading this file would change nothing. Options left out mean "as before"."""
    loads = current_loads(con, upload.kind)
    # Going back to an earlier file of another kind is a change; an old sales file must not undo later corrections.
    return any(
        load.sha256 == upload.sha256
        and load.source == upload.source
        and upload.options.over(load.options) == load.options.over(ReadOptions())
        and upload.complete_through in (None, load.complete_through)
        and upload.doubtful in (None, load.doubtful)
        and not load.lacks_lines
        and (upload.kind != "rates" or upload.currency in (None, load.reading.currency))
        and load.reading.rates_into in (None, upload.currency)
        for load in (loads if upload.kind == "sales" else loads[-1:])
    )


def record(con: DuckDBPyConnection, load: Load) -> None:
    row = vars(load) | {
        "options": _OPTIONS.dump_json(load.options).decode(),
        "reading": _READING.dump_json(load.reading).decode(),
    }
    con.execute("delete from store.loads where load_id = ?", [load.load_id])
    con.execute(
        f"insert into store.loads ({', '.join(row)}) values ({', '.join('?' * len(row))})", list(row.values())
    )


def find_load(con: DuckDBPyConnection, name: str) -> Load:
    """The load with this number, path or file name."""
    loads = [load for load in all_loads(con) if not load.unloaded]
    found = [load for load in loads if name == str(load.load_id)] or [
        load for load in loads if load.file == str(Path(name).absolute()) or Path(load.file).name == name
    ]
    if len(found) != 1:
        listed = "".join(f"\n  {load.load_id}  {load.file}" for load in found or loads[-10:])
        problem = "Several loads match" if found else "No load matches"
        raise ClvError(f"{problem} {name!r}. Give a load's number, as `clv status` lists them.{listed}")
    return found[0]
