from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.win_back_accuracy import outcomes
from clv_pipeline import open_project
from clv_pipeline.models.lateness import LATE, VERY_LATE, is_overdue, rhythms
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.periods import day_number
from tests.support import build, clv, query, save

FLAT = [1.0] * 12


def lateness(dates, today, season=FLAT, closures=()):
    days = pd.to_datetime(dates).to_numpy().astype("datetime64[D]").astype(int)
    found = rhythms(
        days, np.array([len(days)]), day_number(date.fromisoformat(today)), season, 6, Trading(list(closures))
    )
    return found["lateness"].item()


def test_the_same_silence_is_late_only_for_a_frequent_buyer():
    weekly, quarterly = (pd.date_range(end="2024-03-01", periods=20, freq=gap) for gap in ("7D", "91D"))
    assert lateness(weekly, "2024-05-01") > VERY_LATE
    assert lateness(quarterly, "2024-05-01") < 0


def test_the_quiet_months_of_the_business_count_for_little():
    weekly = pd.date_range("2024-01-01", "2024-06-30", freq="7D")
    shut_in_summer = [1.2] * 6 + [0.02] * 2 + [1.2] * 4
    assert lateness(weekly, "2024-08-31", shut_in_summer) < LATE < VERY_LATE < lateness(weekly, "2024-08-31")


def test_a_closure_makes_nobody_late():
    weekly = pd.date_range("2024-01-01", "2024-06-30", freq="7D")
    closed = day_number(date(2024, 7, 1)), day_number(date(2024, 8, 31))
    assert lateness(weekly, "2024-08-31", closures=[closed]) < LATE


def test_a_seasonal_buyer_is_late_only_after_missing_their_own_season():
    days = pd.date_range("2021-01-01", "2023-12-31", freq="7D")
    autumns = days[days.month >= 10]
    assert lateness(autumns, "2024-08-31") < LATE
    assert lateness(autumns, "2024-12-31") > VERY_LATE


def test_a_little_late_counts_only_when_the_forecast_agrees():
    found = is_overdue(np.array([0, 1, 1, 5]), np.array([0.1, 0.1, 0.9, 0.9]))
    assert found.tolist() == [False, True, False, True]


def test_the_list_is_ranked_and_listed_customers_go_on_to_spend_little(tmp_path, shop_sales):
    cutoff = pd.to_datetime(shop_sales["date"]).max().date() - pd.Timedelta(days=180)
    project = build(tmp_path, shop_sales, as_of=cutoff, tables=["win_back"])
    before = query(project, "from win_back order by rank")
    assert before["rank"].tolist() == list(range(1, len(before) + 1))
    assert before["value_at_risk"].is_monotonic_decreasing
    share = outcomes(open_project(project.folder), 180)["share"]
    assert share["win_back"] < 0.6 * share["everyone"]

    after = query(build(tmp_path, tables=["win_back"]), "from win_back")
    both = before.merge(after, on="customer_id")
    assert (both["group_x"] == both["group_y"]).all()
    assert 0.1 < (both["group_x"] == "control").mean() < 0.3


@pytest.fixture(scope="module")
def mailed(tmp_path_factory, shop_sales):
    """A shop whose customer file has contact columns, some named like the list's own."""
    folder = tmp_path_factory.mktemp("mailed")
    ids = shop_sales["customer_id"].dropna().drop_duplicates()
    people = pd.DataFrame({"customer_id": ids, "email": ids + "@example.com", "name": "=1+1", "rank": "gold"})
    people["group"] = np.resize(["test", "control"], len(people))
    customers = save(people, folder / "people.csv")
    return build(
        folder, shop_sales, customers=customers, period="month", tables=["win_back", "segment_value"]
    )


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_the_export_carries_contacts_and_goes_straight_to_compare(mailed, tmp_path, name):
    path = tmp_path / name
    done = clv("export", "win_back", "--top", 60, "-o", path, "--project", mailed.folder)
    assert "Wrote 60 rows" in done.stdout
    rows = pd.read_csv(path) if name.endswith("csv") else pd.read_excel(path, engine="openpyxl")
    assert rows["rank"].tolist() == list(range(1, 61))
    assert (rows["email"] == rows["customer_id"] + "@example.com").all()
    assert set(rows["supplied_rank"]) == {"gold"}

    said = clv("compare", path, "--from", "2023-06-01", "--project", mailed.folder).stdout
    treated = (rows["group"] == "treated").sum()
    assert f"{treated} treated customers against {60 - treated} in the control group" in said


def test_top_may_exceed_the_table_but_not_be_zero(mailed, tmp_path):
    words = ["export", "win_back", "-o", tmp_path / "all.csv", "--project", mailed.folder, "--top"]
    assert f"Wrote {len(query(mailed, 'from win_back'))} rows" in clv(*words, 10**30).stdout
    assert clv(*words, 0, check=False).returncode


def test_year_end_donors_are_not_overdue_in_october(tmp_path, public_data):
    project = build(tmp_path, public_data / "charity.csv.gz", as_of=date(2015, 10, 31), tables=["win_back"])
    donors = query(
        project,
        """select customer_id, customer_id in (select customer_id from win_back) as listed
           from customer_days group by customer_id
           having count(distinct year(day)) filter (year(day) in (2013, 2014) and month(day) >= 11) = 2
               and year(max(day)) = 2014""",
    )
    assert len(donors) > 500
    assert donors["listed"].mean() < 0.01
    assert len(query(project, "from win_back")) > 100
