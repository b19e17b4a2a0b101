"""The charts of the BG/BB model, after Fader, Hardie and Shang (2010)."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

from clv_pipeline.report import plots
from clv_pipeline.report.axes import CUSTOMERS, Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import BINS, Source, against, compared, points
from clv_pipeline.report.words import day
from clv_pipeline.warehouse.connection import Row

BANDS = 12  # along each side of a heat map
LINES = 4

# Histories compare only at the same age, so the grids show the cohort with the most different ones.
_COHORT = """
    from bgbb_cells where period = $1 and n = (
        select n from bgbb_cells where period = $1 group by n order by count(*) desc, n desc limit 1
    )"""


def _fit(source: Source) -> Row:
    (fit,) = source.rows("from bgbb_parameters where period = $1")
    return fit


def _about_leaving(source: Source, chart: Chart) -> Chart:
    """The chart, marked as weak evidence if the fit could not see customers leave."""
    if _fit(source)["dropout_estimable"]:
        return chart
    title = f"Weak evidence: {chart.title[0].lower()}{chart.title[1:]}"
    return replace(
        chart, title=title, note=f"{chart.note} These sales cannot tell leaving from buying rarely."
    )


def _heterogeneity(source: Source, event: str, doing: str) -> Chart:
    bins = source.rows(
        f"""select min(rate_from) as low, max(rate_to) as high, sum({event}_share) as share
            from bgbb_heterogeneity where period = $1
            group by floor((rate_from + rate_to) / 2 * {BINS}) order by low"""
    )
    return Chart(
        f"The average new customer has a {_fit(source)[f'mean_{event}_rate']:.1%} chance of {doing} in a {source.unit}",
        "How that chance varies between customers: the fitted beta distribution.",
        plots.histogram(
            [(row["low"], row["high"], row["share"]) for row in bins],
            Axis(f"Chance of {doing} per {source.unit}", percent=True),
            Axis("Share of new customers", percent=True),
        ),
    )


def purchase_heterogeneity(source: Source) -> Chart:
    return _heterogeneity(source, "purchase", "buying")


def dropout_heterogeneity(source: Source) -> Chart:
    return _about_leaving(source, _heterogeneity(source, "dropout", "leaving"))


def _tracked(source: Source) -> tuple[list[Row], list[Row]]:
    """Every tracked period, and those of the holdout."""
    rows = source.rows("from bgbb_validation where period = $1 and breakdown = 'period' order by bucket")
    rows = [row | {"bucket": date.fromisoformat(row["bucket"])} for row in rows]
    return rows, [row for row in rows if row["phase"] == "holdout"]


def tracking(source: Source) -> Chart:
    rows, holdout = _tracked(source)
    actual, expected, naive = (sum(row[name] for row in holdout) for name in ("actual", "expected", "naive"))
    return Chart(
        f"Over {source.count(len(holdout))} held out, the model was {against(expected, actual)}; "
        f"“same as last time” was {against(naive, actual)}",
        f"Customers known by {day(rows[0]['calibration_end'])}. The model is told only when each joined.",
        plots.lines(
            compared(rows, "bucket", "actual", "expected", "naive"),
            Axis(f"First day of the {source.unit}"),
            Axis("Repeat buyers (customers)"),
            divider=(holdout[0]["bucket"], "holdout starts"),
        ),
    )


def cumulative_tracking(source: Source) -> Chart:
    rows, holdout = _tracked(source)
    last = rows[-1]
    return Chart(
        f"The model expected {last['cumulative_expected']:,.0f} repeat purchases in all, "
        f"and customers made {last['cumulative_actual']:,.0f}",
        f"A purchase is a {source.unit} with at least one. The fit saw sales up to {day(last['calibration_end'])}.",
        plots.lines(
            compared(rows, "bucket", "cumulative_actual", "cumulative_expected", None),
            Axis(f"First day of the {source.unit}"),
            Axis("Repeat purchases so far"),
            divider=(holdout[0]["bucket"], "holdout starts"),
        ),
    )


def _history_axes(source: Source) -> tuple[str, str]:
    return (
        f"Recency ({source.unit}s from first to last purchase)",
        f"Frequency (repeat {source.unit}s)",
    )


def _conditional_expectations(source: Source, breakdown: str, column: str, title: str) -> Chart:
    rows = source.rows(
        f"""with groups as (from bgbb_validation where period = $1 and breakdown = '{breakdown}')
            select calibration_end, sum(customers) as size,
                   weighted_avg({column}, customers) as history, weighted_avg(actual, customers) as actual,
                   weighted_avg(expected, customers) as expected, weighted_avg(naive, customers) as naive
            from groups group by calibration_end, {column} // (select max({column}) // {BINS} + 1 from groups)
            order by history"""
    )
    customers = sum(row["size"] for row in rows)
    model, naive = (
        sum(row["size"] * abs(row[name] - row["actual"]) for row in rows) / customers
        for name in ("expected", "naive")
    )
    return Chart(
        f"By {breakdown}, the model missed by {model:.2f} purchases a customer, "
        f"and “same as last time” by {naive:.2f}",
        f"Group means after {day(rows[0]['calibration_end'])}. Misses are weighted by the size of the group.",
        plots.lines(
            compared(rows, "history", "actual", "expected", "naive"),
            Axis(title, whole=True),
            Axis(f"Holdout {source.unit}s with a purchase"),
        ),
    )


def expectations_by_frequency(source: Source) -> Chart:
    return _conditional_expectations(source, "frequency", "x", _history_axes(source)[1])


def expectations_by_recency(source: Source) -> Chart:
    return _conditional_expectations(source, "recency", "t_x", _history_axes(source)[0])


def _bands(highest: int) -> tuple[int, dict[int, str]]:
    """The width and labels of equal bands that cover 0 to `highest`."""
    width = highest // BANDS + 1
    spans = [(low, min(low + width - 1, highest)) for low in range(0, highest + 1, width)]
    return width, {
        band: f"{low}-{high}" if high > low else str(low) for band, (low, high) in enumerate(spans)
    }


def _grid(source: Source, column: str, format: str, what: str, finding: Callable[[str], str]) -> Chart:
    """A heat map of recency by frequency. `finding` words the range of its values."""
    (top,) = source.rows(f"select max(n) as n, max(x) as x {_COHORT}")
    (recency_width, recencies), (frequency_width, frequencies) = _bands(top["n"]), _bands(top["x"])
    rows = source.rows(
        f"""select t_x // {recency_width} as across, x // {frequency_width} as down,
                   weighted_avg({column}, customers) as value
            {_COHORT} group by all order by all"""
    )
    cells = {(row["across"], row["down"]): row["value"] for row in rows}
    low, high = (f"{extreme(cells.values()):{format}}" for extreme in (min, max))
    return Chart(
        finding(f"{low} to {high}, by history" if low != high else low),
        f"{what} of customers who joined {source.count(top['n'])} earlier. A blank cell holds nobody.",
        plots.heat_map(cells, recencies, dict(reversed(frequencies.items())), _history_axes(source), format),
    )


def p_alive_map(source: Source) -> Chart:
    chart = _grid(
        source, "p_alive", ".0%", "The chance", lambda span: f"The chance of still being a customer is {span}"
    )
    return _about_leaving(source, chart)


def expected_purchases_map(source: Source) -> Chart:
    return _grid(
        source,
        "expected_purchases",
        ".1f",
        "Purchases",
        lambda span: f"Expected {source.unit}s with a purchase over the horizon: {span}",
    )


def dert_map(source: Source) -> Chart:
    chart = _grid(
        source, "dert", ".1f", "Purchases", lambda span: f"All future purchases, discounted, come to {span}"
    )
    return _about_leaving(source, chart)


def frequency_paradox(source: Source) -> Chart | None:
    """After the same long silence, a frequent buyer has more likely left than an occasional one."""
    cells = source.rows(f"select x, t_x, n, customers, dert {_COHORT} order by t_x, x")
    if len({cell["t_x"] for cell in cells}) == len(cells):  # nobody to compare at equal recency
        return None
    starkest = source.rows(
        f"""with cohort as (select x, t_x, dert {_COHORT})
            select t_x, rare.x as rare, keen.x as keen, rare.dert as more, keen.dert as less
            from cohort as rare join cohort as keen using (t_x)
            where keen.x > rare.x and keen.dert < 0.95 * rare.dert - 0.005
            order by more - less desc, t_x, rare, keen limit 1"""
    )
    title = "No frequency paradox: at equal recency, more frequent buyers are not worth clearly less"
    shown = []
    if starkest:
        (pair,) = starkest
        shown = [pair["rare"], pair["keen"]]
        title = (
            f"The frequency paradox: at recency {pair['t_x']}, frequency {pair['keen']} promises fewer "
            f"purchases ({pair['less']:.2f}) than frequency {pair['rare']} ({pair['more']:.2f})"
        )
    commonest = source.rows(f"select x {_COHORT} group by x order by count(*) desc, x")
    shown = list(dict.fromkeys(shown + [row["x"] for row in commonest]))[:LINES]
    return Chart(
        title,
        f"Customers who joined {source.count(cells[0]['n'])} earlier.",
        plots.lines(
            {
                f"Frequency {x}": points([cell for cell in cells if cell["x"] == x], "t_x", "dert")
                for x in sorted(shown)
            },
            Axis(_history_axes(source)[0], whole=True),
            Axis("Discounted future purchases"),
        ),
    )


def p_alive_histogram(source: Source) -> Chart:
    values = "select p_alive as value from bgbb_scores where period = $1"
    (total,) = source.rows(f"select count(*) as customers, sum(value) as alive from ({values})")
    chart = Chart(
        f"About {total['alive']:,.0f} of {total['customers']:,} customers are still active",
        f"Each customer's chance of still being one in the next {source.unit}, by the BG/BB model.",
        plots.histogram(
            source.bins(values, 0, 1),
            Axis("Chance of still being a customer", percent=True),
            CUSTOMERS,
        ),
    )
    return _about_leaving(source, chart)


def residual_value_histogram(source: Source) -> Chart:
    distribution = source.distribution("select residual_value as value from bgbb_scores where period = $1")
    chart = Chart(
        f"The median customer's future {source.earnings} is worth {source.money(distribution.median)}; "
        f"the mean is {source.money(distribution.mean)}",
        f"Discounted, by the BG/BB model. {distribution.left_out}",
        plots.histogram(distribution.bins, Axis(source.money_axis("future value"), zero=False), CUSTOMERS),
    )
    return _about_leaving(source, chart)
