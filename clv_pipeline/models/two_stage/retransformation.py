"""Profit to its logarithm and back: equation 5, and the correction of its bias."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from clv_pipeline.errors import NotEnoughData


def log_profit(profit: np.ndarray) -> np.ndarray:
    """Stage 2's target. A loss counts as nothing here, and comes back in through `Retransformation.factor`."""
    return np.asarray(np.log1p(np.maximum(profit, 0)))


def unlog(mean: np.ndarray, variance: float) -> np.ndarray:
    """Equation 5: the mean of Y when log(Y + 1) is normal."""
    return np.asarray(np.expm1(mean + variance / 2))


class Retransformation(BaseModel):
    """Equation 5 times a factor, which is near 1 if the errors in log profit are normal with one variance."""

    variance: float
    ceiling: float
    """The largest log profit seen. No prediction goes above it."""
    factor: float = 1.0

    def apply(self, scored: np.ndarray) -> np.ndarray:
        return self.factor * unlog(np.clip(scored, 0, self.ceiling), self.variance)

    def corrected(self, scored: np.ndarray, probability: np.ndarray, profit: np.ndarray) -> Self:
        """With the factor that makes expected profit add up to actual profit, net of losses and refunds."""
        expected = probability @ self.apply(scored)
        if min(profit.sum(), expected) <= 0:
            raise NotEnoughData("customers made no profit overall in the two-stage model's prediction window")
        return self.model_copy(update={"factor": float(self.factor * profit.sum() / expected)})
