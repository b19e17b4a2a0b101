"""What a customer's page says."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from duckdb import DuckDBPyConnection

from clv_pipeline.app.edition import Edition
from clv_pipeline.app.roster import ROSTER
from clv_pipeline.models.explanation import reasons
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.periods import MONTH, YEAR, Calendar, Span
from clv_pipeline.questions.explain import history_of, reason_steps
from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import points
from clv_pipeline.report.words import day, money, money_axis
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import Row, records
from clv_pipeline.warehouse.views import own_attributes

CHARTED_PRODUCTS, MOST_BARS, MOST_ATTRIBUTES = 5, 30, 30
# With fewer recorded forecasts than this, as after a first run, the earlier values are replayed.
LEAST_RECORDED, REPLAYS, REPLAYED_SPAN = 2, 4, timedelta(730)
OTHER_PRODUCTS = plots.Reference("All other products")


def find(con: DuckDBPyConnection, customer_id: str) -> Row | None:
    found = con.execute(f"select place from {ROSTER} where customer_id = ?", [customer_id]).fetchall()
    return records(con, f"from {ROSTER} where place = ?", found[0][0])[0] if found else None


def page(edition: Edition, context: Context, customer: Row) -> dict[str, Any]:
    """The template's variables."""
    con, key, code = context.con, customer["customer_key"], edition.content["currency"]
    days = records(
        con,
        """select day, revenue::double as revenue, profit::double as profit, quantity, invoices
           from customer_days where customer_key = ?::ubigint order by day desc""",
        key,
    )
    sold = _sold(context, key) if edition.has_products else []
    products, values, steps = _products(sold), _recorded_values(context, key), []
    is_replayed = False
    if edition.is_fresh and customer["purchases"]:
        history = history_of(context, edition.forecaster, key)
        steps = reason_steps(reasons(edition.forecaster, history))
        if is_replayed := len(values) < LEAST_RECORDED:
            values = _replayed_values(context, edition.forecaster, history, customer["first_purchase_date"])
    values.append(customer | {"as_of": context.as_of})
    return {
        "customer": customer,
        "days": days,
        "products": products,
        "reasons": steps,
        "attributes": _attributes(con, key),
        "purchases_chart": _purchases_chart(days, context.as_of, code),
        "products_chart": _products_chart(sold, products, code) if products else None,
        "reasons_chart": _reasons_chart(steps, context.settings.horizon, code) if steps else None,
        "values_chart": _values_chart(values, is_replayed, code) if len(values) > 1 else None,
    }


def _sold(context: Context, key: int) -> list[Row]:
    return records(
        context.con,
        """select product, invoice_date as day, sum(revenue)::double as revenue, sum(quantity) as quantity
           from invoice_lines where customer_key = ?::ubigint and invoice_date <= ? and product is not null
           group by all order by day, product""",
        key,
        context.as_of,
    )


def _products(sold: list[Row]) -> list[Row]:
    """Those that they kept, by what they spent."""
    products: dict[str, Row] = {}
    for row in sold:
        total = products.setdefault(row["product"], {"product": row["product"], "revenue": 0, "times": 0})
        total["revenue"] += row["revenue"]
        if row["revenue"] > 0:
            total |= {
                "times": total["times"] + 1,
                "first": total.get("first", row["day"]),
                "last": row["day"],
            }
    kept = [total for total in products.values() if total["revenue"] > 0.005]
    return sorted(kept, key=lambda total: -total["revenue"])


def _recorded_values(context: Context, key: int) -> list[Row]:
    """The forecasts that were made at the ends of periods before today."""
    return records(
        context.con,
        """select period_end as as_of, expected_revenue, lifetime_value
           from customer_value_history join (select distinct period, period_end from calendar) using (period)
           where customer_key = ?::ubigint and period_end < ? order by period""",
        key,
        context.as_of,
    )


