"""The refresh job: its steps, its failures, and its history."""

import signal
import subprocess
import sys

import dagster as dg
import pytest

from clv_pipeline.catalog import catalog, stages
from clv_pipeline.defs.factory import build_definitions
from clv_pipeline.defs.instance import project_instance, run_in_dagster
from clv_pipeline.defs.jobs import GO_ON
from clv_pipeline.engine import scheduling
from clv_pipeline.engine.request import Request
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse import inbox
from tests.support import assert_same_tables, build, clv, query, save

SALES = Shop(customers=150, months=5).sales()
STEPS = {f"clv_{stage}" for stage in [*stages(), "deliver"]}
KILLED = """
import os, signal, sys
from clv_pipeline.cli import main
from clv_pipeline.defs import jobs

real = jobs.build_stages
def build_stages(project, request, stage, failed):
    if stage == "forecast":
        os.kill(os.getpid(), signal.SIGKILL)
    return real(project, request, stage, failed)
jobs.build_stages = build_stages
main()
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), SALES, period="month")


@pytest.fixture
def dropped(tmp_path, monkeypatch):
    """A new project with the sales in its inbox."""
    monkeypatch.setattr(inbox, "SETTLE_SECONDS", 0)
    project = Project(tmp_path / "project")
    project.inbox.mkdir(parents=True)
    project.settings_file.write_text('period = "month"\n')
    save(SALES, project.inbox / "sales.csv")
    return project


def steps(instance, kind):
    return [entry.step_key for entry in instance.all_logs(instance.get_runs(limit=1)[0].run_id, of_type=kind)]


def test_a_run_killed_between_stages_loses_nothing(tmp_path, whole):
    project, path = Project(tmp_path / "project"), save(SALES, tmp_path / "sales.csv")
    words = ["run", path, "--period", "month", "--project", project.folder]
    assert subprocess.run([sys.executable, "-c", KILLED, *words], check=False).returncode == -signal.SIGKILL
    path.unlink()
    totals = "select count(*), sum(revenue) from invoices"
    assert query(project, totals).equals(query(whole, totals))
    assert "customer_value" in clv("status", "--project", project.folder).stdout.partition("Stale")[2]

    outcome = run_in_dagster(project, Request())
    assert {built.table.stage for built in outcome.built} == {"forecast", "report"}
    assert_same_tables(project, whole)
    with project_instance(project) as instance:
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_a_whole_run_works_with_a_process_for_each_step(dropped, whole, monkeypatch, tmp_path):
    monkeypatch.setenv("CLV_PROJECT", str(dropped.folder))
    (tmp_path / "deployment.py").write_text(
        "from clv_pipeline import build_definitions\n\n"
        "def job():\n    return build_definitions().resolve_job_def('clv_refresh')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = {"execution": {"config": {"multiprocess": {"max_concurrent": 2, **GO_ON}}}}
    with (
        project_instance(dropped) as instance,
        dg.execute_job(
            dg.build_reconstructable_job("deployment", "job", reconstructor_working_directory=str(tmp_path)),
            instance,
            run_config=config,
        ) as result,
    ):
        assert result.success
        assert len({event.pid for event in result.all_events if event.is_step_success}) == len(STEPS)
    assert_same_tables(dropped, whole)


def test_a_failed_method_is_tried_twice_and_fails_only_its_own_step(dropped, monkeypatch):
    real = scheduling.build
    monkeypatch.setattr(
        scheduling,
        "build",
        lambda context, task: 1 / 0 if task.table.name == "period_clusters" else real(context, task),
    )
    outcome = run_in_dagster(dropped, Request())
    assert list(outcome.failures) == ["segments"]
    assert [built.table.name for built in outcome.built].count("customer_value") == 1
    with project_instance(dropped) as instance:
        assert instance.get_runs()[0].is_failure
        assert steps(instance, dg.DagsterEventType.STEP_UP_FOR_RETRY) == ["clv_segments"]
        assert set(steps(instance, dg.DagsterEventType.STEP_SUCCESS)) == STEPS - {"clv_segments"}
        assert not instance.get_latest_materialization_event(dg.AssetKey("segment_elbow"))


def test_a_run_that_only_loads_ends_well(tmp_path):
    project = Project(tmp_path / "project")
    outcome = run_in_dagster(
        project, Request(files=[save(SALES, tmp_path / "sales.csv")], tables=["invoices"])
    )
    assert {built.table.stage for built in outcome.built} == {"load"}
    with project_instance(project) as instance:
        assert instance.get_runs()[0].is_success


def test_materializing_everything_loads_what_is_new(dropped):
    build(dropped.folder)
    save(SALES.tail(1).assign(invoice_id="new", customer_id="new"), dropped.inbox / "more.csv")
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("clv_periods", ["2022-04-01"])
        job = build_definitions(dropped.folder).resolve_job_def("clv_rebuild")
        result = job.execute_in_process(instance=instance, partition_key="2022-04-01")
    assert {event.asset_key.path[0] for event in result.get_asset_materialization_events()} == set(catalog())
    assert len(query(dropped, "from customer_value where customer_id = 'new'")) == 1


def test_old_runs_are_cleared_and_the_assets_stay_known(dropped):
    dropped.settings_file.write_text('period = "month"\n[schedule]\nkeep_runs = 2\n')
    sizes = []
    for _ in range(6):
        run_in_dagster(dropped, Request())
        sizes.append(sum(path.stat().st_size for path in dropped.dagster_home.rglob("*") if path.is_file()))
    assert sizes[-1] < 1.1 * sizes[2]
    with project_instance(dropped) as instance:
        assert len(instance.get_runs()) == 2
        assert all(instance.fetch_materializations(dg.AssetKey(name), 1).records for name in catalog())
        periods = instance.get_materialized_partitions(dg.AssetKey("period_rfm"))
        assert periods == set(instance.get_dynamic_partitions("clv_periods"))
