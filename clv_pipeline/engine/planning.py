"""From a request to the tasks that it needs. This only reads, and imports no model, so it is quick."""

from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Scope, catalog
from clv_pipeline.engine.collecting import anything_new
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.staleness import Planner, Task, stale_loads
from clv_pipeline.engine.timeline import find_timeline
from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Period, Timeline
from clv_pipeline.project import Project
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import published, scalar
from clv_pipeline.warehouse.loads import is_loaded
from clv_pipeline.warehouse.report_file import report_is_current

LEAST_MARGIN = 0.001


def builds_models(request: Request) -> bool:
    return any(catalog()[name].scope is not Scope.LOADS for name in request.table_names)


def plan(
    con: DuckDBPyConnection, settings: Settings, request: Request
) -> tuple[Timeline, Settings, list[Task]]:
    """Also returns the settings, with those filled in that had yet to be chosen from the sales."""
    timeline = find_timeline(con, settings, request.as_of)
    margin = settings.margin or _margin_for_missing_costs(con, timeline.as_of)
    settings = settings.model_copy(update={"period": timeline.calendar.length, "margin": margin})
    tasks = Planner(con, settings, timeline).plan(
        request.table_names, _periods(timeline, request), request.force
    )
    return timeline, settings, tasks


def outcome_if_idle(project: Project, request: Request) -> Outcome | None:
    """The outcome of a request that would change nothing, found without a lock, a copy or a model."""
    if request.force or request.unload or request.forget or not project.warehouse.exists():
        return None
    saved, uploads = project.settings(), request.uploads
    with published(project) as con:
        if not all(is_loaded(con, upload) for upload in uploads) or stale_loads(con):
            return None
        if request.tables is None and (
            project.failed_check_file.exists() or anything_new(project, con, saved)
        ):
            return None
        if not report_is_current(project, con):
            return None
        outcome = Outcome(skipped=[upload.path for upload in uploads])
        if builds_models(request):
            outcome.timeline, settings, tasks = plan(con, saved.with_changes(request.settings), request)
            if tasks or settings != saved:
                return None
        return outcome


def _margin_for_missing_costs(con: DuckDBPyConnection, as_of: date) -> float | None:
    """Where only some invoices have a cost: their margin, so that the others do not count as pure profit."""
    costed, cost, without_cost = scalar(
        con,
        """select (sum(revenue) filter (cost is not null), sum(cost), count(*) - count(cost))
           from invoices where customer_id is not null and invoice_date <= ?""",
        as_of,
    )
    if not without_cost or costed is None or costed <= 0:
        return None
    return min(max(round(float(1 - cost / costed), 3), LEAST_MARGIN), 1.0)


def _periods(timeline: Timeline, request: Request) -> list[Period] | None:
    if request.periods is None:
        return None
    (first, last), closed = request.periods, timeline.periods
    chosen = [period for period in closed if first <= period.start <= last]
    if not chosen:
        have = f"They start from {closed[0].key} to {closed[-1].key}." if closed else "None has closed yet."
        raise ClvError(f"No closed period starts between {first} and {last}. {have}")
    return chosen
