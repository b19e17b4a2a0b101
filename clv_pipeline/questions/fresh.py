"""Reading a built project as its steps do, provided that it is up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

from clv_pipeline.engine.planning import plan
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.staleness import stale_loads
from clv_pipeline.engine.timeline import built_timeline
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import published, read_by_key

OUT_OF_DATE = "The forecast is out of date. Rebuild it with: clv run"


@contextmanager
def fresh_context(project: Project, tables: list[str]) -> Iterator[Context]:
    """As of the last run. It refuses if the tables no longer follow from that run's sales and the settings."""
    settings = project.settings()
    with published(project) as con:
        context = Context(con, settings, built_timeline(con, settings))
        if not is_fresh(context, tables):
            raise ClvError(OUT_OF_DATE)
        read_by_key(con)
        yield context


def is_fresh(context: Context, tables: list[str]) -> bool:
    con, settings, as_of = context.con, context.settings, context.as_of
    return not (
        stale_loads(con, settings, as_of) or plan(con, settings, Request(tables=tables, as_of=as_of))[2]
    )
