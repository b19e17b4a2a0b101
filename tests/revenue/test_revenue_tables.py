from datetime import date

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.models.simulate import CHANNELS, Shop
from tests.support import build, notes, query

TABLES = ["revenue_by_month", "revenue_forecast", "revenue_totals", "new_customer_value"]
PARTS = ["existing_customers", "new_customers", "unidentified", "total"]


def totals(project):
    return query(project, "from revenue_totals").set_index("span")


def sources(project):
    return query(
        project, "select * replace (coalesce(channel, 'all') as channel) from new_customer_value"
    ).set_index("channel")


def dates(row):
    return f"{row.first_day:%F} {row.last_day:%F}"


@pytest.fixture(scope="module")
def long_sales():
    return Shop(customers=12_000, months=48, seed=5).sales()


@pytest.fixture(scope="module")
def midway(tmp_path_factory, long_sales):
    options = {"as_of": date(2024, 5, 14), "period": "quarter", "year_start": 4}
    return build(tmp_path_factory.mktemp("midway"), long_sales, tables=TABLES, **options)


def test_months_and_periods_tile_the_horizon(midway):
    for table, count in (("revenue_by_month", 13), ("revenue_forecast", 5)):
        rows = query(midway, f"from {table} order by first_day")
        assert len(rows) == count
        assert f"{rows.first_day.min():%F} {rows.last_day.max():%F}" == "2024-05-15 2025-05-14"
        assert ((rows.first_day - rows.last_day.shift()).dropna().dt.days == 1).all()
        assert rows[PARTS].sum().tolist() == pytest.approx(totals(midway).loc["horizon", PARTS].tolist())
    assert rows.period[0] == pd.Timestamp("2024-04-01")


def test_each_part_is_close_to_later_sales(midway, long_sales):
    later = long_sales[long_sales.date.between("2024-05-15", "2025-05-14")]
    known = later.customer_id.isin(long_sales.customer_id[long_sales.date < "2024-05-15"].dropna())
    anonymous = later.customer_id.isna()
    actual = [later.amount[rows].sum() for rows in (known, ~known & ~anonymous, anonymous)]
    horizon = totals(midway).loc["horizon"]
    assert horizon[PARTS[:3]].tolist() == pytest.approx(actual, rel=0.15)
    assert horizon.total_p10 < sum(actual) < horizon.total_p90


def test_the_years_range_lies_between_independent_months_and_their_sum(midway):
    widths = query(midway, "select total_p90 - total_p10 as width from revenue_by_month").width
    horizon = totals(midway).loc["horizon"]
    assert 1.5 * np.sqrt((widths**2).sum()) < horizon.total_p90 - horizon.total_p10 < widths.sum()


def test_spans_follow_the_fiscal_year_beyond_a_short_horizon(tmp_path, midway, long_sales):
    sales = long_sales[long_sales.date < "2024-05-15"]
    short, full = (
        totals(build(tmp_path, sales, tables=TABLES, horizon="4 weeks", year_start=4)),
        totals(midway),
    )
    assert dates(short.loc["next_quarter"]) == "2024-07-01 2024-09-30"
    assert dates(short.loc["fiscal_year"]) == "2024-04-01 2025-03-31"
    so_far = sales.amount[sales.date >= "2024-04-01"].sum()
    assert [short.actual["fiscal_year"], full.actual["fiscal_year"]] == pytest.approx([so_far, so_far])
    assert short.total["fiscal_year"] == pytest.approx(full.total["fiscal_year"], rel=0.1)


def test_sources_recover_their_true_spend(midway, long_sales):
    found = sources(midway)
    mean = sum(share * spend for share, spend in CHANNELS.values())
    for channel, (_, spend) in CHANNELS.items():
        relative = found.first_year_value[channel] / found.first_year_value["all"]
        assert relative == pytest.approx(spend / mean, rel=0.1)
    joined = long_sales.groupby("customer_id").date.transform("min")
    year = long_sales[(joined < "2025-01-01") & ((long_sales.date - joined).dt.days < 365)]
    true = (year.amount - year.cost).sum() / year.customer_id.nunique()
    assert found.first_year_value["all"] == pytest.approx(true, rel=0.06)
    assert found.is_profit.all()


def test_a_young_source_and_established_customers_distort_nothing(tmp_path, long_sales):
    sales = long_sales.drop(columns="cost").dropna(subset="customer_id")
    joined = sales.groupby("customer_id").date.transform("min")
    sales = sales.assign(
        channel=np.select([joined < "2022-03-01", joined < "2025-07-01"], ["early", "old"], "young"),
        amount=sales.amount * np.where(joined < "2022-03-01", 10, 1),
    )
    found = sources(build(tmp_path, sales, tables=TABLES))
    assert set(found.index) == {"all", "old", "young"}
    assert found.lifetime_value["young"] == pytest.approx(found.lifetime_value["old"], rel=0.1)
    assert not found.is_profit.any()


def test_money_scales_and_a_margin_makes_it_profit(tmp_path, shop_sales):
    sales = shop_sales.drop(columns="cost")
    plain = build(tmp_path / "plain", sales, tables=TABLES)
    scaled = build(tmp_path / "scaled", sales.assign(amount=sales.amount * 100), tables=TABLES, margin=0.5)
    pd.testing.assert_frame_equal(
        100 * totals(plain).select_dtypes(float),
        totals(scaled).select_dtypes(float),
        check_like=True,
        rtol=1e-4,
    )
    assert sources(scaled).lifetime_value["all"] == pytest.approx(
        50 * sources(plain).lifetime_value["all"], rel=1e-4
    )
    assert sources(scaled).is_profit.all()


def test_a_single_cohort_has_no_new_customers(tmp_path):
    months = pd.date_range("2022-01-01", periods=18, freq="MS")
    sales = pd.DataFrame(
        [(f"c{n}", day, 10) for n in range(50) for day in months], columns=["customer_id", "date", "amount"]
    )
    project = build(tmp_path, sales, tables=TABLES)
    year = totals(project).loc["fiscal_year"]
    assert year.unidentified == 0 and year.new_customers < 0.02 * year.total
    assert year.total == pytest.approx(12 * 500, rel=0.04)  # the rest of June has no billing day
    assert sources(project).empty
    assert "none is known to be new" in notes(project, "acquisition")[0]


def test_a_business_of_mostly_anonymous_sales_is_forecast_from_them(tmp_path):
    days = pd.date_range("2022-01-01", "2023-06-30")
    sales = pd.DataFrame({"customer_id": ["one"] + [None] * (len(days) - 1), "date": days, "amount": 100})
    assert totals(build(tmp_path, sales, tables=TABLES)).unidentified["horizon"] == pytest.approx(
        36_600, rel=0.03
    )
