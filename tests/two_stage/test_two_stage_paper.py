"""The paper's tables and equations, one piece at a time."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.features import POSTCODE, PostcodeUsage, attribute_features, sales_features
from clv_pipeline.models.two_stage.inputs import PREDICTORS, best_transform, input_matrix, learn_inputs
from clv_pipeline.models.two_stage.retransformation import Retransformation, log_profit, unlog
from clv_pipeline.models.two_stage.sampling import assign_roles, correct_prior
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import MONTH, WEEK, YEAR, Calendar, Span


def test_sampling_reproduces_table_1():
    purchased = np.arange(180_000) < 37_877
    role, stage_2_role = assign_roles(purchased)
    assert pd.crosstab(role, purchased).to_dict() == {
        True: {"train": 11_250, "validation": 11_250, "test": 15_377, "unused": 0},
        False: {"train": 11_250, "validation": 11_250, "test": 57_698, "unused": 61_925},
    }
    assert (stage_2_role[purchased] == role[purchased]).all()


@given(st.integers(30, 2000), st.integers(0, 2000))
def test_sampling_holds_at_any_purchase_rate(buyers, others):
    purchased = np.arange(buyers + others) < buyers
    role, stage_2_role = assign_roles(purchased)
    for part in ("train", "validation"):
        assert 2 * purchased[role == part].sum() == (role == part).sum()
    tested = role == "test"
    assert purchased[tested].mean() == pytest.approx(purchased.mean(), abs=1 / tested.sum())
    assert (np.isin(stage_2_role, ["train", "validation"]) == (purchased & ~tested)).all()


def test_equation_4_restores_the_natural_rate():
    assert correct_prior(np.array([0, 0.5, 1]), 0.2104278, 0.5) == pytest.approx([0, 0.2104278, 1])
    assert correct_prior(np.array([0.8]), 0.2, 0.5) == pytest.approx([0.5])


@pytest.mark.parametrize(("uneven", "is_biased"), [(0.0, False), (0.7, True)])
def test_equation_5_is_corrected_only_as_far_as_it_is_biased(uneven, is_biased):
    rng = np.random.default_rng(0)
    mean = rng.choice([3.0, 5.0], 200_000)
    profit = np.expm1(rng.normal(mean, np.sqrt(0.73944 + uneven * (mean - 4))))
    plain = Retransformation(variance=np.mean((log_profit(profit) - mean) ** 2), ceiling=20)
    corrected = plain.corrected(mean, np.ones(len(mean)), profit)
    assert corrected.apply(mean).sum() == pytest.approx(profit.sum())
    assert (abs(corrected.factor - 1) > 0.02) == is_biased


def test_a_wild_log_prediction_is_held_to_what_was_seen():
    assert Retransformation(variance=1, ceiling=5).apply(np.array([-3, 900])) == pytest.approx(
        unlog(np.array([0, 5]), 1)
    )


@pytest.mark.parametrize(
    ("start", "period", "length", "reference"),
    [
        (date(2010, 1, 1), MONTH, YEAR, date(2015, 4, 30)),
        (date(2015, 5, 4), MONTH, Span(6, "month"), date(2015, 10, 31)),
        (date(2016, 3, 15), MONTH, MONTH, date(2016, 3, 31)),
        (date(2016, 3, 28), WEEK, Span(2, "week"), date(2016, 4, 16)),
    ],
)
def test_the_window_is_the_horizon_up_to_half_the_history(start, period, length, reference):
    window = Window.choose(start, date(2016, 4, 30), YEAR, Calendar(period))
    assert (window.length, window.reference) == (length, reference)


def test_one_period_leaves_no_window():
    with pytest.raises(NotEnoughData, match="two closed periods"):
        Window.choose(date(2016, 4, 1), date(2016, 4, 30), YEAR, Calendar(MONTH))


def test_table_2_features_of_one_customer():
    sales = pd.DataFrame(
        {
            "customer_id": "a",
            "date": ["2013-04-30", "2013-05-01", "2014-04-30", "2014-05-01", "2015-04-20", "2015-04-25"],
            "amount": [1, 2, 4, 8, 16, -3],
            "cost": [0, 0, 0, 0, 6, -1],
            "quantity": 7,
        }
    )
    end = date(2015, 4, 30)
    history = History.from_sales(sales, end)
    assert sales_features(history, Window(MONTH, end, base_days=731)).iloc[0].to_dict() == {
        "first_quantity": 7,
        "first_spending": 1,
        "recency_days": 10,
        "tenure_days": 730,
        "lifetime_frequency": 5,
        "lifetime_spending": 28,
        "mean_spending": 5.6,
        "frequency_0_1yr": 2,
        "frequency_1_2yr": 2,
        "spending_0_1yr": 21,
        "spending_1_2yr": 6,
        "frequency_last_window": 1,
        "spending_last_window": 13,
        "profit_last_window": 8,
    }
    assert sales_features(history, Window(MONTH, end, base_days=100))["lifetime_spending"].item() == 13


def test_a_later_date_looks_the_same_as_no_date():
    joined = pd.DataFrame({"joined": pd.to_datetime(["2020-01-01", "2020-01-10", "2020-01-11", None])})
    assert attribute_features(joined, date(2020, 1, 10))["attribute_joined"].tolist() == [10, 1, 0, 0]


def test_postcodes_of_one_customer_each_are_pooled_into_areas():
    postcodes = [
        f"{area} {letter}{digit}" for area in ("N1", "E2") for letter in "ABCDEF" for digit in range(5)
    ]
    features = pd.DataFrame(
        {POSTCODE: postcodes, "recency_days": 1, "lifetime_frequency": 2, "lifetime_spending": range(60)}
    )
    usage = PostcodeUsage.learn(features).features(pd.Series(["n1 zz", "E2 A1", "W9 A1", None]))
    assert usage["postcode_spending"].tolist() == pytest.approx([14.5, 44.5, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("none", lambda x: 3 - x),
        ("log", np.log1p),
        ("square root", np.sqrt),
        ("inverse", lambda x: 1 / (1 + x)),
        ("square", np.square),
        ("bins", lambda x: np.abs(x - 1)),
    ],
)
def test_the_best_transform_is_the_true_shape(name, shape):
    values = np.linspace(0, 2, 400)
    assert best_transform(pd.Series(values), shape(values)).name == name


def test_an_attribute_counts_only_if_it_beats_chance():
    rng = np.random.default_rng(0)
    level, age, noise = rng.integers(0, 40, 2000), rng.uniform(20, 80, 2000), rng.normal(size=2000)
    features = pd.DataFrame(0.0, range(2000), PREDICTORS).assign(
        category_shop=level.astype(str), attribute_age=age
    )
    assert learn_inputs(features, noise) == []
    (shop,) = learn_inputs(features, noise + (level == 7) * 3)
    assert shop.transform.levels["7"] > 1.5
    assert [one.feature for one in learn_inputs(features, noise + age / 100)] == ["attribute_age"]


def test_few_of_many_random_attributes_pass_by_luck():
    rng = np.random.default_rng(0)
    columns = {f"attribute_{n}": rng.normal(size=1000) for n in range(300)}
    features = pd.DataFrame(dict.fromkeys(PREDICTORS, 0.0) | columns)
    kept = [one.feature for one in learn_inputs(features, rng.normal(size=1000) + columns["attribute_7"] / 4)]
    assert "attribute_7" in kept
    assert len(kept) <= 4


def test_a_tree_fills_gaps_from_the_other_features():
    features = pd.DataFrame(0.0, range(400), PREDICTORS).assign(tenure_days=np.arange(400) % 2)
    features["age"] = (30 + 30 * features["tenure_days"]).where(features.index >= 2)
    *_, age = learn_inputs(features, features["tenure_days"].to_numpy())
    filled = input_matrix([age], features).ravel()
    assert filled[:2] == pytest.approx(filled[2:4], abs=0.02)
    assert filled[2:4] == pytest.approx([-1, 1])
