"""The BG/BB tables, built through the pipeline."""

from datetime import date

import pandas as pd
import pytest
from pytest import approx

from clv_pipeline.catalog import catalog
from clv_pipeline.models.bgbb import Parameters
from clv_pipeline.models.simulate import Shop
from tests.support import build, notes, query

TABLES = [table.name for table in catalog().values() if table.group == "bgbb"]


def sales(**purchases):
    """Each customer's (day, amount) pairs."""
    rows = [(customer, *sale) for customer, theirs in purchases.items() for sale in theirs]
    return pd.DataFrame(rows, columns=["customer_id", "date", "amount"])


def build_bgbb(folder, *files, period="month", **options):
    return build(folder, *files, tables=TABLES, period=period, **options)


def rows(project, sql):
    return list(query(project, sql).itertuples(index=False, name=None))


def assert_same_tables(left, right, where="true"):
    for table in TABLES:
        sql = f"from {table} where {where} order by all"
        pd.testing.assert_frame_equal(query(left, sql), query(right, sql), check_exact=True)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    by_hand = sales(
        ann=[
            ("2024-01-05", 10),
            ("2024-01-20", 10),
            ("2024-03-01", 10),
            ("2024-03-09", 10),
            ("2024-06-30", 20),
        ],
        bob=[("2024-01-31", -5), ("2024-02-01", 30), ("2024-04-02", -10), ("2024-07-01", 99)],
        cat=[("2024-03-03", 10), ("2024-04-03", 10), ("2024-05-03", 10)],
        dan=[("2024-05-05", 10), ("2024-06-05", 10)],
        eve=[("2024-02-02", -10)],
        fay=[("2024-06-01", 10), ("2024-06-02", -70)],
    )
    return build_bgbb(tmp_path_factory.mktemp("small"), by_hand, horizon="2 months")


def test_histories_count_closed_periods_with_a_purchase(small):
    assert rows(small, "select customer_id, x, t_x, n, profit from bgbb_histories order by 1") == [
        ("ann", 2, 5, 5, 60),
        ("bob", 0, 0, 4, 15),
        ("cat", 2, 2, 3, 30),
        ("dan", 1, 1, 1, 20),
        ("fay", 0, 0, 0, 0),
    ]


def test_the_holdout_follows_only_those_who_had_joined(small):
    assert rows(small, "select x, t_x, n, actual, naive from bgbb_holdout order by n desc") == [
        (1, 2, 3, 1, 1),
        (0, 0, 2, 0, 0),
        (1, 1, 1, 1, 2),
    ]
    tracked = "select bucket, phase, customers, actual, cumulative_actual from bgbb_validation"
    assert rows(small, f"{tracked} where breakdown = 'period' order by bucket") == [
        ("2024-02-01", "calibration", 1, 0, 0),
        ("2024-03-01", "calibration", 2, 1, 1),
        ("2024-04-01", "calibration", 3, 1, 2),
        ("2024-05-01", "holdout", 3, 1, 3),
        ("2024-06-01", "holdout", 3, 1, 4),
    ]


@pytest.fixture(scope="module")
def steady_shop():
    return Shop(customers=6000, months=30, season=0)


@pytest.fixture(scope="module")
def steady(tmp_path_factory, steady_shop):
    return build_bgbb(tmp_path_factory.mktemp("steady"), steady_shop.sales(), horizon="2 years")


def test_the_simulators_parameters_are_recovered(steady, steady_shop):
    fit = query(steady, "from bgbb_parameters").iloc[0]
    for name in Parameters._fields:
        assert abs(fit[name] - getattr(steady_shop, name)) < 3 * fit[f"{name}_se"] < fit[name]
    assert fit.dropout_estimable


def test_the_model_tracks_many_cohorts_and_beats_the_baseline(steady):
    assert "shortened to 15 months" in notes(steady, "bgbb_validation")[0]
    tracked = query(steady, "from bgbb_validation where breakdown = 'period' order by bucket")
    assert tracked.phase.value_counts().to_dict() == {"calibration": 14, "holdout": 15}
    assert tracked.cumulative_expected.iloc[-1] == approx(tracked.cumulative_actual.iloc[-1], rel=0.05)
    cells = query(steady, "from bgbb_validation where breakdown = 'cell'")
    model, naive = (cells.customers @ (cells[name] - cells.actual) ** 2 for name in ("expected", "naive"))
    assert model < naive / 2


def test_heterogeneity_has_the_fitted_means(steady):
    means = """select sum(purchase_share * rate), sum(dropout_share * rate)
               from (select *, (rate_from + rate_to) / 2 as rate from bgbb_heterogeneity)"""
    fitted = rows(steady, "select mean_purchase_rate, mean_dropout_rate from bgbb_parameters")
    assert rows(steady, means)[0] == approx(fitted[0], abs=0.001)


def test_shrunken_profit_predicts_later_profit_better_than_either_extreme(tmp_path, steady_shop):
    may = (date(2023, 5, 1), date(2023, 5, 1))
    project = build_bgbb(tmp_path, steady_shop.sales(), periods=may)
    build(project.folder, tables=["period_rfm"])
    [(shrunken, own, typical)] = rows(
        project,
        """select avg((later.profit - profit_per_period) ^ 2),
                  avg((later.profit - past.profit / (past.x + 1)) ^ 2),
                  avg((later.profit - typical_profit) ^ 2)
           from bgbb_scores join bgbb_histories as past using (period, customer_id)
           join bgbb_parameters using (period) join period_rfm as later using (customer_id)
           where later.period > past.period and frequency > 0""",
    )
    assert shrunken < min(own, typical)


