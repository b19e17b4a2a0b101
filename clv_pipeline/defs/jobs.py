"""The job that the CLI, the schedule and the sensor all run."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from clv_pipeline.defs.events import check_evaluations, materializations
from clv_pipeline.defs.freshness import freshness_fields
from clv_pipeline.defs.warehouse import WAREHOUSE
from clv_pipeline.engine.request import Request


@dg.op(required_resource_keys={WAREHOUSE}, out={})
def clv_load_and_build(context: dg.OpExecutionContext) -> Iterator[Any]:
    warehouse = context.resources.clv_warehouse
    outcome = yield from warehouse.run(warehouse.request or Request(), context)
    for built, con in warehouse.with_tables(outcome):
        key = warehouse.key(built.table.name)
        yield from materializations(built, con, key)
        yield from check_evaluations(built.table, built.findings, key)
    yield dg.AssetCheckEvaluation(**freshness_fields(warehouse))
    if outcome.refusals:
        raise dg.Failure("\n".join(outcome.refusals), allow_retries=False)


# An asset job is launched for one range of periods. Here each table needs its own, known only after loading.
@dg.job(executor_def=dg.in_process_executor)
def clv_refresh() -> None:
    """Loads what is new, then materializes just the assets and periods that are stale."""
    clv_load_and_build()
