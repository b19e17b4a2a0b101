"""Tables are built two at a time, each after all that it reads."""

import subprocess
import sys
import threading

import pytest

from clv_pipeline.catalog import Scope, catalog, upstream
from clv_pipeline.engine import loading, scheduling
from clv_pipeline.errors import ClvError
from tests.support import assert_same_tables, build


def test_a_table_starts_after_all_that_it_reads(shop, shop_copy, monkeypatch):
    real_build, finished = scheduling.build, []

    def checked_build(context, task):
        assert upstream(task.table.name) <= set(finished)
        built = real_build(context, task)
        finished.append(task.table.name)
        return built

    monkeypatch.setattr(loading, "build", checked_build)
    monkeypatch.setattr(scheduling, "build", checked_build)
    build(shop_copy.folder, tables=list(catalog()), force=True)
    assert sorted(finished) == sorted(catalog())
    assert_same_tables(shop_copy, shop)


def test_the_tables_of_one_more_day_import_no_learner():
    daily = [
        name
        for name, table in catalog().items()
        if table.scope in (Scope.LOADS, Scope.AS_OF, Scope.EVERYTHING)
    ]
    code = f"""
import sys, clv_pipeline.questions.budget, clv_pipeline.questions.explain
from clv_pipeline.engine.scheduling import import_steps
import_steps({daily})
print(*sys.modules)"""
    imported = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "clv_pipeline.steps.watchlist" in imported
    assert not {"sklearn", "xgboost"} & set(imported)


def test_a_failure_stops_the_other_tables_queries_and_publishes_nothing(shop_copy, monkeypatch):
    before, both_started = shop_copy.warehouse.read_bytes(), threading.Barrier(2, timeout=60)

    def fail_or_never_end(context, task):
        both_started.wait()
        if task.table.name == "two_stage_scores":
            raise ClvError("the cause")
        context.con.execute("select sum(hash(range)) from range(1000000000000000)")

    monkeypatch.setattr(scheduling, "build", fail_or_never_end)
    with pytest.raises(ClvError, match="the cause"):
        build(shop_copy.folder, tables=["two_stage_scores", "two_stage_profit_distribution"], force=True)
    assert shop_copy.warehouse.read_bytes() == before
