"""The stages after loading. Each is built in a private copy, and published whole or not at all."""

from collections.abc import Collection

from clv_pipeline.catalog import LOAD, METHODS, stages, upstream, upstream_stages
from clv_pipeline.engine.builder import prepare
from clv_pipeline.engine.failures import make_good, on_record
from clv_pipeline.engine.loading import load
from clv_pipeline.engine.outcome import Built, Outcome
from clv_pipeline.engine.placing import placed
from clv_pipeline.engine.planning import plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.scheduling import build_all
from clv_pipeline.engine.staleness import Task, stale_loads
from clv_pipeline.periods import Timeline
from clv_pipeline.project import Project
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import plain_errors, published
from clv_pipeline.warehouse.publishing import turn, working_copy


def build_stages(
    project: Project, request: Request, through: str | None = None, failed: Collection[str] = ()
) -> Outcome:
    """Build what the request needs of every stage, or of the stage `through` and those that it reads.

    Stages that have `failed` are not tried again. A method that fails is done without, and any other
    stage holds back those that read it.
    """
    wanted = {through, *upstream_stages(through)} if through else set(stages())
    with turn(project):
        outcome, failed = _catch_up_on_loads(project, request), set(failed)
        timeline, settings, tasks = _plan(project, request, failed)
        outcome.timeline, unbuilt = timeline, set[str]()
        for stage in (stage for stage in stages() if stage in wanted - {LOAD}):
            own = [task for task in tasks if task.table.stage == stage]
            names = [task.table.name for task in own]
            if stage in failed or any(unbuilt & upstream(task.table.name) - task.absent for task in own):
                outcome.held_back += [stage] if own and stage not in failed else []
                unbuilt.update(names)
            elif not own:
                make_good(project, request, stage)
            else:
                try:
                    with on_record(project, request, stage, names), plain_errors():
                        outcome.built += _build_stage(project, request, settings, timeline, own)
                except Exception as error:
                    outcome.failures[stage] = error
                    failed.add(stage)
                    unbuilt.update(names)
                    tasks = _plan(project, request, failed)[2]
    return outcome


def _catch_up_on_loads(project: Project, request: Request) -> Outcome:
    with published(project) as con:
        is_stale = bool(stale_loads(con, project.settings(), request.as_of))
    return load(project, Request(tables=stages()[LOAD], as_of=request.as_of)) if is_stale else Outcome()


def _plan(project: Project, request: Request, failed: set[str]) -> tuple[Timeline, Settings, list[Task]]:
    with published(project) as con:
        return plan(con, project.settings(), request, failed & METHODS)


def _build_stage(
    project: Project, request: Request, settings: Settings, timeline: Timeline, tasks: list[Task]
) -> list[Built]:
    with working_copy(project) as copy:
        copy.limit_memory(settings.memory_bytes)
        local = Context(copy.con, settings, timeline, models=request.models)
        with copy.flushing(), placed(project, local) as (context, _):
            prepare(context)
            built = build_all(context, tasks)
        project.save_settings(settings)
        copy.publish()
    return built
