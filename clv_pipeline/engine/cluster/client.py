"""Sending tasks to Dask's workers, and putting what can go wrong there in plain words."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from clv_pipeline.common.quoting import shown
from clv_pipeline.engine.recipes import code_digest
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project

WITHOUT = 'To work on this machine alone: clv run --dask ""'

try:
    from distributed import Client, Future, KilledWorker
    from distributed.comm import CommClosedError
except ImportError:
    raise ClvError(f"Dask is not installed. Add it with: pip install distributed\n{WITHOUT}") from None
else:
    from clv_pipeline.engine.cluster.worker import check_code, check_worker, run_task

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
"""How long a run waits without a single worker, at its start or midway."""


class Cluster:
    """For one stage. It connects when it is first needed, and may be used from several threads."""

    def __init__(self, address: str, project: Project) -> None:
        self.project = project
        # Its name is new, so a task left over from a killed run finds nothing to do.
        self.scratch = project.scratch / f"cluster-{uuid4().hex}"
        self._address, self._connecting = address, Lock()
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        with self._connecting, _plain_failures():
            if self._client is None:
                self.scratch.mkdir()
                self.project.shards.mkdir(exist_ok=True)
                self._client = _connect(self._address)
                _await_worker(self._client)
                _check(self._client, self.scratch)
            return self._client

    def threads(self) -> int:
        with _plain_failures():
            _await_worker(self.client)
            return int(sum(self.client.nthreads().values()))

    def send(self, work: Callable[[Any], Any], items: Iterable[Any], name: str) -> list[Future]:
        """Start `work` on each item. What the tasks have in common is written once, to the shared storage."""
        client, job = self.client, self.scratch / f"{name}-{uuid4().hex}"
        job.write_bytes(pickle.dumps(work))
        with _plain_failures():
            return [
                client.submit(
                    run_task, code_digest(), str(job), pickle.dumps(item), key=f"{job.name}-{number}"
                )
                for number, item in enumerate(items)
            ]

    def result(self, future: Future) -> Any:
        with _plain_failures():
            self._wait(future)
            found = future.result()
        if isinstance(found, ClvError):
            raise found
        return found

    def map(self, work: Callable[[Any], Any], items: Iterable[Any], name: str) -> list[Any]:
        return [self.result(future) for future in self.send(work, items, name)]

    def close(self) -> None:
        """Tasks that have not begun are dropped. Those still running write files that nothing will list."""
        if self._client:
            self._client.close()

    def _wait(self, future: Future) -> None:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=CONNECT_SECONDS)
            if not future.done():
                _await_worker(self.client)


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise ClvError("Dask workers kept dying on the same task. They may need more memory.") from None
    except (CancelledError, CommClosedError):
        raise ClvError(f"The Dask scheduler went away during the run.\n{WITHOUT}") from None


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClvError(f"No Dask scheduler answers at {shown(address)}: {error}\n{WITHOUT}") from None


def _await_worker(client: Client) -> None:
    if client.status != "running":
        raise CommClosedError
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise ClvError(f"The Dask cluster has had no worker for {WORKER_SECONDS} s.\n{WITHOUT}") from None


def _check(client: Client, folder: Path) -> None:
    """Fail before any sales are written. The scheduler unpickles the tasks, so it needs the code too."""
    try:
        client.run_on_scheduler(check_code, code_digest())
        client.run(check_worker, code_digest(), folder)
    except (ImportError, AttributeError, TypeError) as error:
        raise ClvError(
            f"The Dask cluster cannot run this version of clv-pipeline: {error}. "
            "Install it on the scheduler and every worker, and restart them."
        ) from None
