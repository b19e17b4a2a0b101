"""Loading what has arrived on its own. One source's trouble is reported, and holds up no other."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.engine.ledger import Ledger
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse import inbox

log = logging.getLogger(__name__)


def anything_new(project: Project, con: DuckDBPyConnection, settings: Settings) -> bool:
    if any(_may_be_news(con, arrival) for arrival in inbox.arrivals(project, con)):
        return True
    if project.database_error_file.exists():
        return True
    if settings.database is None:
        return False
    from clv_pipeline.warehouse.syncing import has_changes

    return has_changes(con, settings.database)


def standing_refusals(project: Project, con: DuckDBPyConnection | None) -> list[str]:
    """Why the database, or files that are still in the inbox, are not loaded."""
    error = project.database_error_file
    database = [error.read_text(encoding="utf-8")] if error.exists() else []
    return database + (inbox.standing_refusals(project, con) if con else [])


def collect_database(project: Project, ledger: Ledger, settings: Settings, outcome: Outcome) -> bool:
    """Returns whether the store changed."""
    project.database_error_file.unlink(missing_ok=True)
    if settings.database is None:
        return False
    try:
        load, changed = ledger.sync(settings.database, settings.currency, project.scratch)
    except ClvError as error:
        outcome.refusals.append(str(error))
        project.database_error_file.write_text(str(error), encoding="utf-8")
        return False
    outcome.loaded += filter(None, [load])
    return changed


def collect_files(
    project: Project, ledger: Ledger, request: Request, currency: str | None, outcome: Outcome
) -> bool:
    """Load the watched files that have finished copying. Returns whether any was looked at."""
    con = ledger.con
    if request.retry_refused:
        con.execute("delete from store.watched where refusal is not null")
    settled = _settled(project, con, named={upload.path.absolute() for upload in request.uploads})
    settled.sort(key=lambda arrival: arrival.upload.kind != "rates")
    ledger.expect([replace(arrival.upload, currency=currency) for arrival in settled])
    for arrival in settled:
        sha256, refusal = "", None
        try:
            sha256 = arrival.upload.sha256
            if inbox.is_news(con, arrival):
                upload = replace(arrival.upload, currency=currency)
                outcome.loaded += filter(None, [ledger.store(upload, inbox.stalled_copy(con, arrival))])
        except ClvError as error:
            refusal = str(error)
            outcome.refusals.append(refusal)
        inbox.mark_seen(con, arrival, sha256, refusal)
    return bool(settled)


def _settled(project: Project, con: DuckDBPyConnection, named: set[Path]) -> list[inbox.Arrival]:
    """A file that has only just arrived gets the time to settle, so that "copy, then run" loads it.

    Files `named` in the request are left to it, as it may have options for them.
    """
    deadline, told = time.monotonic() + inbox.SETTLE_SECONDS + 1, False
    while True:
        found = [arrival for arrival in inbox.arrivals(project, con) if arrival.upload.path not in named]
        copying = [arrival for arrival in found if not arrival.is_settled and _may_be_news(con, arrival)]
        if not copying or time.monotonic() > deadline:
            return [arrival for arrival in found if arrival not in copying]
        if not told:
            log.warning("Waiting for %s to finish copying", copying[0].upload.path.name)
        told = True
        time.sleep(1)


def _may_be_news(con: DuckDBPyConnection, arrival: inbox.Arrival) -> bool:
    try:
        return inbox.is_news(con, arrival)
    except ClvError:
        return True  # for the run to report
