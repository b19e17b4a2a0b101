"""Keeping the store in step with the user's database.

Each read covers the look-back window and is compared with the invoices that count, so only differences are
stored. An invoice that has left the query's result is stored as cancelled.
"""

import hashlib
import logging
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.database import fetch
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.periods import DAY
from clv_pipeline.quoting import literal
from clv_pipeline.settings import Database
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.loads import DATABASE, Load, Upload, current_loads, record
from clv_pipeline.warehouse.storing import add_sales, read_incoming

log = logging.getLogger(__name__)

_COLUMNS = "invoice_id, customer_id, invoice_date, revenue, quantity, cost, postcode, country, channel"
_OURS = f"load_id in (select load_id from store.loads where file = {literal(DATABASE)})"


def sync(con: DuckDBPyConnection, database: Database, scratch: Path) -> Load | None:
    """Store what has changed in the database, if anything has. `invoices` must be up to date."""
    log.info("Reading the database")
    upload = _upload(database, scratch)
    reading = _find_changes(con, database, upload)
    if reading is None:
        return None
    load = replace(add_sales(con, upload, reading, "changes"), file=DATABASE, sha256=_signature(database))
    record(con, load)
    return load


def has_changes(con: DuckDBPyConnection, database: Database) -> bool:
    """The same look as `sync` takes, on a read-only connection."""
    if _window(con, database) is None:
        return True
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return _find_changes(con, database, _upload(database, Path(scratch))) is not None
        except ClvError:
            return True  # for the run to report


def _upload(database: Database, scratch: Path) -> Upload:
    return Upload("sales", scratch / DATABASE, ReadOptions(database.columns, decimal="."), database.source)


def _signature(database: Database) -> str:
    return hashlib.sha256(
        database.model_dump_json(include={"query", "columns", "source"}).encode()
    ).hexdigest()


def _window(con: DuckDBPyConnection, database: Database) -> tuple[str, date] | None:
    """The date column and the first day to read, unless this query has yet to be read in full."""
    loads = [load for load in current_loads(con, "sales") if load.file == DATABASE]
    last_sale = scalar(con, f"select max(invoice_date) from invoices where not is_return and {_OURS}")
    if not loads or loads[-1].sha256 != _signature(database) or last_sale is None:
        return None
    return loads[-1].reading.columns["date"], last_sale - database.look_back_days * DAY


def _find_changes(
    con: DuckDBPyConnection, database: Database, upload: Upload, *, in_full: bool = False
) -> Reading | None:
    """Fill the table `changes`, and account for the rows that were read."""
    usual = _window(con, database)
    window = None if in_full else usual
    rows, windowed = fetch(database.query, database.url_variable, upload.path, window)
    if not rows and not windowed:
        raise ClvError("The database query returned no rows, so nothing was changed.")
    if rows:
        reading = read_incoming(con, upload)
        _compare(con, database.source, window[1] if window and windowed else date.min)
    if window and windowed and (not rows or _reaches_before(con, database.source, window[1])):
        return _find_changes(con, database, upload, in_full=True)

    changed, lines, anonymous, revenue = con.execute(
        """select count(*), coalesce(sum(lines) filter (not cancelled), 0),
                  coalesce(sum(lines) filter (not cancelled and customer_id is null), 0),
                  coalesce(sum(revenue) filter (not cancelled), 0) from changes"""
    ).fetchall()[0]
    if usual and not changed:
        return None
    unchanged = reading.rows - sum(reading.set_aside.values()) - lines
    set_aside = reading.set_aside | ({"unchanged": unchanged} if unchanged else {})
    return replace(reading, set_aside=set_aside, rows_without_customer=anonymous, revenue=revenue)


def _compare(con: DuckDBPyConnection, source: str, since: date) -> None:
    con.execute(
        f"""create or replace temp table changes as
            with new as (select {_COLUMNS} from incoming where not cancelled),
            old as (
                select {_COLUMNS} from invoices
                where source = $source and invoice_date >= $since
                    and ({_OURS} or invoice_id in (select invoice_id from incoming))),
            gone as (from old except from new),
            changed as (select invoice_id from (from new except from old) union select invoice_id from gone)
            from incoming semi join changed using (invoice_id)
            union all by name
            select *, true as cancelled, 0 as lines from gone""",
        {"source": source, "since": since},
    )


def _reaches_before(con: DuckDBPyConnection, source: str, since: date) -> bool:
    """Whether a change may involve earlier rows: an invoice that left the window, or that began before it."""
    return bool(
        scalar(
            con,
            """select exists (from changes anti join incoming using (invoice_id))
                   or exists (from invoices semi join changes using (invoice_id)
                              where source = ? and invoice_date < ?)""",
            source,
            since,
        )
    )