def _replayed_values(context: Context, forecaster: Forecaster, history: History, first: date) -> list[Row]:
    """What today's model makes of their purchases up to a few dates, spread evenly since their first."""
    span = min(context.as_of - first, REPLAYED_SPAN)
    dates = {context.as_of - span * step // REPLAYS for step in range(1, REPLAYS + 1)} - {context.as_of}
    return [
        forecaster.predict(history.until(day)).iloc[0].to_dict() | {"as_of": day} for day in sorted(dates)
    ]


def _attributes(con: DuckDBPyConnection, key: int) -> Row:
    if not (names := own_attributes(con)):
        return {}
    rows = records(con, "from customer_attributes where customer_key = ?::ubigint", key)
    return dict(
        [(name, row[name]) for row in rows for name in names if row[name] is not None][:MOST_ATTRIBUTES]
    )


def _purchases_chart(days: list[Row], as_of: date, code: str | None) -> Chart:
    bought, returned = (
        [row for row in days if row["revenue"] > 0],
        [row for row in days if row["revenue"] <= 0],
    )
    if len(bought) > 1:
        gap = (bought[0]["day"] - bought[-1]["day"]).days / (len(bought) - 1)
        title = f"{len(bought):,} purchases, {gap:,.0f} day{'s' * (round(gap) != 1)} apart on average"
    else:
        title = f"One purchase, on {day(bought[0]['day'])}" if bought else "No purchase that was kept"
    series = {"Purchase": points(bought, "day", "revenue")}
    series |= {"Return": points(returned, "day", "revenue")} if returned else {}
    return Chart(
        title,
        f"Each day's net amount, up to {day(as_of)}.",
        plots.stems(
            series,
            Axis(""),
            Axis(money_axis("Amount", code)),
            (min(days[-1]["day"], MONTH.shift(as_of, -1)), as_of),
        ),
    )


def _products_chart(sold: list[Row], products: list[Row], code: str | None) -> Chart:
    first, last = sold[0]["day"], sold[-1]["day"]
    spans = {"month": MONTH, "quarter": Span(3, "month"), "year": YEAR}
    unit = next((name for name, span in spans.items() if (last - first).days < MOST_BARS * span.days), "year")
    calendar = Calendar(spans[unit])
    numbers = range(calendar.period_of(first).number, calendar.period_of(last).number + 1)
    names = [total["product"] for total in products[:CHARTED_PRODUCTS]]
    spent: list[dict[date, float]] = [{} for _ in range(len(names) + 1)]
    spent[0] = {calendar.period(number).start: 0 for number in numbers}  # so that a silence shows as a gap
    for row in sold:
        layer = spent[names.index(row["product"]) if row["product"] in names else -1]
        start = calendar.period_of(row["day"]).start
        layer[start] = layer.get(start, 0) + row["revenue"]
    series = {name: [*layer.items()] for name, layer in zip([*names, OTHER_PRODUCTS], spent, strict=True)}
    share = products[0]["revenue"] / sum(total["revenue"] for total in products)
    return Chart(
        f"{len(products):,} product{'s' * (len(products) > 1)}, of which the largest is {share:.0%} of their spending",
        f"What they spent in each {unit}, by product.",
        plots.stacked_bars(series, {}, Axis(""), Axis(money_axis("Amount", code))),
    )


def _reasons_chart(steps: list[Row], horizon: Span, code: str | None) -> Chart:
    bars = {steps[0]["words"]: (0, steps[0]["revenue"])}
    bars |= {
        now["words"]: (before["revenue"], now["revenue"])
        for before, now in pairwise(steps)
        if abs(now["revenue"] - before["revenue"]) > steps[0]["revenue"] / 1000
    }
    return Chart(
        f"Why {money(steps[-1]['revenue'], code)} is expected in the next {horizon}",
        "It starts from what they would spend if they stayed, and allows for each of these in turn.",
        plots.waterfall(
            bars | {"Expected revenue": (0, steps[-1]["revenue"])}, Axis(money_axis("Revenue", code))
        ),
    )


def _values_chart(values: list[Row], is_replayed: bool, code: str | None) -> Chart:
    first, last = (money(row["lifetime_value"], code) for row in (values[0], values[-1]))
    series = {
        "Lifetime value": points(values, "as_of", "lifetime_value"),
        "Expected revenue": points(values, "as_of", "expected_revenue"),
    }
    return Chart(
        f"Their lifetime value has gone from {first} to {last} since {day(values[0]['as_of'])}",
        "What today's model makes of their purchases up to each date."
        if is_replayed
        else "As it was forecast on each date, from the sales known then.",
        plots.lines(series, Axis(""), Axis(money_axis("Value", code))),
    )
