import numpy as np
import pandas as pd
import pytest
from pytest import approx

from clv_pipeline import ClvError, ShiftedBetaGeometric
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.periods import Span
from tests.forecast.support import TODAY, against_later_sales, forecast, members, shoppers, total_ratio

MONTHLY, YEARLY = pd.DateOffset(months=1), pd.DateOffset(years=1)


@pytest.fixture(scope="module")
def gym():
    return members(0, MONTHLY)


@pytest.mark.parametrize(
    ("step", "churn", "days"),
    [
        (pd.Timedelta(weeks=1), 0.01, 7),
        (pd.Timedelta(weeks=4), 0.05, 28),
        (MONTHLY, 0.05, 31),
        (pd.DateOffset(months=3), 0.1, 92),
        (YEARLY, 0.25, 366),
    ],
)
def test_members_are_known_by_their_invoices(step, churn, days):
    rows = against_later_sales(members(1, step, 2000, churn))
    assert rows.is_recurring.all()
    assert total_ratio(rows) == approx(1, abs=0.06)
    assert rows.p_alive[rows.silence > days + 1].max() < 0.05
    assert rows.p_alive[rows.silence < days - 3].min() > 0.99
    assert ((rows.next_purchase_date - rows.next_date).dropna().dt.days.abs() <= 3).all()


def test_retention_rises_with_tenure_and_no_range_exceeds_the_bills(gym):
    rows = against_later_sales(gym.assign(amount=10.0)).query("silence < 28")
    assert rows.p_purchase[rows.age > 700].mean() > rows.p_purchase[rows.age < 90].mean() + 0.01
    assert rows.revenue_p90.max() == approx(120)


def test_a_members_value_does_not_depend_on_who_is_scored_with_them(gym):
    history, horizon = History.from_sales(gym, TODAY.date()), Span(6, "week")
    forecaster = Forecaster(0.1).fit(history, horizon)
    everyone = forecaster.predict(history).lifetime_value
    for place in np.argsort(everyone.to_numpy())[-400::40]:
        alone = forecaster.predict(history.select(np.arange(len(history)) == place)).lifetime_value
        assert alone.item() == approx(everyone.iloc[place], rel=1e-9)


def test_members_beside_shoppers_are_told_apart(gym):
    rows = against_later_sales(pd.concat([gym, shoppers(0, 8000)]))
    is_member = rows.index.str.startswith("M")
    assert (rows.is_recurring == is_member).mean() > 0.99
    assert [total_ratio(rows[is_member]), total_ratio(rows[~is_member])] == approx([1, 1], abs=0.07)


def test_a_missed_bill_means_less_where_bills_are_often_skipped(gym):
    rows = against_later_sales(gym.sample(frac=0.8, random_state=0))
    missed_one = rows[rows.silence.between(35, 58)]
    assert missed_one.p_purchase.mean() == approx((missed_one.actual > 0).mean(), abs=0.1)
    assert total_ratio(rows) == approx(1, abs=0.07)


def test_bills_that_come_a_little_late_are_not_missed(gym):
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 3, len(gym)), "D")
    rows = against_later_sales(gym.assign(date=gym.date + late))
    assert total_ratio(rows) == approx(1, abs=0.06)
    assert rows.p_alive[rows.actual > 0].min() > 0.3


def test_members_other_purchases_count_too(gym):
    rng, extras = np.random.default_rng(0), gym.sample(frac=0.4, random_state=0)
    days = pd.to_timedelta(rng.integers(5, 25, len(extras)), "D")
    rows = against_later_sales(
        pd.concat([gym, extras.assign(date=extras.date + days, amount=rng.uniform(5, 30, len(extras)))])
    )
    assert rows.is_recurring.mean() > 0.95
    assert total_ratio(rows) == approx(1, abs=0.08)


def test_a_plan_marks_bills_that_vary(gym):
    metered = gym.assign(
        amount=gym.amount * np.random.default_rng(0).gamma(9, 1 / 9, len(gym)), plan="Metered"
    )
    rows = against_later_sales(metered)
    assert rows.is_recurring.all() and rows.p_alive[rows.silence > 40].max() < 0.05
    assert total_ratio(rows) == approx(1, abs=0.06)
    assert (rows.actual > rows.revenue_p90)[rows.revenue_p90 > 0].mean() == approx(0.1, abs=0.05)


@pytest.mark.parametrize(("step", "churn", "late"), [(MONTHLY, 0.05, 45), (YEARLY, 0.25, 400)])
def test_bills_that_vary_are_known_by_their_dates_without_a_plan(step, churn, late):
    sales = members(1, step, 2000, churn)
    rows = against_later_sales(
        sales.assign(amount=sales.amount * np.random.default_rng(0).gamma(9, 1 / 9, len(sales)))
    )
    assert rows.is_recurring.all() and rows.p_alive[rows.silence > late].max() < 0.05
    assert total_ratio(rows) == approx(1, abs=0.06)


