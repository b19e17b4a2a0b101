"""The forecast's tables: fitted and tested on a sample at each month end, scored for everyone each day."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from clv_pipeline.common.text import money
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.forecast.one_offs import counted_shares
from clv_pipeline.models.forecaster import Forecaster, sample_size
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.level.trading import Event
from clv_pipeline.models.payers import payer_names
from clv_pipeline.models.revenue.projection import Projection
from clv_pipeline.models.revenue.replay import spans
from clv_pipeline.models.threads import one_thread
from clv_pipeline.models.tuning import TUNING
from clv_pipeline.periods import DAY, EPOCH, Period, Span, Timeline, day_number
from clv_pipeline.report.facts import currency
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.warehouse.connection import scalar

# With less history than this, no month has been seen twice with a whole one beside it.
SHORT_HISTORY = Span(14, "month")

_REMEMBERED = ["customer_key", "p_alive", "p_purchase", "expected_revenue", "lifetime_value"]
_MODEL, _TOTALS = TypeAdapter(CustomerModel), TypeAdapter(Projection)


def forecast_model(context: Context) -> Rows:
    sample, model = _fit(context, context.month_end)
    if model.fault:
        context.note(str(model.fault))
    row = {
        "fitted_through": context.month_end,
        "customers": len(sample),
        "converged": model.converged,
        "model": _MODEL.dump_json(model).decode(),
    }
    return pd.DataFrame([row])


def model_parameters(context: Context) -> Rows:
    parameters = _MODEL.validate_json(scalar(context.con, "select model from forecast_model")).parameters()
    return pd.DataFrame(parameters).assign(position=range(1, len(parameters) + 1))


def revenue_model(context: Context) -> Rows:
    model, as_of = stored_model(context), context.as_of
    if len(odd := one_offs(context, model.ceiling, as_of)):
        largest, code = odd.loc[odd["revenue"].abs().idxmax()], currency(context.con)
        context.note(
            f"The forecast does not expect one-off amounts to recur, such as {money(largest['revenue'], code)} on "
            f"{largest['day']:%Y-%m-%d}, which it counts as {money(largest['revenue'] * largest['share'], code)}."
        )
    if as_of < SHORT_HISTORY.end_after(context.timeline.first_sale - DAY):
        context.note(
            f"With under {SHORT_HISTORY} of sales, the season cannot be told from growth, and a month that they "
            "do not include may be far busier or quieter than forecast."
        )
    totals = _project(context, model, as_of)
    if closures := model.trading.closures:
        first, last = np.array(closures[-1], "datetime64[D]")
        ending = f" The chance that sales resume is put at {totals.scales.open:.0%}." * (
            totals.scales.open < 1
        )
        context.note(
            f"No customer bought from {first} to {last}. The forecast takes that for a closure or for missing "
            f"data, and holds it against nobody.{ending}"
        )
    through = as_of + len(totals.streams["total"].daily) * DAY
    return pd.DataFrame([{"projected_through": through, "model": _TOTALS.dump_json(totals).decode()}])


def customer_value(context: Context) -> Rows:
    return partial(_values, stored_forecaster(context))


def _values(forecaster: Forecaster, context: Context) -> Iterator[str]:
    latest = "(select max(period) as period, max(day) as period_end from calendar where is_closed)"
    context.con.execute(
        f"""create or replace temp table segments as
            select customer_key, coalesce(segment, 0) as segment, if(segment > 0, name, 'No purchase') as segment_name
            from customers
            left join (from period_clusters semi join {latest} using (period)) using (customer_key)
            left join (select segment, name from segment_profiles semi join {latest} using (period)) using (segment)
            where first_purchase_date <= (select period_end from {latest}) and exists (from segment_profiles)
            order by customer_key"""
    )
    for scored in _scores(context, forecaster, context.as_of):
        context.register("scored", scored)
        yield """select * exclude (customer_key, payer_name, segment_name), getvariable('as_of') as as_of,
                        coalesce(payer_name::varchar, segment_name) as segment_name,
                        if(coalesce(getvariable('margin')::double, 1) < 1
                           or exists (from daily_sales where margin_so_far is not null and day <= getvariable('as_of')),
                           'profit', 'revenue') as valued_in
                 from scored left join segments using (customer_key)"""


def customer_value_history(context: Context, period: Period) -> Rows:
    if period.end == context.as_of:  # as after each month's export
        return f"select {', '.join(_REMEMBERED)} from customer_value join customers using (customer_id)"
    month_end = Timeline(context.calendar, context.timeline.first_sale, period.end).month_end
    model = replace(_fit(context, month_end)[1], trading=business(context, period.end).trading)
    return partial(_past_values, _forecaster(context, model, _project(context, model, period.end)), period)


def _past_values(forecaster: Forecaster, period: Period, context: Context) -> Iterator[pd.DataFrame]:
    for scored in _scores(context, forecaster, period.end):
        yield scored[_REMEMBERED]


def stored_model(context: Context) -> CustomerModel:
    """The month end's, told of any closure since. It reads `forecast_model` and what `business` does."""
    model = _MODEL.validate_json(scalar(context.con, "select model from forecast_model"))
    return replace(model, trading=business(context, context.as_of).trading)


