"""The charts of the K-Means segments and their Markov chain."""

from datetime import date

from clv_pipeline.report import plots
from clv_pipeline.report.axes import BUYERS, Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.plots import Plot
from clv_pipeline.report.source import Source, points
from clv_pipeline.report.words import day
from clv_pipeline.warehouse.connection import Row

DOTS_PER_SEGMENT = 50
NUDGE_DAYS = 0.6
PAST_PERIODS = 24  # any more would squeeze the forecast out of sight


def elbow(source: Source) -> Chart | None:
    rows = source.rows("from segment_elbow where period = $1 order by segments")
    if len(rows) < 3:  # too few to bend
        return None
    bend = next(row for row in rows if row["is_elbow"])
    used = next((row for row in rows if row["is_used"]), None)
    in_use = (
        f"; the {used['segments']} in use explain {used['explained']:.0%} of the variation" if used else ""
    )
    return Chart(
        f"The curve bends most at {bend['segments']} segments{in_use}",
        "How closely each number of segments fits buyers' recency, frequency and money. Lower is closer.",
        plots.lines(
            {"Inertia": points(rows, "segments", "inertia")},
            Axis("Segments", whole=True, zero=False),
            Axis("Mean squared distance to the centre"),
            divider=(used["segments"], "in use") if used else None,
        ),
    )


def _scatter(source: Source, column: str, axis: Axis, nudge: float) -> tuple[Row, str, Plot] | None:
    """The segment that is highest in `column`, a note, and a sample of each segment against recency.

    Whole numbers would hide each other, so dots are nudged by their hash: by the share `nudge` up and down.
    """
    buyers = source.rows(
        f"""select segment, recency_days + (customer_key % 101 / 100 - 0.5) * {NUDGE_DAYS} as recency_days,
                   {column} * (1 + (customer_key % 103 / 102 - 0.5) * {nudge})::double as value
            from period_clusters join period_rfm using (period, customer_key)
            where period = $1 and value > 0
            qualify row_number() over (partition by segment order by customer_key) <= {DOTS_PER_SEGMENT}
            order by all"""
    )
    if len({buyer["segment"] for buyer in buyers}) < 2:
        return None
    profiles = source.rows("from segment_profiles where period = $1 and customers > 0 order by segment")
    series = {
        f"{profile['segment']}: {profile['name']}": points(
            [buyer for buyer in buyers if buyer["segment"] == profile["segment"]], "recency_days", "value"
        )
        for profile in profiles
    }
    recency = Axis(f"Recency (days before the {source.unit}'s end)", whole=True)
    return (
        max(profiles, key=lambda profile: profile[column]),
        f"Up to {DOTS_PER_SEGMENT} buyers a segment, {source.unit} from {day(profiles[0]['period'])}. "
        "The scale is logarithmic, and dots are nudged apart.",
        plots.dots(series, recency, axis),
    )


def money_by_recency(source: Source) -> Chart | None:
    if not (drawn := _scatter(source, "monetary", Axis(source.money_axis("revenue"), log=True), nudge=0)):
        return None
    top, note, plot = drawn
    return Chart(f"Segment {top['segment']} spends most: {source.money(top['monetary'])} a buyer", note, plot)


def frequency_by_recency(source: Source) -> Chart | None:
    if not (drawn := _scatter(source, "frequency", Axis("Frequency (purchases)", log=True), nudge=0.16)):
        return None
    top, note, plot = drawn
    if top["frequency"] == 1:
        return None
    return Chart(
        f"Segment {top['segment']} buys most often: {top['frequency']:.1f} times a buyer", note, plot
    )


def transitions(source: Source) -> Chart | None:
    rows = source.rows("from transition_matrix where period = $1 order by from_segment, to_segment")
    from_buyers = [row for row in rows if row["from_segment"] > 0]
    moves = sum(row["transitions"] for row in from_buyers)
    if not moves:
        return None
    kept = sum(row["transitions"] for row in from_buyers if row["to_segment"] > 0)
    states = {row["from_segment"]: str(row["from_segment"]) for row in rows}
    return Chart(
        f"{kept / moves:.0%} of a {source.unit}'s buyers buy again in the next",
        "The chance of each move, over all periods so far. Segment 0 made no purchase.",
        plots.heat_map(
            {(row["to_segment"], row["from_segment"]): row["probability"] for row in rows},
            states,
            states,
            (f"Segment in the next {source.unit}", f"Segment in one {source.unit}"),
            ".0%",
        ),
    )


def sizes_over_time(source: Source) -> Chart | None:
    past = source.rows(
        f"""select period, segment, count(customer_key) as buyers
           from (select distinct period from calendar where period <= $1 order by period desc limit {PAST_PERIODS})
           cross join (select distinct segment from segment_forecast where period = $1 and segment > 0)
           left join period_clusters using (period, segment)
           group by all order by all"""
    )
    if not past:
        return None
    ahead = source.rows(
        """select steps_ahead, segment, customers + new_customers as buyers
           from segment_forecast where period = $1 and segment > 0 order by all"""
    )
    now: date = past[-1]["period"]
    for row in ahead:
        row["period"] = source.span.shift(now, row["steps_ahead"])
    series: dict[str, list[tuple[date, float]]] = {}
    for row in past + ahead:
        series.setdefault(f"Segment {row['segment']}", []).append((row["period"], row["buyers"]))
    buyers = sum(row["buyers"] for row in past if row["period"] == now)
    expected = sum(row["buyers"] for row in ahead if row["steps_ahead"] == 1)
    return Chart(
        f"Buyers are forecast to go from {buyers:,} to {expected:,.0f} in the next {source.unit}",
        "Actual up to the dashed line, then the forecast, with new customers.",
        plots.lines(
            series,
            Axis(f"First day of the {source.unit}"),
            BUYERS,
            divider=(now, "last actual"),
        ),
    )
