"""One customer's expected revenue, taken apart into factors that multiply back to it."""

import math
from dataclasses import dataclass

import numpy as np

from clv_pipeline.models.forecast.bills import Bills
from clv_pipeline.models.forecast.correction import Hurdle
from clv_pipeline.models.forecast.customers import CustomerModel, Mixture
from clv_pipeline.models.forecast.features import features
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR

ALIVE, LEAVING = "the chance that they are still a customer", "the risk that they leave within the horizon"
SILENCE = "how others did after a like time since their last purchase"
# Features that overlap share their words, as only their joint effect means anything.
FEATURE_WORDS = {
    SILENCE: ("alive", "log_alive", "recent", "not_yet_due"),
    "how others did who had bought as often": ("frequent", "few_purchases", "one_purchase"),
    "their own rhythm": ("regular", "overdue", "falls_due"),
    "how long they have been a customer": ("new",),
    "their own habit of buying in the months ahead": ("own_season",),
    "their recent pace, against their usual one": ("pace_this_month", "pace_this_quarter", "pace_this_year"),
    "how others did with purchases of this size": ("size",),
    "their first and largest amounts, against their usual one": ("first", "largest"),
    "how much their amounts vary": ("steady_amounts",),
    "their recent amounts, against their usual one": (
        "amount_this_month",
        "amount_this_quarter",
        "amount_this_year",
    ),
}


@dataclass(frozen=True)
class Reasons:
    """Expected revenue is `purchases` times `amount` times every one of `factors`."""

    purchases: float
    """Over the horizon, were they to stay: their bills, or their purchases at their base rate."""
    what: str
    amount: float
    """Of one of them. A shopper's rate and amount are their own, shrunk towards those of customers like them."""
    factors: dict[str, float]
    """By their plain words, the strongest first."""


def reasons(forecaster: Forecaster, history: History) -> Reasons:
    """For the one customer in `history`."""
    model, scales, days = (
        forecaster.customers_,
        forecaster.totals_.scales,
        forecaster.horizon.days_after(history.end),
    )
    kinds, row = model.kinds(history), forecaster.predict(history).iloc[0]
    if not len(kinds.history):
        return Reasons(0, "purchases under an id that seems to have been given up", 0, {})
    outcomes = list(model.outcomes(kinds, days, 0))
    likeliest = int(np.argmax([chance.item() * one.revenue.item() for one, _, chance in outcomes]))
    if likeliest:
        found = _of_payer(model, kinds.payers[likeliest - 1][0], days)
    else:
        found = _of_shopper(model, kinds, days, outcomes[0][0].p_alive.item())
        found.factors["the course of the whole business's revenue"] = scales.shoppers
    factors = found.factors | {"the chance that the business trades again": scales.open}
    if kinds.payers:
        as_that_kind = found.purchases * found.amount * math.prod(factors.values())
        factors["the doubt about whether they pay on a schedule"] = _ratio(
            row["expected_revenue"], as_that_kind
        )
    strongest = sorted(factors.items(), key=lambda item: min(item[1], 1) / max(item[1], 1))
    return Reasons(found.purchases, found.what, found.amount, dict(strongest))


def _of_shopper(model: CustomerModel, kinds: Mixture, days: int, p_alive: float) -> Reasons:
    projection = model.projection(kinds, days)
    posterior, base = projection.posterior, Hurdle.of(projection)
    purchases, amount = posterior.rate.item() * days / DAYS_PER_YEAR, projection.amount.item()
    staying = np.diff(projection.edges) @ projection.survival[:, 0] / days
    factors = {
        ALIVE: p_alive,
        LEAVING: staying,
        "the business's pace in the months ahead": _ratio(
            projection.count.item(), purchases * staying * posterior.p_alive.item()
        ),
        "the business's prices in the months ahead": base.amount.item() / amount,
        "refunds beyond those in their amount": model.kept,
    }
    # The corrections do not multiply, so they are switched on one after another.
    inputs, names, so_far = features(projection), set[str](), base.revenue.item()
    for words, group in {"the correction that every customer gets": (), **FEATURE_WORDS}.items():
        names |= set(group)
        given = ({name: values for name, values in part.items() if name in names} for part in inputs)
        revenue = model.correction.apply(base, *given).revenue.item()
        factors[words], so_far = _ratio(revenue, so_far), revenue
    # The published chance also allows for what the corrections found.
    factors[SILENCE] *= _ratio(posterior.p_alive.item(), p_alive)
    return Reasons(purchases, "purchases at their base rate", amount, factors)


def _of_payer(model: CustomerModel, bills: Bills, days: int) -> Reasons:
    renewals = model.renewals[bills.cycle.name]
    outcome, pays = renewals.outcome(bills, days, 0), renewals.chance_to_pay(bills).item()
    dues, amount, p_alive, count = (
        one.item() for one in (bills.dues(days), renewals.amount(bills), outcome.p_alive, outcome.purchases)
    )
    factors = {
        ALIVE: p_alive,
        LEAVING: _ratio(count, dues * p_alive * pays),
        "the share of their bills that they skip": pays,
        "how other payers' bills have changed": _ratio(outcome.revenue.item(), count * amount),
    }
    return Reasons(dues, f"{bills.cycle.name.replace('_', '-')} bills", amount, factors)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 1.0
