"""The only way to write: change a private copy under a lock, then rename it into place.

A crash, a full disk or a failed check therefore leaves the published file as it was, and readers that
hold it open keep their snapshot.

Windows will not rename over a file that is open or read-only, but lets that file itself be renamed and deleted.
So there the old warehouse steps aside first, and `Project.warehouse` finds it until the new one has its name.
"""

import logging
import os
import shutil
import stat
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection
from filelock import FileLock, Timeout

from clv_pipeline.common.quoting import literal
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project, remove_folder
from clv_pipeline.warehouse.connection import (
    STORAGE,
    connect,
    is_sharded,
    read_by_key,
    release_snapshot,
    sharing_snapshots,
)
from clv_pipeline.warehouse.migration import Upgrade, upgrade
from clv_pipeline.warehouse.report_file import stored_report
from clv_pipeline.warehouse.shards import point_at
from clv_pipeline.warehouse.views import show_keyed_tables

log = logging.getLogger(__name__)

PYTHON_BYTES = 1e9
DUCKDB_SHARE = 0.75
FLUSH_SECONDS = 0.2
PATIENCE_SECONDS = 10
"""On Windows, virus scanners and back-ups hold a file for a moment, so that it cannot be renamed."""


@dataclass(frozen=True)
class WorkingCopy:
    project: Project
    path: Path
    con: DuckDBPyConnection
    upgrade: Upgrade | None
    """If the published file is of an earlier format."""

    def limit_memory(self, limit: int) -> None:
        """DuckDB spills to disk beyond its own limit, which covers neither Python nor all of DuckDB."""
        self.con.execute(f"set memory_limit = '{int(DUCKDB_SHARE * (limit - PYTHON_BYTES))} bytes'")

    @contextmanager
    def flushing(self) -> Iterator[None]:
        """Write the copy to the disk while it is being built, so that publishing waits only for the last changes."""
        is_built = threading.Event()

        def flush() -> None:
            # Windows may keep others out of a file that DuckDB writes to.
            with suppress(PermissionError), self.path.open("r+b") as file:
                while not is_built.wait(FLUSH_SECONDS):
                    os.fsync(file.fileno())

        with ThreadPoolExecutor(1) as background:
            flushed = background.submit(flush)
            try:
                yield
            finally:
                is_built.set()
        flushed.result()  # a later fsync would not report the disk's error again

    def publish(self, *, rewrite: bool = False) -> None:
        """Make this copy the warehouse. It cannot be used afterwards.

        Deleted rows linger in a file's free blocks. `rewrite` leaves them behind, in a fresh file.
        """
        log.info("Publishing")
        show_keyed_tables(self.con)
        rewrite = rewrite or self.upgrade is not None
        report, draft = stored_report(self.con), self.path.with_name(self.project.report_file.name)
        draft.write_bytes(report or b"")
        fresh = self.path.with_stem("fresh")
        if rewrite:
            self.con.execute(f"attach {literal(fresh)} as fresh ({STORAGE})")
            self.con.execute("copy from database warehouse to fresh; checkpoint fresh")
        self.con.execute("checkpoint warehouse")
        self.con.close()
        if rewrite:
            _rename(fresh, self.path)
        target = self.project.warehouse_file
        with self.path.open("r+b") as file:
            os.fsync(file.fileno())
        # Someone who writes to the published file leaves a log that would make its successor unopenable.
        stray_log = target.with_name(f"{target.name}.wal")
        if stray_log.exists():
            stray_log.replace(stray_log.with_suffix(".stray-wal"))
        mode = (target if target.exists() else self.path).stat().st_mode
        self.path.chmod(stat.S_IMODE(mode) & 0o444)
        release_snapshot(self.project)
        _take_over(self.project, self.path)
        if report:
            _rename(draft, self.project.report_file)
        else:
            self.project.report_file.unlink(missing_ok=True)


@contextmanager
def working_copy(project: Project) -> Iterator[WorkingCopy]:
    """Wait for our turn, then open a private copy. It is thrown away unless it is published."""
    with turn(project):
        release_snapshot(project)  # and with it, its memory
        remove_folder(project.scratch)  # what a killed run left behind
        project.scratch.mkdir(
            exist_ok=True
        )  # Windows may list a deleted file until its last reader closes it
        try:
            path = project.scratch / project.warehouse_file.name
            path.unlink(missing_ok=True)  # half-built work must never pass for a first warehouse
            if project.warehouse.exists():
                shutil.copyfile(project.warehouse, path)
            with connect(path, read_only=False) as con:
                _settle_outgoing(project)  # only now, as what has taken its name is known to be a warehouse
                con.execute(f"set temp_directory = {literal(project.scratch / 'spill')}")
                # Weighing a dictionary for millions of distinct ids takes longer than writing them.
                con.execute("set disabled_compression_methods = 'dictionary'")
                # Publishing checkpoints and syncs the file once.
                con.execute("set checkpoint_threshold = '1 TB'; set fsync_mode = 'none'")
                upgraded = upgrade(con)
                if is_sharded(con):
                    point_at(con, project.shards)
                yield WorkingCopy(project, path, read_by_key(con), upgraded)
        finally:
            remove_folder(project.scratch)


def old_copies(project: Project) -> list[Path]:
    """Replaced warehouses that another program has kept from being deleted. Every run tries again."""
    return sorted(project.scratch.glob("replaced-*.duckdb"))


def _take_over(project: Project, successor: Path) -> None:
    with suppress(PermissionError):
        successor.replace(project.warehouse_file)
        return
    try:
        if project.warehouse_file.exists():
            _rename(project.warehouse_file, project.outgoing_warehouse)
        _rename(successor, project.warehouse_file)
    finally:
        _settle_outgoing(project)


def _settle_outgoing(project: Project) -> None:
    """Give the outgoing warehouse its name back if no successor has taken it, or else throw it away."""
    if project.warehouse == project.outgoing_warehouse:
        _rename(project.outgoing_warehouse, project.warehouse_file)
    elif project.outgoing_warehouse.exists():
        _rename(project.outgoing_warehouse, project.scratch / f"replaced-{uuid.uuid4().hex}.duckdb")


def _rename(source: Path, target: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if time.monotonic() >= deadline:
                raise ClvError(
                    f"{source.name} cannot be replaced: {error.strerror}. Nothing is lost. If another program, "
                    "such as a BI tool, has it open, close it there and repeat the command."
                ) from None
            time.sleep(0.1)


@contextmanager
def turn(project: Project) -> Iterator[None]:
    """A thread that has the lock may take it again. The system frees it when its holder dies."""
    project.inbox.mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.lock_file, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run on this project to finish")
        lock.acquire()
    try:
        with sharing_snapshots(project) if lock.lock_counter == 1 else nullcontext():
            yield
    finally:
        lock.release()