def stored_totals(context: Context) -> Projection:
    return _TOTALS.validate_json(scalar(context.con, "select model from revenue_model"))


def stored_forecaster(context: Context) -> Forecaster:
    return _forecaster(context, stored_model(context), stored_totals(context))


def business(context: Context, through: date) -> Business:
    """It reads `daily_sales`, `daily_purchases` and `events`."""
    first = context.timeline.first_sale
    days = context.query(
        """select day - $first as day, coalesce(purchases, 0), coalesce(arrivals, 0),
                  revenue - unidentified_revenue, unidentified_revenue
           from daily_sales left join daily_purchases using (day) where day between $first and $through""",
        first=first,
        through=through,
    ).to_numpy(float)
    series = np.zeros((4, max((through - first).days + 1, 1)))
    series[:, days[:, 0].astype(int)] = days[:, 1:].T
    declared = context.con.execute("select first_day, last_day, name from events order by all").fetchall()
    events = [Event(day_number(start), day_number(end), name) for start, end, name in declared]
    return Business(day_number(first), series[0], series[1], series[2], series[3], events)


def sample(context: Context, through: date, most: int | None = None) -> History:
    parts = "/* each shard */ select count(*) as part from customer_days where day <= $1"
    days = scalar(context.con, f"select sum(part) from ({parts})", through)
    size = sample_size(context.purchasers(through), days)
    return context.history(through, min(size, most or size))


def one_offs(context: Context, ceiling: float | None, through: date) -> pd.DataFrame:
    """The customers' days of which the forecast counts only a `share`."""
    days = context.query(
        """from (/* each shard */
               select customer_key, day, revenue::double as revenue from customer_days
               where day <= $through and customer_key in (
                   select customer_key from customer_days where day <= $through and abs(revenue::double) > $ceiling))
           order by all""",
        ceiling=ceiling,
        through=through,
    )
    days["share"] = counted_shares(
        days["customer_key"].factorize()[0], days["revenue"].to_numpy(), ceiling or 0
    )
    return days[days["share"] < 1]


def _fit(context: Context, through: date) -> tuple[History, CustomerModel]:
    history, days = context.described(sample(context, through)), context.settings.horizon.days_after(through)
    with one_thread():
        return history, CustomerModel.fit(history, business(context, through).trading, days, TUNING)


def _project(context: Context, model: CustomerModel, as_of: date) -> Projection:
    """Far enough for the horizon, and for the three fiscal years after this one."""
    settings, whole, odd = context.settings, business(context, as_of), one_offs(context, model.ceiling, as_of)
    whole = whole.without(
        (odd["day"] - pd.Timestamp(EPOCH)).dt.days.to_numpy(),
        (odd["revenue"] * (1 - odd["share"])).to_numpy(),
    )
    history = context.described(sample(context, as_of), model.covariates.attributes)
    ends = spans(as_of, settings.horizon, settings.year_start)
    through = max(ends["horizon"][1], Span(36, "month").end_after(ends["fiscal_year"][1]))
    with one_thread():
        return Projection.fit(
            model, history, whole, settings.horizon.days_after(as_of), (through - as_of).days, TUNING
        )


def _forecaster(context: Context, model: CustomerModel, totals: Projection) -> Forecaster:
    forecaster = Forecaster(context.settings.discount_rate, TUNING)
    forecaster.horizon, forecaster.customers_, forecaster.totals_ = context.settings.horizon, model, totals
    return forecaster


def _scores(context: Context, forecaster: Forecaster, as_of: date) -> Iterator[pd.DataFrame]:
    def score(batch: History) -> pd.DataFrame:
        scored = forecaster.predict(batch).reset_index()
        return scored.assign(customer_key=batch.key, payer_name=payer_names(forecaster.customers_, batch))

    used = forecaster.customers_.covariates.attributes
    return score_each(score, (context.described(batch, used) for batch in context.batches(as_of)))
