import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from clv_pipeline.models.segments.kmeans import PeriodSegments
from clv_pipeline.models.segments.labelling import Buyers, Labeller, fit_in_turn
from clv_pipeline.models.segments.names import Namer
from clv_pipeline.models.segments.rfm import OUTLIER_LIMIT, LogScale

KINDS = np.array([[25, 1, 10], [1, 1, 40], [24, 5, 150], [1, 9, 900]])


def buyers(rng, size):
    """Customers of four kinds, and the segment that each should get."""
    kind = rng.integers(0, len(KINDS), size)
    rfm = KINDS[kind] * rng.lognormal(0, [0.1, 0.05, 0.2], (size, 3))
    return np.c_[rfm[:, :2].round(), rfm[:, 2]], kind + 1


@pytest.mark.parametrize("segments", [4, "elbow"])
def test_labels_keep_their_meaning_after_tiny_first_periods(segments):
    rng, model = np.random.default_rng(0), PeriodSegments(segments)
    for size in (1, 2, 5):
        model.partial_fit(buyers(rng, size)[0])
    assert not model.settled_
    for inflation, size in enumerate([400, 300, 3, 1, 500] * 8):
        rfm, kind = buyers(rng, size)
        rfm[:, 2] *= 1.05**inflation
        assert (model.partial_fit(rfm).predict(rfm) == kind).mean() > 0.98


def test_a_first_period_of_one_day_does_not_fix_the_segments():
    rng = np.random.default_rng(1)
    stub = np.c_[np.zeros(250), np.ones(250), rng.lognormal(3.7, 0.2, 250)]
    rfm, kind = buyers(rng, 1500)
    period = np.repeat([0, 1], [250, 1500])
    everyone = Buyers(period, np.arange(1750), np.r_[stub, rfm], 30)
    labeller = Labeller(dict(fit_in_turn(PeriodSegments(4), everyone)), everyone.key)
    labels = labeller.label(labeller.nearest(everyone))
    assert (labels["segment"][250:] == kind).mean() > 0.98


def test_outliers_are_tamed_not_dropped():
    rfm, kind = buyers(np.random.default_rng(2), 500)
    rfm = np.r_[rfm, [[1, 9, 1e9], [25, 1, -80]]]
    assert LogScale().updated(rfm).transform(rfm)[-2:, 2].tolist() == [OUTLIER_LIMIT, -OUTLIER_LIMIT]
    assert PeriodSegments(4).partial_fit(rfm).predict(rfm).tolist() == [*kind, 4, 1]


def test_identical_customers_make_one_segment():
    rfm = np.tile([0.0, 1, 50], (500, 1))
    model = PeriodSegments().partial_fit(rfm).partial_fit(rfm)
    assert set(model.predict(rfm)) == {1}


def test_names_describe_the_centroids_and_change_only_when_untrue():
    namer, segments, customers = Namer(), np.arange(1, 5), np.full(4, 100)
    centroids = np.array([[25, 1, 10], [25, 1, 20], [2, 2, 100], [3, 8, 270.0]])
    names = namer.names(segments, customers, centroids, np.zeros(4))
    assert [names[segment] for segment in segments] == [
        "Cooling one-order small spenders, tier 2",
        "Cooling one-order small spenders, tier 1",
        "Recent repeat medium spenders",
        "Recent frequent big spenders",
    ]
    centroids[2, 1] = 1.7
    assert namer.names(segments, customers, centroids, np.zeros(4)) == names
    centroids[2, 1] = 1.1
    assert namer.names(segments, customers, centroids, np.zeros(4))[3] == "Recent one-order medium spenders"


@given(arrays(float, (3, 6, 3), elements=st.integers(0, 4)))
def test_names_are_always_distinct(periods):
    namer = Namer()
    for centroids in periods + np.array([0, 1, -2]):
        assert (
            len(set(namer.names(np.arange(1, 7), np.ones(6), centroids, centroids[:, 0] / 4).values())) == 6
        )
