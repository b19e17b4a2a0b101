"""Every chart, under the table it is drawn from.

A chart reads only that table and those upstream of it, which are sure to be built and fresh when it is.
"""

import os
from collections.abc import Callable
from datetime import date

from duckdb import CatalogException, DuckDBPyConnection

from clv_pipeline.catalog import catalog
from clv_pipeline.report import bgbb, cohorts, forecast, retention, revenue, scores, segments, two_stage
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import Source

DRAW_VARIABLE = "CLV_DRAW_CHARTS"
CHARTS: dict[str, list[Callable[[Source], Chart | None]]] = {
    "customer_value": [scores.lifetime_values],
    "rf_matrix": [scores.repeat_buying],
    "two_stage_scores": [scores.purchase_chances],
    "bgbb_heterogeneity": [bgbb.purchase_heterogeneity, bgbb.dropout_heterogeneity],
    "bgbb_validation": [
        bgbb.tracking,
        bgbb.cumulative_tracking,
        bgbb.expectations_by_frequency,
        bgbb.expectations_by_recency,
    ],
    "bgbb_cells": [bgbb.p_alive_map, bgbb.expected_purchases_map, bgbb.dert_map, bgbb.frequency_paradox],
    "bgbb_scores": [bgbb.p_alive_histogram, bgbb.residual_value_histogram],
    "two_stage_samples": [
        two_stage.profit_of_everyone,
        two_stage.profit_of_buyers,
        two_stage.log_profit_of_buyers,
    ],
    "two_stage_models": [two_stage.purchase_leaderboard, two_stage.profit_leaderboard],
    "two_stage_roc": [two_stage.roc],
    "two_stage_validation": [
        two_stage.lift,
        two_stage.purchase_by_semi_decile,
        two_stage.profit_by_semi_decile,
    ],
    "segment_elbow": [segments.elbow],
    "segment_profiles": [segments.money_by_recency, segments.frequency_by_recency],
    "transition_matrix": [segments.transitions],
    "segment_forecast": [segments.sizes_over_time],
    "forecast_backtest": [forecast.backtest_totals, forecast.backtest_errors],
    "revenue_by_month": [revenue.months_ahead],
    "revenue_bridge": [revenue.bridge_from_last_year],
    "new_customer_value": [revenue.value_by_source],
    "payback_curve": [revenue.payback],
    "cohorts": [cohorts.retention, cohorts.revenue_by_cohort],
    "retention": [retention.comings_and_goings, retention.retention_rate],
    "recurring_revenue": [retention.recurring_level, retention.recurring_moves],
    "value_concentration": [cohorts.concentration],
}


def charts(con: DuckDBPyConnection, table: str, period: date | None) -> dict[str, Chart]:
    """Those for a run to draw on Dagster's page of the table. Drawing takes seconds, so there are none unless asked."""
    return charts_of(Source(con, period), table) if os.environ.get(DRAW_VARIABLE) == "1" else {}


def charts_of(source: Source, table: str) -> dict[str, Chart]:
    """The table's charts by name, and none if it has no rows, or none for the source's period."""
    if table not in CHARTS:
        return {}
    try:
        rows = source.rows(
            f"select 1 from {table} {'where period = $1' * catalog()[table].partitioned} limit 1"
        )
    except CatalogException:  # it has not been built
        return {}
    return {draw.__name__: chart for draw in CHARTS[table] if rows and (chart := draw(source))}
