"""What keeps a project fresh: the daily schedule, the inbox sensor, and the check that sales still arrive."""

import hashlib
import time
from contextlib import nullcontext

import dagster as dg

from clv_pipeline.defs.jobs import clv_refresh
from clv_pipeline.defs.specs import register_periods
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published, table_names
from clv_pipeline.warehouse.inbox import SETTLE_SECONDS, arrivals

RETRY_SECONDS = 3600


def daily_schedule(project: Project) -> dg.ScheduleDefinition:
    schedule = project.settings().schedule
    hour, minute = map(int, schedule.time.split(":"))

    @dg.schedule(
        job=clv_refresh,
        cron_schedule=f"{minute} {hour} * * *",
        execution_timezone=schedule.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def clv_daily() -> dg.RunRequest | dg.SkipReason:
        """Loads what is new and rescores every customer. Closed periods are added and their models fitted."""
        if project.warehouse.exists() or project.settings().database:
            return dg.RunRequest()
        return dg.SkipReason("Nothing has been loaded yet.")

    return clv_daily


def inbox_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(
        job_name=clv_refresh.name,
        minimum_interval_seconds=SETTLE_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def clv_inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Starts a run when files have finished copying into the project's inbox."""
        with published(project) if project.warehouse.exists() else nullcontext() as con:
            settled = [found for found in arrivals(project, con) if found.is_settled]
            if con and "calendar" in table_names(con):  # for a new instance, or a run killed after publishing
                closed = con.execute(
                    "select distinct period::text from calendar where is_closed order by all"
                )
                register_periods(context.instance, [key for (key,) in closed.fetchall()])
        ready = [(found.name, found.size, found.modified_ns) for found in settled]
        if not ready:
            return dg.SkipReason("No new file is ready.")
        # One run for each set of waiting files, and another every hour if that one died before loading them.
        attempt = int(time.time() - max(modified for *_, modified in ready) / 1e9) // RETRY_SECONDS
        return dg.RunRequest(run_key=hashlib.sha256(repr((ready, attempt)).encode()).hexdigest()[:16])

    return clv_inbox
