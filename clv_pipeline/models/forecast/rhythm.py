"""A shopper's own rhythm: their gaps between purchases, taken to be log-normal, with the latest counting most."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from clv_pipeline.models.forecast.purchases import Purchases

# A habit of buying in one month also says something of the months on either side.
NEIGHBOUR_SHARE = 0.15


class Rhythm:
    def __init__(self, purchases: Purchases) -> None:
        gaps = np.log(np.diff(purchases.day, prepend=0).clip(1))
        back = purchases.last_row[purchases.customer] - np.arange(len(gaps))
        weight = purchases.is_repeat * (0.85 ** np.arange(back.max(initial=0) + 1))[back]
        count = purchases.total(weight)
        self.mean, self.known = purchases.total(weight * gaps) / count.clip(1), count / (count + 1)
        # It starts near that of buying at random, and takes several even gaps to bring down.
        self.variance = (purchases.total(weight * gaps**2) - count * self.mean**2 + 1) / count.clip(1)
        self.spread = np.sqrt(self.variance * (1 + 1 / count.clip(1)))
        self.silence = purchases.today - purchases.last_day

    def features(self, days: int) -> dict[str, np.ndarray]:
        now, later = self._log_survival(1), self._log_survival(1 + days)
        return {
            "regular": self.known * -np.log(self.variance).clip(-2, 2),
            "overdue": self.known * np.log1p(-now).clip(max=3),
            "falls_due": self.known * np.log(0.02 - np.expm1(later - now)),
        }

    def wait(self, at_random: np.ndarray) -> np.ndarray:
        """The median days to the next purchase: between those of buying at random, and those of this rhythm."""
        own = np.exp(self.mean - self.spread * ndtri_exp(self._log_survival(0.5) - np.log(2))) - self.silence
        return at_random + (own - at_random) * (1 - self.variance).clip(0)

    def _log_survival(self, days: float) -> np.ndarray:
        return log_ndtr((self.mean - np.log(self.silence + days)) / self.spread)


def blurred(by_month: np.ndarray) -> np.ndarray:
    """Twelve months along the last axis, each sharing with its neighbours."""
    own = np.eye(12)
    neighbours = np.roll(own, 1, axis=0) + np.roll(own, -1, axis=0)
    return by_month @ ((1 - 2 * NEIGHBOUR_SHARE) * own + NEIGHBOUR_SHARE * neighbours)
