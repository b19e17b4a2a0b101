"""The two-stage tables of a built project."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from clv_pipeline.catalog import catalog
from clv_pipeline.errors import ClvError
from clv_pipeline.models.history import History
from clv_pipeline.models.simulate import Shop
from clv_pipeline.models.two_stage.model import TwoStageModel
from tests.support import build, notes, query

TABLES = [table.name for table in catalog().values() if table.group == "two_stage"]
OPTIONS = {"period": "month", "horizon": "6 months", "tables": TABLES}


@pytest.fixture(scope="module")
def project(tmp_path_factory, shop_sales):
    folder = tmp_path_factory.mktemp("two_stage")
    customers = shop_sales.groupby("customer_id", as_index=False).agg(score=("amount", "sum"))
    number = customers.index.to_series()
    customers = customers.assign(
        email=customers.customer_id + "@example.com",
        age=(18 + number % 60).where(number % 4 > 0),
        pets=number % 3,
        likes=np.where(number % 2, 'it\'s "tea"', "coffee"),
        joined_club=(pd.Timestamp("2021-01-01") + pd.to_timedelta(number * 7 % 1000, "D")).dt.date,
    )
    customers.to_parquet(folder / "customers.parquet")
    return build(folder, shop_sales, customers=folder / "customers.parquet", **OPTIONS)


def test_only_harmless_attributes_become_features(project):
    assert set(query(project, "from two_stage_attributes where not is_used").attribute) == {"email", "score"}
    assert "email" in notes(project, "two_stage_attributes")[0]
    features = query(project, "from two_stage_samples").filter(regex="^(attribute|category)_")
    assert set(features) == {
        *("attribute_age", "attribute_pets", "attribute_joined_club"),
        *("category_likes", "category_channel", "category_postcode"),
    }


def test_every_attribute_splits_the_same_total(project):
    groups = query(project, "from two_stage_value_by_attribute order by position").groupby("attribute")
    total = query(project, "from two_stage_scores").expected_profit.sum()
    np.testing.assert_allclose(groups.total_profit.sum(), total, rtol=1e-6)
    assert groups.get_group("joined_club").value.tolist() == ["2021", "2022", "2023"]
    assert groups.get_group("age").value.str.contains(" to ").tolist() == [True] * 5 + [False]
    by_channel = groups.get_group("channel").set_index("value").expected_profit
    assert by_channel["referral"] > 1.3 * by_channel["social"]


def test_the_summaries_agree_with_the_test_set(project):
    test = query(project, "from two_stage_test where target = 'purchase'")
    accuracy = query(project, "from two_stage_accuracy where target = 'purchase'").iloc[0]
    assert accuracy.auc == pytest.approx(roc_auc_score(test.actual, test.predicted))
    assert accuracy.baseline_auc == pytest.approx(roc_auc_score(test.actual, test.baseline))
    assert accuracy.auc > accuracy.baseline_auc

    roc = query(project, "from two_stage_roc order by percentile")
    assert np.trapezoid(roc.true_positive_rate, roc.false_positive_rate) == pytest.approx(
        accuracy.auc, abs=0.01
    )

    groups = query(project, "from two_stage_validation where target = 'purchase' order by semi_decile")
    assert groups.semi_decile.tolist() == list(range(1, 21))
    assert groups.predicted.is_monotonic_decreasing
    assert np.average(groups.mae, weights=groups.customers) == pytest.approx(accuracy.mae)
    assert groups.cumulative_lift.iloc[[0, -1]].tolist() == pytest.approx(
        [groups.actual[0] / accuracy.actual, 1]
    )


def test_splitting_and_logging_remove_the_skew(project):
    skewness = query(project, "from two_stage_profit_distribution").set_index("population").skewness
    assert skewness["everyone"] > skewness["purchasers"] > 2 > 0.5 > abs(skewness["purchasers, logged"])


def test_scoring_reads_the_stored_model(tmp_path, shop_sales, monkeypatch):
    before = query(build(tmp_path, shop_sales, **OPTIONS), "from two_stage_scores")
    monkeypatch.delattr(TwoStageModel, "fit")
    after = query(build(tmp_path, tables=["two_stage_scores"], force=True), "from two_stage_scores")
    pd.testing.assert_frame_equal(after, before)


def test_features_that_see_the_target_block_the_run(tmp_path, shop_sales, monkeypatch):
    monkeypatch.setattr(History, "until", lambda history, day: history.select(history.known_by(day)))
    with pytest.raises(ClvError, match="no_feature_sees_the_target"):
        build(tmp_path, shop_sales, **OPTIONS)


def test_a_backfilled_period_ignores_later_sales_and_says_what_it_covers(tmp_path, shop_sales):
    options = OPTIONS | {"horizon": "1 year"}
    cut = build(tmp_path / "cut", shop_sales[shop_sales.date < "2023-03-01"], **options)
    backfilled = build(tmp_path / "all", shop_sales, periods=(date(2023, 1, 1), date(2023, 2, 1)), **options)
    for table in TABLES:
        sql = f"from {table} where period = '2023-02-01' order by all"
        pd.testing.assert_frame_equal(query(backfilled, sql), query(cut, sql))
    assert "7 months, from 2023-03-01 to 2023-09-30" in notes(cut, "two_stage_scores")[0]
    assert set(query(cut, "from two_stage_scores").window_end) == {pd.Timestamp("2023-09-30")}


@pytest.mark.parametrize(("customers", "scored"), [(1, 0), (60, 60)])
def test_daily_buyers_get_an_answer_or_a_reason(tmp_path, customers, scored):
    days = pd.date_range("2024-01-01", "2024-04-30")
    sales = pd.MultiIndex.from_product([range(1, customers + 1), days], names=["customer_id", "date"])
    project = build(tmp_path, sales.to_frame().assign(amount=5.0), **OPTIONS)
    assert query(project, "from two_stage_scores").expected_profit.tolist() == pytest.approx(
        [305] * scored, rel=1e-3
    )
    assert ("constant" if scored else "bought again") in notes(project, "two_stage_models")[0]


@pytest.mark.parametrize(("name", "horizon"), [("cdnow", "6 months"), ("charity", "12 months")])
def test_totals_on_public_data_are_as_close_as_the_papers(tmp_path, public_data, name, horizon):
    project = build(tmp_path, public_data / f"{name}.csv.gz", horizon=horizon, tables=TABLES)
    accuracy = query(project, "from two_stage_accuracy").set_index("target")
    assert accuracy.predicted["purchase"] == pytest.approx(accuracy.actual["purchase"], abs=0.015)
    assert accuracy.predicted["profit"] == pytest.approx(accuracy.actual["profit"], rel=0.08)
    assert (accuracy.rmse < accuracy.baseline_rmse).all()


@pytest.mark.parametrize("as_of", [date(2023, 12, 31), date(2024, 9, 30)])
def test_a_short_window_is_scored_for_the_season_ahead(tmp_path, as_of):
    sales = Shop(customers=5000, seed=5).sales()
    project = build(
        tmp_path, sales, as_of=as_of, period="month", horizon="3 months", tables=["two_stage_scores"]
    )
    scores = query(project, "from two_stage_scores")
    later = sales[sales.date.between(str(as_of), scores.window_end[0], inclusive="right")]
    later = later[later.customer_id.isin(scores.customer_id)]
    assert scores.expected_profit.sum() == pytest.approx((later.amount - later.cost).sum(), rel=0.2)
    assert scores.p_purchase.sum() == pytest.approx(later[later.amount > 0].customer_id.nunique(), rel=0.2)
