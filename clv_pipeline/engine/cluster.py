"""Building the per-customer tables on a Dask cluster. Only a run that names one imports this module."""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4

from clv_pipeline.catalog import Table
from clv_pipeline.common.quoting import shown
from clv_pipeline.engine.builder import Build, build, compute, write
from clv_pipeline.engine.recipes import code_digest
from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Period
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import scalar

WITHOUT = 'To work on this machine alone: clv run --dask ""'

try:
    from distributed import Client, Future, KilledWorker
    from distributed.comm import CommClosedError
except ImportError:
    raise ClvError(f"Dask is not installed. Add it with: pip install distributed\n{WITHOUT}") from None
else:
    from clv_pipeline.engine.share import Share, build_share, check_code, check_worker, read_files
    from clv_pipeline.engine.splitting import Splitter

CONNECT_SECONDS = 5
# How long a run waits without a single worker, at its start or midway.
WORKER_SECONDS = 30
MOST_INVOICES_IN_A_SHARE = 5_000_000


@contextmanager
def on_cluster(context: Context, scratch: Path) -> Iterator[Build]:
    """A stand-in for `builder.build` that sends per-customer tables to the cluster in the settings."""
    # Its name is new, so a task left over from a killed run has nowhere to write.
    folder = scratch / f"shares-{uuid4().hex}"
    folder.mkdir()
    with _connect(context.settings.dask) as client:
        try:
            _await_worker(client)
            _check(client, folder)
            invoices = scalar(context.con, "select count(*) from invoices")
            shares = max(2, sum(client.nthreads().values()), math.ceil(invoices / MOST_INVOICES_IN_A_SHARE))
            yield partial(build, compute=_Cluster(client, Splitter(folder, shares)).compute)
        except (CancelledError, CommClosedError):
            raise ClvError(f"The Dask scheduler went away during the run.\n{WITHOUT}") from None
        except KilledWorker:
            raise ClvError(
                "Dask workers kept dying on the same share of customers. They may need more memory."
            ) from None


@dataclass(frozen=True)
class _Cluster:
    client: Client
    splitter: Splitter

    def compute(self, context: Context, table: Table, periods: list[Period]) -> None:
        if not table.split_inputs:
            compute(context, table, periods)
            return
        files, futures = self.splitter.new_files(table.name), []
        for number, file in enumerate(files):
            inputs = self.splitter.inputs(context.con, table, number)
            share = Share(
                table.name, periods, context.settings, context.timeline, inputs, file, code_digest()
            )
            futures.append(self.client.submit(build_share, share, key=f"{file.parent.name}-{number}"))
        self._finish(futures)
        context.notes.extend(dict.fromkeys(note for future in futures for note in future.result()))
        write(context.con, table, read_files(files), periods)
        self.splitter.reuse(context.con, table.name, files)

    def _finish(self, futures: list[Future]) -> None:
        """Wait for all, even if one fails, so that none is still writing when the folder is removed."""
        for future in futures:
            while not future.done():
                _await_worker(self.client)
                with suppress(TimeoutError):
                    future.exception(timeout=CONNECT_SECONDS)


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
