"""There is always an answer or a reason, however thin or strange the sales."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.catalog import catalog
from clv_pipeline.cli.answer import print_answer
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.support import build, notes, query, refresh

DAYS = pd.date_range("2023-01-01", "2024-06-30")
SHOP = Shop(customers=400, months=18).sales()


def sales(customers, days, amounts=20.0):
    return pd.DataFrame({"customer_id": [f"C{n}" for n in customers], "date": days, "amount": amounts})


BUSINESSES = {
    "one sale": sales([1], DAYS[:1]),
    "one customer": sales([1] * 30, DAYS[::18][:30], np.arange(30) + 10.0),
    "one day": sales(range(1, 201), DAYS[30], np.arange(200) + 1.0),
    "nobody returns": sales(range(1, len(DAYS) + 1), DAYS),
    "everybody buys daily": sales(np.tile(range(1, 21), len(DAYS)), DAYS.repeat(20)),
    "one customer has half the revenue": SHOP.assign(
        customer_id=SHOP.customer_id.where(SHOP.index % 2 == 0, "big")
    ),
    "only returns": sales(range(1, 101), DAYS[::5][:100], -20.0),
    "every sale at a loss": SHOP.assign(cost=SHOP.amount * 1.5),
    "millions of rupiah": SHOP.assign(amount=SHOP.amount * 1e6, cost=SHOP.cost * 1e6),
    "fractions of a cent": SHOP.assign(amount=(SHOP.amount / 1e4).round(6), cost=(SHOP.cost / 1e4).round(6)),
    "a year's closure": SHOP.assign(
        date=SHOP.date.where(SHOP.date < "2022-10-01", SHOP.date + pd.Timedelta(days=365))
    ),
}


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    """The project and timeline of one of these businesses, built once."""

    @cache
    def run(name):
        folder = tmp_path_factory.mktemp("odd")
        return Project(folder), refresh(folder, BUSINESSES[name]).timeline

    return run


@pytest.mark.parametrize("name", BUSINESSES)
def test_an_odd_business_gets_a_sane_answer(name, run_of, capsys):
    given, (project, timeline) = BUSINESSES[name], run_of(name)
    print_answer(project, timeline)
    assert "nan" not in capsys.readouterr().out.lower().split()

    value = query(project, "from customer_value")
    assert len(value) == given[given.amount > 0].customer_id.nunique()
    years = max((given.date.max() - given.date.min()).days / 365, 1 / 52)
    assert value.expected_revenue.sum() <= 3 * given.amount.clip(lower=0).sum() / years
    if len(query(project, "from calendar where is_closed")) and len(value):
        for table in ("bgbb_scores", "two_stage_scores", "segment_forecast"):
            assert len(query(project, f"from {table}")) or notes(project, table), table


def test_daily_buyers_are_expected_daily(run_of):
    value = query(run_of("everybody buys daily")[0], "from customer_value")
    assert value.expected_revenue.to_numpy() == pytest.approx(365 * 20, rel=0.1)
    assert value.p_alive.min() > 0.95


def test_one_time_buyers_are_not_expected_back(run_of):
    value = query(run_of("nobody returns")[0], "from customer_value")
    assert value.p_purchase.mean() < 0.05
    assert value.p_alive.mean() < 0.25


def test_twenty_years_by_week(tmp_path):
    project = build(
        tmp_path, Shop(customers=800, months=240, start=DAYS[0].date().replace(2003)).sales(), period="week"
    )
    assert len(query(project, "select distinct period from segment_forecast")) > 1030
    assert len(query(project, "from bgbb_scores")) > 790
    assert len(query(project, "from customer_value")) == 800


SCORES = ["customer_value", "bgbb_scores", "two_stage_scores", "period_clusters"]


@pytest.mark.parametrize("table", SCORES)
def test_scaling_the_amounts_scales_money_and_nothing_else(scaled, table):
    order = ", ".join(catalog()[table].grain)
    small, large = (
        query(project, f"from {table} order by {order}").select_dtypes("number").astype(float)
        for project in scaled
    )
    for column in small:
        factor = 100 if any(word in column for word in ("revenue", "profit", "value")) else 1
        assert large[column].tolist() == pytest.approx(
            (small[column] * factor).tolist(), rel=0.01, abs=1e-6, nan_ok=True
        ), column


@pytest.fixture(scope="module")
def scaled(tmp_path_factory):
    shops = SHOP, SHOP.assign(amount=(SHOP.amount * 100).round(), cost=(SHOP.cost * 100).round())
    return [
        build(tmp_path_factory.mktemp("scaled"), shop, horizon="6 months", tables=SCORES) for shop in shops
    ]


def horizon_total(folder, given, **options):
    project = build(folder, given, tables=["revenue_totals", "new_customer_value"], **options)
    return query(project, "select total from revenue_totals where span = 'horizon'").total[0]


USUAL = SHOP[["customer_id", "date", "amount"]]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usual")
    return Project(folder), horizon_total(folder, USUAL)


@pytest.mark.parametrize("who", ["a stranger", "C100001"])
@pytest.mark.parametrize("amounts", [[2e6], [2e6, -2e6]], ids=["a legacy", "a credited mistake"])
def test_a_one_off_amount_is_not_expected_to_recur(tmp_path, usual, who, amounts):
    days, (without, total) = pd.date_range("2023-05-15", periods=len(amounts)), usual
    odd = pd.concat([USUAL, pd.DataFrame({"customer_id": who, "date": days, "amount": amounts})])
    assert horizon_total(tmp_path, odd) == pytest.approx(total, rel=0.15)
    assert "2,000,000" in notes(Project(tmp_path), "revenue_model")[0]
    first_year = "select first_year_value from new_customer_value"
    values = [query(project, first_year).first_year_value[0] for project in (Project(tmp_path), without)]
    assert values[0] == pytest.approx(values[1], rel=0.15)


def test_a_giant_who_keeps_buying_is_expected_to_go_on(tmp_path):
    giant = sales(["giant"] * 18, pd.date_range("2022-01-20", periods=18, freq="30D"), 1e6)
    project = build(tmp_path, pd.concat([SHOP[giant.columns], giant]), tables=["customer_value"])
    assert 8e6 < query(project, "select max(expected_revenue) as most from customer_value").most[0] < 14e6


@pytest.mark.parametrize("days", [1, 7, 30])
def test_a_files_first_weeks_are_not_taken_for_a_rush_of_new_customers(tmp_path, days):
    rng = np.random.default_rng(0)
    steady = sales(rng.integers(1, 500, 60 * days), DAYS[:days].repeat(60))
    assert horizon_total(tmp_path, steady) == pytest.approx(60 * 20 * 365, rel=0.15)


def test_a_subscription_gets_the_same_forecast_on_any_day_of_the_month(tmp_path):
    rng, months = np.random.default_rng(0), pd.date_range("2022-01-01", periods=24, freq="MS")
    billed = [
        (who, day)
        for who, first in enumerate(rng.integers(0, 24, 400))
        for day in months[first : first + rng.geometric(0.04)]
    ]
    given, total = (
        sales(*zip(*billed, strict=True)),
        "select sum(expected_revenue) as total from customer_value",
    )
    totals = [
        query(build(tmp_path, given, as_of=date(2023, 12, day), tables=["customer_value"]), total).total[0]
        for day in (1, 15, 31)
    ]
    assert max(totals) < 1.1 * min(totals)
