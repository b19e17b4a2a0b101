"""The charts of the two-stage model: why it has two stages, which learner won, and how it did on the test set."""

from clv_pipeline.report import plots
from clv_pipeline.report.axes import BUYERS, CUSTOMERS, Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.source import Source, against, compared, points
from clv_pipeline.report.words import day, learner
from clv_pipeline.warehouse.connection import Row

_SAMPLES = "from two_stage_samples where period = $1"
_GROUPS = Axis("Group (1 has the highest predictions)", whole=True, zero=False)


def _window(source: Source) -> Row:
    (window,) = source.rows(
        f"select min(window_length) as length, min(reference_date) as start, avg(purchased::int) as rate {_SAMPLES}"
    )
    return window


def profit_of_everyone(source: Source) -> Chart:
    window, distribution = _window(source), source.distribution(f"select profit as value {_SAMPLES}")
    return Chart(
        f"{1 - window['rate']:.0%} of customers bought nothing in the {window['length']} after {day(window['start'])}",
        f"All sampled customers. {distribution.left_out}",
        plots.histogram(distribution.bins, Axis(source.money_axis(source.earnings), zero=False), CUSTOMERS),
    )


def profit_of_buyers(source: Source) -> Chart | None:
    if not _window(source)["rate"]:
        return None
    distribution = source.distribution(f"select profit as value {_SAMPLES} and purchased")
    return Chart(
        f"The median buyer brought {source.money(distribution.median)} in {source.earnings}; "
        f"the mean is {source.money(distribution.mean)}",
        f"Sampled customers who bought in the prediction window. {distribution.left_out}",
        plots.histogram(distribution.bins, Axis(source.money_axis(source.earnings), zero=False), BUYERS),
    )


def log_profit_of_buyers(source: Source) -> Chart | None:
    values = f"select profit, ln(1 + greatest(profit, 0)) as value {_SAMPLES} and purchased"
    (shape,) = source.rows(
        f"""select min(value) as low, max(value) as high, skewness(profit) as raw, skewness(value) as logged
            from ({values})"""
    )
    if shape["logged"] is None or shape["low"] == shape["high"]:
        return None
    return Chart(
        f"Taking logs moves the skewness of buyers' {source.earnings} from {shape['raw']:.1f} to {shape['logged']:.1f}",
        "What stage 2 predicts, with a loss as 0. A normal curve has skewness 0.",
        plots.histogram(
            source.bins(values, shape["low"], shape["high"]),
            Axis(f"Logarithm of 1 + {source.earnings}", zero=False),
            BUYERS,
        ),
    )


def _leaderboard(source: Source, stage: int, target: str) -> Chart | None:
    rows = source.rows(
        f"""select candidate, validation_ase, is_winner from two_stage_models
            where period = $1 and stage = {stage} order by is_winner desc, validation_ase, candidate"""
    )
    if len(rows) < 2:
        return None
    best, worst = rows[0], rows[-1]
    return Chart(
        f"For {target}, the winner's error is {best['validation_ase']:.4f} "
        f"and the worst is {worst['validation_ase']:.4f}",
        f"Stage {stage}'s candidates, the winner first, on customers whom they had not seen. "
        "Brackets give the trees' shrinkage or the network's decay. The axis does not start at 0.",
        plots.ranked_dots(
            {learner(row["candidate"]): row["validation_ase"] for row in rows},
            Axis("Average squared error", zero=False),
        ),
    )


def purchase_leaderboard(source: Source) -> Chart | None:
    return _leaderboard(source, 1, "the chance of a purchase")


def profit_leaderboard(source: Source) -> Chart | None:
    return _leaderboard(source, 2, f"a buyer's log {source.earnings}")


def roc(source: Source) -> Chart:
    rows = source.rows("from two_stage_roc where period = $1 order by percentile")
    curve = points(rows, "false_positive_rate", "true_positive_rate")
    others, buyers = max(curve, key=lambda point: point[1] - point[0])
    return Chart(
        f"At its best threshold, the model picks {buyers:.0%} of the buyers and {others:.0%} of the others",
        "The ROC curve on the test set. The further above chance, the better.",
        plots.lines(
            {"Model": [(0, 0), *curve], plots.Reference("Chance"): [(0, 0), (1, 1)]},
            Axis("Non-buyers picked", percent=True),
            Axis("Buyers picked", percent=True),
        ),
    )


def _semi_deciles(source: Source, target: str) -> list[Row]:
    return source.rows(
        f"from two_stage_validation where period = $1 and target = '{target}' order by semi_decile"
    )


def _mean(rows: list[Row], column: str) -> float:
    return float(sum(row["customers"] * row[column] for row in rows) / sum(row["customers"] for row in rows))


def _compared(rows: list[Row]) -> plots.Series:
    return compared(rows, "semi_decile", "actual", "predicted", "baseline")


def lift(source: Source) -> Chart | None:
    buying, earning = _semi_deciles(source, "purchase"), _semi_deciles(source, "profit")
    if earning[0]["lift"] is None:
        return None
    share = earning[0]["customers"] / sum(row["customers"] for row in earning)
    return Chart(
        f"The {share:.0%} ranked highest brought {earning[0]['lift']:.1f} times the average {source.earnings}",
        "Test customers, from the top down to each group. Chance gives a lift of 1.",
        plots.lines(
            {
                source.earnings.capitalize(): points(earning, "semi_decile", "cumulative_lift"),
                "Purchase rate": points(buying, "semi_decile", "cumulative_lift"),
            },
            _GROUPS,
            Axis("Cumulative lift (times the average)"),
        ),
    )


def purchase_by_semi_decile(source: Source) -> Chart:
    rows = _semi_deciles(source, "purchase")
    return Chart(
        f"The model expected {_mean(rows, 'predicted'):.1%} to buy, and {_mean(rows, 'actual'):.1%} did",
        f"Test customers in {len(rows)} equal groups.",
        plots.lines(_compared(rows), _GROUPS, Axis("Share who buy", percent=True)),
    )


def profit_by_semi_decile(source: Source) -> Chart:
    rows = _semi_deciles(source, "profit")
    actual = _mean(rows, "actual")
    return Chart(
        f"Predicted {source.earnings} was {against(_mean(rows, 'predicted'), actual, source.code)}; "
        f"“same as last time” was {against(_mean(rows, 'baseline'), actual, source.code)}",
        f"Test customers in {len(rows)} equal groups.",
        plots.lines(_compared(rows), _GROUPS, Axis(source.money_axis(f"mean {source.earnings}"))),
    )
