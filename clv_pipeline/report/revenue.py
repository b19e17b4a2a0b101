"""The charts of future revenue and of a new customer's value."""

from datetime import date
from itertools import accumulate, pairwise

from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.facts import revenue_bridge
from clv_pipeline.report.source import Source, points
from clv_pipeline.report.words import day

MONTHS_EACH_WAY, SOURCES, CURVES, LABEL_LETTERS = 24, 8, 5, 40
EVERYBODY = "All new customers"
PARTS = {
    "Today's customers": "existing_customers",
    "New customers": "new_customers",
    "No customer": "unidentified",
}


def months_ahead(source: Source) -> Chart:
    ahead = source.rows(
        "select date_trunc('month', first_day)::date as month, * from revenue_by_month order by first_day"
    )
    past = source.rows(
        f"""select date_trunc('month', day)::date as month, coalesce(sum(revenue), 0)::double as revenue
            from calendar left join daily_sales using (day) group by all order by month desc limit {MONTHS_EACH_WAY}"""
    )
    total, new = (sum(row[part] for row in ahead) for part in ("total", "new_customers"))
    shown, so_far = ahead[:MONTHS_EACH_WAY], dict(points(past, "month", "revenue"))
    series: dict[str, list[tuple[date, float]]] = {plots.Reference("Actual"): list(so_far.items())}
    series |= {
        name: points(shown, "month", part) if any(row[part] for row in shown) else []
        for name, part in PARTS.items()
    }
    ranges = {}
    for row in shown:
        actual = so_far.get(row["month"], 0)
        ranges[row["month"]] = (actual + row["total_p10"], actual + row["total_p90"])
    share = f", {new / total:.0%} of it from new customers" if new else ""
    return Chart(
        f"Revenue of {source.money(total)} is expected by {day(ahead[-1]['last_day'])}{share}",
        f"Each month's revenue, past and forecast. Lines span the 10% to 90% range. "
        f"The last bar ends on {day(shown[-1]['last_day'])}.",
        plots.stacked_bars(series, ranges, Axis(""), Axis(source.money_axis("revenue"))),
    )


def bridge_from_last_year(source: Source) -> Chart:
    before, *changes, ahead = revenue_bridge(source.con)
    levels = list(accumulate(row["revenue"] for row in (before, *changes)))
    bars = {before["words"]: (0, before["revenue"])}
    bars |= {row["words"]: ends for row, ends in zip(changes, pairwise(levels), strict=True)}
    change = ahead["revenue"] - before["revenue"]
    size = f"{abs(change) / before['revenue']:.0%}" if before["revenue"] > 0 else source.money(abs(change))
    return Chart(
        f"Revenue is expected to {'rise' if change >= 0 else 'fall'} by {size} on the same dates before",
        "From that revenue to the forecast, step by step.",
        plots.waterfall(bars | {ahead["words"]: (0, ahead["revenue"])}, Axis(source.money_axis("revenue"))),
    )


def _label(name: str, rank: int) -> str:
    """The number keeps apart sources whose names are cut to the same letters."""
    return name if len(name) <= LABEL_LETTERS else f"{name[:LABEL_LETTERS]}… ({rank})"


def value_by_source(source: Source) -> Chart:
    everybody, *sources = source.rows(
        f"from new_customer_value order by channel is not null, customers desc, channel limit {SOURCES + 1}"
    )
    sources.sort(key=lambda row: -row["first_year_value"])
    labelled = {EVERYBODY: everybody} | {
        _label(row["channel"], rank): row for rank, row in enumerate(sources, 1)
    }
    bars = {
        label: (row["first_year_value"], row["first_year_value_p10"], row["first_year_value_p90"])
        for label, row in labelled.items()
    }
    what = "profit" if everybody["is_profit"] else "revenue"
    return Chart(
        f"A new customer brings {source.money(everybody['first_year_value'])} of {what} in the first year, "
        f"and {source.money(everybody['lifetime_value'])} in a lifetime",
        f"The first year, first purchase included{', overall and for the largest sources' if sources else ''}. "
        "Lines span the 10% to 90% range. The lifetime figure is discounted.",
        plots.ranked_bars(bars, Axis(source.money_axis(f"{what} per customer"))),
    )


def payback(source: Source) -> Chart:
    costed = source.rows(
        f"from acquisition where cac > 0 order by dimension, spend desc, value limit {CURVES}"
    )
    shown = costed or source.rows("from acquisition where dimension = 'all'")
    series = {
        EVERYBODY if row["dimension"] == "all" else _label(row["value"], rank): list(
            enumerate(value / (row["cac"] if costed else 1) for value in row["value_by_month"])
        )
        for rank, row in enumerate(shown, 1)
    }
    age, months = Axis("Months since the first purchase", whole=True), shown[0]["payback_months"]
    if not costed:
        return Chart(
            f"In three years a new customer adds {source.money(shown[0]['value_by_month'][-1])} of {source.earnings}",
            "What one has brought in by each month. Once marketing spend is loaded, it shows when that is paid back.",
            plots.lines(series, age, Axis(source.money_axis(source.earnings))),
        )
    when = f"in {months:.1f} months" if months else "with their first purchase"
    return Chart(
        "A new customer never pays back what they cost"
        if months is None
        else f"A new customer pays back what they cost {when}",
        f"Their {source.earnings} so far, as a multiple of the cost of winning one. At 1 it is paid back.",
        plots.lines(
            series | {plots.Reference("Paid back"): [(0, 1), (len(shown[0]["value_by_month"]) - 1, 1)]},
            age,
            Axis("Times the cost"),
        ),
    )
