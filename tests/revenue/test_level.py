from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from clv_pipeline.models.level.course import Course
from clv_pipeline.models.level.trading import Event, Trading
from clv_pipeline.models.revenue.projection import _of_blend
from clv_pipeline.models.revenue.replay import width
from clv_pipeline.models.revenue.stream import bounds
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import day_number

DAYS = pd.date_range("2021-01-01", "2025-12-31")
FIRST, TUNING = day_number(date(2021, 1, 1)), Tuning()


def next_year(rates, trading=None, priors=TUNING.revenue):
    past = np.random.default_rng(0).poisson(rates).astype(float)
    course = Course.fit(FIRST, past, np.ones(len(past)), trading or Trading(), priors)
    return pd.Series(course.daily(FIRST + len(past), FIRST + len(past) + 364), DAYS[len(past) :][:365])


def event(first, last, name):
    return Event(day_number(date.fromisoformat(first)), day_number(date.fromisoformat(last)), name)


def test_a_steady_flow_continues():
    assert next_year(np.full(730, 10)).mean() == approx(10, rel=0.07)


@pytest.mark.parametrize("growth", [0.6, 1.6])
def test_a_long_trend_continues_and_is_no_season(growth):
    rates = 50 * growth ** (np.arange(1095 + 365) / 365)
    ahead = next_year(rates[:1095])
    assert ahead.mean() == approx(rates[1095:].mean(), rel=0.1)
    assert (ahead.iloc[-1] > ahead.iloc[0]) == (growth > 1)


def test_a_peak_seen_once_is_not_growth():
    rates = 100 * np.array([1, 1, 1, 1, 1, 1, 1, 1, 1.3, 1.6, 2, 1.8])[DAYS[:365].month - 1]
    assert next_year(rates)[:181].mean() == approx(100, rel=0.15)


def test_a_launch_is_neither_a_season_nor_growth():
    ahead = next_year(100 * (1 - np.exp(-np.arange(455) / 45)))
    assert ahead.resample("MS").mean().tolist() == approx([100] * 12, rel=0.15)


def test_a_peak_is_believed_more_when_it_repeats():
    may = DAYS[:1095].month == 5
    assert next_year(np.where(may, 200, 100))["2024-05"].mean() == approx(200, rel=0.08)
    assert next_year(np.where(may & (DAYS[:1095].year == 2023), 200, 100))["2024-05"].mean() < 135


@pytest.mark.parametrize("days", [1065, 1066, 1080, 1095])
def test_one_freak_day_at_the_end_moves_nothing(days):
    assert next_year(np.r_[np.full(days - 1, 50), 1500]).mean() == approx(50, rel=0.06)


def test_a_lasting_step_is_followed():
    assert next_year(np.r_[np.full(850, 100), np.full(245, 50)]).mean() == approx(50, rel=0.2)


def test_first_sightings_keep_falling_as_old_customers_run_out():
    rates = 600 / (np.arange(730) + 15) ** 0.8
    assert next_year(rates[:365], priors=TUNING.arrivals).mean() == approx(rates[365:].mean(), rel=0.25)


def test_a_straggler_does_not_revive_arrivals_that_have_stopped():
    assert (
        next_year(np.r_[np.full(90, 250), np.zeros(200), 1, np.zeros(10)], priors=TUNING.arrivals).sum() < 250
    )


def test_a_closure_is_no_fall():
    rates = np.r_[np.full(640, 10), np.zeros(60), np.full(30, 10)]
    assert next_year(rates, Trading([(FIRST + 640, FIRST + 699)])).mean() == approx(10, rel=0.07)


def test_days_without_trade_get_no_forecast():
    ahead = next_year(
        np.where((DAYS.day_of_week == 6) | ((DAYS.month == 12) & (DAYS.day > 23)), 0, 30)[: 730 + 343]
    )
    is_shut = (ahead.index.day_of_week == 6) | ((ahead.index.month == 12) & (ahead.index.day > 23))
    assert ahead[is_shut].mean() < 1.5
    assert ahead[~is_shut].mean() == approx(30, rel=0.1)


def test_a_planned_promotion_does_what_its_kind_did():
    past = [event("2021-03-08", "2021-03-21", "Spring Sale 2021"), event("2022-10-03", "2022-10-09", "Flyer")]
    planned = [
        event("2023-04-03", "2023-04-16", "spring sale 2023"),
        event("2023-07-03", "2023-07-09", "Radio"),
    ]
    rates = pd.Series(50.0, DAYS[:730])
    rates["2021-03-08":"2021-03-21"], rates["2022-10-03":"2022-10-09"] = 150, 60
    ahead = next_year(rates, Trading([], past + planned))
    assert [ahead["2023-03"].mean(), ahead["2023-04-03":"2023-04-16"].mean()] == approx([50, 150], rel=0.08)
    assert ahead["2023-07-03":"2023-07-09"].mean() == approx(120, rel=0.1)


@pytest.mark.parametrize(
    ("name", "closed"),
    [
        ("Closed for refit", True),
        ("Lockdown", True),
        ("Closing-down sale", False),
        ("Enclosed voucher", False),
    ],
)
def test_an_events_name_says_whether_it_is_a_closure(name, closed):
    assert Event(0, 0, name).is_closure == closed


def test_a_silence_becomes_less_likely_to_end_unless_it_was_declared():
    chances = [Trading([(0, days)]).chance_of_reopening(days, TUNING) for days in (20, 180, 730)]
    assert chances[0] > 0.95 > chances[1] > 0.1 > chances[2]
    assert Trading([(0, 730)], [Event(0, 800, "Closed")]).chance_of_reopening(730, TUNING) == 1


def test_ranges_follow_the_replayed_errors_the_more_there_are():
    def sized(miss, tests):
        return width(
            pd.DataFrame({"cutoff": range(tests), "total": 100, "actual": 100 + miss, "error": 0.1}), TUNING
        )

    assert sized(1, 8) < sized(1, 2) < sized(1, 0) == 1 < sized(30, 2) < sized(30, 8)


def test_a_blend_is_surer_than_its_two_forecasts_only_over_months_in_which_they_agree():
    def variance(months, gap):
        each = np.full((months, months), 0.01)
        return _of_blend(each, each, np.full(months, 0.5), np.full(months, gap), 0.7).mean()

    assert variance(1, 0) == approx(0.01)
    assert 0.0075 < variance(36, 0) < variance(12, 0) < 0.009
    assert variance(12, 0.4) == approx(variance(12, 0) + 0.2**2)


@given(st.floats(0, 1e12), st.floats(0, 10), st.floats(1e-3, 1))
def test_bounds_hold_the_forecast_and_are_never_negative(total, error, chance):
    forecast, low, high = bounds(total, error, chance)
    assert 0 <= low <= forecast <= high < np.inf
