"""What the page says, read from the tables. Every list is bounded, so the page is small for any business."""

from datetime import date
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.periods import Timeline
from clv_pipeline.report import facts, words
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.gallery import CHARTS, charts_of
from clv_pipeline.report.source import Source
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.builds import audit
from clv_pipeline.warehouse.connection import Row, records
from clv_pipeline.warehouse.coverage import covered_through, stragglers
from clv_pipeline.warehouse.loads import all_loads

LISTED, SHORT_LIST, LOADS, PERIODS, COHORTS = 100, 10, 20, 6, 12


def content(con: DuckDBPyConnection, settings: Settings, timeline: Timeline) -> dict[str, Any]:
    """The templates' variables."""
    source = Source(con, timeline.latest or date.min)  # without a closed period, no row matches
    (at_risk,) = source.rows("select count(*) as customers, sum(value_at_risk) as revenue from win_back")
    checks = audit(con, timeline.latest)
    return {
        "settings": settings,
        "timeline": timeline,
        "latest": timeline.periods[-1] if timeline.periods else None,
        "unit": source.unit,
        "earnings": source.earnings,
        "base": facts.customer_totals(con),
        "sales": facts.sales_totals(con, timeline.as_of),
        "missing_costs": facts.missing_costs(con, settings, timeline.as_of),
        "totals": facts.revenue_totals(con, timeline),
        "segments": facts.segments(con, timeline.latest),
        "at_risk": at_risk,
        "tested": facts.revenue_tests(con),
        "revenue_backtests": records(
            con, "from revenue_backtest where span <> 'next_month' order by span, cutoff"
        ),
        "customer_tests": facts.backtests(con),
        "bridge": facts.revenue_bridge(con),
        "change": facts.forecast_change(con),
        "headcount": _headcount(con),
        "checks": checks,
        "notes": [note for note in checks.notes if note.table.name != "report"],
        **_charts(source),
        **_lists(source),
        **_evidence(source),
        **_loads(con),
    }


def _headcount(con: DuckDBPyConnection) -> Row:
    """From the ids in the files down to the customers who have a forecast."""
    return records(
        con,
        """select (select count(*) from customer_ids) as ids, count(*) as customers,
                  count(first_purchase_date) as buyers from customers""",
    )[0]


def _charts(source: Source) -> dict[str, Any]:
    """A chart that fails is named on the page, and does not fail the run."""
    drawn: dict[str, dict[str, Chart]] = {}
    failures = []
    for table in CHARTS:
        try:
            drawn[table] = charts_of(source, table)
        except Exception as error:
            drawn[table] = {}
            failures.append(f"The charts of {table.replace('_', ' ')} could not be drawn: {error!r}.")
    return {"charts": drawn, "chart_failures": failures}


def _lists(source: Source) -> dict[str, list[Row]]:
    queries = {
        "watched": """
            select status, count(*) as customers, sum(value_at_risk) as value_at_risk,
                   count(*) filter (status is distinct from previous_status) as changed
            from watchlist group by status order by value_at_risk desc, status""",
        "newly_watched": f"""
            from watchlist where status is distinct from previous_status and status <> 'due'
            order by rank limit {SHORT_LIST}""",
        "retention": f"from retention where retention_rate is not null order by period desc limit {PERIODS}",
        "recurring": f"from recurring_revenue order by month desc limit {PERIODS}",
        "most_valuable": f"from customer_value order by lifetime_value desc, customer_id limit {LISTED}",
        "payers": """
            select segment_name, count(*) as customers, sum(expected_revenue) as revenue, avg(p_alive) as p_alive
            from customer_value where is_recurring and segment_name is not null
            group by all order by revenue desc, 1""",
        "cohorts": f"""
            select cohort, any_value(customers) as customers, sum(revenue) / any_value(customers) as spent,
                   sum(buyers) filter (age_periods = 1) / any_value(customers) as came_back
            from cohorts group by cohort order by cohort desc limit {COHORTS}""",
        "newcomers": "from new_customer_value where channel is null",
        "channels": f"""
            from new_customer_value where channel is not null
            order by first_year_value desc, channel limit {LISTED}""",
        "costs": f"from acquisition where spend is not null order by dimension, spend desc, value limit {LISTED}",
        "first_products": f"""
            from acquisition where dimension = 'first_product' and value <> '(other)'
            order by first_year_value_p10 desc, value limit {SHORT_LIST}""",
        "attributes": f"""
            from two_stage_value_by_attribute where period = $1 order by attribute, position limit {LISTED}""",
    }
    return {name: source.rows(sql) for name, sql in queries.items()}


def _evidence(source: Source) -> dict[str, list[Row]]:
    queries = {
        "backtest": "from forecast_backtest order by cutoff, model",
        "parameters": "from model_parameters order by position",
        "bgbb": "from bgbb_parameters where period = $1",
        "two_stage": "from two_stage_accuracy where period = $1 order by target desc",
        "segment_errors": f"""
            select period, sum(actual) as customers, sum(abs(forecast - actual)) as forecast,
                   sum(abs(no_change - actual)) as no_change
            from segment_validation group by all order by period desc limit {PERIODS}""",
        "segment_values": "from segment_value where period = $1 order by segment desc",
    }
    found = {name: source.rows(sql) for name, sql in queries.items()}
    for row in found["backtest"]:
        row["model"] = words.MODELS.get(row["model"], row["model"])
    for row in found["parameters"]:
        row["name"] = words.parameter(row["name"])
    return found


def _loads(con: DuckDBPyConnection) -> dict[str, Any]:
    """Files go by their names alone, because the page gets passed around."""
    loads = all_loads(con)
    return {
        "loads": [(Path(load.file).name, load) for load in reversed(loads[-LOADS:])],
        "load_count": len(loads),
        "currency": facts.currency(con),
        "covered_through": covered_through(con),
        "remarks": list(filter(None, [facts.joined_ids(con), stragglers(con)])),
        "ledger": {row["load_id"]: row for row in records(con, "from load_ledger")},
    }
