"""Telling a season from growth, lasting steps and passing shocks, in a short and noisy monthly series.

On a log scale the series is a Gaussian process, the sum of those parts and of known sampling noise. The size of
each part is unknown, so the estimate is averaged over draws from their priors, each weighted by its marginal
likelihood. A peak seen once is thus mostly put down to chance, and one that repeats is kept in full.

statsmodels' structural models take neither priors nor a noise for each month, which a year of history needs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from clv_pipeline.models.tuning import Priors

# Evenly spread normal draws for the nine priors.
_DRAWS = ndtri((np.arange(1, 161)[:, None] * 1.0757660660868371 ** -np.arange(1.0, 10) + 0.5) % 1)
# The forecast is averaged over this many of them, the likeliest.
KEPT_DRAWS = 24


@dataclass(frozen=True, eq=False)
class Levels:
    """Per month, past and future, on a log scale."""

    level: np.ndarray
    covariance: np.ndarray


def smooth(first: int, level: np.ndarray, noise: np.ndarray, priors: Priors) -> Levels:
    """From month number `first` on. `noise` is the variance of each `level`, and infinite for a month not seen."""
    seen = np.flatnonzero(np.isfinite(noise))
    medians, spreads = np.array(priors.sizes).T
    # A business whose months have all been alike is unlikely to have a peak.
    moved = np.sqrt(max(level[seen].var() - np.median(noise[seen]), 0))
    shape = np.take(priors.peak_shape, first + np.arange(len(level)), mode="wrap")
    peak = priors.usual_peak * min(moved / priors.season[0], 1) * shape
    level = level - peak
    centre = np.average(level[seen], weights=1 / (noise[seen] + priors.irregular[0] ** 2))
    y, errors = level[seen] - centre, np.diag(noise[seen])

    # The first draws reach far, for odd businesses. The second gather where the first found the evidence.
    middle, reach = np.zeros(len(medians)), np.full(len(medians), 1.5)
    for _ in range(2):
        z = middle + reach * _DRAWS
        draws = medians * np.exp(spreads * z)
        evidence = _log_density(y, _covariance(first, seen, seen, draws, priors) + errors)
        weight = softmax(evidence + (_DRAWS**2 - z**2).sum(axis=1) / 2)
        middle = weight @ z
        reach = np.sqrt(weight @ (z - middle) ** 2 + 0.5)

    likely = np.argsort(-weight, kind="stable")[:KEPT_DRAWS]
    weight, draws = weight[likely] / weight[likely].sum(), draws[likely]
    prior = _covariance(first, np.arange(len(level)), seen, draws, priors)
    gain = prior[:, :, seen] @ np.linalg.inv(prior[:, seen][:, :, seen] + errors)
    means = gain @ y
    mean = weight @ means
    apart = means - mean
    covariance = np.tensordot(weight, prior - gain @ prior[:, seen], 1) + (apart.T * weight) @ apart
    if len(seen) >= priors.anniversary_months:
        missed = np.zeros(seen[-1] + 1)
        missed[seen] = (y - mean[seen]).clip(-1, 1)
        again = priors.anniversary * (missed[-12:] - missed[-12:].mean())
        mean[len(missed) :] += np.resize(again, len(level) - len(missed))
    return Levels(centre + peak + mean, covariance)


def _log_density(y: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    factors, whitened = np.linalg.cholesky(covariances), np.empty(covariances.shape[:2])
    for row in range(len(y)):  # NumPy has no triangular solve for a stack of matrices
        known = np.einsum("ij,ij->i", factors[:, row, :row], whitened[:, :row])
        whitened[:, row] = (y[row] - known) / factors[:, row, row]
    return -(whitened**2).sum(axis=1) / 2 - np.log(np.einsum("ijj->ij", factors)).sum(axis=1)


def _covariance(
    first: int, months: np.ndarray, seen: np.ndarray, draws: np.ndarray, priors: Priors
) -> np.ndarray:
    """A matrix for each draw."""
    season, year_end, shock, walk, growth, _, settling, irregular, launch = draws.T[:, :, None] ** 2
    apart, tau, today = np.abs(np.subtract.outer(months, months)), draws[:, 5:6], seen[-1]
    lags = np.arange(apart.max() + abs(months - today).max() + 1)
    # Part of a month's season is shared with its neighbours. The twelve sum to zero, and change over the years.
    alike = np.exp(-2 * (np.sin(np.pi * np.arange(12) / 12) / priors.season_length_scale) ** 2)
    pattern = priors.smooth_season * alike + (1 - priors.smooth_season) * (np.arange(12) == 0)
    pattern = ((pattern - pattern.mean()) / (pattern[0] - pattern.mean()))[lags % 12]
    pattern *= np.exp(-lags / priors.season_months)
    # The variance of the change over each lag: of a random walk, and of a rate of growth that fades.
    change = walk * lags + growth * 2 * tau * (lags / 12 + tau * np.expm1(-lags / 12 / tau))
    # A shock has a part that is gone with its month, and one that takes some months to pass.
    passing = (irregular + shock) * (lags == 0) + shock * priors.shock_persistence**lags
    by_lag = season * pattern + passing - change / 2
    from_today = change[:, abs(months - today)] / 2 + 2  # the constant leaves the mean level free
    peak, age = np.take(priors.peak_shape, first + months, mode="wrap"), np.log((months + 1) / (today + 1))
    early = np.exp(-(months - seen[0]).clip(0) / priors.launch_months)
    shapes = [np.outer(peak, peak) * alike[apart % 12], np.outer(age, age), np.minimum.outer(early, early)]
    covariance = np.tensordot(np.c_[year_end, settling, launch], np.array(shapes), 1)
    covariance += by_lag.take(apart, axis=1)
    covariance += from_today[:, :, None]
    covariance += from_today[:, None, :]
    return covariance
