"""Keeping the store in step with the user's database.

Each read covers the look-back window. The days on which it differs from the stored sales are entered whole, so a
sale that has left the query's result is removed. Older rows are only tallied, and read when the tally changes.
"""

import hashlib
import logging
import tempfile
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.database import Query
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.periods import DAY
from clv_pipeline.settings import Database
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.ledger.posting import contents, make_way, post
from clv_pipeline.warehouse.ledger.statement import Statement, lay_out
from clv_pipeline.warehouse.loads import DATABASE, Load, Upload, current_loads, record, statement_of
from clv_pipeline.warehouse.storing import all_or_nothing, check_rates, new_load, read_incoming
from clv_pipeline.warehouse.stragglers import last_ordinary_day

log = logging.getLogger(__name__)

_READS = "(select load_id from store.statements where whole_days is not null and source = {})"
_OURS = f"""ended_by is null and (load_id in {_READS} or sale_id in (select sale_id from store.repeats
    where load_id in {_READS}))"""


@dataclass(frozen=True)
class _Read:
    reading: Reading
    changed_days: list[date]
    was_tallied_wrong: bool


def sync(
    con: DuckDBPyConnection, database: Database, currency: str | None, scratch: Path
) -> tuple[Load | None, bool]:
    """Store what has changed in the database. Returns the load, if sales did, and whether the store changed."""
    log.info("Reading the database")
    upload, last = replace(_upload(database, scratch), currency=currency), _last_read(con, database)
    read = _read(con, database, upload, last)
    if last and not read.changed_days:
        if read.was_tallied_wrong:
            record(
                con, replace(last, reading=replace(last.reading, tally=_tally(con, database, last.reading)))
            )
        return None, read.was_tallied_wrong
    con.execute(
        "create or replace temp table changes as from incoming where invoice_date in (select unnest(?::date[]))",
        [read.changed_days],
    )
    load = replace(
        new_load(con, upload, read.reading),
        sha256=_signature(database),
        doubtful=database.doubtful,
    )
    tally = _tally(con, database, read.reading)
    make_way(con, "changes", load.source)
    with all_or_nothing(con):
        sales, known = post(
            con, statement_of(con, load, "changes", may_be_cut=False, whole_days=read.changed_days)
        )
        load = replace(load, reading=replace(read.reading, tally=tally), invoices=sales, replaced=known)
        record(con, load)
        check_rates(con, upload)
    return load, True


def has_changes(con: DuckDBPyConnection, database: Database) -> bool:
    """The same look as `sync` takes, on a read-only connection."""
    if not (last := _last_read(con, database)):
        return True
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if not _tally_holds(database, last):
                return True
            return bool(_read_from(con, database, _upload(database, Path(scratch)), last)[1])
        except ClvError:
            return True  # for the run to report


def _upload(database: Database, scratch: Path) -> Upload:
    options = ReadOptions(
        database.columns,
        decimal=".",
        keep=database.keep,
        statuses=database.statuses,
        timezone=database.timezone,
    )
    return Upload("sales", scratch / DATABASE, options, database.source, label=DATABASE)


def _signature(database: Database) -> str:
    return hashlib.sha256(
        database.model_dump_json(exclude={"url_variable", "look_back_days"}).encode()
    ).hexdigest()


def _last_read(con: DuckDBPyConnection, database: Database) -> Load | None:
    """None if this query has yet to be read in full."""
    loads = [load for load in current_loads(con, "sales") if load.file == DATABASE]
    return loads[-1] if loads and loads[-1].sha256 == _signature(database) else None


def _read(con: DuckDBPyConnection, database: Database, upload: Upload, last: Load | None) -> _Read:
    holds = last is not None and _tally_holds(database, last)
    reading, days = _read_from(con, database, upload, last if holds else None)
    return _Read(reading, days, was_tallied_wrong=not holds)


def _read_from(
    con: DuckDBPyConnection, database: Database, upload: Upload, last: Load | None
) -> tuple[Reading, list[date]]:
    """Read the window that the last read left, or else everything. Returns the days that differ."""
    query, since = Query(database.query, database.url_variable), date.min
    # A day's margin, as the database's days may begin in another time zone.
    if (
        last
        and last.reading.tally
        and query.save_since(upload.path, last.reading.columns["date"], last.reading.tally[0] - DAY)
    ):
        since = last.reading.tally[0]
    elif not query.save(upload.path):
        raise ClvError("The database query returned no rows, so nothing was changed.")
    reading = read_incoming(con, upload)
    lay_out(con, Statement(0, 0, database.source, "incoming", DATABASE))
    window, source = f"invoice_date >= '{since}'", literal(database.source)
    said, stored = (
        contents("said", window),
        contents("stored", f"{window} and {_OURS.format(source, source)}"),
    )
    days = con.execute(
        f"""with said as {said}, stored as {stored}
            select invoice_date from (select invoice_date, content from said except all select invoice_date,
                content from stored)
            union select invoice_date from (
                select invoice_date, content from stored where not cancelled except all select invoice_date,
                    content from said)
            order by all"""
    ).fetchall()
    if since > date.min and days and _lacks_a_sale(con, f"{window} and {_OURS.format(source, source)}"):
        return _read_from(con, database, upload, None)
    return reading, [day for (day,) in days]


def _lacks_a_sale(con: DuckDBPyConnection, ours: str) -> bool:
    """A sale is removed only after a full read: the user's own `:since` may select by another date."""
    sales = "select invoice_id, invoice_date from {} and not cancelled"
    gone = f"{sales.format(f'store.sales where {ours}')} except all {sales.format('said_sales where true')}"
    return bool(scalar(con, f"select exists ({gone})"))


def _tally(con: DuckDBPyConnection, database: Database, reading: Reading) -> tuple[date, str] | None:
    """The first day of the next read's window, and the tally of the rows before it."""
    daily = dict(
        con.execute(
            "select invoice_date, count(*) from said_sales where amount >= 0 and not cancelled group by all"
        ).fetchall()
    )
    if not daily or "refund_date" in reading.columns:  # An old row may hold a recent refund.
        return None
    since = last_ordinary_day(daily) - database.look_back_days * DAY
    tally = Query(database.query, database.url_variable).tally(reading.columns, since + DAY)
    return (since, tally) if tally else None


def _tally_holds(database: Database, last: Load) -> bool:
    if not last.reading.tally:
        return True
    since, tally = last.reading.tally
    return Query(database.query, database.url_variable).tally(last.reading.columns, since + DAY) == tally
