"""The last stage: writing the chosen tables to the destination."""

import logging

import pyarrow as pa
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import METHODS, catalog
from clv_pipeline.common.quoting import quoted
from clv_pipeline.engine.failures import failed_stages, on_record
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.planning import builds_models, plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.staleness import stale_loads
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import plain_errors, published, scalar
from clv_pipeline.warehouse.deliveries import DESTINATION, Delivery, due, record
from clv_pipeline.warehouse.publishing import turn

log = logging.getLogger(__name__)

BATCH_ROWS = 100_000


def deliver(project: Project, request: Request, *, again: bool = False) -> Outcome:
    """Write what has changed, or everything `again`. A request that only loads is not held up by the destination."""
    outcome = Outcome()
    if builds_models(request) or request.forget or request.unload:
        try:
            # Whatever was asked, all that is due is tried, so earlier failures need not be kept.
            with turn(project), on_record(project, Request(), DESTINATION, []), plain_errors():
                _write_due(project, outcome, again)
        except Exception as error:
            outcome.failures[DESTINATION] = error
    return outcome


def _write_due(project: Project, outcome: Outcome, again: bool) -> None:
    """One table's trouble holds up no other, as that may be carrying a deletion request."""
    destination = project.settings().destination
    if destination is None:
        return
    from clv_pipeline.warehouse.destination import write_table  # not at the top: SQLAlchemy is slow to import

    problems = []
    with published(project) as con:
        # The first load is never removed from the list, so it tells this project from any other.
        owner = scalar(con, "select left(md5(arg_min(sha256 || loaded_at, load_id)), 12) from store.loads")
        for delivery, erases in due(project, con, again):
            if erases or _is_fresh(project, con, delivery.table):
                log.info("Writing %s to the destination", delivery.label)
                try:
                    count = write_table(destination.url_variable, delivery, owner, _rows(con, delivery))
                except ClvError as error:
                    problems.append(str(error))
                else:
                    outcome.delivered[delivery.label] = count
                    record(project, delivery)
            elif again:
                problems.append(f"{delivery.table} is stale, so it was not written. Build it with: clv run")
    if problems:
        raise ClvError("\n".join(dict.fromkeys(problems)))


def _is_fresh(project: Project, con: DuckDBPyConnection, table: str) -> bool:
    """As of today's data, so that a look at the past never replaces the scores that others act on."""
    settings, request = project.settings(), Request(tables=[table])
    if stale_loads(con, settings):
        return False
    if not builds_models(request):
        return True
    tasks = plan(con, settings, request, (failed_stages(project) & METHODS) - {catalog()[table].stage})[2]
    return all(task.table.name != table for task in tasks)


def _rows(con: DuckDBPyConnection, delivery: Delivery) -> pa.RecordBatchReader | None:
    """As users see the table. Lists and other types that databases do not share become text."""
    if delivery.version is None:
        return None
    table = con.sql(f"from main.{delivery.table}")
    columns = [
        f"{quoted(name)}{'::varchar' * (kind.id in ('list', 'struct', 'map', 'enum'))} as {quoted(name)}"
        for name, kind in zip(table.columns, table.types, strict=True)
        if name != "customer_key"
    ]
    return table.select(", ".join(columns)).to_arrow_reader(BATCH_ROWS)
