"""The real daemon, with nobody touching anything."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pandas as pd
from dagster._core.definitions.run_request import InstigatorType

from clv_pipeline.defs.instance import project_instance
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.defs.serving import serving, wait_until
from tests.support import assert_same_tables, build, query, save

SALES = Shop(customers=600, months=3).sales()


def finished(instance, tag, count):
    runs = [run for run in instance.get_runs(ascending=True) if tag in run.tags and run.is_finished]
    return runs if len(runs) >= count else None


def test_monthly_files_dropped_in_turn_give_the_tables_of_one_run(tmp_path):
    project, months = Project(tmp_path / "project"), [rows for _, rows in SALES.groupby(SALES.date.dt.month)]
    with serving(project), project_instance(project) as instance:
        for number, rows in enumerate(months, 1):
            if number == 2:
                (project.inbox / "broken.csv").write_text("customer_id,date,amount\nana,2022-02-01,abc\n")
            save(rows, project.inbox / f"month-{number}.csv")
            wait_until(lambda name=f"month-{number}.csv": is_loaded(project, name), "the file to be loaded")
        wait_until(lambda: all(run.is_finished for run in instance.get_runs()), "the last run")
        (failed,) = [run for run in instance.get_runs() if run.is_failure]
        (failure,) = instance.all_logs(failed.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        assert "abc" in failure.dagster_event.step_failure_data.error.to_string()
        keys = ["2022-01-01", "2022-02-01", "2022-03-01"]
        wait_until(lambda: instance.get_dynamic_partitions("clv_periods") == keys, "the three partitions")
    assert_same_tables(project, build(tmp_path / "at-once", *months))


def is_loaded(project, name):
    return project.warehouse.exists() and len(query(project, f"from store.loads where file like '%{name}'"))


def test_the_schedule_fires_at_the_time_in_the_settings(tmp_path):
    project = build(tmp_path, SALES, tables=["invoices"])
    # A schedule fires only for times after the daemon first saw it, so retry if starting up took too long.
    for seconds in (20, 240):
        due = datetime.now(ZoneInfo("Asia/Kolkata")) + timedelta(seconds=seconds)
        due = due.replace(second=0) + timedelta(minutes=1)
        project.settings_file.write_text(f'[schedule]\ntime = "{due:%H:%M}"\ntimezone = "Asia/Kolkata"\n')
        with serving(project), project_instance(project) as instance:
            (state,) = wait_until(
                lambda: instance.all_instigator_state(instigator_type=InstigatorType.SCHEDULE), "the daemon"
            )
            if datetime.now(due.tzinfo) >= due:
                instance.delete_instigator_state(state.instigator_origin_id, state.selector_id)
                continue
            (run,) = wait_until(lambda: finished(instance, "dagster/schedule_name", 1), "the scheduled run")
            key = dg.AssetCheckKey(dg.AssetKey("invoices"), "sales_keep_arriving")
            (check,) = instance.event_log_storage.get_asset_check_execution_history(key, limit=1)
            break
    assert run.is_success
    assert pd.Timestamp(run.tags[".dagster/scheduled_execution_time"]) == due.replace(microsecond=0)
    assert not check.evaluation.passed
    assert len(query(project, "from customer_value")) == 600
