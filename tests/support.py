"""Building and reading projects in tests, without Dagster."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from clv_pipeline.catalog import Scope, catalog
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.run import run
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published, table_names
from tests.forked import run_forked

LOAD_HISTORY = ("load_ledger", "sale_versions", "buyer_keys", "customer_ids")
ARRIVAL = ("load_id", "sale_id", "line", "buyer")
REQUEST_FIELDS = set(Request.model_fields)


def save(sales, path):
    sales.to_csv(path, index=False)
    return path


def build(folder, *sales, **options):
    """Like `refresh`, but returns the project."""
    refresh(folder, *sales, **options)
    return Project.at(folder)


def refresh(folder, *sales, **options):
    """Load files or frames into the project in `folder` and build it. Returns the outcome.

    Options are fields of `Request` (tables, as_of, periods, customers...) or settings (period, horizon...).
    """
    project = Project.at(folder)
    project.folder.mkdir(parents=True, exist_ok=True)
    files = [
        save(item, project.folder / f"given-{number}.csv") if isinstance(item, pd.DataFrame) else Path(item)
        for number, item in enumerate(sales)
    ]
    settings = {name: options.pop(name) for name in set(options) - REQUEST_FIELDS}
    return run(project, Request(files=files, settings=settings, **options))


def collect(folder, **options):
    """Load what is new in the inbox and the database, without building the models."""
    return refresh(folder, tables=["invoices"], collect=True, **options)


def query(project, sql):
    with published(project) as con:
        return con.execute(sql).df()


def notes(project, table):
    """What the table's steps told the user."""
    return query(
        project, f"select unnest(notes) as note from store.builds where table_name = '{table}'"
    ).note.tolist()


def contents(project, names=None):
    """Every derived table as a sorted frame, without the columns that record how the sales arrived."""
    frames = {}
    with published(project) as con:
        for name in names or table_names(con):
            if name in catalog():
                frames[name] = con.execute(
                    f"select columns(lambda c: c not in {ARRIVAL}) from {name} order by all"
                ).df()
    return frames


def assert_same_tables(one, other, skip=()):
    """The projects agree on every whole table, and on every partition that both have built."""
    ours, theirs = contents(one), contents(other)
    assert ours.keys() == theirs.keys()
    for name in ours.keys() - {
        "forecast_log",
        "forecast_change",
        "report",
        *LOAD_HISTORY,
        *skip,
    }:  # these tell of past runs and loads
        left, right = ours[name], theirs[name]
        if catalog()[name].scope is Scope.LATEST_PERIOD:
            built = f"select period from store.builds where table_name = '{name}' and fingerprint is not null"
            shared = set(query(one, built).period) & set(query(other, built).period)
            left, right = (rows[rows.period.isin(shared)].dropna(axis=1, how="all") for rows in (left, right))
        left, right = left.reset_index(drop=True), right.reset_index(drop=True)
        pd.testing.assert_frame_equal(left, right, check_like=True, check_dtype=False, rtol=1e-7, obj=name)


def command(*words):
    return [sys.executable, "-m", "clv_pipeline", *map(str, words)]


def clv(*words, check=True, from_nothing=False, **options):
    """Run the command as a user does. `from_nothing` also has it start Python and import what it needs."""
    if from_nothing:
        done = subprocess.run(command(*words), capture_output=True, text=True, check=False, **options)
    else:
        done = run_forked([str(word) for word in words], **options)
    assert "Traceback" not in done.stderr
    assert "has a bug" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done
