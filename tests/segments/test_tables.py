from datetime import date

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.catalog import catalog
from clv_pipeline.models.simulate import Shop
from tests.support import build, notes, query

TABLES = [name for name, table in catalog().items() if table.group == "segments"]
MONEY = ["monetary", "profit", "discounted_revenue", "discounted_profit", "total_discounted_profit"]
ERRORS = """select period, avg(abs(forecast - actual) / actual) as forecast,
                   avg(abs(no_change - actual) / actual) as no_change
            from segment_validation where actual > 0 group by all order by all"""


def segments(folder, *sales, period="month", **options):
    return build(folder, *sales, tables=TABLES, period=period, **options)


def rows(project, table):
    latest = catalog()[table].scope == "latest_period"
    cut = f"where period = (select max(period) from {table})" if latest else ""
    return query(project, f"from {table} {cut} order by {', '.join(catalog()[table].grain)}")


@pytest.fixture(scope="module")
def sales():
    """A shop whose first month has three sales, and which is shut in its second and ninth."""
    sales = Shop(customers=1200, months=14).sales().drop(columns="cost")
    month = sales["date"].dt.strftime("%Y-%m")
    return sales[~month.isin(["2022-01", "2022-02", "2022-09"]) | (sales.index < 3)]


@pytest.fixture(scope="module")
def project(tmp_path_factory, sales):
    return segments(tmp_path_factory.mktemp("segments"), sales)


def test_building_in_steps_gives_what_one_run_gives(tmp_path, sales, project):
    early = segments(tmp_path, sales[sales["date"] < "2022-04-01"], as_of=date(2022, 3, 31))
    for table in ("period_clusters", "transition_matrix"):
        before = rows(early, table)
        pd.testing.assert_frame_equal(before, rows(project, table)[: len(before)], check_exact=True)
    segments(tmp_path, sales.sample(frac=1, random_state=0), as_of=date(2023, 1, 31))
    stepped = segments(tmp_path)
    for table in TABLES:
        pd.testing.assert_frame_equal(rows(stepped, table), rows(project, table), check_exact=True)


def test_another_currency_changes_only_the_money(tmp_path, sales, project):
    cents = segments(tmp_path, sales.assign(amount=(sales["amount"] * 100).round()))
    for table in TABLES:
        expected = rows(project, table)
        expected[expected.columns.intersection(MONEY)] *= 100
        pd.testing.assert_frame_equal(rows(cents, table), expected)


def test_transitions_match_a_customer_by_customer_count(project):
    periods = rows(project, "segment_profiles")["period"].unique()
    states = rows(project, "period_clusters").pivot(index="customer_id", columns="period", values="segment")
    states = states.reindex(columns=periods).fillna(0).to_numpy(int)
    known = states.cumsum(axis=1)[:, :-1] > 0
    expected = np.zeros((7, 7), dtype=int)
    np.add.at(expected, (states[:, :-1][known], states[:, 1:][known]), 1)

    matrix = rows(project, "transition_matrix")[-49:]
    assert matrix["transitions"].tolist() == expected.ravel().tolist()
    forecast = rows(project, "segment_forecast")[-42:].query("steps_ahead == 2")
    probabilities = expected / expected.sum(axis=1, keepdims=True)
    now = np.bincount(states[:, -1])
    assert forecast["customers"].to_numpy() == pytest.approx(now @ probabilities @ probabilities)
    validation = rows(project, "segment_validation")[-7:]
    assert validation["actual"].tolist() == np.bincount(states[known[:, -1], -1]).tolist()
    assert validation["no_change"].tolist() == np.bincount(states[known[:, -1], -2]).tolist()
    assert validation["new_actual"].sum() == (~known[:, -1]).sum()


def test_profiles_add_up_to_the_buyers_revenue_and_outlast_an_empty_period(project):
    profiles = rows(project, "segment_profiles")
    revenue = query(project, "select sum(monetary) as total from period_rfm where frequency > 0")["total"][0]
    assert (profiles["customers"] * profiles["monetary"]).sum() == pytest.approx(revenue)
    before, shut = (profiles[profiles["period"] == month] for month in ("2022-08-01", "2022-09-01"))
    assert shut["customers"].tolist() == [0] * 6
    assert shut["name"].tolist() == before["name"].tolist()


def test_the_forecast_beats_nothing_changes(project):
    errors = query(project, ERRORS).mean()
    assert errors["forecast"] < errors["no_change"]


def test_a_steady_customer_is_worth_the_discounted_horizon(tmp_path):
    steady = pd.DataFrame(
        {"customer_id": "a", "date": pd.date_range("2020", periods=5, freq="ME"), "amount": 50}
    )
    value = rows(segments(tmp_path, steady, margin=0.5), "segment_value").set_index("segment").loc[1]
    expected = sum(50 / 1.1 ** (month / 12) for month in range(1, 13))
    assert [value["discounted_revenue"], value["discounted_profit"]] == pytest.approx(
        [expected, expected / 2]
    )


@pytest.mark.parametrize(
    "invoices",
    [
        [("a", "2020-01-31", 5)],
        [("a", "2020-01-20", -5), ("a", "2020-03-31", -5)],
        [("a", "2020-01-20", -5), ("b", "2020-03-02", 5), ("b", "2020-03-31", -9)],
    ],
)
def test_thin_history_gives_a_reason(tmp_path, invoices):
    project = segments(tmp_path, pd.DataFrame(invoices, columns=["customer_id", "date", "amount"]))
    assert rows(project, "segment_value").empty
    assert "followed by another" in notes(project, "segment_value")[0]


def test_k_can_be_chosen_at_the_elbow(tmp_path, sales):
    project = segments(tmp_path, sales, segments="elbow")
    curve = rows(project, "segment_elbow")
    assert curve["inertia"].is_monotonic_decreasing
    assert curve["segments"][curve["is_elbow"]].tolist() == [
        rows(project, "period_clusters")["segment"].max()
    ]


def test_the_papers_holdout_on_online_retail(tmp_path, public_data):
    project = segments(tmp_path, public_data / "online_retail.csv.gz", period="2 months", year_start=12)
    last = query(project, ERRORS).iloc[-1]
    assert last["period"] == pd.Timestamp("2011-10-01")
    assert last["forecast"] < min(0.2, last["no_change"])


def test_quintiles_rank_recency_backwards_and_keep_ties_together(shop):
    rows = query(shop, "from period_clusters join period_rfm using (period, customer_key)")
    for measure, score in {
        "recency_days": "recency",
        "frequency": "frequency",
        "monetary": "monetary",
    }.items():
        by_period = rows.groupby("period")[measure]
        fifth = 1 + 5 * (by_period.rank(method="min") - 1) // by_period.transform("size")
        assert (rows[f"{score}_score"] == (6 - fifth if score == "recency" else fifth)).all()
