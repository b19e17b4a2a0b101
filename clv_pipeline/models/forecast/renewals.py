"""Payers on one cycle: who is still subscribed, and which of their bills they will pay.

At each due date a payer may cancel for good. The chance follows the shifted beta-geometric curve over their
tenure, bent where the business shows otherwise, as at the end of a minimum term, and scaled by covariates. One who
has not cancelled pays with a chance of their own, drawn from a beta distribution. So a missed bill means little
where bills are often skipped, and the end where they never are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaln, digamma

from clv_pipeline.models.forecast.bills import Bills
from clv_pipeline.models.forecast.outcome import LIFETIME_DAYS, Outcome
from clv_pipeline.models.forecast.posterior_mode import Estimate, Parameter, posterior_mode, tempered
from clv_pipeline.models.forecast.ranges import gamma_exceeded
from clv_pipeline.models.forecast.schedules import Cycle
from clv_pipeline.models.level.course import MONTHS_AHEAD
from clv_pipeline.models.sbg import churn, fit_sbg
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR

MISSED_BILLS = 12
"""Cancellations after this many missed bills are taken together."""


@dataclass(frozen=True)
class Renewals:
    curve: Estimate
    """The logs of the shifted beta-geometric model's alpha and beta."""
    paying: Estimate
    """The logs of the two parameters of the beta distribution of the chance to pay."""
    effects: Estimate
    """On the log of the hazard: of a larger bill, of being seen in the file's first cycle, and of each covariate."""
    usual_bill: float
    extras: tuple[float, float]
    """What payers buy besides, per bill, and the bills that this mean counts for beside a payer's own."""
    bends: list[float]
    """Per tenure: the hazard over the curve's."""
    level: float = 1.0
    """The factor on everybody's hazard in the last year, or four cycles if longer, which is taken to last."""
    growth: float = 0.0
    """Of a bill, per year."""
    drift: float = 0.0
    """The variance of a year's change in one payer's bill, as a share of it."""
    scatter: float = 0.0
    """The variance of a single bill, where bills vary."""
    leaving: float = 1.0
    """A scenario's factor on the future hazard."""

    @classmethod
    def fit(cls, bills: Bills, weight: np.ndarray, tuning: Tuning) -> Self:
        """By the EM algorithm, on a row for each payer and due date at which they may have cancelled."""
        # Without evidence, a third cancel within a year.
        prior = np.array([(0, 1), (np.log(2 * DAYS_PER_YEAR / bills.cycle.days), 2)])
        prior = tempered(prior, weight.sum(), tuning.evidence)
        no_effects = np.tile([0, tuning.effect], (len(bills.inputs) + 1, 1))
        model = cls(
            Estimate(*prior.T.tolist()),
            _fit_paying(bills, weight[None]),
            Estimate(*no_effects.T.tolist()),
            float(np.exp(np.average(np.log(bills.last_amount), weights=weight))),
            (float(weight @ bills.extras / (weight @ (bills.paid + 1))), tuning.pseudo_count),
            [],
        )
        dues = bills.tenure + bills.missed.clip(max=MISSED_BILLS)
        if not dues.any():
            return model
        payer = np.arange(len(dues)).repeat(dues)
        tenure = np.arange(len(payer)) - (dues.cumsum() - dues)[payer]
        since = tenure - bills.tenure[payer]
        days_ago = bills.today - bills.last_day[payer] - (since + 1) * bills.cycle.days
        month, missed = (12 * days_ago.clip(0) // DAYS_PER_YEAR).astype(np.intp), (since.clip(0), payer)
        calendar = np.ones(len(month))  # so that a purge of the members is not put down to their tenure
        lately = max(12, 4 * bills.cycle.months)
        for _ in range(10):
            chance = model._possibilities(bills) * weight
            lost = np.where(since < 0, 0, chance[missed])
            at_risk = np.where(since < 0, weight[payer], chance[::-1].cumsum(axis=0)[::-1][missed])
            scale = model._scale(bills)[payer] / model.level

            seen, gone, scaled = (
                np.bincount(tenure, row) + 1e-9 for row in (at_risk, lost, at_risk * scale * calendar)
            )
            # As if everybody at risk had a scale of 1.
            gone = seen * -np.expm1(np.log1p(-(gone / seen).clip(max=1 - 1e-9)) * seen / scaled)
            curve = fit_sbg(gone, seen - gone, prior)
            smooth = churn(np.exp(curve.values), np.arange(len(seen)))
            bent = (gone + tuning.pseudo_count) / (seen + tuning.pseudo_count / smooth)
            hazard = -np.log1p(-bent)[tenure]

            # Those who cancel are at risk for about half of the cycle.
            exposure = (at_risk - lost / 2) * hazard
            actual, expected = (np.bincount(month, row) for row in (lost, exposure * scale))
            expected *= (actual.sum() + 1e-9) / (expected.sum() + 1e-9)
            calendar = ((actual + tuning.pseudo_count) / (expected + tuning.pseudo_count))[month]
            own = np.array([np.bincount(payer, row, len(dues)) for row in (lost, exposure * calendar)])
            effects = _fit_effects(model._inputs(bills), own[0], own[1], no_effects)
            level = (actual[:lately].sum() + tuning.pseudo_count) / (
                expected[:lately].sum() + tuning.pseudo_count
            )
            model = cls(
                curve,
                _fit_paying(bills, chance),
                effects,
                model.usual_bill,
                model.extras,
                (np.log1p(-bent) / np.log1p(-smooth)).tolist(),
                float(level),
                *_changes(bills, weight, tuning),
            )
        return model

    def outcome(self, bills: Bills, days: int, discount_rate: float) -> Outcome:
        p_alive, (a, b) = self._possibilities(bills)[-1], self._paying(bills)
        b, dues, all_dues = b + bills.missed, bills.dues(days), bills.dues(max(days, LIFETIME_DAYS))
        wait = (bills.cycle.after(bills.last_day, bills.passed + 1) - bills.today).clip(1)
        revenue, discounted, later, p_purchase = np.zeros((4, len(dues)))
        pays, unpaid = a / (a + b), np.ones(len(dues))
        for low, high, survival in self._blocks(bills, days, max(days, LIFETIME_DAYS)):
            value, within = survival * pays * self._price(bills, low, high), (dues - low).clip(0, high - low)
            years = (wait + (low + high - 1) / 2 * bills.cycle.days) / DAYS_PER_YEAR
            discounted += value * (all_dues - low).clip(0, high - low) * (1 + discount_rate) ** -years
            if within.any():
                first_paid = unpaid * (1 - (1 - a / (a + b + low)) ** within)
                p_purchase, unpaid = p_purchase + survival * first_paid, unpaid - first_paid
                later += survival * (pays * within - first_paid).clip(0)
                revenue += value * within
        count, revenue = p_purchase + later, revenue * self.amount(bills)

        def exceeded(chance: np.ndarray) -> np.ndarray:
            """The share of the bills that is paid is taken to be exponential, up to all of them."""
            rates = np.geomspace(1e3, 1e-4, 200)
            rate = np.interp(later / (p_purchase * (dues - 1)).clip(1e-300), -np.expm1(-rates) / rates, rates)
            paid = 1 + ((dues - 1) * np.minimum(-np.log(chance) / rate, 1)).round()
            variance = self.scatter * (1 - bills.is_fixed) * (1 / paid.clip(1) + 1 / (bills.paid + 1))
            variance += self.drift * days / DAYS_PER_YEAR / 3
            return paid * revenue / count.clip(1e-300) * gamma_exceeded(variance, chance)

        value = p_alive * discounted * self.amount(bills)
        return Outcome(
            p_alive, p_alive * p_purchase, p_alive * count, p_alive * revenue, value, wait, exceeded
        )

    def by_day(self, bills: Bills, weight: np.ndarray, days: int) -> np.ndarray:
        """Per day from tomorrow: the revenue expected of all, each with their weight."""
        value = weight * self._possibilities(bills)[-1] * self.chance_to_pay(bills) * self.amount(bills)
        revenue = np.zeros(days + 1)
        for low, high, survival in self._blocks(bills, days, days):
            for due in range(low + 1, high + 1):
                day = bills.cycle.after(bills.last_day, bills.passed + due) - bills.today - 1
                revenue += np.bincount(
                    day.clip(0, days), value * survival * self._price(bills, low, high), days + 1
                )
        return revenue[:days]

    def amount(self, bills: Bills) -> np.ndarray:
        """What comes in with a bill."""
        usual, count = self.extras
        return bills.amount + (bills.extras + count * usual) / (bills.paid + 1 + count)

    def chance_to_pay(self, bills: Bills) -> np.ndarray:
        """Of a bill, while they have not cancelled."""
        a, b = self._paying(bills)
        return a / (a + b + bills.missed)

    def parameters(self, cycle: Cycle, covariates: list[str]) -> list[Parameter]:
        names = [
            "alpha",
            "beta",
            "paid",
            "skipped",
            "large_bill_churn",
            "opening_churn",
            *(f"churn: {name}" for name in covariates),
        ]
        values, errors = (
            [*getattr(self.curve, part), *getattr(self.paying, part), *getattr(self.effects, part)]
            for part in ("values", "errors")
        )
        return [
            Parameter.from_log(f"{cycle.name}_{name}", *row)
            for name, *row in zip(names, values, errors, strict=True)
        ]

    def _blocks(self, bills: Bills, horizon: int, days: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """The bills ahead, singly and then in growing blocks, with the chance that a subscriber is there for them."""
        last, exact = int(days / bills.cycle.days) + 2, min(int(horizon / bills.cycle.days) + 2, 60)
        edges = np.unique(
            np.r_[np.arange(exact + 1), np.geomspace(exact + 1, max(last, exact + 1), 16).round()]
        ).astype(int)
        now = bills.tenure + bills.passed
        hazard, scale = self._hazard(int(now.max(initial=0)) + edges[-1] + 1), self._scale(bills)
        for low, high in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
            middle = (hazard[now + (low + high + 1) // 2] + hazard[now + (low + high + 2) // 2]) / 2
            yield low, high, np.exp(self.leaving * scale * (hazard[now] - middle))

    def _price(self, bills: Bills, low: int, high: int) -> float:
        """A block's bills over the last one. Their growth is followed as far as any trend is."""
        years = (low + high + 1) / 2 * bills.cycle.days / DAYS_PER_YEAR
        return float(np.exp(self.growth * min(years, MONTHS_AHEAD / 12)))

    def _hazard(self, size: int) -> np.ndarray:
        """The cumulative hazard before each tenure from 0 to `size`."""
        hazard = -np.log1p(-churn(np.exp(self.curve.values), np.arange(size)))
        hazard[: len(self.bends)] *= self.bends[:size]
        return np.r_[0, np.cumsum(hazard)]

    def _scale(self, bills: Bills) -> np.ndarray:
        return self.level * np.exp(self.effects.values @ self._inputs(bills))

    def _inputs(self, bills: Bills) -> np.ndarray:
        return np.vstack([np.tanh(np.log(bills.last_amount / self.usual_bill) / 2), bills.inputs])

    def _paying(self, bills: Bills) -> tuple[np.ndarray, np.ndarray]:
        """The beta distribution of each customer's chance to pay, as of their last bill."""
        a, b = np.exp(self.paying.values)
        return a + bills.paid, b + bills.skipped

    def _possibilities(self, bills: Bills) -> np.ndarray:
        """A row with the chance of having cancelled at each missed bill, and a last one for not having done so."""
        steps = np.arange(min(int(bills.missed.max(initial=0)), MISSED_BILLS) + 1)[:, None]
        passed = np.minimum(steps, bills.missed)
        passed[-1] = bills.missed
        hazard = self._hazard(int((bills.tenure + bills.missed).max(initial=0)) + 1)
        survival = np.exp(self._scale(bills) * (hazard[bills.tenure] - hazard[bills.tenure + passed]))
        a, b = self._paying(bills)
        unpaid = np.cumprod(np.vstack([np.ones(len(a)), ((b + steps) / (a + b + steps))[:-1]]), axis=0)
        unpaid[-1] = np.exp(betaln(a, b + bills.missed) - betaln(a, b))
        chance = np.vstack([-np.diff(survival, axis=0), survival[-1]]) * unpaid + 1e-300
        return chance / chance.sum(axis=0)


def _changes(bills: Bills, weight: np.ndarray, tuning: Tuning) -> tuple[float, float, float]:
    """The growth, drift and scatter of the same payers' bills. Growth is shrunk towards 0 where a few decide it."""
    (before, previous, after), years = bills.paid_then, bills.years_ago[0]
    exposure, weight = weight * years * (before + after) / 2, weight * (years > 0)
    if not exposure.any():
        return 0.0, 0.0, 0.0
    growth = weight @ (after - before) / exposure.sum()
    variance = (
        (weight * (after - before) - growth * exposure) ** 2 + (growth * exposure) ** 2
    ).sum() / exposure.sum() ** 2
    lasting, passing = (weight @ (2 * (after - other) / (after + other)) ** 2 for other in (before, previous))
    return (
        float(growth / (1 + variance / tuning.revenue.growth[0] ** 2)),
        float(max(lasting - passing, 0) / (weight @ years)),
        float(passing / 2 / max(weight @ (1 - bills.is_fixed), 1)),
    )


def _fit_paying(bills: Bills, chance: np.ndarray) -> Estimate:
    """`chance` has a row for having skipped none, one, and so on of the missed bills, and a last one for all."""
    skipped = np.minimum(np.arange(len(chance))[:, None], bills.missed)
    skipped[-1] = bills.missed * (len(chance) > 1)
    size = int(bills.paid.max(initial=0)) + 1
    weight = np.bincount(
        ((bills.skipped + skipped) * size + bills.paid).astype(np.intp).ravel(), chance.ravel()
    )
    cells = np.array(np.divmod(np.flatnonzero(weight), size)[::-1])

    def log_likelihood(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior = np.exp(parameters)[:, None]
        later = prior + cells
        change = digamma(later) - digamma(prior) - digamma(later.sum(axis=0)) + digamma(prior.sum())
        return betaln(*later) - betaln(*prior), prior * change

    return posterior_mode(log_likelihood, weight[weight > 0], np.array([(2, 1.5), (-2, 1.5)]))


def _fit_effects(inputs: np.ndarray, lost: np.ndarray, exposure: np.ndarray, prior: np.ndarray) -> Estimate:
    """Proportional hazards, as a Poisson regression. Its intercept is dropped, as the curve holds the level."""
    inputs = np.vstack([inputs, np.ones(len(lost))])

    def log_likelihood(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        effect = parameters @ inputs
        expected = exposure * np.exp(effect)
        return lost * effect - expected, inputs * (lost - expected)

    found = posterior_mode(log_likelihood, np.ones(len(lost)), np.vstack([prior, [0, 10]]))
    return Estimate(found.values[:-1], found.errors[:-1], found.converged)
