"""Maximum likelihood and standard errors.

The search runs over each beta distribution's mean (as log-odds) and concentration (as a log). The data
fix the two almost independently, and "everybody is alike" or "nobody leaves" is then the end of one axis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from clv_pipeline.models.bgbb.likelihood import Likelihood
from clv_pipeline.models.bgbb.parameters import Parameters

BOUNDS = np.array([(-25.0, 25.0), (-14.0, 14.0)] * 2)
NO_DROPOUT = np.array([BOUNDS[2, 0], BOUNDS[3, 1]])
MOST_STEPS = 500
# A fit has converged when no direction within the bounds is steeper than this, per customer.
FLAT = 1e-4
# Log-likelihoods per customer that differ by less than this are equal.
TIE = 1e-7
# Half the 95% point of chi-squared with two degrees of freedom.
SIGNIFICANT_GAIN = 3.0
# Two periods give four cells, too few for four parameters.
FEWEST_PERIODS = 3
# Less curvature than this leaves a parameter unknown to within a factor of exp(10).
LEAST_INFORMATION = 0.01


class Fit(NamedTuple):
    parameters: Parameters
    standard_errors: dict[str, float | None]
    log_likelihood: float
    converged: bool
    dropout_estimable: bool


class _Objective:
    """The negative log-likelihood per customer at a point of the search, with its gradient."""

    def __init__(self, likelihood: Likelihood, shares: np.ndarray) -> None:
        self._likelihood, self._shares = likelihood, shares

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = _parameters(point)
        value, gradient = self._likelihood.total_and_gradient(parameters, self._shares)
        return -value, -gradient @ _jacobian(parameters)

    def descend(self, start: np.ndarray, bounds: np.ndarray) -> tuple[float, np.ndarray]:
        options = {"ftol": 1e-14, "gtol": 1e-8, "maxiter": MOST_STEPS, "maxcor": 20}
        result = minimize(self, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return result.fun, result.x

    def is_flat(self, point: np.ndarray) -> bool:
        step = np.clip(point - self(point)[1], *BOUNDS.T) - point
        return bool(np.abs(step).max() < FLAT)

    def curvature(self, point: np.ndarray, step: float = 1e-4) -> np.ndarray:
        rows = np.array([self(point + move)[1] - self(point - move)[1] for move in step * np.eye(4)])
        return (rows + rows.T) / (4 * step)


def maximise(
    x: np.ndarray, t_x: np.ndarray, n: np.ndarray, customers: np.ndarray, closed: Sequence[int] = ()
) -> Fit:
    """Fit the model, and test it against the same model without drop-out, which wins a tie."""
    total = customers.sum()
    objective = _Objective(Likelihood(x, t_x, n, closed), customers / total)
    rate = (customers @ x + 0.5) / (customers @ n + 1)

    immortal_bounds = np.vstack([BOUNDS[:2], np.column_stack([NO_DROPOUT, NO_DROPOUT])])
    immortal_loss, immortal = objective.descend(np.r_[logit(rate), 1, NO_DROPOUT], immortal_bounds)
    # Silence has two explanations, each of which can be a local optimum: slow buying, and leaving early.
    slow_buying = np.r_[immortal[0], 1, -np.log1p(n.max()), 1]
    leaving_early = np.r_[immortal[0] + 1, 4, 0, -1]
    fits = [objective.descend(start, BOUNDS) for start in (slow_buying, leaving_early)]
    loss, point = min(fits, key=lambda fit: fit[0])
    if loss > immortal_loss - TIE:
        loss, point = immortal_loss, immortal

    return Fit(
        parameters=_parameters(point),
        standard_errors=_standard_errors(point, total * objective.curvature(point)),
        log_likelihood=float(-total * loss),
        converged=objective.is_flat(point),
        dropout_estimable=bool(
            n.max() >= FEWEST_PERIODS and total * (immortal_loss - loss) > SIGNIFICANT_GAIN
        ),
    )


def _standard_errors(point: np.ndarray, information: np.ndarray) -> dict[str, float | None]:
    """From the observed information. A parameter that the data leave open, or push to a limit, has none."""
    errors: dict[str, float | None] = dict.fromkeys(Parameters._fields)
    known = (np.diag(information) > LEAST_INFORMATION) & (BOUNDS[:, 0] < point) & (point < BOUNDS[:, 1])
    information = information[np.ix_(known, known)]
    if np.all(np.linalg.eigvalsh(information) > LEAST_INFORMATION):
        for name, slopes in zip(Parameters._fields, _jacobian(_parameters(point)), strict=True):
            if not slopes[~known].any():
                errors[name] = float(np.sqrt(slopes[known] @ np.linalg.solve(information, slopes[known])))
    return errors


def _parameters(point: np.ndarray) -> Parameters:
    shares = expit(point[[0, 0, 2, 2]] * [1, -1, 1, -1])
    return Parameters(*(shares * np.exp(point[[1, 1, 3, 3]])).tolist())


def _jacobian(parameters: Parameters) -> np.ndarray:
    """The derivative of each parameter (rows) by each coordinate of the search (columns)."""
    alpha, beta, gamma, delta = parameters
    buying, leaving = alpha * beta / (alpha + beta), gamma * delta / (gamma + delta)
    return np.array(
        [[buying, alpha, 0, 0], [-buying, beta, 0, 0], [0, 0, leaving, gamma], [0, 0, -leaving, delta]]
    )
