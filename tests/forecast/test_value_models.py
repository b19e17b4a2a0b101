"""What every value model must do, the user's own among them."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from clv_pipeline import ClvError, analyze
from clv_pipeline.models.backtest import backtest, later_revenue
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.rivals import BGBBRevenue, SameAsLastTime, TwoStageRevenue
from clv_pipeline.models.simulate import Shop
from clv_pipeline.periods import MONTH, QUARTER


class LastQuarter:
    def fit(self, history, horizon):
        self.since = pd.Timestamp(horizon.as_of_before(history.end))
        return self

    def predict(self, history):
        sales = history.to_frame()
        recent = sales.amount.where(sales.date > self.since, 0)
        return recent.groupby(sales.customer_id).sum().clip(0).to_frame("expected_revenue")


@pytest.fixture(scope="module")
def whole():
    return History.from_sales(Shop(customers=1500, season=0).sales())


@pytest.mark.parametrize(
    "model",
    [Forecaster(), BGBBRevenue(MONTH), TwoStageRevenue(), SameAsLastTime(), LastQuarter()],
    ids=lambda model: type(model).__name__,
)
def test_a_value_model_forecasts_each_customer_from_their_own_sales(model, whole):
    history = whole.until(date(2024, 6, 30))
    revenue = model.fit(history, QUARTER).predict(history).expected_revenue[history.customer_id]
    actual, some = (
        later_revenue(whole, history.end, QUARTER),
        history.select(np.arange(len(history)) % 3 == 0),
    )
    assert (revenue >= 0).all() and revenue.sum() == approx(actual.sum(), rel=0.35)
    assert np.corrcoef(revenue, actual)[0, 1] > 0.4
    assert model.predict(some).expected_revenue[some.customer_id].tolist() == approx(
        revenue[some.customer_id].tolist()
    )
    doubled = replace(history, revenue=2 * history.revenue, profit=2 * history.profit)
    assert model.fit(doubled, QUARTER).predict(doubled).expected_revenue.sum() == approx(
        2 * revenue.sum(), rel=0.02
    )


def test_a_users_model_is_tested_beside_ours(shop_sales):
    result = analyze(shop_sales, horizon="3 months", models={"mine": LastQuarter()})
    errors = result.forecast_backtest.pivot(index="cutoff", columns="model", values="rmse")
    assert set(errors) == {"forecast", "bgbb", "two_stage", "same_as_last_time", "mine"}
    assert errors["mine"].tolist() == approx(errors["same_as_last_time"].tolist())
    assert ">mine<" in result.report.html[0]


@pytest.mark.parametrize(
    "spoil", [lambda rows: rows[1:], lambda rows: rows - 1, lambda rows: rows.expected_revenue]
)
def test_a_model_that_breaks_the_contract_is_named(whole, spoil):
    class Broken(LastQuarter):
        def predict(self, history):
            return spoil(super().predict(history))

    with pytest.raises(ClvError, match="'broken'"):
        backtest(whole, QUARTER, {"broken": Broken()}, Trading())
