from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from clv_pipeline import ClvError
from clv_pipeline.questions.budget import TABLES, budget
from tests.forecast.support import members, shoppers
from tests.support import build, clv, query

AS_OF, FORMULA = date(2023, 8, 20), "=1+1"


@pytest.fixture(scope="module")
def sales():
    sales, rng = shoppers(0, 6000), np.random.default_rng(0)
    number = sales.customer_id.str[1:].astype(int)
    is_gift = rng.random(len(sales)) < np.where(sales.date.dt.month == 12, 0.6, 0.1)
    return sales.assign(
        country=np.array(["UK", "UK", "France", FORMULA])[number % 4],
        category=np.where(is_gift, "Gifts", "Basics"),
        customer_id=sales.customer_id.where(number % 10 > 0),
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory, sales):
    return build(
        tmp_path_factory.mktemp("budget"), sales, tables=TABLES, as_of=AS_OF, year_start=4, horizon="6 months"
    )


def workbook(path):
    return openpyxl.load_workbook(path, data_only=True)


def between(sales, first, last):
    return sales[sales.date.between(first, last)]


def test_a_past_year_is_what_was_sold(project, sales):
    rows = budget(project, 2022, "Country").rows.set_index(["month", "country"])
    sold = sales.groupby([sales.date.dt.to_period("M").dt.start_time, "country"]).amount.sum()
    assert rows.revenue.tolist() == approx(sold[rows.index].tolist())
    assert rows.last_year.sum() == approx(between(sales, "2021-04-01", "2022-03-31").amount.sum())
    assert budget(project, 2021).rows.last_year.isna().tolist() == [True] * 9 + [False] * 3


@pytest.mark.parametrize("by", [None, "country", "category", "source", "first_category"])
def test_groups_add_up_to_the_fiscal_years_total(project, by):
    found, year = (
        budget(project, by=by),
        query(project, "from revenue_totals where span = 'fiscal_year'").iloc[0],
    )
    assert [found.rows.revenue.sum(), found.low, found.high] == approx(
        [year.total, year.total_p10, year.total_p90]
    )
    assert found.rows.groupby("month").revenue.sum().tolist() == approx(budget(project).rows.revenue.tolist())


def test_groups_keep_their_share_and_their_season(project, sales):
    later = between(sales, "2023-09-01", "2024-03-31")
    ahead = {by: budget(project, by=by).rows.query("month >= '2023-09-01'") for by in ("country", "category")}
    assert ahead["country"].groupby("country").revenue.sum().to_dict() == approx(
        later.groupby("country").amount.sum().to_dict(), rel=0.12
    )
    by_month = ahead["category"].pivot(index="month", columns="category", values="revenue")
    gifts = by_month.Gifts / by_month.sum(axis=1)
    assert [gifts["2023-10-01"], gifts["2023-12-01"]] == approx([0.1, 0.6], abs=0.08)


def test_last_year_may_be_a_forecast_too(project):
    assert budget(project, 2026).rows.last_year.tolist() == approx(
        budget(project, 2025).rows.revenue.tolist()
    )


def test_each_lever_moves_what_it_says(project):
    usual = budget(project).months.drop(columns="month").sum()
    worth = query(project, "select sum(lifetime_value) as worth from customer_value").worth[0]
    found = budget(project, scenarios=["price=+8%", "new_customers=-50%", "frequency=10%", "retention=+20%"])
    effects, ahead = found.effects, usual.revenue - usual.sold
    assert effects.loc["price"].tolist() == approx([0.08 * ahead, 0.08 * worth])
    assert effects.loc["new_customers"].tolist() == approx([-0.5 * usual.new_customers, 0], abs=1e-6)
    assert 0.1 * (ahead - usual.new_customers) < effects.revenue["frequency"] < 0.1 * ahead
    assert (
        0 < effects.revenue["retention"] / ahead < 0.05 < effects.lifetime_value["retention"] / worth < 0.25
    )
    assert found.total == approx(usual.revenue + effects.revenue["all"])
    assert found.months.sold.sum() == approx(usual.sold)


def test_members_who_never_leave_pay_every_bill(tmp_path):
    sales = members(0, pd.DateOffset(months=1), 800).query("date < '2024'")
    project = build(tmp_path, sales, tables=TABLES)
    found = budget(project, scenarios=["retention=+100%", "frequency=+50%", "new_customers=-100%"])
    assert found.total == approx(12 * sales.amount[sales.date >= "2023-12-01"].sum(), rel=0.01)


def test_the_command_writes_a_workbook_and_plain_rows(project, tmp_path):
    words = "budget", "--by", "country", "--scenario", "price=+8%", "--project", project.folder, "--output"
    clv(*words, tmp_path / "budget.xlsx")
    said = clv(*words, tmp_path / "budget.csv").stdout
    rows, book = pd.read_csv(tmp_path / "budget.csv"), workbook(tmp_path / "budget.xlsx")
    assert list(rows) == ["month", "country", "revenue", "last_year", "variance"]
    assert rows.month[0] == "2023-04-01"
    assert f"{rows.revenue.sum():,.0f}" in said
    assert "nobody buys less" in said
    assert book.sheetnames == ["Budget", "Parts", "Bridge", "Assumptions"]
    cells = {row[0]: row for row in book["Budget"].values}
    assert cells[FORMULA][13] == approx(rows.revenue[rows.country == "'" + FORMULA].sum())
    assert cells["Total"][13:16] == approx(rows[["revenue", "last_year", "variance"]].sum().tolist())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"year": 2027}, "from 2020 to 2026"),
        ({"by": "x; drop table"}, "choose one of"),
        ({"scenarios": ["cost=+5%"]}, "name each of"),
        ({"scenarios": ["price=0.08"]}, "as a percentage"),
        ({"scenarios": ["retention=+150%"]}, "to \\+100%"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(project, options, cause):
    with pytest.raises(ClvError, match=cause):
        budget(project, **options)


def test_a_business_without_customers_has_a_budget(tmp_path):
    days = pd.date_range("2023-01-01", "2023-06-30")
    sales = pd.DataFrame({"customer_id": ["a"] + [None] * 180, "date": days, "amount": [-1] + [100] * 180})
    found = budget(build(tmp_path, sales, tables=TABLES), by="country", scenarios=["retention=+5%"])
    assert found.total == approx(36_400, rel=0.06)
    found.save(tmp_path / "budget.xlsx")
    sheet = workbook(tmp_path / "budget.xlsx")["Budget"].values
    assert [row[13] for row in sheet if row[0] == "Total"] == approx([found.total])


def test_the_workbook_colours_the_months_that_are_forecast(project, tmp_path):
    budget(project).save(tmp_path / "budget.xlsx")
    months = workbook(tmp_path / "budget.xlsx")["Budget"][5][1:13]
    is_blue = [cell.font.color is not None and cell.font.color.rgb == "FF1F4E9E" for cell in months]
    assert is_blue == [False] * 4 + [True] * 8  # April to July are sold, and August only in part
