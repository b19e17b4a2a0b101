"""How often shoppers buy and when they leave: Pareto/NBD, on a clock that runs at the business's own pace.

A living customer buys at a rate drawn from Gamma(r, alpha), times the business's pace that day, times a factor
for their age in their first months. They leave at a rate drawn from Gamma(s, beta). Time is in years. With x
repeat purchases, and E(u) the time so weighted from the first purchase to age u, leaving at u has the likelihood

    Gamma(r + x) / Gamma(r) * alpha^r / (alpha + E(u))^(r + x) * s beta^s / (beta + u)^(s + 1)

and being alive at today's age T has beta^s / (beta + T)^s as its last factor. The integral over u has no closed
form, so it is taken by quadrature. Covariates multiply both mean rates. One of them is having been first seen in
the file's opening, as most such customers are not new.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import digamma, gammaln

from clv_pipeline.models.forecast.posterior_mode import Estimate, Parameter, posterior_mode, tempered
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR

PRIORS = {
    "rate_shape": (0.0, 1.0),
    "leaving_shape": (0.0, 0.6),
    "purchases_a_year": (np.log(2), 2.0),
    "leaving_a_year": (np.log(0.5), 1.25),
    "opening_purchases": (0.0, 0.5),
    "opening_leaving": (0.0, 0.25),
}
"""The mean and standard deviation of each parameter's log."""
AGES = np.array([0, 3, 7, 14, 21, 30, 60])
"""The days of age between which a customer's pace has a factor of its own."""
_NODES, _NODE_WEIGHTS = (values[:, None] for values in np.polynomial.legendre.leggauss(7))


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the model believes about each customer today. If they are alive, each rate has a gamma distribution."""

    p_alive: np.ndarray
    rate_shape: np.ndarray
    rate_scale: np.ndarray
    """alpha + E(T)."""
    leaving_shape: float
    leaving_scale: np.ndarray
    """beta + T."""
    age: np.ndarray
    """In days."""
    by_age: np.ndarray
    """Per day of age from 0: the factor on the pace. From the last one on it is 1."""

    @property
    def rate(self) -> np.ndarray:
        return self.rate_shape / self.rate_scale

    def survival(self, days: np.ndarray, leaving: float) -> np.ndarray:
        """A row for each number of days ahead: the chance that a living customer is still there."""
        chance = np.outer(days / DAYS_PER_YEAR, 1 / self.leaving_scale)
        chance += 1
        np.log(chance, out=chance)
        chance *= -leaving * self.leaving_shape
        return np.exp(chance, out=chance)

    def exposure(self, pace: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """A row for each stretch between `edges`, in days from tomorrow: its years, weighted by pace and age."""
        ages, early = np.arange(len(self.by_age)), min(len(self.by_age), len(pace))
        extra = (self.by_age.take(ages[:, None] + 1 + np.arange(early), mode="clip") - 1) * pace[:early]
        extra = np.c_[np.zeros(len(ages)), extra.cumsum(axis=1)].take(edges, axis=1, mode="clip")
        table = np.diff(np.r_[0, pace.cumsum()][edges] + extra).T / DAYS_PER_YEAR
        return table.clip(0).take(self.age, axis=1, mode="clip")


class Likelihood:
    """Over what may have become of each customer (columns): leaving at each quadrature node, or, last, staying."""

    def __init__(
        self, purchases: Purchases, covariates: np.ndarray, pace: np.ndarray, opening: float
    ) -> None:
        first, last = purchases.first_day, purchases.last_day
        self.purchases, self.repeats = purchases, purchases.count - 1
        self.inputs = np.vstack([np.ones(len(first)), np.exp(-first / opening), covariates])
        # The integrand falls away within a few of the customer's usual gaps, so the nodes crowd there.
        gap = (last - first + 60) / purchases.count
        reach = np.log1p((purchases.today - last) / gap)
        stretch = gap * np.exp(reach * (_NODES + 1) / 2)
        self.width = stretch * reach * _NODE_WEIGHTS / 2 / DAYS_PER_YEAR
        moment = np.vstack([last + (stretch - gap), np.full(len(first), purchases.today)])
        self.day, self.age = moment.astype(np.intp), (moment - first) / DAYS_PER_YEAR
        clock = np.cumsum(pace) / DAYS_PER_YEAR
        at_node = clock[self.day] + (moment - self.day) * np.diff(clock, append=clock[-1])[self.day]
        self.exposure = at_node - clock[first]
        # The exposure within each band of ages. It differs between nodes only for those who stopped that young.
        band_ends = clock.take(first + AGES[:, None], mode="clip") - clock[first]
        self.young = np.flatnonzero(last - first < AGES[-1])
        ends = np.minimum(self.exposure.take(self.young, axis=1), band_ends.take(self.young, axis=1)[:, None])
        self.young_bands, self.bands = np.diff(ends, axis=0), np.diff(band_ends, axis=0)
        self.bands[:, self.young] = 0

    def at(self, parameters: np.ndarray) -> Self:
        """Weigh each possibility under these parameters, which are in the order of `ParetoNBD.estimate`."""
        (log_r, log_s), steps, effects = _split(parameters)
        self.r, self.s = np.exp(log_r), np.exp(log_s)
        self.log_alpha, self.log_beta = np.array([[log_r], [log_s]]) - effects @ self.inputs
        self.factors = np.exp(np.cumsum(steps[::-1])[::-1])
        self.rate_scale = self.exposure + (np.exp(self.log_alpha) + (self.factors - 1) @ self.bands)
        self.rate_scale[:, self.young] += np.tensordot(self.factors - 1, self.young_bands, 1)
        self.leaving_scale, self.shape = np.exp(self.log_beta) + self.age, self.r + self.repeats
        self.log_rate, self.log_leaving = np.log(self.rate_scale), np.log(self.leaving_scale)
        # In place, because new arrays of this size cost more than the arithmetic.
        chance = -self.shape * self.log_rate
        chance -= self.s * self.log_leaving
        peak = chance.max(axis=0)
        chance -= peak
        np.exp(chance, out=chance)
        chance[:-1] *= self.width
        chance[:-1] /= self.leaving_scale[:-1]
        chance[:-1] *= self.s
        total = chance.sum(axis=0)
        chance /= total
        self.chance, self.log_total = chance, peak + np.log(total)
        return self

    @property
    def by_age(self) -> np.ndarray:
        return np.r_[1, self.factors.repeat(np.diff(AGES)), 1]

    def with_gradient(self, early: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A customer's gradient is the mean of each possibility's own. `early` has their repeats in each band."""
        r, s, chance, shapes = self.r, self.s, self.chance, self.r + np.arange(self.repeats.max() + 1)
        values = (gammaln(shapes) - gammaln(r))[self.repeats] + r * self.log_alpha + s * self.log_beta
        values += self.log_total + np.log(self.factors) @ early
        rate, hazard = chance / self.rate_scale * self.shape, chance / self.leaving_scale
        mean_rate = rate.sum(axis=0)
        by_alpha = r - np.exp(self.log_alpha) * mean_rate
        by_beta = s - np.exp(self.log_beta) * ((s + 1) * hazard.sum(axis=0) - hazard[-1])
        by_r = (
            (digamma(shapes) - digamma(r))[self.repeats]
            + self.log_alpha
            - np.einsum("nc,nc->c", chance, self.log_rate)
        )
        by_s = self.log_beta - np.einsum("nc,nc->c", chance, self.log_leaving) + (1 - chance[-1]) / s
        due = self.bands * mean_rate
        due[:, self.young] = np.einsum("bnc,nc->bc", self.young_bands, rate.take(self.young, axis=1))
        by_step = np.tri(len(due)) @ (early - self.factors[:, None] * due)
        by_effect = (-self.inputs[:, None] * [by_alpha, by_beta]).reshape(-1, len(values))
        return values, np.vstack([r * by_r + by_alpha, s * by_s + by_beta, by_effect, by_step])

    def expected_by_day(self, weight: np.ndarray) -> np.ndarray:
        """The repeat purchases expected of those then alive, at a pace of 1."""
        first, days = self.purchases.first_day, self.purchases.today + 1
        rate = weight * self.chance * self.shape / self.rate_scale / DAYS_PER_YEAR
        start = first + 1 + AGES[:, None]
        change = np.zeros(days + 1)
        for low, high, factor in zip(start, [*start[1:], days], [*self.factors, 1], strict=True):
            stop = np.minimum(self.day + 1, high)
            within = rate * factor * (stop > low)
            change += np.bincount(low.clip(max=days), within.sum(axis=0), days + 1)
            change -= np.bincount(stop.ravel(), within.ravel(), days + 1)
        expected = np.cumsum(change)[:days]
        return expected * (expected > 1e-9 * expected.max())


