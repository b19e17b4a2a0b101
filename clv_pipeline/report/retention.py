"""The charts of who stayed, came and went, and of recurring revenue."""

from clv_pipeline.report import plots
from clv_pipeline.report.axes import CUSTOMERS, Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import Source, points

PERIODS, MONTHS = 24, 36
_MOVES = ("new", "reactivated", "expansion", "churned", "contraction")


def comings_and_goings(source: Source) -> Chart:
    rows = source.rows(
        f"select *, -lapsed_customers as lapsed from retention order by period desc limit {PERIODS}"
    )
    last = rows[0]
    came, went = last["new_customers"] + last["reactivated_customers"], last["lapsed_customers"]
    columns = {
        "Retained": "retained_customers",
        "Reactivated": "reactivated_customers",
        "New": "new_customers",
        "Lapsed": "lapsed",
    }
    return Chart(
        f"In the last whole {source.unit}, {came:,} came or came back, and {went:,} lapsed",
        f"Each {source.unit}'s buyers. Below the line are those of the {source.unit} before who did not buy.",
        plots.stacked_bars(
            {name: points(rows, "period", column) for name, column in columns.items()},
            {},
            Axis(""),
            CUSTOMERS,
        ),
    )


def retention_rate(source: Source) -> Chart | None:
    rows = source.rows(
        f"from retention where retention_rate is not null order by period desc limit {PERIODS}"
    )
    if len(rows) < 2:
        return None
    return Chart(
        f"Retention was {rows[0]['retention_rate']:.0%}, "
        f"after {rows[1]['retention_rate']:.0%} the {source.unit} before",
        f"The share of one {source.unit}'s buyers who bought again in the next.",
        plots.lines(
            {"Retention": points(rows, "period", "retention_rate")}, Axis(""), Axis("Retained", percent=True)
        ),
    )


def recurring_level(source: Source) -> Chart:
    rows = source.rows(f"from recurring_revenue order by month desc limit {MONTHS}")
    return Chart(
        f"Recurring revenue stood at {source.money(rows[0]['closing'])} a month at the end of {rows[0]['month']:%B %Y}",
        "Bills that were running at each month's end. A yearly bill counts a twelfth.",
        plots.lines(
            {"Recurring revenue": points(rows, "month", "closing")},
            Axis(""),
            Axis(source.money_axis("a month")),
        ),
    )


def recurring_moves(source: Source) -> Chart:
    rows = source.rows(f"from recurring_revenue order by month desc limit {PERIODS}")
    moves = {move.capitalize(): points(rows, "month", move) for move in _MOVES}
    change = rows[0]["closing"] - rows[0]["opening"]
    moved = f"{'rose' if change > 0 else 'fell'} by {source.money(abs(change))}" if change else "held steady"
    return Chart(
        f"In {rows[0]['month']:%B %Y} recurring revenue {moved}",
        "What each month added to it, above the line, and lost, below.",
        plots.stacked_bars(moves, {}, Axis(""), Axis(source.money_axis("change"))),
    )