def test_a_backfilled_period_sees_nothing_later(tmp_path, shop_sales):
    june = (date(2023, 6, 1), date(2023, 6, 1))
    whole = build_bgbb(tmp_path / "whole", shop_sales, periods=(date(2023, 5, 1), date(2023, 7, 1)))
    cut = shop_sales[shop_sales["date"] <= "2023-06-30"].sample(frac=1, random_state=0)
    assert_same_tables(whole, build_bgbb(tmp_path / "cut", cut, periods=june), "period = '2023-06-01'")


def test_scaling_amounts_scales_only_money(tmp_path, steady, steady_shop):
    pence = (
        steady_shop.sales().eval("amount = amount * 100\ncost = cost * 100").round({"amount": 0, "cost": 0})
    )
    scores = "select p_alive, dert, residual_value from bgbb_scores order by customer_id"
    scaled = query(build_bgbb(tmp_path, pence, horizon="2 years"), scores)
    pd.testing.assert_frame_equal(scaled, query(steady, scores) * [1, 1, 100], rtol=1e-9)


def test_one_period_steps_aside_with_a_reason(tmp_path):
    project = build_bgbb(tmp_path, sales(ann=[("2024-01-01", 5), ("2024-01-31", 5)]))
    assert rows(project, "select x, t_x, n, customers from rf_matrix") == [(0, 0, 0, 1)]
    assert "buy again" in notes(project, "bgbb_scores")[0]
    assert "three closed periods" in notes(project, "bgbb_validation")[0]


def test_no_purchase_in_a_closed_period_steps_aside(tmp_path):
    project = build_bgbb(tmp_path, sales(ann=[("2024-01-01", -5), ("2024-04-02", 5)]))
    assert rows(project, "from rf_matrix") == rows(project, "from bgbb_scores") == []
    assert "buy again" in notes(project, "bgbb_scores")[0]


@pytest.mark.parametrize(("discount_rate", "dert"), [(0.1, 1 / (1.1 ** (1 / 12) - 1)), (0, 600)])
def test_one_faithful_customer_is_valued_with_a_caution(tmp_path, discount_rate, dert):
    monthly = [(day, 20) for day in pd.date_range("2024-01-31", periods=8, freq="ME")]
    project = build_bgbb(tmp_path, sales(ann=monthly), discount_rate=discount_rate, margin=0.5)
    assert rows(project, "select dert, residual_value from bgbb_scores")[0] == approx(
        (dert, 10 * dert), rel=1e-4
    )
    assert "cannot tell" in notes(project, "bgbb_parameters")[0]


def test_an_unconverged_fit_steps_aside(tmp_path, monkeypatch, shop_sales):
    monkeypatch.setattr("clv_pipeline.models.bgbb.fitting.MOST_STEPS", 1)
    project = build_bgbb(tmp_path, shop_sales)
    assert rows(project, "from bgbb_scores") == rows(project, "from bgbb_validation") == []
    assert "no clear maximum" in notes(project, "bgbb_scores")[0]


def test_the_donations_give_the_published_matrix_and_values(tmp_path, public_data, donors):
    project = build_bgbb(tmp_path, public_data / "donations.csv.gz", period="year", as_of=date(2001, 12, 31))
    columns = ["x", "t_x", "n", "customers"]
    built = query(project, "from rf_matrix order by t_x desc, x desc")
    assert built[columns].to_numpy().tolist() == donors[columns].to_numpy().tolist()

    fit = query(project, "from bgbb_parameters").iloc[0]
    assert list(fit[list(Parameters._fields)]) == approx([1.20352, 0.74972, 0.65672, 2.78344], abs=1e-5)
    assert fit.living_customers == approx(4728.6, abs=0.05)
    assert fit.new_customer_value == approx(185.10, abs=0.005)
    best = rows(project, "select distinct residual_value from bgbb_scores where x = 6")
    assert best == [approx((295.49,), abs=0.005)]


def test_the_donations_give_the_published_holdout_tables(tmp_path, public_data, donors, yearly_gifts):
    project = build_bgbb(tmp_path, public_data / "donations.csv.gz", period="year", horizon="5 years")

    def column(breakdown, name, order="bucket"):
        return query(project, f"from bgbb_validation where breakdown = '{breakdown}' order by {order}")[name]

    assert set(column("cell", "calibration_end")) == {pd.Timestamp("2001-12-31")}
    assert list(column("period", "actual")) == yearly_gifts
    assert list(column("cell", "actual", "t_x desc, x desc")) == approx(list(donors.holdout), abs=0.005)
    published = {
        ("frequency", "actual"): [0.1744, 0.433, 0.813, 1.39, 2.06, 2.64, 3.53],
        ("frequency", "expected"): [0.0729, 0.325, 0.709, 1.33, 2.03, 2.78, 3.75],
        ("frequency", "customers"): [3464, 1823, 1430, 1085, 1036, 1063, 1203],
        ("recency", "actual"): [0.1744, 0.2181, 0.39, 0.487, 0.809, 1.65, 2.95],
        ("recency", "expected"): [0.0729, 0.0857, 0.18, 0.404, 0.851, 1.73, 3.03],
        ("recency", "customers"): [3464, 1091, 890, 706, 654, 1136, 3163],
    }
    for (breakdown, name), figures in published.items():
        assert list(column(breakdown, name)) == approx(figures, abs=0.005)
    assert column("frequency", "naive").iloc[-1] == 5  # the tutorial's "6 for 6" who goes on to "5 for 5"
