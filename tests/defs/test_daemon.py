"""The real daemon, with nobody touching anything."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pandas as pd
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, ScheduleInstigatorData

from clv_pipeline.defs.factory import build_definitions
from clv_pipeline.defs.instance import project_instance
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.defs.serving import serving, wait_until
from tests.support import assert_same_tables, build, query, save

SALES = Shop(customers=600, months=3).sales()


def finished(instance, tag):
    return [run for run in instance.get_runs() if tag in run.tags and run.is_finished]


def test_files_dropped_in_turn_give_the_tables_of_one_run(tmp_path):
    project, parts = (
        Project(tmp_path / "project"),
        [rows for _, rows in SALES.groupby(SALES.date.dt.month > 2)],
    )
    project.inbox.mkdir(parents=True)
    (project.inbox / "broken.csv").write_text("customer_id,date,amount\nana,2022-02-01,abc\n")
    save(parts[0], project.inbox / "first.csv")
    with serving(project), project_instance(project) as instance:
        wait_until(lambda: is_loaded(project, "first.csv"), "the file that was waiting")
        save(parts[1], project.inbox / "second.csv")
        wait_until(lambda: is_loaded(project, "second.csv"), "the file that came later")
        wait_until(lambda: all(run.is_finished for run in instance.get_runs()), "the last run")
        (failed,) = [run for run in instance.get_runs() if run.is_failure]
        (failure,) = instance.all_logs(failed.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        assert "abc" in failure.dagster_event.step_failure_data.error.to_string()
        keys = ["2022-01-01", "2022-02-01", "2022-03-01"]
        wait_until(lambda: instance.get_dynamic_partitions("clv_periods") == keys, "the three partitions")
    assert_same_tables(project, build(tmp_path / "at-once", *parts))


def is_loaded(project, name):
    return project.warehouse.exists() and len(query(project, f"from store.loads where file like '%{name}'"))


def running_since(project, moment):
    """The schedule as an earlier daemon left it. The next one makes up for the time that was missed."""
    location = RegisteredCodeLocationOrigin("clv_pipeline.definitions")
    origin = RemoteInstigatorOrigin(RemoteRepositoryOrigin(location, "__repository__"), "clv_daily")
    cron = build_definitions(project.folder).resolve_schedule_def("clv_daily").cron_schedule
    data = ScheduleInstigatorData(cron, moment.timestamp())
    return InstigatorState(origin, InstigatorType.SCHEDULE, InstigatorStatus.DECLARED_IN_CODE, data)


def test_the_schedule_fires_at_the_time_in_the_settings(tmp_path):
    project = build(tmp_path, SALES, tables=["invoices"])
    due = datetime.now(ZoneInfo("Asia/Kolkata")).replace(second=0, microsecond=0) - timedelta(minutes=1)
    project.settings_file.write_text(f'[schedule]\ntime = "{due:%H:%M}"\ntimezone = "Asia/Kolkata"\n')
    with project_instance(project) as instance:
        instance.add_instigator_state(running_since(project, due - timedelta(hours=1)))
        with serving(project):
            (run,) = wait_until(lambda: finished(instance, "dagster/schedule_name"), "the scheduled run")
        key = dg.AssetCheckKey(dg.AssetKey("invoices"), "sales_keep_arriving")
        (check,) = instance.event_log_storage.get_asset_check_execution_history(key, limit=1)
    assert run.is_success
    assert pd.Timestamp(run.tags[".dagster/scheduled_execution_time"]) == due
    assert not check.evaluation.passed
    assert len(query(project, "from customer_value")) == 600
