"""Learning from the shoppers' model's own errors, at past cut-offs of the same history.

A shopper's revenue is taken apart into whether they buy, how many more times if they do, and for how much. Each
part has its own correction, and the corrected parts make one distribution, so its figures cannot disagree. The
replays know the pace and the prices that followed, so they learn about customers and not about good years.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import expit, logit

from clv_pipeline.models.forecast.features import Features, features
from clv_pipeline.models.forecast.outcome import LIFETIME_DAYS, Outcome
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.ranges import Dispersion, gamma_exceeded
from clv_pipeline.models.forecast.regression import Adjustment
from clv_pipeline.models.forecast.shoppers import BaseForecast, Shoppers
from clv_pipeline.models.history import History
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAY, DAYS_PER_YEAR

# One customer's size, and one outcome's amount, count for at most this many times the usual.
MOST_INFLUENCE = 7


@dataclass(frozen=True, eq=False)
class Hurdle:
    """Per customer: the log odds of a purchase, the further purchases of a buyer, and the amount of each."""

    log_odds: np.ndarray
    further: np.ndarray
    amount: np.ndarray

    @classmethod
    def of(cls, projection: BaseForecast) -> Self:
        p, count = projection.p_purchase.clip(1e-200, 1 - 1e-9), projection.count
        amount = np.divide(projection.revenue, count, out=projection.amount.copy(), where=count > 1e-200)
        return cls(logit(p), (count / p - 1).clip(1e-9), amount)

    @property
    def p_purchase(self) -> np.ndarray:
        return expit(self.log_odds)

    @property
    def revenue(self) -> np.ndarray:
        return self.p_purchase * (1 + self.further) * self.amount


@dataclass(frozen=True)
class Correction:
    """The default changes nothing."""

    chance: Adjustment = field(default_factory=Adjustment)
    further: Adjustment = field(default_factory=Adjustment)
    amount: Adjustment = field(default_factory=Adjustment)
    dispersion: Dispersion = field(default_factory=Dispersion)

    @classmethod
    def fit(
        cls,
        model: Shoppers,
        history: History,
        covariates: np.ndarray,
        weight: np.ndarray,
        trading: Trading,
        days: int,
        tuning: Tuning,
    ) -> Self:
        """The windows are as long as the horizon, up to half of the history, and start within about two years."""
        purchases = Purchases.of(history)
        span = purchases.today - int(purchases.first_day.min(initial=purchases.today))
        window = min(days, span // 2)
        if window < 7 or not tuning.replays:
            return cls()
        earliest = min(span - (span - window) // 3, window + 730)
        replays = []
        for back in np.unique(np.linspace(window, earliest, tuning.replays).astype(int)).tolist():
            day = history.end - back * DAY
            known = history.known_by(day)
            projection = BaseForecast(
                model, Purchases.of(history.until(day)), covariates[:, known], trading, window
            )
            inside = (purchases.day > purchases.today - back) & (
                purchases.day <= purchases.today - back + window
            )
            later = (purchases.total(inside * values)[known] for values in (1, purchases.amount))
            columns = [
                *vars(Hurdle.of(projection)).values(),
                *later,
                weight[known],
                np.full(known.sum(), 0.5 ** (back / window)),
                projection.purchases.count,
            ]
            replays.append((np.array(columns), *features(projection)))
        tables, *inputs = zip(*replays, strict=True)
        *said, count, revenue, weight, recency, seen = np.hstack(tables)
        base, (buying, spending) = Hurdle(*said), map(_stacked, inputs)
        # An outcome is counted once for each window that covers it, and half as much as one a window later.
        weight *= (
            recency / recency.mean() / max(1, len(replays) * window / earliest) * (base.p_purchase > 1e-8)
        )
        # Larger customers count for more, though not in full.
        size = np.sqrt(np.minimum(base.amount / np.median(base.amount), MOST_INFLUENCE))
        # What held over a short window is only partly carried over to a longer horizon.
        fitting = tuning.spread, np.sqrt(window / days)
        sized, bought = weight * size / size.mean(), count > 0
        chance = Adjustment.fit(buying, bought, base.log_odds, sized, *fitting)
        of_buyers = sized * bought / (1 + tuning.overdispersion * base.further)
        further = Adjustment.fit(buying, count - 1, np.log(base.further), of_buyers, *fitting)
        amounts = (revenue / base.amount).clip(0, MOST_INFLUENCE * count)
        # The variance of one purchase's relative amount. The pseudo-count keeps it above zero.
        variance = (weight @ ((amounts - count) ** 2 / count.clip(1)) + 1) / (weight @ bought + 1)
        amount = Adjustment.fit(spending, amounts, np.log(count.clip(1)), of_buyers / variance, *fitting)

        fitted = cls(chance, further, amount).apply(base, buying, spending)
        ratio = revenue / (1 + fitted.further) / fitted.amount
        return cls(
            chance,
            further,
            amount,
            Dispersion.fit(ratio, fitted.p_purchase, _sampling(fitted, seen), weight).widened(
                2 * tuning.model_error**2
            ),
        )

    def apply(self, base: Hurdle, buying: Features, spending: Features) -> Hurdle:
        return Hurdle(
            base.log_odds + self.chance.effect(buying),
            base.further * np.exp(self.further.effect(buying)),
            base.amount * np.exp(self.amount.effect(spending)),
        )

    def hurdle(self, projection: BaseForecast) -> Hurdle:
        return self.apply(Hurdle.of(projection), *features(projection))

    def outcome(self, projection: BaseForecast, discount_rate: float) -> Outcome:
        base, days = Hurdle.of(projection), projection.days
        fitted = self.apply(base, *features(projection))
        p, revenue = fitted.p_purchase, fitted.revenue
        discount = (1 + discount_rate) ** -((np.arange(max(days, LIFETIME_DAYS)) + 0.5) / DAYS_PER_YEAR)
        within = projection.weighted_revenue(discount[:days]) / projection.revenue.clip(1e-300)
        p_later, beyond = projection.beyond(discount)
        # A correction over less than a year may be about timing, so only part of it lasts.
        lasting = min(days / 365, 1)
        p_later = logit((p_later / (1 - base.p_purchase)).clip(1e-200, 1 - 1e-9))
        p_later = expit(p_later + lasting * (fitted.log_odds - base.log_odds))
        variance = self.dispersion.variance(_sampling(fitted, projection.purchases.count))
        return Outcome(
            p_alive=p + (1 - p) * p_later,
            p_purchase=p,
            purchases=p * (1 + fitted.further),
            revenue=revenue,
            discounted=revenue * within + beyond * (revenue / base.revenue) ** lasting,
            wait=projection.rhythm.wait(projection.wait),
            exceeded=lambda chance: (1 + fitted.further) * fitted.amount * gamma_exceeded(variance, chance),
        )


def _sampling(hurdle: Hurdle, seen: np.ndarray) -> np.ndarray:
    return 1 / (1 + hurdle.further) + 1 / seen


def _stacked(parts: tuple[Features, ...]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
