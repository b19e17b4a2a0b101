from datetime import date

import pandas as pd
import pytest
from pytest import approx

from clv_pipeline.models import forecaster
from clv_pipeline.models.simulate import Shop
from clv_pipeline.steps import context
from tests.support import build, notes, query

TABLES = ["customer_value", "forecast_backtest"]
VALUES = "from customer_value order by customer_id"
OPTIONS = {"tables": TABLES, "period": "month", "as_of": date(2023, 2, 20)}


@pytest.fixture(scope="module")
def sales():
    return Shop(customers=400, months=16).sales()


@pytest.fixture(scope="module")
def project(tmp_path_factory, sales):
    return build(tmp_path_factory.mktemp("forecast"), sales, **OPTIONS)


def test_the_model_stops_at_the_month_end_and_the_scores_do_not(project, sales):
    assert query(project, "from forecast_model").fitted_through[0] == pd.Timestamp("2023-01-31")
    assert len(query(project, VALUES)) == sales[sales.date <= "2023-02-20"].customer_id.nunique()


def test_segments_are_those_of_the_latest_closed_period(project, sales):
    segment = query(project, VALUES).set_index("customer_id").segment
    january = (
        query(project, "from period_clusters where period = '2023-01-01'").set_index("customer_id").segment
    )
    arrived_later = (sales.groupby("customer_id").date.min() > "2023-01-31")[segment.index]
    assert arrived_later.any()
    assert segment.isna().tolist() == arrived_later.tolist()
    assert segment.dropna().tolist() == january.reindex(segment.dropna().index, fill_value=0).tolist()


def test_later_sales_row_order_and_batches_change_nothing(project, sales, tmp_path, monkeypatch):
    monkeypatch.setattr(context, "BATCH_CUSTOMERS", 100)
    cut = sales[sales.date <= "2023-02-20"].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(query(build(tmp_path, cut, **OPTIONS), VALUES), query(project, VALUES))


def test_a_sampled_backtest_is_scaled_to_everyone(project, sales, tmp_path, monkeypatch):
    monkeypatch.setattr(forecaster, "FEWEST_CUSTOMERS", 200)
    monkeypatch.setattr(forecaster, "SAMPLE_DAYS", 1)
    sampled, total = build(tmp_path, sales, **OPTIONS), "select sum(actual) as actual from forecast_backtest"
    assert query(sampled, total).actual[0] == approx(query(project, total).actual[0], rel=0.2)
    assert "200 customers" in notes(sampled, "forecast_backtest")[0]


def test_one_sale_gets_an_answer_and_a_reason(tmp_path):
    sale = pd.DataFrame({"customer_id": ["a"], "date": ["2024-03-14"], "amount": [50]})
    project = build(tmp_path, sale, tables=TABLES, margin=0.4, discount_rate=0)
    row = query(project, VALUES).iloc[0]
    assert pd.isna(row.segment)
    assert 0 < row.expected_profit == approx(0.4 * row.expected_revenue)
    assert "three months" in notes(project, "forecast_backtest")[0]


def test_sales_without_customers_leave_the_table_empty(tmp_path):
    sales = pd.DataFrame(
        {"customer_id": [None, "a"], "date": ["2024-03-14", "2024-09-14"], "amount": [50, -5]}
    )
    assert query(build(tmp_path, sales, tables=TABLES), VALUES).empty


def test_a_closure_that_began_after_the_fit_is_held_against_nobody(tmp_path):
    daily = pd.MultiIndex.from_product([range(20), pd.date_range("2024-01-01", "2024-06-30")])
    sales = daily.to_frame(index=False, name=["customer_id", "date"]).assign(amount=5)
    reopening = sales[:1].assign(date=pd.Timestamp("2024-08-15"))
    project = build(tmp_path, pd.concat([sales, reopening]), tables=TABLES, as_of=date(2024, 7, 28))
    assert query(project, VALUES).p_alive.min() > 0.9
    assert "2024-07-01 to 2024-07-28" in notes(project, "revenue_model")[-1]


def test_the_history_of_values_is_what_a_run_at_each_periods_end_gave(tmp_path, sales):
    sales = sales.assign(product=sales.amount.gt(60).map({True: "Lamp", False: "Bulb"}))
    whole = build(
        tmp_path / "whole",
        sales,
        tables=["customer_value_history"],
        period="week",
        periods=(date(2022, 11, 7),) * 2,
    )
    then = build(
        tmp_path / "then",
        sales[sales.date <= "2022-11-13"],
        tables=["customer_value"],
        as_of=date(2022, 11, 13),
    )
    columns = "select customer_id, p_alive, p_purchase, expected_revenue, lifetime_value"
    pd.testing.assert_frame_equal(
        query(whole, f"{columns} from customer_value_history order by 1"), query(then, f"{columns} {VALUES}")
    )


def test_parameters_have_names_and_intervals(project):
    rows = query(
        build(project.folder, **OPTIONS | {"tables": ["model_parameters"]}), "from model_parameters"
    ).set_index("name")
    assert {"purchases_a_year", "leaving_a_year", "typical_amount"} <= set(rows.index)
    assert ((rows.low < rows.value) & (rows.value < rows.high)).all()
