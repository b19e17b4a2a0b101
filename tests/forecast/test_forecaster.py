from copy import copy
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from pytest import approx

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.backtest import later_revenue
from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.models.simulate import Shop
from clv_pipeline.periods import DAY, MONTH, QUARTER, WEEK, YEAR, Span, day_number
from tests.forecast.support import backtest, forecast, history_of

HALF_YEAR = Span(6, "month")


@pytest.fixture(scope="module")
def whole():
    return History.from_sales(Shop().sales())


@pytest.fixture(scope="module")
def history(whole):
    return whole.until(date(2024, 6, 30))


@pytest.fixture(scope="module")
def fitted(history):
    return Forecaster().fit(history, HALF_YEAR)


def test_it_beats_the_baseline_and_a_model_without_seasons_on_later_sales(whole):
    results = backtest(whole, QUARTER)
    mean = results.assign(miss=results.total_error.abs()).groupby("model")[["rmse", "miss"]].mean()
    assert mean.rmse["forecast"] < 0.9 * mean.rmse["same_as_last_time"]
    assert mean.miss["forecast"] < min(0.15, mean.miss["bgbb"])


def test_p_purchase_is_calibrated_on_later_sales(whole, history, fitted):
    bought = whole.total(whole.is_purchase, after=history.end)[whole.known_by(history.end)] > 0
    rows = fitted.predict(history).assign(bought=bought)
    fifths = rows.groupby(pd.qcut(rows.p_purchase, 5)).mean()
    assert fifths.p_purchase.to_numpy() == approx(fifths.bought.to_numpy(), abs=0.08)


def test_the_range_is_calibrated_on_later_sales(whole, history, fitted):
    rows = fitted.predict(history).assign(spent=later_revenue(whole, history.end, HALF_YEAR))
    assert (rows.revenue_p90 > 0).equals(rows.p_purchase > 0.1)
    assert (rows.revenue_p10 > 0).equals(rows.p_purchase > 0.9)
    assert (rows.spent > rows.revenue_p90)[rows.revenue_p90 > 0].mean() == approx(0.1, abs=0.04)
    assert (rows.spent < rows.revenue_p10)[rows.revenue_p10 > 0].mean() == approx(0.1, abs=0.06)


def test_one_time_buyers_fade(history, fitted):
    once = history.purchases == 1
    by_arrival = fitted.predict(history).p_alive[once].iloc[np.argsort(history.day[history.first_row][once])]
    assert by_arrival.iloc[:50].max() < 0.2 < 0.7 < by_arrival.iloc[-10:].min()


def test_a_stored_model_scores_any_batch_as_the_fitted_one_does(history, fitted):
    some = np.arange(len(history)) % 7 == 0
    stored, adapter = copy(fitted), TypeAdapter(CustomerModel)
    stored.customers_ = adapter.validate_json(adapter.dump_json(fitted.customers_))
    pd.testing.assert_frame_equal(
        stored.predict(history.select(some)), fitted.predict(history)[some], rtol=1e-12
    )


def test_the_currency_changes_only_the_money(history, fitted):
    cents = replace(history, revenue=history.revenue * 100, profit=history.profit * 100)
    expected = fitted.predict(history)
    expected.iloc[:, 3:8] *= 100
    pd.testing.assert_frame_equal(forecast(cents, HALF_YEAR), expected, rtol=1e-5)


def test_lifetime_value_continues_the_horizon(history):
    discounted, plain = forecast(history), forecast(history, discount_rate=0)
    assert (plain.lifetime_value > discounted.lifetime_value).all()
    assert (plain.lifetime_value > plain.expected_profit).all()
    whole_life = forecast(history, Span(600, "month"), discount_rate=0)
    assert whole_life.lifetime_value.to_numpy() == approx(whole_life.expected_profit.to_numpy(), rel=1e-3)


def test_customers_keep_their_own_season():
    rng = np.random.default_rng(0)
    rows = [
        (who, 365 * year + (100 if who % 2 else 280) + rng.integers(30), 20.0)
        for who in range(400)
        for year in range(6)
        if rng.random() < 0.8
    ]
    value = forecast(history_of(rows, date(2006, 12, 31)), HALF_YEAR).expected_revenue
    in_spring = value.index.astype(int) % 2 == 1
    assert value[in_spring].mean() > 5 * value[~in_spring].mean()


