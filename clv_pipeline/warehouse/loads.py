"""The record of loads: one per file, or per read of the database."""

import hashlib
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from duckdb import DuckDBPyConnection
from pydantic import TypeAdapter

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.warehouse.connection import records, scalar

Kind = Literal["sales", "customers"]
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

    @property
    def attribute_table(self) -> str:
        return f"store.attributes_{self.load_id}"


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


def covered_through(con: DuckDBPyConnection) -> date | None:
    """The last day that the data covers: each load's `--complete-through`, or else its last sale.

    A refund does not count, unless there is nothing else: an export of March may date one in September.
    """
    day: date | None = scalar(
        con,
        """select coalesce(max(coalesce(complete_through, last_sale)), (select max(day) from daily_sales))
           from store.loads
           left join (select load_id, max(invoice_date) as last_sale from invoices where not is_return group by all)
               using (load_id)
           where kind = 'sales' and not unloaded""",
    )
    return day


def attribute_tables(con: DuckDBPyConnection) -> list[str]:
    return [load.attribute_table for load in current_loads(con, "customers")]


def is_loaded(con: DuckDBPyConnection, upload: Upload) -> bool:
    """Whether loading this file would change nothing. Options left out mean "as before"."""
    loads = current_loads(con, upload.kind)
    # Going back to an earlier customer file is a change; an old sales file must not undo later corrections.
    return any(
        load.sha256 == upload.sha256
        and load.source == upload.source
        and upload.options in (ReadOptions(), load.options)
        and upload.complete_through in (None, load.complete_through)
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


def unload(con: DuckDBPyConnection, load: Load) -> None:
    """Take a load back. What it replaced counts again, as every load keeps its own rows."""
    con.execute("delete from store.sales where load_id = ?", [load.load_id])
    con.execute(f"drop table if exists {load.attribute_table}")
    record(con, replace(load, unloaded=True))
