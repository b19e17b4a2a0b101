"""Segments and scores for every buyer of every period."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clv_pipeline.models.segments.kmeans import PeriodSegments
from clv_pipeline.models.segments.markov import NEW
from clv_pipeline.models.segments.rfm import quintile_scores

FITTED_BUYERS = 3000
"""Each period's K-Means sees at most this many buyers: those with the smallest keys."""


@dataclass(frozen=True)
class Buyers:
    """One row per period and customer with a purchase in it, in any order."""

    period: np.ndarray
    """Consecutive periods have consecutive numbers, from 0."""
    key: np.ndarray
    """A hash of the customer's id."""
    rfm: np.ndarray
    period_days: float


def fit_in_turn(model: PeriodSegments, buyers: Buyers) -> Iterator[np.ndarray]:
    """Fit each period that has buyers, oldest first, and yield its rows while the model stands at it."""
    order = np.argsort(buyers.period, kind="stable")
    by_period = np.split(order, np.cumsum(np.bincount(buyers.period)))
    for rows in filter(len, by_period):
        size = min(FITTED_BUYERS, len(rows))
        sample = buyers.rfm[rows[np.argpartition(buyers.key[rows], size - 1)[:size]]]
        # An export that starts late in its first period shows neither typical recency nor frequency.
        starts_late = not len(model.centroids_) and sample[:, 0].max() < buyers.period_days / 2
        model.partial_fit(sample, whole=not starts_late)
        yield rows


class Labeller:
    """Labels batches of whole periods, oldest first, remembering each customer's last state between them."""

    def __init__(self, model: PeriodSegments, keys: np.ndarray) -> None:
        """`keys` lists every customer once."""
        self._model, self._customers = model, pd.Index(keys)
        self._last_period = np.full(len(keys), -1, dtype=np.int16)
        self._last_segment = np.full(len(keys), NEW, dtype=np.int8)

    def label(self, buyers: Buyers) -> pd.DataFrame:
        """For each row: its segment, the customer's state one period before (or `NEW`), and quintile scores."""
        customer = self._customers.get_indexer(buyers.key)
        segment, previous = np.empty((2, len(customer)), dtype=np.int8)
        scores = np.empty((len(customer), 3), dtype=np.int8)
        for rows in fit_in_turn(self._model, buyers):
            who, rfm, period = customer[rows], buyers.rfm.take(rows, axis=0), buyers.period[rows[0]]
            before = self._last_segment[who]
            previous[rows] = np.where((before == NEW) | (self._last_period[who] == period - 1), before, 0)
            segment[rows] = self._last_segment[who] = self._model.predict(rfm)
            self._last_period[who] = period
            scores[rows] = quintile_scores(rfm)
        labels = pd.DataFrame(scores, columns=["recency_score", "frequency_score", "monetary_score"])
        return labels.assign(segment=segment, previous_segment=previous)
