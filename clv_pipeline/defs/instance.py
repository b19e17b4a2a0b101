"""The project's own Dagster instance, and running a request on it in this process."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy
import yaml
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from filelock import FileLock

from clv_pipeline.defs.jobs import clv_refresh
from clv_pipeline.defs.warehouse import WAREHOUSE, Warehouse
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project

LEAST_FREE_BYTES = 10_000_000


class PooledEventLog(SqliteEventLogStorage):
    """Dagster's SQLite event log, with the same files, but keeping its connections open.

    The stock one makes a new engine for every statement, which costs several times the statement itself.
    """

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def _engines(self) -> dict[str, sqlalchemy.Engine]:
        return {}

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # creates the shard's tables
                pass
            engine = sqlalchemy.create_engine(
                self.conn_string_for_shard(shard), connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
            )
            sqlalchemy.event.listen(
                engine, "connect", lambda db, _: db.execute("pragma synchronous = normal")
            )
            self._engines[shard] = engine
        with self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


@contextmanager
def project_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    home = project.prepare_dagster_home()
    if shutil.disk_usage(home).free < LEAST_FREE_BYTES:  # Dagster would print tracebacks of its own
        raise ClvError(f"The disk that holds {project.folder} is full. Nothing was changed.")
    configured = yaml.safe_load((home / "dagster.yaml").read_text(encoding="utf-8")) or {}
    overrides = {}
    if not {"storage", "event_log_storage"} & configured.keys():
        config = {"base_dir": str(Path(home, "history", "runs"))}
        overrides["event_log_storage"] = {
            "module": __name__,
            "class": PooledEventLog.__name__,
            "config": config,
        }
    try:
        with FileLock(home / "opening.lock"):  # two first runs would both create its tables
            instance = dg.DagsterInstance.local_temp(str(home), overrides=overrides)
        with instance:
            yield instance
    except sqlalchemy.exc.OperationalError as error:
        free = shutil.disk_usage(home).free / 1e6
        raise ClvError(
            f"Dagster's history in {home} cannot be written ({error.orig}; {free:,.0f} MB free)."
        ) from None


def run_in_dagster(project: Project, request: Request) -> Outcome:
    """Run the refresh job here and now, so that it shows in the project's UI like any other run."""
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    warehouse = Warehouse(project, request)
    with project_instance(project) as instance:
        try:
            clv_refresh.execute_in_process(quiet, instance=instance, resources={WAREHOUSE: warehouse})
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        except dg.Failure as failure:
            if not warehouse.outcome.refusals:  # with refusals, the rest was published
                raise ClvError(failure.description) from None
    return warehouse.outcome
