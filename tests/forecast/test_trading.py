from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.simulate import Shop
from clv_pipeline.periods import QUARTER, YEAR, day_number
from tests.forecast.support import backtest, forecast


def closures(dates, purchases=10, today=None):
    days = dates.to_numpy().astype("datetime64[D]").astype(int)
    today = day_number(date.fromisoformat(today)) if today else days[-1]
    found = Trading.of(
        days[0], purchases * np.bincount(days - days[0], minlength=today - days[0] + 1)
    ).closures
    return np.array(found, "datetime64[D]").astype(str).tolist()


def without(dates, first, last):
    return dates[(dates < first) | (dates > last)]


def summers(last):
    dates = pd.date_range("2020-05-01", last)
    return dates[dates.month.isin(range(5, 10))]


DAILY = pd.date_range("2020-01-01", "2022-12-31")


@pytest.mark.parametrize(
    "gap", [["2020-12-01", "2020-12-31"], ["2021-02-01", "2022-03-31"], ["2022-10-01", "2022-12-31"]]
)
def test_a_long_silence_is_a_closure(gap):
    assert closures(without(DAILY, *gap), today="2022-12-31") == [gap]


def test_a_holiday_or_a_slow_shops_lull_is_none():
    assert closures(without(DAILY, "2020-12-24", "2021-01-03")) == []
    assert closures(without(DAILY[::5], "2021-03-01", "2021-04-15"), purchases=1) == []


@pytest.mark.parametrize(
    ("last", "today"), [("2021-06-30", None), ("2021-09-30", "2022-03-31"), ("2024-09-30", None)]
)
def test_an_off_season_is_none(last, today):
    assert closures(summers(last), today=today) == []


def test_a_seasonal_business_can_still_miss_a_month():
    gap = ["2022-07-01", "2022-07-31"]
    assert closures(without(summers("2023-09-30"), *gap)) == [gap]


@pytest.mark.parametrize("years", [1, 2, 3, 8])
def test_yearly_dates_leave_no_closure(years):
    dates = pd.date_range("2001-12-31", periods=years, freq="YE")
    assert closures(dates, 500, today=f"{2001 + years}-12-30") == []


def test_a_missing_month_is_found_among_monthly_dates():
    monthly = pd.date_range("2020-01-01", periods=30, freq="MS")
    ((first, last),) = closures(without(monthly, "2021-03-01", "2021-03-01"), 500)
    assert "2021-02-01" < first < "2021-03-01" < last < "2021-04-01"


@pytest.fixture(scope="module")
def sales():
    return Shop(customers=2000, months=21, season=0).sales()


@pytest.mark.parametrize("gap", [("2023-02-01", "2023-03-31"), ("2023-07-01", "2023-09-30")])
def test_a_closure_is_neither_leaving_nor_a_season(sales, gap):
    whole = History.from_sales(sales)
    history = History.from_sales(sales[~sales.date.between(*gap)], whole.end)
    forecaster = Forecaster().fit(history, YEAR)
    rows, expected = forecaster.predict(history), forecast(whole)
    columns = ["p_alive", "expected_revenue"]
    assert (rows[columns].sum() / forecaster.totals_.scales.open).tolist() == approx(
        expected.loc[rows.index, columns].sum().tolist(), rel=0.1
    )
    assert forecaster.customers_.shoppers.pace.season == approx([1] * 12, abs=0.1)


def test_the_backtest_skips_a_window_with_a_closure(sales):
    results = backtest(History.from_sales(sales[~sales.date.between("2023-05-01", "2023-05-31")]), QUARTER)
    assert set(results.cutoff) == {date(2023, 1, 1), date(2023, 7, 1)}


@pytest.mark.parametrize(("frequency", "dates", "most"), [("YE", 3, 1), ("YE", 8, 1), ("MS", 30, 12)])
def test_nobody_is_expected_on_more_dates_than_there_are(frequency, dates, most):
    rng = np.random.default_rng(0)
    who, when = np.nonzero(rng.random((600, dates)) < rng.beta(0.5, 0.3, (600, 1)))
    days = pd.date_range("2001-01-01", periods=dates, freq=frequency)[when]
    history = History.from_sales(pd.DataFrame({"customer_id": who, "date": days, "amount": 50.0}))
    rows = forecast(history)
    assert (rows.expected_purchases <= 1.001 * most * rows.p_purchase).all()
    assert rows.expected_purchases.max() > 0.7 * most
