"""A first look at the tables that users open most: how their customers are spread."""

from clv_pipeline.report import plots
from clv_pipeline.report.axes import CUSTOMERS, Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import Source


def lifetime_values(source: Source) -> Chart:
    distribution = source.distribution("select lifetime_value as value from customer_value")
    return Chart(
        f"The median lifetime value is {source.money(distribution.median)}, "
        f"and the mean {source.money(distribution.mean)}",
        f"Each customer's future {source.earnings}, discounted. {distribution.left_out}",
        plots.histogram(distribution.bins, Axis(source.money_axis("lifetime value"), zero=False), CUSTOMERS),
    )


def repeat_buying(source: Source) -> Chart:
    rows = source.rows(
        "select x, sum(customers) as customers from rf_matrix where period = $1 group by x order by x"
    )
    total, again = (sum(row["customers"] for row in rows if row["x"] >= least) for least in (0, 1))
    bins = [(row["x"] - 0.5, row["x"] + 0.5, row["customers"]) for row in rows]
    return Chart(
        f"{again:,} of {total:,} customers have bought again in a later {source.unit}",
        f"Customers by the number of {source.unit}s with a purchase, after that of their first.",
        plots.histogram(bins, Axis(f"Later {source.unit}s with a purchase", whole=True), CUSTOMERS),
    )


def purchase_chances(source: Source) -> Chart:
    values = "select p_purchase as value from two_stage_scores where period = $1"
    (total,) = source.rows(f"select count(*) as customers, sum(value) as buyers from ({values})")
    return Chart(
        f"About {total['buyers']:,.0f} of {total['customers']:,} customers will buy again",
        "Each customer's chance of a purchase in the prediction window, by the two-stage model.",
        plots.histogram(source.bins(values, 0, 1), Axis("Chance of a purchase", percent=True), CUSTOMERS),
    )
