"""What a purchase is worth: Gamma-Gamma on all of a customer's purchases, net of refunds and of the season.

Amounts are Gamma(p, v) and each customer's v is Gamma(q, g). A customer's expected amount is then the mean
of their own amounts and of (q - 1) / p imagined ones of the typical size, p g / (q - 1).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln

from clv_pipeline.models.forecast.posterior_mode import posterior_mode
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.season import yearly_pattern
from clv_pipeline.models.history import History
from clv_pipeline.periods import day_number

# Of log p, log (q - 1) and the log of the typical amount over the customers' median.
PRIOR = np.array([(1.0, 1.5), (0.7, 1.5), (0.0, 1.5)])
# Amounts move less with the season than purchase counts do.
SEASON_SIZE = 0.4
SEASON_ROUNDS = 4


@dataclass(frozen=True)
class Spend:
    typical: float
    weight: float
    """How many of a customer's own purchases `typical` and `margin` count for."""
    scatter: float
    """1 / p: the squared coefficient of variation of one customer's amounts."""
    margin: float
    kept: float
    """The share of the amounts that is left after the refunds which they could not absorb."""
    season: list[float]
    """From January on: the factor on everybody's amounts."""
    converged: bool
    costs_from: int = 0
    """The day number from which profit is known. Earlier purchases, which came without costs, say nothing of it."""

    @classmethod
    def fit(cls, history: History, purchases: Purchases, seasonal: bool = True) -> Self:
        if not len(purchases):
            return cls(typical=1, weight=0, scatter=1, margin=1, kept=1, season=[1.0] * 12, converged=True)
        season = _season(purchases) if seasonal else np.ones(12)
        typical, weight, scatter, converged = _gamma_gamma(purchases, _without(season, purchases))
        with_cost = history.day[history.is_purchase & (history.profit != history.revenue)]
        costs_from = int(with_cost.min()) if len(with_cost) else day_number(history.start)
        costed = history.is_purchase & (history.day >= costs_from)
        margin = history.profit[costed].sum() / history.revenue[costed].sum()
        kept = max(history.revenue.sum(), 0) / purchases.amount.sum()
        return cls(
            typical, weight, scatter, float(margin), float(kept), season.tolist(), converged, costs_from
        )

    def ordinary_amounts(self, purchases: Purchases) -> np.ndarray:
        """Per purchase: its amount, had it been made in an ordinary month."""
        return _without(np.array(self.season), purchases)

    def expected_amount(self, purchases: Purchases) -> np.ndarray:
        """Per customer, in an ordinary month."""
        own = purchases.total(self.ordinary_amounts(purchases))
        return (own + self.weight * self.typical) / (purchases.count + self.weight)

    def expected_margin(self, history: History) -> np.ndarray:
        """Per customer: profit over revenue. Refunds are taken to give up profit in the same proportion."""
        imagined, costed = self.weight * self.typical, history.is_purchase & (history.day >= self.costs_from)
        profit = history.total(history.profit * costed) + imagined * self.margin
        return np.minimum(profit / (history.total(history.revenue * costed) + imagined), 1)


def _without(season: np.ndarray, purchases: Purchases) -> np.ndarray:
    return purchases.amount / purchases.daily(season)[purchases.day]


def _gamma_gamma(purchases: Purchases, amounts: np.ndarray) -> tuple[float, float, float, bool]:
    """The typical amount, its weight, the scatter, and whether the search converged."""
    n = purchases.count
    unit = np.median(purchases.total(amounts) / n)
    totals, log_sum = purchases.total(amounts / unit), np.log(amounts / unit).sum()
    counts, tally = np.unique(n, return_counts=True)

    def log_likelihood(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        p, excess, typical = np.exp(parameters)
        q, g = 1 + excess, typical * excess / p
        log_scale, shapes = np.log(g + totals), p * counts + q
        value = tally @ (gammaln(shapes) - counts * gammaln(p) - gammaln(q) + q * np.log(g))
        value += p * log_sum - (p * n + q) @ log_scale
        by_p = tally @ (counts * (digamma(shapes) - digamma(p))) + log_sum - n @ log_scale
        by_q = tally @ (digamma(shapes) - digamma(q) + np.log(g)) - log_scale.sum()
        by_log_g = (q - g * (p * n + q) / (g + totals)).sum()
        return value, np.array([p * by_p - by_log_g, excess * by_q + by_log_g, by_log_g])

    parameters, converged = posterior_mode(log_likelihood, len(n), PRIOR)
    p, excess, typical = np.exp(parameters)
    return float(unit * typical), float(excess / p), float(1 / p), converged


def _season(purchases: Purchases) -> np.ndarray:
    """The pattern in amounts relative to each customer's own mean, so a changing mix of buyers is none."""
    rows = np.flatnonzero(purchases.count[purchases.customer] > 1)
    if not len(rows):
        return np.ones(12)
    _, customer, count = np.unique(purchases.customer[rows], return_inverse=True, return_counts=True)
    months, month = np.unique(purchases.months[purchases.day[rows]], return_inverse=True)
    amount, level = purchases.amount[rows], np.ones(len(months))
    for _ in range(SEASON_ROUNDS):
        usual = (np.bincount(customer, amount / level[month]) / count)[customer]
        # Large customers count for more, but not in full: a few would then decide the season.
        weight = np.sqrt(usual) * (1 - 1 / count[customer])
        level = np.bincount(month, weight * amount / usual) / np.bincount(month, weight)
    scatter = np.average((amount / usual - 1) ** 2, weights=weight) + 0.01
    noise = scatter * np.bincount(month, weight**2) / np.bincount(month, weight) ** 2
    return yearly_pattern(months, level, noise, SEASON_SIZE)