@pytest.mark.parametrize("plan", [None, "Monthly"])
def test_a_members_two_subscriptions_both_count(gym, plan):
    second = gym[gym.customer_id.str.endswith(("1", "2"))]
    sales = pd.concat([gym, second.assign(date=second.date + pd.Timedelta(days=11), amount=7.0)])
    rows = against_later_sales(sales.assign(plan=plan) if plan else sales)
    assert total_ratio(rows[rows.index.str.endswith(("1", "2"))]) == approx(1, abs=0.08)


def test_a_single_gift_leaves_a_pledge_standing(gym):
    givers = gym[gym.date.between("2023-12-01", "2023-12-20")].customer_id
    givers = givers[givers.isin(gym[gym.date.between("2023-11-01", "2023-11-20")].customer_id)][:100]
    gifts = pd.DataFrame(
        {"customer_id": givers, "date": pd.Timestamp("2023-12-24"), "amount": 5.0, "plan": "One-time"}
    )
    rows = against_later_sales(pd.concat([gym.assign(plan="Monthly"), gifts])).loc[givers]
    without = against_later_sales(gym.assign(plan="Monthly")).loc[givers]
    assert rows.is_recurring.all()
    assert (rows.expected_revenue / without.expected_revenue).between(0.98, 1.05).all()


def test_larger_bills_are_cancelled_as_often_as_the_sales_show():
    small, large = (
        members(0, MONTHLY, churn=0.1, prices=(5.0,)),
        members(1, MONTHLY, churn=0.02, name="L", prices=(80.0,)),
    )
    rows = against_later_sales(pd.concat([small, large])).query("age < 200")
    assert total_ratio(rows[rows.index.str.startswith("L")]) == approx(1, abs=0.08)


def test_a_plans_name_gives_a_cycle_that_the_sales_have_not_shown(gym):
    annual = members(1, YEARLY, 600, name="Y", prices=(200.0,)).assign(plan="Pro (annual)")
    switch = pd.DataFrame(
        {"customer_id": "switch", "date": pd.date_range("2023-05-03", periods=5, freq=MONTHLY)}
    )
    switch = switch.assign(amount=[12.0] * 4 + [200.0], plan=["Pro monthly"] * 4 + ["Pro (annual)"])
    sales = pd.concat([gym.assign(plan="Pro monthly"), annual, switch]).query("date >= '2023-04-01'")
    rows = forecast(History.from_sales(sales, TODAY.date()))
    yearly = rows[rows.index.str.startswith("Y") | (rows.index == "switch")]
    assert yearly.is_recurring.all() and yearly.p_alive.min() > 0.99
    assert yearly.expected_revenue.between(100, 200).all()
    assert yearly.next_purchase_date["switch"] == pd.Timestamp("2024-09-03")


def test_a_missing_export_is_no_missed_bill(gym):
    rows = against_later_sales(gym[~gym.date.between("2023-06-01", "2023-07-31")])
    assert total_ratio(rows) == approx(1, abs=0.06)
    assert rows.p_alive[rows.silence.between(40, 120)].max() < 0.1


@pytest.mark.parametrize("dated_by", ["D", "W", "M"])
def test_shoppers_are_not_taken_for_members_however_their_sales_are_dated(dated_by):
    sales = shoppers(2)
    rows = against_later_sales(
        sales.assign(date=sales.date.dt.to_period(dated_by).dt.end_time.dt.normalize())
    )
    assert not rows.is_recurring.any()
    assert total_ratio(rows) == approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("left", "alpha", "beta", "after_twelve"),
    [
        ([100, 63.1, 46.8, 38.2, 32.6, 28.9, 26.2, 24.1], 0.704, 1.182, 0.170),
        ([100, 86.9, 74.3, 65.3, 59.3, 55.1, 51.7, 49.1], 0.668, 3.806, 0.378),
    ],
)
def test_the_shifted_beta_geometric_model_reproduces_fader_and_hardie(left, alpha, beta, after_twelve):
    model = ShiftedBetaGeometric().fit(left)
    assert (model.alpha_, model.beta_, model.survival(12)) == approx((alpha, beta, after_twelve), abs=6e-4)
    assert model.retention(range(1, 13)).prod() == approx(model.survival(12))


@pytest.mark.parametrize("left", [[100, 60], [100, 60, 70], [5, 5, 5], [100, "many", 3], [100, 50, -1]])
def test_it_refuses_what_no_cohort_does(left):
    with pytest.raises(ClvError, match="never rising"):
        ShiftedBetaGeometric().fit(left)
