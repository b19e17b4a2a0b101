"""The whole business's total in hard cases, its test, and its bridges."""

from datetime import date

import pytest
from pytest import approx

from clv_pipeline import ClvError
from clv_pipeline.common.offline import empty_database
from clv_pipeline.intake.events import read_events
from clv_pipeline.intake.options import ReadOptions
from tests.forecast.support import START, TODAY, shoppers
from tests.support import build, notes, query

TABLES = ["revenue_totals", "revenue_bridge"]
SHOP = shoppers(0, 9000)
YEARS = (SHOP.date - START).dt.days / 365


def horizon(project):
    return query(project, "from revenue_totals where span = 'horizon'").iloc[0]


def steps(project, table="revenue_bridge"):
    return query(project, f"from {table} order by position").set_index("step").revenue


@pytest.fixture(scope="module")
def dearer(tmp_path_factory):
    sales = SHOP.assign(amount=(SHOP.amount * 1.3**YEARS).round(2))
    tables = [*TABLES, "new_customer_value", "forecast_change"]
    folder = tmp_path_factory.mktemp("dearer")
    build(folder, sales, tables=tables, as_of=date(2023, 12, 17))
    return build(folder, sales, tables=tables, as_of=TODAY.date()), sales


def test_rising_prices_are_forecast_and_named_in_the_bridge(dearer):
    project, sales = dearer
    by_year, bridge = sales.groupby(sales.date.dt.year).amount.sum(), steps(project)
    assert horizon(project).total == approx(by_year[2024], rel=0.08)
    assert [bridge["before"], bridge["forecast"]] == approx([by_year[2023], horizon(project).total])
    assert bridge["prices"] == approx(horizon(project).existing_customers * (1 - 1 / 1.3), rel=0.2)
    last_year, stayed = sales[sales.date.dt.year == 2023], sales.customer_id[sales.date.dt.year == 2024]
    assert -bridge["lapsed_customers"] == approx(
        last_year.amount[~last_year.customer_id.isin(stayed)].sum(), rel=0.15
    )


def test_a_new_customer_is_valued_at_the_coming_prices(dearer):
    project, sales = dearer
    firsts = sales.sort_values("date").drop_duplicates("customer_id").query("date > @TODAY")
    assert query(project, "from new_customer_value").first_purchase[0] == approx(
        firsts.amount.mean(), rel=0.08
    )


def test_the_move_since_the_last_forecast_is_accounted_for(dearer):
    project, sales = dearer
    change, logged = steps(project, "forecast_change"), query(project, "from forecast_log order by as_of")
    assert change[["before", "forecast"]].tolist() == approx(logged.total_revenue.tolist())
    assert -change["days_passed"] == approx(
        sales.amount[sales.date.between("2023-12-18", TODAY)].sum(), rel=0.2
    )
    assert abs(change["revised"]) < 0.05 * change["before"]


def test_a_replay_is_the_figure_that_a_run_of_that_day_gave(tmp_path):
    sales = shoppers(1, 2000).query("date <= @TODAY")
    replayed = query(
        build(tmp_path, sales, tables=["revenue_backtest"]), "from revenue_backtest where span = 'horizon'"
    )
    row = replayed.sort_values("cutoff").iloc[-1]
    then = horizon(
        build(
            tmp_path / "then",
            sales[sales.date < row.cutoff],
            tables=TABLES,
            as_of=row.cutoff.date() - date.resolution,
        )
    )
    assert row.total == approx(then.total, rel=1e-3)
    assert row.actual == approx(sales.amount[sales.date.between(row.first_day, row.last_day)].sum())


def test_the_total_survives_new_ids_and_nobody_is_won_back_for_them(tmp_path):
    sales = SHOP.assign(
        customer_id=SHOP.customer_id.where(SHOP.date < "2023-09-01", "new" + SHOP.customer_id)
    )
    project = build(tmp_path, sales, tables=[*TABLES, "win_back"], as_of=TODAY.date())
    assert horizon(project).total == approx(SHOP.amount[SHOP.date > TODAY].sum(), rel=0.1)
    assert query(project, "from win_back where not starts_with(customer_id, 'new')").empty
    assert "ids seem to have changed" in notes(project, "forecast_model")[0]


def test_an_export_of_recent_buyers_is_not_taken_for_growth(tmp_path):
    recent = SHOP.customer_id[SHOP.date.between("2023-01-01", TODAY)]
    project = build(tmp_path, SHOP[SHOP.customer_id.isin(recent) & (SHOP.date <= TODAY)], tables=TABLES)
    assert horizon(project).total == approx(SHOP.amount[SHOP.date > TODAY].sum(), rel=0.1)
    assert "only recent buyers" in notes(project, "forecast_model")[0]


def test_little_is_expected_of_a_business_that_closed_long_ago(tmp_path):
    sales = SHOP[SHOP.date < "2022"]
    project = build(tmp_path, sales, tables=TABLES, as_of=TODAY.date())
    assert horizon(project).total < 0.1 * sales.amount.sum()
    assert "chance that sales resume is put at 6%" in notes(project, "revenue_model")[0]


def test_a_declared_closure_is_left_out_until_its_file_is_corrected(tmp_path):
    def june(rows):
        (tmp_path / "events.csv").write_text("first_day,last_day,name\n" + rows)
        project = build(
            tmp_path / "shop",
            SHOP.query("date <= @TODAY"),
            tables=["revenue_by_month"],
            events=tmp_path / "events.csv",
        )
        return query(project, "from revenue_by_month order by first_day").total[5]

    shut, usual = june("2024-06-01,2024-06-15,Closed for refit\n"), june("2024-08-01,,Closed\n")
    assert shut == approx(usual / 2, rel=0.1)


def events_in(tmp_path, text):
    (tmp_path / "events.csv").write_text(text)
    with empty_database() as con:
        read_events(con, tmp_path / "events.csv", "found", ReadOptions(), "")
        return [
            (str(first), str(last), name)
            for first, last, name in con.sql("from found order by all").fetchall()
        ]


def test_an_events_file_is_read_as_people_type_it(tmp_path):
    typed = "Our calendar\n\nEvent;Start date;End date\n Easter sale ;02/04/2024;14/04/2024\n\nOpen day;05/06/2024;\n"
    assert events_in(tmp_path, typed) == [
        ("2024-04-02", "2024-04-14", "Easter sale"),
        ("2024-06-05", "2024-06-05", "Open day"),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-05-02,2024-05-01,Sale", "before the first"),
        ("2024-05-02,soon,Sale", "not a date"),
        ("02/05/2024,03/05/2024,Sale", "--date-order"),
        ("2024-05-02,2024-05-03,", "filled in"),
    ],
)
def test_a_wrong_event_is_refused_with_its_cause(tmp_path, row, cause):
    with pytest.raises(ClvError, match=cause):
        events_in(tmp_path, f"first_day,last_day,name\n2024-01-01,2024-01-01,Fair\n{row}\n")
