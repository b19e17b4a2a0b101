"""The search that fits every part of the forecast."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize

LogLikelihood = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the parameters to each observation's log-likelihood, and its gradient with a row per parameter."""


@dataclass(frozen=True)
class Estimate:
    values: list[float]
    errors: list[float]
    """Standard errors."""
    converged: bool = True


@dataclass(frozen=True)
class Parameter:
    """A row of `model_parameters`, with the 80% interval."""

    name: str
    value: float
    low: float
    high: float

    @classmethod
    def from_log(cls, name: str, value: float, error: float, unit: float = 1.0) -> "Parameter":
        return cls(name, *(unit * np.exp(value + error * np.array([0, -1.2816, 1.2816]))).tolist())


def posterior_mode(
    log_likelihood: LogLikelihood, weight: np.ndarray, prior: np.ndarray, start: np.ndarray | None = None
) -> Estimate:
    """`prior` has a normal's mean and standard deviation for each parameter, so one customer gets an answer too.

    The search runs in coordinates in which the gradients' own scatter is round, and renews them as it goes.
    """
    mean, spread = prior.T
    point = mean if start is None else start

    @lru_cache(maxsize=1)  # each round starts where the last one ended
    def at(values: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        return log_likelihood(np.array(values))

    def loss(step: np.ndarray, origin: np.ndarray, axes: np.ndarray) -> tuple[float, np.ndarray]:
        trial = origin + axes @ step
        inside = trial.clip(mean - 20, mean + 20)  # a line search can overshoot until exp() overflows
        values, gradients = at(tuple(inside))
        z = (trial - mean) / spread
        return z @ z / 2 - weight @ values, axes.T @ (z / spread - (gradients @ weight) * (inside == trial))

    for _ in range(12):
        gradients = at(tuple(point))[1]
        scatter, directions = np.linalg.eigh((gradients * weight) @ gradients.T * np.outer(spread, spread))
        axes = spread[:, None] * directions / np.sqrt(1 + scatter.clip(0))
        options = {"maxiter": 15, "gtol": 0.02, "ftol": 0}
        found = minimize(loss, np.zeros(len(mean)), (point, axes), "L-BFGS-B", jac=True, options=options)
        point, slope = point + axes @ found.x, np.abs(found.jac).max()
        if slope <= 0.02:  # of a standard error
            break
    return Estimate(point.tolist(), np.linalg.norm(axes, axis=1).tolist(), bool(slope < 1))


def tempered(prior: np.ndarray, customers: float, evidence: float) -> np.ndarray:
    """The prior, narrowed so that the customers outweigh it no more than `evidence` of them would."""
    return prior / [1, np.sqrt(1 + customers / evidence)]
