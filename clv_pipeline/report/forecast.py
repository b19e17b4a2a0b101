"""The charts of how the forecast did on later sales."""

from statistics import fmean

from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.facts import backtests
from clv_pipeline.report.source import Source, compared
from clv_pipeline.report.words import counted

_CUTOFF = Axis("First day held out")


def backtest_totals(source: Source) -> Chart:
    rows = backtests(source.con)
    ours, naive = (fmean(abs(row[error]) for row in rows) for error in ("total_error", "naive_error"))
    return Chart(
        f"The forecast missed later revenue by {ours:.1%} on average, and “same as last time” by {naive:.1%}",
        "Revenue from the customers known at each cut-off, in the window after it.",
        plots.bars(
            compared(rows, "cutoff", "actual", "predicted", "naive"),
            _CUTOFF,
            Axis(source.money_axis("revenue")),
        ),
    )


def backtest_errors(source: Source) -> Chart:
    rows = backtests(source.con)
    wins = sum(row["rmse"] < row["naive_rmse"] for row in rows)
    return Chart(
        f"Customer by customer, the forecast beat “same as last time” at {wins} of {counted(len(rows), 'cut-off')}",
        "Root mean squared error of each customer's revenue. Lower is better.",
        plots.bars(
            compared(rows, "cutoff", None, "rmse", "naive_rmse"), _CUTOFF, Axis(source.money_axis("error"))
        ),
    )
