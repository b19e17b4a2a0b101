"""The forecast's tables: fitted and tested on a sample at each month end, scored for everyone each day."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from clv_pipeline.models.batches import score_each
from clv_pipeline.models.forecast import Forecaster, sample_size
from clv_pipeline.models.forecast.backtest import backtest
from clv_pipeline.models.forecast.trading import Trading
from clv_pipeline.models.history import History
from clv_pipeline.periods import day_number
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.warehouse.connection import scalar


def forecast_model(context: Context) -> Rows:
    sample = _sample(context)
    forecaster = _forecaster(context.settings).fit(sample)
    row = {
        "fitted_through": context.month_end,
        "customers": len(sample),
        "converged": forecaster.converged_,
        "model": forecaster.to_json(),
    }
    return pd.DataFrame([row])


def customer_value(context: Context) -> Iterator[str]:
    forecaster = stored_forecaster(context.con, context.settings, context.as_of)
    if closures := forecaster.fit_.base.trading.closures:
        first, last = np.array(closures[-1], "datetime64[D]")
        context.note(
            f"No customer bought from {first} to {last}. The forecast takes that for a closure or for missing "
            "data, and holds it against nobody."
        )
    latest = "(select max(period) as period, max(day) as period_end from calendar where is_closed)"
    context.con.execute(
        f"""create or replace temp table segments as
            select customer_key, coalesce(segment, 0) as segment
            from customers
            left join (from period_clusters semi join {latest} using (period)) using (customer_key)
            where first_purchase_date <= (select period_end from {latest}) order by customer_key"""
    )

    def score(batch: History) -> pd.DataFrame:
        return forecaster.predict(batch).reset_index().assign(customer_key=batch.key)

    for scored in score_each(score, context.batches(context.as_of)):
        context.register("scored", scored)
        yield """select * exclude (customer_key), getvariable('as_of') as as_of
                 from scored left join segments using (customer_key)"""


def forecast_backtest(context: Context) -> Rows:
    sample = _sample(context)
    rows = backtest(sample, context.settings.horizon)
    if sample.weight > 1:
        context.note(f"The forecast was tested on {len(sample):,} customers, with totals scaled up to all.")
    return rows


def stored_forecaster(con: DuckDBPyConnection, settings: Settings, as_of: date) -> Forecaster:
    """The month end's model, told of any closure up to `as_of`. It reads `forecast_model` and `daily_purchases`."""
    daily = con.sql("select day - date '1970-01-01' as day, purchases from daily_purchases order by day").df()
    trading = Trading.from_daily(daily["day"].to_numpy(), daily["purchases"].to_numpy(), day_number(as_of))
    stored = con.sql("select model from forecast_model").fetchall()[0][0]
    return _forecaster(settings).load_json(stored).update_trading(trading)


def _forecaster(settings: Settings) -> Forecaster:
    return Forecaster(settings.horizon, settings.discount_rate)


def _sample(context: Context) -> History:
    through = context.month_end
    days = scalar(context.con, "select count(*) from customer_days where day <= ?", through)
    return context.history(through, sample_size(context.purchasers(through), days))