@dataclass(frozen=True)
class ParetoNBD:
    estimate: Estimate
    """Logs: those of `PRIORS`, each covariate's effects on buying and leaving, and each band's step to the next."""

    @classmethod
    def fit(
        cls, likelihood: Likelihood, weight: np.ndarray, tuning: Tuning, start: Self | None = None
    ) -> Self:
        purchases, bands = likelihood.purchases, len(AGES) - 1
        prior = np.vstack(
            [
                tempered(np.array(list(PRIORS.values())), weight.sum(), tuning.evidence),
                np.tile([0, tuning.effect], (2 * len(likelihood.inputs) - 4, 1)),
                np.tile([0, tuning.effect], (bands, 1)),
            ]
        )
        if not len(purchases):
            return cls(Estimate(*prior.T.tolist()))
        band = np.searchsorted(AGES, purchases.day - purchases.first_day[purchases.customer]) - 1
        early = np.array([purchases.total(band == number) for number in range(bands)])
        point = None if start is None else np.array(start.estimate.values)

        def search(prior: np.ndarray) -> Estimate:
            return posterior_mode(
                lambda trial: likelihood.at(trial).with_gradient(early), weight, prior, point
            )

        found = search(prior)
        # In a short history a busy spell makes everybody look alive, so a very low rate of leaving is not believed.
        least = np.log(tuning.least_leaving / max(1, (purchases.today + 1) / DAYS_PER_YEAR) + 1e-9)
        if found.values[3] < least:
            prior[3] = least, 1e-3
            held = search(prior)
            found = replace(held, errors=[*held.errors[:3], found.errors[3], *held.errors[4:]])
        return cls(found)

    @property
    def mean_rate(self) -> float:
        """A customer's purchases a year, once their first months are over."""
        return float(np.exp(self.estimate.values[2]))

    @property
    def usual_wait(self) -> float:
        """The days until an average customer either buys or leaves."""
        return float(DAYS_PER_YEAR / np.exp(self.estimate.values[2:4]).sum())

    def posterior(self, likelihood: Likelihood) -> Posterior:
        found, purchases = likelihood.at(np.array(self.estimate.values)), likelihood.purchases
        return Posterior(
            p_alive=found.chance[-1],
            rate_shape=found.shape,
            rate_scale=found.rate_scale[-1],
            leaving_shape=found.s,
            leaving_scale=found.leaving_scale[-1],
            age=purchases.today - purchases.first_day,
            by_age=found.by_age,
        )

    def parameters(self, covariates: list[str]) -> list[Parameter]:
        effects = [f"{what}: {name}" for name in covariates for what in ("purchases", "leaving")]
        steps = [f"pace_step_at_day_{age}" for age in AGES[1:]]
        rows = zip([*PRIORS, *effects, *steps], self.estimate.values, self.estimate.errors, strict=True)
        return [Parameter.from_log(*row) for row in rows]


def _split(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two shapes, the steps between bands, and a row of effects for buying and one for leaving."""
    bands = len(AGES) - 1
    return parameters[:2], parameters[-bands:], parameters[2:-bands].reshape(-1, 2).T
