"""Stages fail alone: what is sound is published, and the rest keeps its last good version."""

import shutil

import pandas as pd
import pytest

from clv_pipeline.catalog import METHODS, stages
from clv_pipeline.engine import scheduling
from clv_pipeline.engine.failures import standing_failures
from clv_pipeline.errors import ClvError
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.support import assert_same_tables, build, clv, contents, notes, query

SALES = Shop(customers=200, months=9).sales()
EARLY, LATE = SALES[SALES.date < "2022-09-01"], SALES[SALES.date >= "2022-09-01"]
OPTIONS = {"period": "month", "horizon": "2 months"}


def spoil(monkeypatch, *names):
    """These stages fail at their last table, when their others have been written."""
    real, last = scheduling.build, [stages()[name][-1] for name in names]
    monkeypatch.setattr(
        scheduling, "build", lambda context, task: 1 / 0 if task.table.name in last else real(context, task)
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), SALES, **OPTIONS)


@pytest.fixture(scope="module")
def early(tmp_path_factory):
    return build(tmp_path_factory.mktemp("early"), EARLY, **OPTIONS)


@pytest.mark.parametrize("stage", ["segments", "forecast", "report"])
def test_a_failed_stage_keeps_its_tables_and_the_next_run_mends_it(
    tmp_path, monkeypatch, early, whole, stage
):
    project = Project(shutil.copytree(early.folder, tmp_path, dirs_exist_ok=True))
    before, page = contents(project, stages()[stage]), project.report_file.read_bytes()
    spoil(monkeypatch, stage)
    with pytest.raises(ClvError, match=f"The {stage} stage failed. ZeroDivisionError"):
        build(tmp_path, LATE)

    for name, rows in contents(project, stages()[stage]).items():
        pd.testing.assert_frame_equal(rows, before[name])
    assert len(query(project, "from invoices")) == len(query(whole, "from invoices"))
    assert len(query(project, "select distinct period from bgbb_scores")) == 2
    values = query(project, "from customer_value")
    assert (values.as_of.max() > EARLY.date.max()) == (stage != "forecast")
    assert values.segment.isna().all() == (stage == "segments")
    assert (project.report_file.read_bytes() == page) == (stage != "segments")
    status = clv("status", "--check", "--project", tmp_path, check=False)
    assert status.returncode == 1
    assert stages()[stage][-1] in status.stdout.partition("Stale")[2]

    monkeypatch.undo()
    assert_same_tables(build(tmp_path), whole)
    assert not standing_failures(project)


def test_a_first_run_gives_values_and_a_report_without_any_of_the_methods(tmp_path, monkeypatch, whole):
    spoil(monkeypatch, *METHODS)
    with pytest.raises(ClvError):
        build(tmp_path, SALES, **OPTIONS)
    project, values = Project(tmp_path), "select customer_id, lifetime_value from customer_value order by all"
    pd.testing.assert_frame_equal(query(project, values), query(whole, values))
    assert "segments stage failed" in " ".join(notes(project, "customer_value"))
    assert "segments stage failed" in project.report_file.read_text(encoding="utf-8")
    tested = "select distinct model from forecast_backtest"
    assert set(query(whole, tested).model) - set(query(project, tested).model) == {"bgbb", "two_stage"}
    assert len(standing_failures(project)) == len(METHODS)
