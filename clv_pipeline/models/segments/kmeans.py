"""K-Means for a run of periods, with segment numbers that keep their meaning (sections 2 and 4.2)."""

from typing import Literal, Self

import numpy as np
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from clv_pipeline.models.segments.rfm import LogScale
from clv_pipeline.models.threads import one_thread

ELBOW_CANDIDATES = 10
FOUNDING_BUYERS = 200
"""Segments are final once they have been drawn from this many buyers."""
LEAST_PSEUDO_COUNT = 10
"""A long-run centre weighs as much as the period's average segment, and at least this many buyers."""
MAX_ITERATIONS = 100
TOLERANCE = 1e-3


def _kmeans(points: np.ndarray, buyers: np.ndarray, k: int) -> KMeans:
    with one_thread():  # Sums taken in another order could pick another local optimum.
        return KMeans(k, n_init=10, random_state=0).fit(points, sample_weight=buyers)


def elbow(inertia: np.ndarray) -> int:
    """The k whose point lies furthest below the line that joins the curve's ends (section 2.1)."""
    if len(inertia) < 3:
        return len(inertia)
    return int(np.argmax(np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia)) + 1


class PeriodSegments:
    """Call `partial_fit` with each period's buyers in turn; `predict` then labels that period's.

    The segments are founded on the first buyers and numbered from 1 by rising spend. While those are few
    the segments are provisional, and are redrawn as buyers accumulate. Every period's K-Means starts
    from the segments' long-run centres and is pulled towards them. That ties a number to one kind of
    customer: restarting from the previous period alone lets the labels wander over the years.
    """

    def __init__(self, segments: int | Literal["elbow"] = 6) -> None:
        self.segments = segments
        self.settled_ = False
        self.scale_ = LogScale()
        self.centroids_ = np.empty((0, 3))
        self._founders = np.empty((0, 3))  # Distinct RFM rows, and beside them how many buyers had each.
        self._founder_counts = np.empty(0)
        self._drawn_from = 0

    def partial_fit(self, rfm: np.ndarray, *, whole: bool = True) -> Self:
        """Move on to the next period with buyers. One that is not `whole` cannot settle the segments."""
        rfm = rfm[np.lexsort(rfm.T)]
        self.scale_ = self.scale_.updated(rfm)
        if not self.settled_:
            self._add_founders(rfm, whole)
        self._refine(self.scale_.transform(rfm))
        return self

    def predict(self, rfm: np.ndarray) -> np.ndarray:
        """The segment with the nearest centroid (equation 1)."""
        return vq(self.scale_.transform(rfm), self.centroids_, check_finite=False)[0] + 1

    def elbow_curve(self) -> np.ndarray:
        """The founders' mean squared distance to their centroid, for k = 1, 2, ..."""
        points, buyers = self._founding_points()
        candidates = range(1, min(ELBOW_CANDIDATES, len(points)) + 1)
        return np.array([_kmeans(points, buyers, k).inertia_ for k in candidates]) / buyers.sum()

    def _add_founders(self, rfm: np.ndarray, whole: bool) -> None:
        counts = np.r_[self._founder_counts, np.ones(len(rfm))]
        self._founders, self._founder_counts = _distinct(np.r_[self._founders, rfm], counts)
        distinct = len(self._founders)
        needed = ELBOW_CANDIDATES if self.segments == "elbow" else self.segments
        self.settled_ = whole and int(counts.sum()) >= FOUNDING_BUYERS and distinct >= needed
        lacks_segments = self._drawn_from < min(needed, distinct)
        if self.settled_ or lacks_segments or distinct >= 2 * self._drawn_from:
            self._draw_segments()
            self._drawn_from = distinct

    def _founding_points(self) -> tuple[np.ndarray, np.ndarray]:
        scale = LogScale().updated(self._founders.repeat(self._founder_counts.astype(int), axis=0))
        return _distinct(scale.transform(self._founders), self._founder_counts)

    def _draw_segments(self) -> None:
        points, buyers = self._founding_points()
        wanted = elbow(self.elbow_curve()) if self.segments == "elbow" else self.segments
        k = min(max(wanted, len(self.centroids_)), len(points))  # A number once given out stays in use.
        centres = _kmeans(points, buyers, k).cluster_centers_.round(6)
        recency, frequency, monetary = centres.T
        self._centres = centres[np.lexsort((-recency, frequency, monetary))]
        self._members = np.full(k, float(LEAST_PSEUDO_COUNT))

    def _refine(self, points: np.ndarray) -> None:
        """Lloyd's steps 3 to 5 of section 2, with each long-run centre as one more, heavy member."""
        k = len(self._centres)
        pseudo_count = max(LEAST_PSEUDO_COUNT, len(points) / k)
        centroids = self._centres
        for _ in range(MAX_ITERATIONS):
            nearest = vq(points, centroids, check_finite=False)[0]
            members = np.bincount(nearest, minlength=k)
            sums = np.array([np.bincount(nearest, measure, k) for measure in points.T]).T
            previous, centroids = (
                centroids,
                (sums + pseudo_count * self._centres) / (members + pseudo_count)[:, None],
            )
            if np.abs(centroids - previous).max() < TOLERANCE:
                break
        self.centroids_ = centroids
        self._centres = (self._members[:, None] * self._centres + sums) / (self._members + members)[:, None]
        self._members = self._members + members


def _distinct(rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, index = np.unique(rows, axis=0, return_inverse=True)
    return distinct, np.bincount(index, counts)
