"""The BG/BB tables that need the model. It only ever sees cells; SQL counts and scores the customers."""

import numpy as np
import pandas as pd

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.bgbb import BGBB, Parameters, spend, validation
from clv_pipeline.periods import YEAR, Period, Span
from clv_pipeline.settings import MAX_HORIZON_YEARS
from clv_pipeline.steps.context import Context, Rows

SPEND_SAMPLE = 50_000
RATE_EDGES = np.arange(101) / 100


def bgbb_parameters(context: Context, period: Period) -> Rows:
    cells = _rows_of(context, "rf_matrix", period)
    model = _fit(cells, _closed(context, period))
    if not model.dropout_estimable_:
        context.note(
            "These sales cannot tell customers who have left from those who buy rarely, "
            "so the BG/BB model's P(alive) and lifetime values are weak evidence."
        )
    if not context.settings.discount_rate:
        context.note(f"Without a discount rate, BG/BB lifetime values stop after {MAX_HORIZON_YEARS} years.")
    customers = cells["customers"].sum()
    profit = _profit_per_period(context, period, customers)
    det = model.det(*_lifetime(context))
    row = {
        **model.parameters_._asdict(),
        **{f"{name}_se": error for name, error in model.standard_errors_.items()},
        "log_likelihood": model.log_likelihood_,
        "converged": model.converged_,
        "dropout_estimable": model.dropout_estimable_,
        "mean_purchase_rate": model.parameters_.mean_purchase_rate,
        "mean_dropout_rate": model.parameters_.mean_dropout_rate,
        "customers": customers,
        "living_customers": (model.p_alive(cells["x"], cells["t_x"], cells["n"]) * cells["customers"]).sum(),
        "det": det,
        "new_customer_value": det * profit["mean_profit"],
        **profit,
    }
    return pd.DataFrame([row])


def bgbb_heterogeneity(context: Context, period: Period) -> Rows:
    parameters = _stored_model(context, period).parameters_
    return pd.DataFrame(
        {
            "rate_from": RATE_EDGES[:-1],
            "rate_to": RATE_EDGES[1:],
            "purchase_share": parameters.purchase_rate_shares(RATE_EDGES),
            "dropout_share": parameters.dropout_rate_shares(RATE_EDGES),
        }
    )


def bgbb_cells(context: Context, period: Period) -> Rows:
    model, cells = _stored_model(context, period), _rows_of(context, "rf_matrix", period)
    history = cells["x"], cells["t_x"], cells["n"]
    horizon = context.calendar.periods_in(context.settings.horizon)
    return cells.assign(
        p_alive=model.p_alive(*history),
        p_purchase=model.p_purchase(*history, horizon),
        expected_purchases=model.expected_purchases(*history, horizon),
        dert=model.dert(*history, *_lifetime(context)),
    )


def bgbb_validation(context: Context, period: Period) -> Rows:
    cells = _rows_of(context, "bgbb_holdout", period)
    if not cells["n"].any():
        raise NotEnoughData("Testing the BG/BB model on later sales needs three closed periods of purchases.")
    holdout, closed = int(cells["holdout_periods"].iloc[0]), _closed(context, period)
    is_open = ~np.isin(np.arange(holdout + cells["n"].max() + 1)[::-1], closed)
    if not is_open[-holdout:].any():
        raise NotEnoughData(
            "The BG/BB model cannot be tested, as the business was closed throughout the holdout."
        )
    model = _fit(cells, [ago - holdout for ago in closed if ago >= holdout])
    if holdout < context.calendar.periods_in(context.settings.horizon):
        length = context.calendar.length
        span = Span(length.count * holdout, length.unit)
        context.note(f"The BG/BB holdout is shortened to {span}, to leave half the history for fitting.")
    tables = [
        validation.tracking(model, cells, _buyers(context, period, holdout, len(is_open)), is_open),
        validation.conditional_expectations(model, cells, is_open[-holdout:]),
    ]
    return [table.assign(calibration_end=cells["calibration_end"].iloc[0]) for table in tables]


def _rows_of(context: Context, table: str, period: Period) -> pd.DataFrame:
    return context.query(
        f"select * exclude (period) from {table} where period = $period order by x, t_x, n",
        period=period.start,
    )


def _closed(context: Context, period: Period) -> list[int]:
    sql = "select periods_ago from counted_periods where period = $period and not is_open"
    return list(context.query(sql, period=period.start)["periods_ago"])


def _fit(cells: pd.DataFrame, closed: list[int]) -> BGBB:
    model = BGBB().fit(cells, closed=closed)
    if not model.converged_:
        raise NotEnoughData("The BG/BB likelihood has no clear maximum on these sales.")
    return model


def _stored_model(context: Context, period: Period) -> BGBB:
    stored = context.query("from bgbb_parameters where period = $period", period=period.start)
    return BGBB.from_parameters(
        *(stored[name].item() for name in Parameters._fields), closed=_closed(context, period)
    )


def _lifetime(context: Context) -> tuple[float, int | None]:
    """The discount rate per period. Without one the sum has no bound, so it stops at the longest horizon."""
    rate = context.calendar.length.discount_rate(context.settings.discount_rate)
    return rate, None if rate else context.calendar.periods_in(YEAR) * MAX_HORIZON_YEARS


def _profit_per_period(context: Context, period: Period, customers: int) -> dict[str, float]:
    """Its mean over all customers, and from a sample, what each one's own average is shrunk by."""
    last_key = min(2**64 * SPEND_SAMPLE // int(customers), 2**64 - 1)
    mean = context.query(
        """select sum(profit) / sum(periods) as mean from (/* each shard */
               select sum(profit) as profit, sum(x + 1) as periods from bgbb_histories where period = $period)""",
        period=period.start,
    )
    own = context.query(
        """select profit / (x + 1) as average from bgbb_histories
           where period = $period and customer_key <= $last_key::ubigint order by customer_key""",
        period=period.start,
        last_key=last_key,
    )
    active = context.query(
        """select customer_key, monetary from period_rfm
           where period <= $period and customer_key <= $last_key::ubigint and frequency > 0 and monetary > 0
           order by customer_key, period""",
        period=period.start,
        last_key=last_key,
    )
    return {
        "mean_profit": mean["mean"].item(),
        "typical_profit": spend.typical_profit(own["average"].to_numpy()),
        "typical_weight": spend.credibility_weight(active["customer_key"], active["monetary"]),
    }


def _buyers(context: Context, period: Period, holdout: int, periods: int) -> pd.Series:
    """How many of those who joined before the holdout bought in each of the last `periods` periods."""
    counted = context.query(
        """with parts as (/* each shard */
               select past_period, count(*) as part
               from period_rfm join counted_periods as ages on past_period = period_rfm.period
               where ages.period = $period and frequency > 0 and (periods_ago >= $holdout or customer_key in (
                   select customer_key from bgbb_histories where period = $period and n >= $holdout
               ))
               group by all
           )
           select past_period::varchar as key, coalesce(sum(part), 0)::bigint as buyers
           from counted_periods left join parts using (past_period)
           where period = $period and periods_ago < $periods group by all order by key""",
        period=period.start,
        holdout=holdout,
        periods=periods,
    )
    return counted.set_index("key")["buyers"]
