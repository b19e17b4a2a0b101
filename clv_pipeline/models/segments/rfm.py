"""The paper's two ways of making days, orders and money comparable (section 4.1)."""

from dataclasses import dataclass, field

import numpy as np

OUTLIER_LIMIT = 3.0
"""Standard deviations beyond which a customer is pulled in, so that no whale gets a segment alone."""
SMALLEST_SPREAD = 0.2
"""In log units. A measure that hardly varies is not blown up to weigh as much as the others."""
MEMORY = 30
"""Earlier periods count as up to this many customers, which steadies the scale of a tiny period."""


def _logs(rfm: np.ndarray) -> np.ndarray:
    """NaN for money where returns cancel the purchases: any offset would depend on the currency."""
    positive = rfm + np.array([1.0, 0.0, 0.0])
    return np.log(np.where(positive > 0, positive, np.nan))


@dataclass(frozen=True)
class LogScale:
    """The mean and variance of log RFM, and how many customers' worth of evidence they carry forward."""

    mean: np.ndarray = field(default_factory=lambda: np.zeros(3))
    variance: np.ndarray = field(default_factory=lambda: np.zeros(3))
    weight: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def updated(self, rfm: np.ndarray) -> "LogScale":
        """The scale of a period with these buyers."""
        logs = _logs(rfm)
        weight = self.weight + np.isfinite(logs).sum(axis=0)
        divisor = np.maximum(weight, 1)
        mean = (self.weight * self.mean + np.nansum(logs, axis=0)) / divisor
        remembered = self.weight * (self.variance + (self.mean - mean) ** 2)
        variance = (remembered + np.nansum((logs - mean) ** 2, axis=0)) / divisor
        return LogScale(mean, variance, np.minimum(weight, MEMORY))

    def transform(self, rfm: np.ndarray) -> np.ndarray:
        """Standard scores, rounded so that floating-point dust from a change of currency breaks no tie."""
        scores = (_logs(rfm) - self.mean) / np.maximum(np.sqrt(self.variance), SMALLEST_SPREAD)
        return np.fmin(np.fmax(scores, -OUTLIER_LIMIT), OUTLIER_LIMIT).round(6)  # fmax: NaN is lowest
