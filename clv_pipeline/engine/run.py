"""A whole run: load, build what is stale, and publish all of it or none."""

import shutil
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from duckdb import DuckDBPyConnection

from clv_pipeline.engine.builder import Build, build, drop_derived, make_room, prepare
from clv_pipeline.engine.checks import CheckFailed
from clv_pipeline.engine.collecting import collect_database, collect_files
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.planning import builds_models, plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.scheduling import build_all, import_steps
from clv_pipeline.engine.staleness import Task, stale_loads
from clv_pipeline.project import Project
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.forgetting import forget
from clv_pipeline.warehouse.loads import find_load, unload
from clv_pipeline.warehouse.publishing import working_copy
from clv_pipeline.warehouse.report_file import report_is_current
from clv_pipeline.warehouse.storing import store


def run(project: Project, request: Request) -> Outcome:
    try:
        outcome = _run(project, request)
    except CheckFailed as failure:
        project.failed_check_file.write_text(str(failure), encoding="utf-8")
        raise
    if request.tables is None or request.forget:
        project.failed_check_file.unlink(missing_ok=True)
    if request.forget:  # its example values may name the customer
        project.database_error_file.unlink(missing_ok=True)
    return outcome


def rehearse(project: Project, request: Request) -> Outcome:
    """What the request would do, found by doing it to a throwaway copy."""
    with tempfile.TemporaryDirectory() as folder:
        stand_in = Project(Path(folder))
        if project.warehouse.exists():
            shutil.copyfile(project.warehouse, stand_in.warehouse)
        # No worker can see the copy.
        return run(stand_in, request.model_copy(update={"settings": request.settings | {"dask": ""}}))


def _run(project: Project, request: Request) -> Outcome:
    outcome = Outcome()
    with working_copy(project) as copy:
        con, settings = copy.con, project.settings().with_changes(request.settings)
        copy.limit_memory(settings.memory_bytes)
        with ThreadPoolExecutor(1) as background:
            # The models' libraries take a while to import, which can pass while DuckDB reads the files.
            background.submit(import_steps, request.table_names if request.files else [])
            saw_files = _load(project, Context(con, settings), request, outcome)

        took_sales_away = outcome.unloaded or saw_files or outcome.refusals
        if took_sales_away and not scalar(con, "select count(*) from daily_sales"):
            drop_derived(con)
        elif builds_models(request):
            outcome.timeline, settings, tasks = plan(con, settings, request)
            context = Context(con, settings, outcome.timeline)
            prepare(context)
            with _builder(project, context, tasks) as build_table:
                outcome.built += build_all(context, tasks, build_table)
            project.save_settings(settings)
        changed = outcome.loaded or outcome.built or outcome.forgotten or saw_files
        if changed or not report_is_current(project, con):
            copy.publish(rewrite=outcome.forgotten is not None)
    return outcome


def _load(project: Project, context: Context, request: Request, outcome: Outcome) -> bool:
    """Bring the store and the tables that follow from it up to date. Returns whether a watched file was seen."""
    con, saw_files = context.con, False
    if request.tables is None:
        if context.settings.database:  # which is compared with `invoices`
            _build_loaded(context, outcome)
        collect_database(project, con, context.settings, outcome)
        saw_files = collect_files(project, con, request, outcome)
    _change_store(con, request, outcome)
    _build_loaded(context, outcome, force=request.table_names if request.force else ())
    return saw_files


def _builder(project: Project, context: Context, tasks: list[Task]) -> AbstractContextManager[Build]:
    if context.settings.dask and any(task.table.split_inputs for task in tasks):
        from clv_pipeline.engine.cluster import on_cluster  # not at the top: Dask is optional

        return on_cluster(context, project.scratch)
    return nullcontext(build)


def _change_store(con: DuckDBPyConnection, request: Request, outcome: Outcome) -> None:
    if request.unload:
        outcome.unloaded = find_load(con, request.unload)
        unload(con, outcome.unloaded)
    if request.forget:
        outcome.forgotten = forget(con, request.forget)
    for upload in request.uploads:
        if load := store(con, upload):
            outcome.loaded.append(load)
        else:
            outcome.skipped.append(upload.path)


def _build_loaded(context: Context, outcome: Outcome, force: Collection[str] = ()) -> None:
    tasks = stale_loads(context.con, force)
    make_room(context.con, tasks)
    built = {item.table.name: item for item in outcome.built}
    built |= {task.table.name: build(context, task) for task in tasks}
    outcome.built = list(built.values())