def test_gifts_dated_once_a_year_are_expected_on_that_date():
    rng = np.random.default_rng(0)
    days = [(date(2001 + year, 12, 31) - date(2001, 1, 1)).days for year in range(6)]
    history = history_of([(who, day, 50.0) for who in range(500) for day in days if rng.random() < 0.6])
    assert forecast(history).expected_revenue.mean() == approx(30, rel=0.1)
    assert forecast(history, HALF_YEAR).expected_revenue.mean() < 1


def test_daily_buyers_go_on_buying_daily():
    rows = forecast(history_of([(who, day, 5.0) for who in range(30) for day in range(500)]))
    assert rows.expected_revenue.to_numpy() == approx(5 * 365, rel=0.05)


def test_little_is_expected_where_nobody_has_returned():
    assert forecast(history_of([(who, who, 100.0) for who in range(700)])).expected_revenue.mean() < 2


def test_a_giant_does_not_lift_the_others(history, fitted):
    giant = history.customer == history.purchases.argmax()
    revenue = np.where(
        giant, history.revenue * history.revenue.sum() / history.revenue[giant].sum(), history.revenue
    )
    after = forecast(replace(history, revenue=revenue, profit=revenue), HALF_YEAR).expected_revenue
    assert (after / fitted.predict(history).expected_revenue).median() == approx(1, abs=0.05)


def test_a_model_fitted_on_nobody_scores_later_arrivals():
    history = history_of([("a", 0, -5.0), ("b", 40, 80.0)])
    row = Forecaster().fit(history.until(date(2001, 1, 31)), YEAR).predict(history).iloc[0]
    assert row.expected_revenue == approx(80 * row.expected_purchases)
    assert row.expected_purchases > 0


@given(
    st.lists(
        st.tuples(
            st.integers(0, 5),
            st.integers(0, 7300) | st.integers(0, 40),
            st.sampled_from([-900, 0.01, 9, 1e6]),
        ),
        max_size=40,
    ),
    st.sampled_from([WEEK, YEAR]),
)
def test_there_is_always_an_answer(rows, horizon):
    history = history_of([(9, 20, 10.0), *rows])
    assert len(forecast(history, horizon, discount_rate=0)) == len(history)


def test_a_backtest_sees_nothing_after_its_cutoff(whole):
    before = backtest(whole, QUARTER)
    later = whole.day >= day_number(before.cutoff.max())
    after = backtest(replace(whole, revenue=np.where(later, 3, 1) * whole.revenue), QUARTER)
    assert after.predicted.tolist() == before.predicted.tolist()
    assert after.actual.iloc[-1] == approx(3 * before.actual.iloc[-1])


@pytest.mark.parametrize(("months", "cutoffs", "window"), [(3, 2, 1), (12, 3, 4), (36, 3, 12)])
def test_the_backtest_window_fits_the_history(whole, months, cutoffs, window):
    end = MONTH.shift(date(2022, 1, 1), months) - DAY
    results = backtest(whole.until(end), YEAR)
    assert results.cutoff.nunique() == cutoffs
    assert (results.cutoff.max(), results.window_end.max()) == (MONTH.shift(end + DAY, -window), end)


@pytest.mark.parametrize(("last_day", "reason"), [(40, "three months"), (400, "no customer")])
def test_a_backtest_gives_its_reason_for_stepping_aside(last_day, reason):
    with pytest.raises(NotEnoughData, match=reason):
        backtest(history_of([("a", 0, 5.0), ("b", last_day, 5.0)]), YEAR)


def test_one_year_of_retail_is_not_taken_for_a_business_that_nobody_leaves(public_data):
    lines = pd.read_csv(public_data / "online_retail.csv.gz", usecols=[3, 4, 5, 6])
    lines.columns = ["quantity", "date", "price", "customer_id"]
    rows = forecast(History.from_sales(lines.assign(amount=lines.quantity * lines.price)))
    assert rows.p_alive.mean() < 0.93
    assert (
        rows.lifetime_value.sum() < 6.5 * rows.expected_profit.sum()
    )  # those who never leave would give 10.5


def test_one_year_of_sales_foretells_the_next_five():
    whole = History.from_sales(Shop(customers=6000, months=72, season=0).sales())
    history, years = whole.until(date(2022, 12, 31)), Span(60, "month")
    actual = later_revenue(whole, history.end, years).sum()
    assert forecast(history, years).expected_revenue.sum() == approx(actual, rel=0.2)
