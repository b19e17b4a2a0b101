"""Upkeep of the Dagster instance's history: killed runs, old runs, and runs that name a forgotten customer."""

import shutil
import sqlite3
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from clv_pipeline.common.quoting import quoted
from clv_pipeline.project import Project
from clv_pipeline.warehouse.forgetting import mentions


@contextmanager
def alive(project: Project, instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Hold a lock while working for a run. Unfinished runs that left theirs behind are marked as failed.

    A killed process reports nothing, so Dagster would show its run as started for ever.
    """
    folder = project.dagster_home / "alive"
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob("*.run"):
        with suppress(Timeout), FileLock(left.with_suffix(".lock"), blocking=False):
            run = instance.get_run_by_id(left.name.partition(".")[0]) if left.exists() else None
            if run and not run.is_finished and run.run_id != run_id:
                instance.report_run_failed(run, "The run's process ended before the run did.")
            left.unlink(missing_ok=True)
        if not left.exists():
            _remove(left.with_suffix(".lock"))
    marker = folder / f"{run_id}.{uuid.uuid4().hex}.run"
    try:
        with FileLock(marker.with_suffix(".lock")):
            marker.touch()
            try:
                yield
            finally:
                marker.unlink(missing_ok=True)
    finally:
        _remove(marker.with_suffix(".lock"))


def note_quotes(project: Project, run_id: str, texts: Iterable[str]) -> None:
    """Keep what a run says about users' values, so that a deletion request can find the run."""
    path = _quotes(project, run_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{text}\n" for text in texts)


def delete_runs_naming(project: Project, instance: dg.DagsterInstance, traces: Collection[str]) -> int:
    """A run that kept no note of what it quoted may have named anybody."""

    def may_name(run: dg.DagsterRun) -> bool:
        path = _quotes(project, run.run_id)
        if not path.exists():
            return run.is_finished
        return any(mentions(traces, line) for line in path.read_text(encoding="utf-8").splitlines())

    naming = [
        record.dagster_run.run_id for record in instance.get_run_records() if may_name(record.dagster_run)
    ]
    _delete(project, instance, naming, scrub=True)
    return len(naming)


def prune(project: Project, instance: dg.DagsterInstance) -> None:
    older = instance.get_run_records()[project.settings().schedule.keep_runs :]
    _delete(
        project, instance, [record.dagster_run.run_id for record in older if record.dagster_run.is_finished]
    )


def _delete(project: Project, instance: dg.DagsterInstance, runs: list[str], scrub: bool = False) -> None:
    """Dagster leaves a deleted run's files, and some of its rows. Their space is reused; `scrub` also wipes it."""
    history = project.dagster_home / "history"
    for run_id in runs:
        instance.delete_run(run_id)
        shutil.rmtree(project.dagster_home / "storage" / run_id, ignore_errors=True)
        for path in (*history.glob(f"runs/{run_id}.db*"), _quotes(project, run_id)):
            _remove(path)
    stores = [history / "runs.db", *(history / "runs" / f"{name}.db" for name in ["index", *runs])]
    for path in filter(Path.exists, stores if runs else []):
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            tables = "select t.name from sqlite_master as t, pragma_table_info(t.name) as c where c.name = 'run_id'"
            for (table,) in db.execute(tables).fetchall():
                db.executemany(f"delete from {quoted(table)} where run_id = ?", [(run,) for run in runs])
            if scrub:
                db.executescript("vacuum; pragma wal_checkpoint(truncate)")


def _quotes(project: Project, run_id: str) -> Path:
    return project.dagster_home / "quotes" / f"{run_id}.txt"


def _remove(path: Path) -> None:
    with suppress(OSError):  # it is gone, or on Windows another process has it open
        path.unlink()
