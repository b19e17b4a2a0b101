"""The forecast and its totals, made again at past cut-offs and held against what followed."""

from clv_pipeline.errors import ClvError
from clv_pipeline.models.backtest import backtest
from clv_pipeline.models.forecaster import Forecaster, ValueModel
from clv_pipeline.models.revenue.replay import replay
from clv_pipeline.models.rivals import BGBBRevenue, SameAsLastTime, TwoStageRevenue
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.steps.forecast import business, sample

TESTED_CUSTOMERS = 10_000
REPLAYED_CUSTOMERS = 4_000


def forecast_backtest(context: Context) -> Rows:
    whole, rate = business(context, context.month_end), context.settings.discount_rate
    ours: dict[str, ValueModel] = {
        "forecast": Forecaster(rate, TUNING, whole),
        "bgbb": BGBBRevenue(context.calendar.length),
        "two_stage": TwoStageRevenue(),
        "same_as_last_time": SameAsLastTime(),
    }
    if taken := ours.keys() & context.models.keys():
        raise ClvError(f"The name {min(taken)!r} is that of one of our models. Give yours another.")
    ours = {name: model for name, model in ours.items() if name not in context.without}
    tested = context.described(sample(context, context.month_end, TESTED_CUSTOMERS))
    rows = backtest(tested, context.settings.horizon, ours | dict(context.models), whole.trading)
    if tested.weight > 1:
        context.note(f"The forecast was tested on {len(tested):,} customers, with totals scaled up to all.")
    return rows


def revenue_backtest(context: Context) -> Rows:
    through, settings = context.month_end, context.settings
    history = context.described(sample(context, through, REPLAYED_CUSTOMERS))
    return replay(history, business(context, through), settings.horizon, settings.year_start, TUNING)
