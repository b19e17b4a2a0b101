"""What a shopper's purchase is worth: Gamma-Gamma on all their purchases, net of refunds and at even prices.

Amounts are Gamma(p, v) and each customer's v is Gamma(q, g). A customer's expected amount is then the mean
of their own amounts and of a pseudo-count of (q - 1) / p of the typical size, p g / (q - 1), which covariates
multiply.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln

from clv_pipeline.models.forecast.posterior_mode import Estimate, Parameter, posterior_mode, tempered
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.level.course import Course
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.tuning import Tuning

PRIORS = {"amount_shape": (1.0, 1.5), "amount_evidence": (0.7, 1.5), "typical_amount": (0.0, 1.5)}
"""Of log p, log (q - 1) and the log of the typical amount over the customers' median."""


@dataclass(frozen=True)
class Spend:
    estimate: Estimate
    unit: float
    """The customers' median amount."""
    prices: Course

    @classmethod
    def fit(
        cls,
        purchases: Purchases,
        covariates: np.ndarray,
        weight: np.ndarray,
        trading: Trading,
        tuning: Tuning,
    ) -> Self:
        prior = tempered(np.array(list(PRIORS.values())), weight.sum(), tuning.evidence)
        prior = np.vstack([prior, np.tile([0, tuning.effect], (len(covariates), 1))])
        if not len(purchases):
            return cls(Estimate([0, -20, *prior[2:, 0]], prior[:, 1].tolist()), 1.0, Course())
        prices, n = _prices(purchases, weight, trading, tuning), purchases.count
        amounts = purchases.amount / prices.daily(*purchases.past)[purchases.day]
        unit = float(np.median(purchases.total(amounts) / n))
        # As if every amount were a few percent off, or equal amounts would be infinitely likely.
        totals, logs = purchases.total(amounts / unit), purchases.total(np.log(amounts / unit) - 0.001)
        inputs, (counts, cell) = np.vstack([np.ones(len(n)), covariates]), np.unique(n, return_inverse=True)

        def log_likelihood(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            p, excess = np.exp(parameters[:2])
            q, log_g = 1 + excess, parameters[2:] @ inputs + np.log(excess / p)
            scale, shapes = np.exp(log_g) + totals, p * counts + q
            log_scale, shape, psi = np.log(scale), shapes[cell], digamma(shapes)[cell]
            values = (
                gammaln(shapes)[cell] - n * gammaln(p) - gammaln(q) + q * log_g + p * logs - shape * log_scale
            )
            by_p = n * (psi - digamma(p) - log_scale) + logs
            by_q, by_log_g = psi - digamma(q) + log_g - log_scale, q - shape * (1 - totals / scale)
            return values, np.vstack([p * by_p - by_log_g, excess * by_q + by_log_g, inputs * by_log_g])

        return cls(posterior_mode(log_likelihood, weight, prior), unit, prices)

    @property
    def pseudo_count(self) -> float:
        """How many of a customer's own purchases the typical amount counts for."""
        return float(np.exp(self.estimate.values[1] - self.estimate.values[0]))

    @property
    def typical(self) -> float:
        return float(self.unit * np.exp(self.estimate.values[2]))

    def even_amounts(self, purchases: Purchases) -> np.ndarray:
        """Per purchase: its amount at a price level of 1."""
        return purchases.amount / self.prices.daily(*purchases.past)[purchases.day]

    def expected_amount(self, purchases: Purchases, covariates: np.ndarray) -> np.ndarray:
        """Per customer, at a price level of 1."""
        typical = self.typical * np.exp(self.estimate.values[3:] @ covariates)
        own = purchases.total(self.even_amounts(purchases))
        return (own + self.pseudo_count * typical) / (purchases.count + self.pseudo_count)

    def parameters(self, covariates: list[str]) -> list[Parameter]:
        names = [*PRIORS, *(f"amount: {name}" for name in covariates)]
        rows = zip(names, self.estimate.values, self.estimate.errors, strict=True)
        return [Parameter.from_log(*row, unit=self.unit if row[0] == "typical_amount" else 1) for row in rows]


def _prices(purchases: Purchases, weight: np.ndarray, trading: Trading, tuning: Tuning) -> Course:
    """The course of amounts relative to each customer's own, so that a changing mix of buyers is none."""
    share = weight * (1 - 1 / purchases.count)
    if not share.any():
        return Course()
    block = purchases.day // 30
    level = np.ones(block.max() + 1)
    for _ in range(10):  # each customer's usual amount and the level of each month or so, in turn
        usual = purchases.total(purchases.amount / level[block]) / purchases.count
        # Large customers count for more, but not in full: a few would then decide the prices.
        own = share * np.sqrt(usual / np.quantile(usual, 0.5, weights=purchases.count, method="inverted_cdf"))
        influence = own.repeat(purchases.count)
        relative = (own / usual).repeat(purchases.count) * purchases.amount
        level = (np.bincount(block, relative) + 1) / (np.bincount(block, influence) + 1)
    actual, expected = purchases.by_day(relative), purchases.by_day(influence)
    return Course.fit(purchases.origin, actual, expected, trading, tuning.prices, unit=0.01, by_day=False)
