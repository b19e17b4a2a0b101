"""Building two tables at a time, because a model that is being fitted leaves the other cores idle."""

import importlib
import logging
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from graphlib import TopologicalSorter

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Spread, catalog, upstream
from clv_pipeline.engine.builder import build, make_room, set_variables
from clv_pipeline.engine.outcome import Built
from clv_pipeline.engine.staleness import Task
from clv_pipeline.models.threads import one_thread
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import another_connection

log = logging.getLogger(__name__)


def import_steps(names: Iterable[str]) -> None:
    for name in names:
        if module := catalog()[name].module:
            importlib.import_module(module)


def build_all(context: Context, tasks: list[Task]) -> list[Built]:
    """Build each table once all that it reads is built. The results keep the tasks' order."""
    by_name = {task.table.name: task for task in tasks}
    order = TopologicalSorter({name: upstream(name) & by_name.keys() for name in by_name})
    order.prepare()
    import_steps(by_name)
    make_room(context.con, tasks)
    ready: set[str] = set()
    running: dict[Future[Built], tuple[str, DuckDBPyConnection]] = {}
    built: dict[str, Built] = {}
    with _process_settings_held(), ThreadPoolExecutor() as pool:
        try:
            while order.is_active():
                ready.update(order.get_ready())
                while name := _next(ready, [name for name, _ in running.values()]):
                    ready.remove(name)
                    own = replace(context, con=another_connection(context.con))
                    log.info("Building %s", name)
                    running[pool.submit(_build_alone, own, by_name[name])] = name, own.con
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    name, con = running.pop(future)
                    con.close()
                    built[name] = future.result()
                    order.done(name)
        finally:
            _stop(running)
    return [built[name] for name in by_name]


def _build_alone(context: Context, task: Task) -> Built:
    set_variables(context)
    return build(context, task)


def _next(ready: set[str], running: list[str]) -> str | None:
    """The table that most others wait for, if possible so that one fit runs beside one table of all customers.

    Two SQL models at once would take more memory and no less time. A third table would only wait for Python's lock.
    """
    tables = catalog()
    has_sql, has_fit = any(tables[name].sql for name in running), any(map(_is_fit, running))
    free = sorted(name for name in ready if len(running) < 2 and not (has_sql and tables[name].sql))
    return max(
        free,
        key=lambda name: (_is_fit(name) != has_fit, sum(name in upstream(other) for other in tables)),
        default=None,
    )


def _is_fit(name: str) -> bool:
    return catalog()[name].spread is Spread.SAMPLE


def _stop(running: dict[Future[Built], tuple[str, DuckDBPyConnection]]) -> None:
    """After a failure or Ctrl-C. An interrupt is lost on a step that is between two queries, so it is repeated."""
    while wait(running, timeout=0.05).not_done:
        for _, con in running.values():
            con.interrupt()
    for _, con in running.values():
        con.close()


@contextmanager
def _process_settings_held() -> Iterator[None]:
    """Fits change two settings of the whole process and then put them back, which would upset a concurrent fit."""
    with one_thread(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "lbfgs failed to converge")  # the networks stop early on purpose
        yield
