"""The assets. They share one step, as a dbt project's do, so that a run publishes all of its tables or none."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import catalog
from clv_pipeline.defs.events import check_evaluations, materializations
from clv_pipeline.defs.specs import asset_spec, check_specs
from clv_pipeline.defs.warehouse import WAREHOUSE
from clv_pipeline.engine.outcome import Built
from clv_pipeline.engine.request import Request


def table_assets(prefix: str | None) -> dg.AssetsDefinition:
    return dg.multi_asset(
        specs=[asset_spec(table, prefix) for table in catalog().values()],
        check_specs=[spec for table in catalog().values() for spec in check_specs(table, prefix)],
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={WAREHOUSE},
    )(clv_tables)


def clv_tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
    """Rebuild the selected tables and periods, and first whatever they read that is stale."""
    keys = context.selected_asset_keys | {check.asset_key for check in context.selected_asset_check_keys}
    periods = _requested_periods(context)
    request = Request(
        tables=[key.path[-1] for key in keys],
        periods=(date.fromisoformat(periods[0]), date.fromisoformat(periods[-1])) if periods else None,
        force=True,
    )
    warehouse = context.resources.clv_warehouse
    outcome = yield from warehouse.run(request, context)
    for built, con in warehouse.with_tables(outcome):
        yield from _results(context, built, con, periods)


def _requested_periods(context: dg.AssetExecutionContext) -> list[str]:
    if not (context.has_partition_key or context.has_partition_key_range):
        return []
    periods = list(context.partition_keys)
    if not periods:
        raise dg.Failure("The range of periods is empty: its first period must not come after its last.")
    return periods


def _results(
    context: dg.AssetExecutionContext, built: Built, con: DuckDBPyConnection, periods: list[str]
) -> Iterator[Any]:
    """Outputs for what the run was launched for, and plain events for all else that had to be built."""
    key = context.resources.clv_warehouse.key(built.table.name)
    is_output = key in context.selected_asset_keys and (bool(periods) or not built.table.partitioned)
    for event in materializations(built, con, key):
        if is_output and event.partition in (None, *periods):
            context.add_asset_metadata(event.metadata, asset_key=key, partition_key=event.partition)
        else:
            yield event
    if is_output:
        yield dg.MaterializeResult(asset_key=key)
    for found in check_evaluations(built.table, built.findings, key):
        if is_output and found.asset_check_key in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(
                asset_key=key,
                check_name=found.check_name,
                passed=found.passed,
                severity=found.severity,
                metadata=found.metadata,
            )
        else:
            yield found
