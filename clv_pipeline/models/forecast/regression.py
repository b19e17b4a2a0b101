"""Ridge regressions that adjust an existing forecast, which they take as an offset."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import expit

from clv_pipeline.models.forecast.features import Features

PRIOR_EFFECTS = 4
"""The well-measured effects that the prior spread counts for."""


@dataclass(frozen=True)
class Term:
    """One feature's effect on a log or on log odds. It stops at the edges of what it was learned from."""

    coefficient: float
    centre: float
    low: float
    high: float

    def effect(self, values: np.ndarray) -> np.ndarray:
        return self.coefficient * (values.clip(self.low, self.high) - self.centre)


@dataclass(frozen=True)
class Adjustment:
    terms: dict[str, Term] = field(default_factory=dict)
    intercept: float = 0.0

    @classmethod
    def fit(
        cls,
        features: Features,
        actual: np.ndarray,
        offset: np.ndarray,
        weight: np.ndarray,
        spread: float,
        trust: float,
    ) -> Self:
        """A logistic regression if `actual` is boolean, or else a Poisson one. Its effects are scaled by `trust`.

        The penalty follows the size of the effects found (MacKay's rule), so a forecast that was right is left
        nearly alone. For a given penalty the loss is convex, and Newton's steps are capped so as not to overshoot.
        scikit-learn's linear models take no offset.
        """
        rows = np.flatnonzero(weight > 1e-6)
        if not len(rows):
            return cls()
        actual, offset, weight = actual[rows], offset[rows], weight[rows]
        inputs = np.array([*(values[rows] for values in features.values()), np.ones(len(rows))])
        low, high = inputs.min(axis=1), inputs.max(axis=1)

        def moments(score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mean = expit(score) if actual.dtype == bool else np.exp(score)
            return mean, weight * (mean * (1 - mean) if actual.dtype == bool else mean)

        centres = np.r_[np.average(inputs[:-1], axis=1, weights=moments(offset)[1]), 0]
        inputs -= centres[:, None]
        coefficients, penalty = np.zeros(len(inputs)), np.r_[np.full(len(features), spread**-2), 1]
        for _ in range(50):
            mean, information = moments(offset + coefficients @ inputs)
            slope = inputs @ (weight * (actual - mean)) - penalty * coefficients
            covariance = np.linalg.inv((inputs * information) @ inputs.T + np.diag(penalty))
            step = covariance @ slope
            coefficients += step / max(1, np.abs(step).max())
            determined = (1 - penalty * covariance.diagonal())[:-1].sum()
            penalty[:-1] = (determined + PRIOR_EFFECTS) / (
                coefficients[:-1] @ coefficients[:-1] + PRIOR_EFFECTS * spread**2
            )
            if np.abs(step).max() < 1e-3:
                break
        *terms, (intercept, *_) = np.c_[trust * coefficients, centres, low, high].tolist()
        return cls({name: Term(*term) for name, term in zip(features, terms, strict=True)}, intercept)

    def effect(self, features: Features) -> np.ndarray | float:
        """A term whose feature is not given has none."""
        return self.intercept + sum(
            term.effect(features[name]) for name, term in self.terms.items() if name in features
        )
