"""The charts of cohorts, and of how concentrated the value is."""

from datetime import date

from clv_pipeline.periods import YEAR
from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis, date_labels
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import Source, points

COHORTS, NEWEST, PERIODS, LAYERS = 12, 3, 24, 6


def retention(source: Source) -> Chart | None:
    rows = source.rows(
        f"""from cohorts where age_periods > 0
            qualify dense_rank() over (order by cohort desc) <= {COHORTS} order by cohort, age_periods"""
    )
    if not rows:
        return None
    cohorts = date_labels(row["cohort"] for row in rows)
    ages = {row["age_periods"]: str(row["age_periods"]) for row in rows}
    # The earliest cohorts hold long-standing customers too, who would flatter the finding.
    newest = [row for row in rows if row["age_periods"] == 1][-NEWEST:]
    back, joined = (sum(row[key] for row in newest) for key in ("buyers", "customers"))
    return Chart(
        f"{back / joined:.0%} of first-time buyers since {cohorts[newest[0]['cohort']]} "
        f"bought again in the next {source.unit}",
        "The percentage of each of the latest cohorts who bought, as it aged.",
        plots.heat_map(
            {(row["age_periods"], row["cohort"]): row["buyers"] / row["customers"] for row in rows},
            ages,
            cohorts,
            (
                f"{source.unit.capitalize()}s after the first purchase",
                f"{source.unit.capitalize()} of the first purchase",
            ),
            ".0%",
            opens={cohort: f"cohort={cohort}" for cohort in cohorts},
        ),
    )


def revenue_by_cohort(source: Source) -> Chart | None:
    (joined,) = source.rows("select max(cohort) - min(cohort) as days from cohorts")
    layer = "year(cohort)::text"
    if joined["days"] < 2 * YEAR.days:
        layer += " || ' Q' || quarter(cohort)"
    rows = source.rows(
        f"""with layered as (select {layer} as joined, * from cohorts),
            newest as (select distinct joined from layered order by all desc limit {LAYERS})
            select greatest(joined, (select min(joined) from newest)) as layer, period as start,
                   sum(revenue) as revenue, coalesce(sum(revenue) filter (age_periods > 0), 0) as returning
            from layered where period in (select distinct period from cohorts order by all desc limit {PERIODS})
            group by all order by all"""
    )
    last = max(row["start"] for row in rows)
    total, returning = (
        sum(row[key] for row in rows if row["start"] == last) for key in ("revenue", "returning")
    )
    if not 0 < returning <= total:
        return None
    layers: dict[str, list[tuple[date, float]]] = {}
    for row in rows:
        name = row["layer"] + " or before" * (row["layer"] == rows[0]["layer"])
        layers.setdefault(name, []).append((row["start"], row["revenue"]))
    return Chart(
        f"Earlier customers brought {returning / total:.0%} of the last whole {source.unit}'s revenue",
        "Revenue from known customers, by when they first bought.",
        plots.stacked_bars(layers, {}, Axis(""), Axis(source.money_axis("revenue"))),
    )


def concentration(source: Source) -> Chart | None:
    rows = source.rows("from value_concentration where value_share is not null order by percentile")
    if len(rows) < 2:
        return None
    top = next(row for row in rows if row["percentile"] >= 10)
    return Chart(
        f"The top {top['customer_share']:.0%} of customers hold {top['value_share']:.0%} of the future value",
        "Expected lifetime value, added up from the most valuable customer down.",
        plots.lines(
            {
                "Your customers": [(0, 0), *points(rows, "customer_share", "value_share")],
                plots.Reference("If all were worth the same"): [(0, 0), (1, 1)],
            },
            Axis("Share of customers", percent=True),
            Axis("Share of lifetime value", percent=True),
        ),
    )
