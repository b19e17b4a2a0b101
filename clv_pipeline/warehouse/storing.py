"""Storing what the readers found, and taking it back. Which version of a sale counts is up to the ledger."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import date, datetime

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import column_option, shown
from clv_pipeline.errors import ClvError, UnreadableFile
from clv_pipeline.intake.customers import read_customers
from clv_pipeline.intake.dates import IMPLAUSIBLE_GAP_DAYS
from clv_pipeline.intake.events import read_events
from clv_pipeline.intake.merges import read_merges
from clv_pipeline.intake.rates import read_rates
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.sales import read_sales
from clv_pipeline.intake.spend import read_spend
from clv_pipeline.warehouse.connection import everywhere, scalar
from clv_pipeline.warehouse.exchange import daily_rates
from clv_pipeline.warehouse.ledger.posting import make_way, post
from clv_pipeline.warehouse.ledger.replay import without_load
from clv_pipeline.warehouse.loads import (
    Load,
    Upload,
    current_loads,
    is_loaded,
    record,
    statement_of,
    stored_tables,
)
from clv_pipeline.warehouse.tombstones import without_forgotten, without_their_rows

log = logging.getLogger(__name__)

_READERS = {
    "customers": read_customers,
    "merges": read_merges,
    "rates": read_rates,
    "events": read_events,
    "spend": read_spend,
}
_SPAN = "select (min(first_day), max(last_day)) from store.statements"


def store(con: DuckDBPyConnection, upload: Upload, first_part: Load | None = None) -> Load | None:
    """Read a file into the store, unless it is there already. A refused file leaves no trace.

    `first_part` is the load of an unfinished copy of it, whose place it takes.
    """
    if is_loaded(con, upload):
        return None
    log.info("Reading %s", upload.name)
    if upload.kind == "sales":
        load = _store_sales(con, upload, first_part)
    else:
        with _named(upload):
            reading = _READERS[upload.kind](con, upload.path, "file_rows", upload.options, _known_ids(con))
        if upload.kind == "rates":
            if not upload.currency:
                raise ClvError("Rates need --currency CODE, the currency that they convert into.")
            reading = replace(reading, currency=upload.currency)
        load = new_load(con, upload, reading)
        con.execute(f"create table {load.table} as {without_their_rows(con, 'file_rows')}")
        record(con, load)
        if first_part:
            unload(con, first_part)
    con.execute("drop table file_rows")
    return load


def unload(con: DuckDBPyConnection, load: Load) -> None:
    """Take a load back. What it replaced counts again."""
    with without_load(con, load.load_id) if load.kind == "sales" else nullcontext():
        con.execute(f"drop table if exists {load.table}")
        record(con, replace(load, unloaded=True))


def read_incoming(con: DuckDBPyConnection, upload: Upload) -> Reading:
    """Read sales into the view `incoming`, in which nobody forgotten is named."""
    remembered = {load.reading.layout: load.reading.choices for load in current_loads(con, "sales")}
    with _named(upload):
        reading = read_sales(con, upload.path, "file_rows", upload.options, remembered, _known_ids(con))
    con.execute(
        f"create or replace temp view incoming as {without_forgotten(con, 'file_rows', upload.source)}"
    )
    if "rate" in reading.columns:
        reading = replace(reading, rates_into=upload.currency)
    _refuse_nobody(con, upload, reading)
    return reading


def new_load(con: DuckDBPyConnection, upload: Upload, reading: Reading) -> Load:
    return Load(
        load_id=scalar(con, "select coalesce(max(load_id), 0) + 1 from store.loads"),
        kind=upload.kind,
        file=upload.file,
        sha256=upload.sha256,
        options=upload.options,
        source=upload.source,
        loaded_at=datetime.now(),
        reading=reading,
        complete_through=upload.complete_through,
        doubtful=upload.doubtful,
        has_lines=True,
    )


def _store_sales(con: DuckDBPyConnection, upload: Upload, first_part: Load | None) -> Load:
    # The same file is read again in its old place, so that its sales count once and undo no correction.
    earlier = next((load for load in current_loads(con, "sales") if load.sha256 == upload.sha256), first_part)
    if earlier:
        upload = replace(
            upload,
            options=upload.options.over(earlier.options),
            complete_through=upload.complete_through or earlier.complete_through,
            doubtful=upload.doubtful or earlier.doubtful,
        )
    load = new_load(con, upload, read_incoming(con, upload))
    load = replace(load, load_id=earlier.load_id) if earlier else load
    sheets = {0: "incoming"}
    if "sheet" in con.table("file_rows").columns:  # Each is entered as a file of its own would be.
        found = con.execute("select distinct sheet from incoming order by all").fetchall()
        sheets = {sheet: f"(from incoming where sheet = {sheet})" for (sheet,) in found}
    # An order's total is whole, however few of its lines a file has.
    may_be_cut = "total" not in load.reading.columns
    make_way(con, "incoming", load.source)
    with all_or_nothing(con), without_load(con, load.load_id) if earlier else nullcontext():
        _refuse_another_decade(con, upload)
        for sheet, lines in sheets.items():
            sales, known = post(con, statement_of(con, load, lines, sheet, may_be_cut=may_be_cut))
            load = replace(load, invoices=load.invoices + sales, replaced=load.replaced + known)
        record(con, load)
        check_rates(con, upload)
    return load


def check_rates(con: DuckDBPyConnection, upload: Upload) -> None:
    try:
        daily_rates(con, upload.currency)
    except ClvError as error:
        raise ClvError(f"Cannot load {upload.name}. {error}") from None


@contextmanager
def all_or_nothing(con: DuckDBPyConnection) -> Iterator[None]:
    con.begin()
    try:
        yield
    except ClvError:
        con.rollback()
        raise
    con.commit()


@contextmanager
def _named(upload: Upload) -> Iterator[None]:
    try:
        yield
    except UnreadableFile as error:
        raise ClvError(f"Cannot read {upload.label}: {error.reason}") if upload.label else error from None


def _known_ids(con: DuckDBPyConnection) -> str:
    tables = [everywhere(con, "buyers", "customer_id"), *stored_tables(con, "customers")]
    return f"({' union all '.join(f'select customer_id from {table}' for table in tables)})"


def _refuse_nobody(con: DuckDBPyConnection, upload: Upload, reading: Reading) -> None:
    """One day may bring only guests, but a project without any customer has been given the wrong column."""
    is_nobody = 0 < reading.rows_without_customer == reading.rows - sum(reading.set_aside.values())
    if not is_nobody or not upload.is_last or "customer" in reading.choices.columns:
        return
    buyers = f"from {everywhere(con, 'buyers', 'customer_id')} where customer_id is not null"
    if not scalar(con, f"select exists ({buyers}) or exists (from store.forgotten)"):
        header = reading.columns["customer"]
        raise ClvError(
            f"Column {shown(header)} of {upload.name} names no customer. Name another with --column "
            f"customer=HEADER, or pass {column_option('customer', header)} to load the sales without customers."
        )


def is_another_decade(con: DuckDBPyConnection, day: date) -> bool:
    first, last = scalar(con, _SPAN)
    return bool(first) and max(day - last, first - day).days > IMPLAUSIBLE_GAP_DAYS


def _refuse_another_decade(con: DuckDBPyConnection, upload: Upload) -> None:
    """The reader refuses such dates within a file. A file of one day can be judged only against the others."""
    first, last = scalar(con, _SPAN)
    if first:
        day, until = scalar(con, "select (min(invoice_date), max(invoice_date)) from incoming")
        if day and day == until and is_another_decade(con, day):
            raise ClvError(
                f"{upload.name} is dated {day}, more than ten years from the project's sales, "
                f"{first} to {last}. Correct the date."
            )
