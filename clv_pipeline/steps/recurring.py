"""The monthly waterfall of recurring revenue."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.payers import monthly_amounts
from clv_pipeline.periods import day_number, first_day_of, month_of
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.steps.forecast import stored_model


def recurring_revenue(context: Context) -> Rows:
    model = stored_model(context)
    if not model.schedules.priors:
        return []
    if not (parts := context.each_shard(partial(_moves_of_all, model))):
        return []
    rows = context.query(f"from {parts} order by all").groupby("month").sum()
    open_month = month_of(np.array(day_number(context.as_of) + 1))
    if rows.index[0] >= open_month:
        return []
    rows = rows.reindex(range(rows.index[0], open_month)).fillna(0).round(6)
    opening, payers_before = rows["closing"].shift(fill_value=0), rows["payers"].shift(fill_value=0)
    base = opening.where(opening > 0)
    return rows.assign(
        month=first_day_of(rows.index.to_numpy()).astype("datetime64[D]"),
        opening=opening,
        payer_churn=rows["churned_payers"] / payers_before.where(payers_before > 0),
        revenue_churn=rows["churned"].abs() / base,
        net_retention=(1 + rows[["expansion", "contraction", "churned"]].sum(axis=1) / base).clip(lower=0),
    )


def _moves_of_all(model: CustomerModel, context: Context) -> Iterator[pd.DataFrame]:
    for batch in context.batches(context.as_of):
        amounts = monthly_amounts(model, context.described(batch, model.covariates.attributes))
        yield _moves(amounts).astype(float).reset_index(names="month")


def _moves(amounts: pd.DataFrame) -> pd.DataFrame:
    """By month number: the sums of the moves in rows that are sorted by customer and month."""
    month, amount = amounts["month"], amounts["amount"]
    is_first = amounts["customer"].diff() != 0
    goes_on = ~is_first & (month.diff() == 1)
    change, stops = amount.diff().where(goes_on, 0), ~goes_on.shift(-1, fill_value=False)
    came = {
        "new": amount * is_first,
        "expansion": change.clip(lower=0),
        "contraction": change.clip(upper=0),
        "reactivated": amount * (~is_first & ~goes_on),
        "closing": amount,
        "payers": 1,
    }
    went = {"churned": -amount * stops, "churned_payers": stops}
    return pd.concat([pd.DataFrame(came).groupby(month).sum(), pd.DataFrame(went).groupby(month + 1).sum()])
