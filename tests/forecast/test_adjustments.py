"""The three methods on odd sales, held against what they make of the same shop without the oddity."""

from datetime import date

import pandas as pd
import pytest
from pytest import approx

from clv_pipeline.models.adjustments import Adjustments
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.simulate import Shop
from clv_pipeline.periods import MONTH
from tests.support import build, query

FIGURES = """select (select sum(residual_value) from bgbb_scores) as residual_value,
                    (select new_customer_value from bgbb_parameters) as new_customer_value,
                    (select living_customers from bgbb_parameters) as living_customers,
                    (select sum(expected_profit) from two_stage_scores) as expected_profit,
                    (select sum(total_discounted_profit) from segment_value) as segment_value"""
TABLES = ["bgbb_scores", "bgbb_validation", "two_stage_scores", "segment_value"]


@pytest.fixture(scope="module")
def sales():
    return Shop(customers=2000, months=24, season=0, walk_in_share=0).sales().iloc[:, :6]


def build_methods(folder, sales):
    return build(folder, sales, period="month", horizon="6 months", tables=TABLES)


@pytest.fixture(scope="module")
def usual(tmp_path_factory, sales):
    return query(build_methods(tmp_path_factory.mktemp("usual"), sales), FIGURES).iloc[0].to_dict()


def test_a_legacy_is_not_expected_again(tmp_path, sales, usual):
    legacy = (
        sales[sales.date == "2023-11-15"].nlargest(1, "amount").assign(invoice_id=1, amount=2e6, cost=1.2e6)
    )
    project = build_methods(tmp_path, pd.concat([sales, legacy]))
    assert query(project, FIGURES).iloc[0].to_dict() == approx(usual, rel=0.1)
    assert (
        query(project, "from large_amounts where share < 1").customer_id.tolist()
        == legacy.customer_id.tolist()
    )


def test_sales_from_before_the_first_cost_earn_the_later_margin(tmp_path, sales, usual):
    project = build_methods(tmp_path, sales.assign(cost=sales.cost.where(sales.date >= "2023-10-12")))
    assert query(project, FIGURES).iloc[0].to_dict() == approx(usual, rel=0.03)


@pytest.mark.parametrize(("first", "last"), [("2023-09-01", "2023-11-30"), ("2023-04-10", "2023-07-05")])
def test_a_missing_export_is_held_against_nobody(tmp_path, sales, usual, first, last):
    project = build_methods(tmp_path, sales[~sales.date.between(first, last)])
    figures = query(project, FIGURES).iloc[0]
    assert figures.new_customer_value == approx(usual["new_customer_value"], rel=0.07)
    # Those who joined in the missing months may be unknown, so the totals are a little lower.
    assert 0.9 < figures.residual_value / usual["residual_value"] < 1
    assert 0.8 < figures.expected_profit / usual["expected_profit"] < 1
    holdout = query(project, "from bgbb_validation where breakdown = 'frequency'")
    assert holdout.customers @ holdout.expected == approx(holdout.customers @ holdout.actual, rel=0.1)


@pytest.mark.parametrize(
    ("end", "opens"), [(date(2024, 2, 29), date(2023, 11, 30)), (date(2025, 2, 28), None)]
)
def test_a_silence_is_a_pause_until_it_is_more_likely_the_end(sales, end, opens):
    history = History.from_sales(sales, end)
    adjustments = Adjustments.fit(history, Business.of(history).trading)
    found = adjustments.as_of_before(MONTH, end)
    assert abs((found - (opens or MONTH.as_of_before(end))).days) <= 2
