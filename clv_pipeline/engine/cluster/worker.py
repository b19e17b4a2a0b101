"""What every task needs on a worker: the same code as the coordinator's, and a DuckDB of its own."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from uuid import uuid4

from distributed import get_worker
from duckdb import DuckDBPyConnection

from clv_pipeline.common.offline import empty_database
from clv_pipeline.common.quoting import literal
from clv_pipeline.engine.recipes import code_digest
from clv_pipeline.errors import ClvError, NotEnoughData
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import plain_errors, read_by_key
from clv_pipeline.warehouse.shards import point_at

DUCKDB_SHARE = 0.5
"""Of a worker's memory. The rest is for the models, and Dask restarts a worker that nears its limit."""


def check_code(code: str) -> None:
    if code_digest() != code:
        raise ClvError(
            "The Dask cluster runs another version of clv-pipeline, or of its libraries. "
            "Install the same on the scheduler and every worker, and restart them."
        )


def check_worker(code: str, folder: Path) -> None:
    check_code(code)
    try:
        (folder / uuid4().hex).touch()
    except OSError as error:
        raise ClvError(
            f"A Dask worker cannot write to {folder}: {error.strerror}. "
            "Keep the project on storage that every worker has at the same path."
        ) from None


def run_task(code: str, job: str, item: bytes) -> Any:
    """A refusal is returned, as Dask would write a raised one, and the values that it quotes, to its logs."""
    try:
        check_worker(code, Path(job).parent)  # this worker may have joined since the run began
        with plain_errors():
            return pickle.loads(Path(job).read_bytes())(pickle.loads(item))
    except ClvError as error:
        return (NotEnoughData if isinstance(error, NotEnoughData) else ClvError)(str(error))


@contextmanager
def private_warehouse(project: Project) -> Iterator[DuckDBPyConnection]:
    """An empty one in memory. A thread has one at a time."""
    database = _database(threading.get_ident()).execute("attach ':memory:' as warehouse")
    try:
        with database.cursor() as con:
            con.execute(
                "use warehouse; create schema store; create schema keyed; set enable_progress_bar = false"
            )
            point_at(con, project.shards)
            yield read_by_key(con)
    finally:
        database.execute("detach warehouse")


@cache
def _database(thread: int) -> DuckDBPyConnection:
    """Starting one takes longer than most tasks. On a worker it has a thread, and that thread's part of the memory."""
    con, folder = empty_database(), gettempdir()
    with suppress(ValueError):  # the coordinator is no worker
        worker = get_worker()
        folder = worker.local_directory
        con.execute("set threads = 1")
        if limit := worker.memory_manager.memory_limit:
            con.execute(f"set memory_limit = '{int(DUCKDB_SHARE * limit / worker.state.nthreads)} bytes'")
    spill = literal(Path(folder, f"clv-{uuid4().hex}"))
    return con.execute(f"set temp_directory = {spill}; set enable_external_file_cache = false")
