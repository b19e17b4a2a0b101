"""The first stage: bring the store up to date, with the tables that follow from it alone. All of it or none."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import LOAD, Scope, catalog, stages
from clv_pipeline.engine.builder import build, drop_derived, make_room
from clv_pipeline.engine.collecting import collect_database, collect_files
from clv_pipeline.engine.failures import clear_traces, on_record
from clv_pipeline.engine.ledger import Ledger
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.placing import placed, rearrange
from clv_pipeline.engine.planning import builds_models, plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.scheduling import import_steps
from clv_pipeline.engine.staleness import stale_loads
from clv_pipeline.project import Project
from clv_pipeline.report.facts import currency, joined_ids
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import records, scalar, table_names
from clv_pipeline.warehouse.coverage import covered_through, stragglers
from clv_pipeline.warehouse.forgetting import forget
from clv_pipeline.warehouse.loads import Upload, find_load
from clv_pipeline.warehouse.publishing import WorkingCopy, turn, working_copy
from clv_pipeline.warehouse.report_file import report_is_current
from clv_pipeline.warehouse.shards import listed, sweep
from clv_pipeline.warehouse.storing import unload


def load(project: Project, request: Request) -> Outcome:
    with turn(project):
        with on_record(project, request, LOAD, request.tables), working_copy(project) as copy:
            outcome = _run(project, copy, request)
        if outcome.forgotten:
            clear_traces(project, outcome.forgotten.traces)
    return outcome


def _run(project: Project, copy: WorkingCopy, request: Request) -> Outcome:
    settings = project.settings().with_changes(request.settings)
    copy.limit_memory(settings.memory_bytes)
    context = Context(copy.con, settings, asked_as_of=request.as_of)
    before, outcome = _revenue(copy.con), Outcome(upgrade=copy.upgrade)
    # Readers may still hold the warehouse that this run replaces, so its files stay until the next.
    kept = listed(copy.con)
    try:
        moved = rearrange(project, context)
        with placed(project, context, check=bool(request.settings.get("dask"))) as (context, ledger):
            con = context.con
            with copy.flushing(), ThreadPoolExecutor(1) as background:
                # The models' libraries take a while to import, which can pass while DuckDB reads the files.
                background.submit(import_steps, _soon_built(con, request))
                saw_sources = _load(project, ledger, settings, request, outcome)
                _build_loaded(context, ledger, request, outcome)
            _account(con, outcome, before)

            took_sales_away = outcome.unloaded or outcome.forgotten or saw_sources or outcome.refusals
            if took_sales_away and not scalar(con, "select count(*) from daily_sales"):
                drop_derived(con, keep=stages()[LOAD])
            elif builds_models(request):
                # A request that cannot be planned is refused before anything has changed.
                outcome.timeline, settings, _ = plan(con, settings, request)
        if request.settings or outcome.timeline:
            project.save_settings(settings)
        if outcome.loaded or outcome.built or saw_sources or not report_is_current(project, con):
            leaves_nothing, now = moved or outcome.forgotten is not None, listed(con)
            kept += now
            copy.publish(rewrite=leaves_nothing)
            kept = now if leaves_nothing else kept
    finally:
        sweep(project.shards, kept)
    return outcome


def _soon_built(con: DuckDBPyConnection, request: Request) -> list[str]:
    """The tables that any new sale leaves to be built."""
    held = table_names(con)
    due = [name for name in request.table_names if name not in held or catalog()[name].scope is Scope.AS_OF]
    return due if request.files else []


def _load(project: Project, ledger: Ledger, settings: Settings, request: Request, outcome: Outcome) -> bool:
    """Bring the store up to date. Returns whether its record of a watched source changed."""
    saw_sources = False
    uploads = [replace(upload, currency=settings.currency) for upload in request.uploads]
    _store(ledger, [upload for upload in uploads if upload.kind == "rates"], outcome)
    if request.collects:
        saw_sources = collect_database(project, ledger, settings, outcome)
        saw_sources |= collect_files(project, ledger, request, settings.currency, outcome)
    if request.unload:
        outcome.unloaded = find_load(ledger.con, request.unload)
        ledger.change(unload, outcome.unloaded)
    if request.forget:
        outcome.forgotten = ledger.change(forget, request.forget)
        drop_derived(ledger.con)
    _store(ledger, [upload for upload in uploads if upload.kind != "rates"], outcome)
    ledger.settle()
    return saw_sources


def _store(ledger: Ledger, uploads: list[Upload], outcome: Outcome) -> None:
    ledger.expect(uploads)
    for upload in uploads:
        if load := ledger.store(upload):
            outcome.loaded.append(load)
        else:
            outcome.skipped.append(upload.name)


def _build_loaded(context: Context, ledger: Ledger, request: Request, outcome: Outcome) -> None:
    con, forced = context.con, request.table_names if request.force else ()
    tasks = stale_loads(con, context.settings, request.as_of, force=forced)
    make_room(con, tasks)
    con.execute("set variable covered_through = ?", [covered_through(con) if tasks else None])
    if all(task.table.name != "customer_links" for task in tasks):
        ledger.follow_links(are_new=False)
    for task in tasks:
        outcome.built.append(build(context, task))
        if task.table.name == "customer_links":
            ledger.follow_links(are_new=True)


def _revenue(con: DuckDBPyConnection) -> Decimal:
    return Decimal(
        scalar(con, "select sum(revenue) from daily_sales") or 0 if "daily_sales" in table_names(con) else 0
    )


def _account(con: DuckDBPyConnection, outcome: Outcome, before: Decimal) -> None:
    outcome.revenue, outcome.currency = (before, _revenue(con)), currency(con)
    if outcome.loaded:
        outcome.ledger = {row["load_id"]: row for row in records(con, "from load_ledger")}
        outcome.remarks = list(filter(None, [joined_ids(con), stragglers(con)]))
