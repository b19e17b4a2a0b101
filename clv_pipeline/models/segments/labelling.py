"""Segments for every buyer of every period."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clv_pipeline.models.segments.kmeans import PeriodSegments
from clv_pipeline.models.segments.markov import NEW

Labelled = tuple[int, np.ndarray, np.ndarray, np.ndarray]
"""A period, its rows, and per row the customer's position and their segment."""


@dataclass(frozen=True)
class Buyers:
    """One row per period and customer with a purchase in it, in any order."""

    period: np.ndarray
    """Consecutive periods have consecutive numbers, from 0."""
    key: np.ndarray
    """A hash of the customer's id."""
    rfm: np.ndarray
    period_days: float

    def by_period(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each period that has buyers, oldest first, with its rows."""
        rows = np.split(np.argsort(self.period, kind="stable"), np.cumsum(np.bincount(self.period)))
        return ((period, own) for period, own in enumerate(rows) if len(own))


def fit_in_turn(model: PeriodSegments, sample: Buyers) -> Iterator[tuple[int, PeriodSegments]]:
    """Fit each period, and yield it with a copy of the model as it then stands."""
    for period, rows in sample.by_period():
        rfm = sample.rfm[rows]
        # An export that starts late in its first period shows neither typical recency nor frequency.
        starts_late = not len(model.centroids_) and rfm[:, 0].max() < sample.period_days / 2
        yield period, deepcopy(model.partial_fit(rfm, whole=not starts_late))


class Labeller:
    """Labels batches of whole periods, oldest first, remembering each customer's last state between them."""

    def __init__(self, models: Mapping[int, PeriodSegments], keys: np.ndarray) -> None:
        """`keys` lists every customer once."""
        self._models, self._keys = models, np.sort(keys)
        self._last_period = np.full(len(keys), -1, dtype=np.int16)
        self._last_segment = np.full(len(keys), NEW, dtype=np.int8)

    def nearest(self, buyers: Buyers) -> list[Labelled]:
        """Each period's rows with their segments. This remembers nothing, so batches can go side by side."""
        customer = np.searchsorted(self._keys, buyers.key)
        return [
            (period, rows, customer[rows], self._models[period].predict(buyers.rfm.take(rows, axis=0)))
            for period, rows in buyers.by_period()
        ]

    def label(self, periods: list[Labelled]) -> pd.DataFrame:
        """For each row: its segment, and the customer's state one period before, or `NEW`."""
        segment, previous = np.empty((2, sum(len(rows) for _, rows, *_ in periods)), dtype=np.int8)
        for period, rows, who, nearest in periods:
            before = self._last_segment[who]
            previous[rows] = np.where((before == NEW) | (self._last_period[who] == period - 1), before, 0)
            segment[rows], self._last_segment[who], self._last_period[who] = nearest, nearest, period
        return pd.DataFrame({"segment": segment, "previous_segment": previous})
