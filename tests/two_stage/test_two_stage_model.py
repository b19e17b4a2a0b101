"""The whole estimator, on simulated customers."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.history import History
from clv_pipeline.models.simulate import Shop
from clv_pipeline.models.two_stage.model import TwoStageModel
from clv_pipeline.models.two_stage.samples import draw_samples
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import MONTH, YEAR, Calendar

END = date(2024, 12, 31)


def attributes_of(history):
    """A postcode and a number with gaps, which say nothing about purchases."""
    age = pd.Series(history.key % 50, dtype=float)
    return pd.DataFrame({"postcode": (history.key % 31).astype(str), "age": age.where(age > 10)})


def train(history, attributes=None):
    window = Window.choose(history.start, history.end, YEAR, Calendar(MONTH))
    samples = draw_samples(history, attributes_of(history) if attributes is None else attributes, window)
    return TwoStageModel().fit(samples, window), samples


def scores_of(history):
    return train(history)[0].score(history, attributes_of(history))


def scaled(history, factor):
    return replace(history, revenue=history.revenue * factor, profit=history.profit * factor)


@pytest.fixture(scope="module")
def whole():
    return History.from_sales(Shop(customers=6000, months=48).sales())


@pytest.fixture(scope="module")
def history(whole):
    return whole.until(END)


@pytest.fixture(scope="module")
def trained(history):
    return train(history)


@pytest.fixture(scope="module")
def scores(history, trained):
    return trained[0].score(history, attributes_of(history))


def test_it_beats_repeating_the_past_on_a_later_year(whole, history, scores):
    known = whole.known_by(END)
    actual, bought = (whole.total(values, after=END)[known] for values in (whole.profit, whole.is_purchase))
    naive = history.total(history.profit, after=YEAR.as_of_before(END))
    assert np.mean((scores.expected_profit - actual) ** 2) < 0.9 * np.mean((naive - actual) ** 2)
    assert scores.expected_profit.sum() == pytest.approx(actual.sum(), rel=0.08)
    assert scores.p_purchase.mean() == pytest.approx(np.mean(bought > 0), abs=0.02)


def test_an_ensemble_is_no_worse_than_the_mean_of_its_members(trained):
    for stage in (trained[0].purchase_.stage, trained[0].profit_.stage):
        errors = stage.validation_ase
        ensembles = [name for name in errors if " + " in name]
        assert (len(errors), len(ensembles)) == (8, 4)
        assert errors[stage.winner] == min(errors.values())
        assert all(errors[name] < np.mean([errors[one] for one in name.split(" + ")]) for name in ensembles)


def test_the_totals_are_right_outside_the_test_set(trained):
    model, samples = trained
    seen = samples[samples.role != "test"]
    totals = model.predict(seen).sum()
    assert totals.p_purchase == pytest.approx(seen.purchased.sum(), abs=0.5)
    assert totals.expected_profit == pytest.approx(seen.profit.sum(), rel=1e-3)


def test_the_stored_model_scores_exactly_as_the_fitted_one(history, trained, scores):
    stored = TwoStageModel.from_json(*trained[0].to_json())
    pd.testing.assert_frame_equal(stored.score(history, attributes_of(history)), scores, check_exact=True)


def test_neither_test_rows_nor_row_order_reach_the_model(trained):
    model, samples = trained
    spoiled = samples.copy()
    spoiled.loc[spoiled.role == "test", ["profit", "lifetime_spending", "attribute_age"]] = 1e9
    refitted = TwoStageModel().fit(spoiled.sample(frac=1, random_state=0), model.purchase_.encoding.window)
    assert refitted.to_json() == model.to_json()


def test_the_currency_changes_only_the_money(history, scores):
    in_cents = scores_of(scaled(history, 100))
    np.testing.assert_allclose(in_cents.p_purchase, scores.p_purchase, rtol=1e-9)
    np.testing.assert_allclose(in_cents.expected_profit, 100 * scores.expected_profit, rtol=1e-9)


def test_far_larger_customers_get_predictions_in_proportion(history, trained):
    giants = scaled(history, 1000)
    predicted = trained[0].score(giants, attributes_of(history)).expected_profit.sum()
    assert 0.3 < predicted / giants.total(giants.profit, after=YEAR.as_of_before(END)).sum() < 2


@pytest.mark.parametrize("role", ["train", "validation", "test"])
def test_one_customer_with_half_the_revenue_leaves_the_others_alone(history, trained, scores, role):
    samples = trained[1].query("role == @role and purchased")
    giant = history.customer_id.get_loc(samples.customer_id[samples.spending_last_window.idxmax()])
    is_giant = history.customer == giant
    changed = scores_of(
        scaled(history, np.where(is_giant, history.revenue.sum() / history.revenue[is_giant].sum(), 1))
    )
    assert changed.expected_profit.idxmax() == giant
    assert changed.expected_profit.drop(giant).sum() == pytest.approx(
        scores.expected_profit.drop(giant).sum(), rel=0.1
    )


def test_losses_count_in_the_total(history):
    loses = history.key[history.customer] % 5 == 0
    model, samples = train(replace(history, profit=np.where(loses, -history.profit, history.profit)))
    assert model.predict(samples).expected_profit.sum() == pytest.approx(samples.profit.sum(), rel=0.15)


@pytest.mark.parametrize("kind", ["number", "text"])
def test_a_telling_attribute_with_gaps_is_learnt(history, trained, kind):
    rng = np.random.default_rng(0)
    returns = history.total(history.is_purchase, after=YEAR.as_of_before(END)) > 0
    hint = pd.Series(returns + rng.normal(0, 0.5, len(history)))
    hint = hint if kind == "number" else hint.round().astype(str)
    model, _ = train(history, pd.DataFrame({"hint": hint.where(rng.random(len(history)) > 0.2)}))
    with_hint, without = (min(m.purchase_.stage.validation_ase.values()) for m in (model, trained[0]))
    assert with_hint < 0.8 * without


def regulars(customers, months):
    days = pd.date_range("2024-01-01", periods=months, freq="MS")
    sales = pd.MultiIndex.from_product([range(customers), days], names=["customer_id", "date"]).to_frame()
    return History.from_sales(sales.assign(amount=10.0), END)


def test_when_everybody_buys_alike_that_is_the_forecast():
    scores = scores_of(regulars(100, 12))
    assert scores.p_purchase.min() > 0.99
    np.testing.assert_allclose(scores.expected_profit, 60)


@pytest.mark.parametrize(("customers", "months"), [(1, 12), (100, 1)])
def test_it_steps_aside_when_too_few_come_back(customers, months):
    with pytest.raises(NotEnoughData, match="bought again"):
        train(regulars(customers, months))


def test_it_steps_aside_when_there_is_no_profit(history):
    with pytest.raises(NotEnoughData, match="profit"):
        train(replace(history, profit=-history.profit))
