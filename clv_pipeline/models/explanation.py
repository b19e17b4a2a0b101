"""One customer's expected revenue, taken apart into factors that multiply back to it."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from clv_pipeline.models.forecast import Forecaster
from clv_pipeline.models.forecast.base import Outlook
from clv_pipeline.models.forecast.signals import signals
from clv_pipeline.models.history import History
from clv_pipeline.periods import DAYS_PER_YEAR

SILENCE = "how others did after a like time since their last purchase"
# Signals that overlap share their words, as only their joint effect means anything.
SIGNAL_WORDS = {
    "alive": SILENCE,
    "log_alive": SILENCE,
    "recent": SILENCE,
    "not_yet_due": SILENCE,
    "frequent": "how others did who had bought as often",
    "few_purchases": "how others did who had bought as often",
    "one_purchase": "how others did who had bought as often",
    "new": "how long they have been a customer",
    "own_season": "their own habit of buying in the months ahead",
    "pace_this_quarter": "their recent pace, against their usual one",
    "pace_this_year": "their recent pace, against their usual one",
    "size": "how others did with purchases of this size",
    "first": "their first and largest amounts, against their usual one",
    "largest": "their first and largest amounts, against their usual one",
    "steady_amounts": "how much their amounts vary",
    "amount_this_quarter": "their recent amounts, against their usual one",
    "amount_this_year": "their recent amounts, against their usual one",
}


@dataclass(frozen=True)
class Reasons:
    """Expected revenue is `purchases` times `amount` times every one of `factors`."""

    purchases: float
    """Over the horizon at the customer's base rate, were they to stay active through ordinary months."""
    amount: float
    """Of one purchase in an ordinary month. Like the rate, it is their own, shrunk towards everybody's."""
    factors: dict[str, float]
    """By their plain words, the strongest first."""


def reasons(forecaster: Forecaster, history: History) -> Reasons:
    """For the one customer in `history`."""
    base, correction = forecaster.fit_.base, forecaster.fit_.correction
    days = (forecaster.horizon.end_after(history.end) - history.end).days
    outlook, if_active = Outlook(base, history, days), Outlook(base, history, days)
    if_active.customers = replace(outlook.customers, p_alive=np.ones(1))
    purchases, amount = outlook.customers.rate.item() * days / DAYS_PER_YEAR, outlook.amount.item()
    staying = if_active.customers.expected(np.ones(days)).item()
    out_of_season = staying * amount * base.spend.kept

    learned: dict[str, float] = defaultdict(lambda: 1.0)
    for adjustment, values in zip((correction.buying, correction.spending), signals(outlook), strict=True):
        for name, term in adjustment.terms.items():
            learned[SIGNAL_WORDS[name]] *= np.exp(term.effect(values[name])).item()
    # The published chance differs where the corrections find that the lapsed come back, or that nobody does.
    p_alive, revenue = forecaster.predict(history)[["p_alive", "expected_revenue"]].iloc[0]
    learned[SILENCE] *= outlook.customers.p_alive.item() / p_alive if p_alive else 1

    factors = {
        "the chance that they are still a customer": p_alive,
        "the risk that they leave within the horizon": staying / purchases,
        "the business's season in the months ahead": if_active.revenue.item() / out_of_season
        if out_of_season
        else 1,
        "refunds beyond those in their amount": base.spend.kept,
        "the correction that every customer gets": correction.buying.level * correction.spending.level,
        **learned,
    }
    if unlimited := purchases * amount * math.prod(factors.values()):
        factors["the limit that their chance of buying sets"] = revenue / unlimited
    strongest = sorted(factors.items(), key=lambda item: min(item[1], 1) / max(item[1], 1))
    return Reasons(purchases, amount, dict(strongest))
