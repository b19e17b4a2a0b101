from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.integrate import quad
from scipy.optimize import approx_fprime
from scipy.stats import gamma

from clv_pipeline.models.backtest import coverage, errors
from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.forecast.margins import Margins
from clv_pipeline.models.forecast.pareto_nbd import AGES, Likelihood
from clv_pipeline.models.forecast.posterior_mode import Estimate
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.ranges import gamma_exceeded
from clv_pipeline.models.forecast.shoppers import BaseForecast
from clv_pipeline.models.history import History, _ascending
from clv_pipeline.models.level.course import Course
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.simulate import SEASON, Shop
from clv_pipeline.models.tuning import Tuning

NO_BURST = [0.0] * (len(AGES) - 1)


def likelihood(purchases, pace=1.0, covariates=0):
    inputs = np.random.default_rng(0).normal(size=(covariates, len(purchases)))
    return Likelihood(purchases, inputs, pace * np.ones(purchases.today + 1), 45)


def shoppers(history):
    return CustomerModel.fit(history, Trading(), 365, Tuning(replays=0)).shoppers


def history_of(days, amounts=10.0, customers="a", end=None):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return History.from_sales(pd.DataFrame({"customer_id": customers, "date": dates, "amount": amounts}), end)


def test_a_refund_comes_off_the_purchase_before_it():
    purchases = Purchases.of(history_of([0, 1, 5, 9, 12], [-7.0, 100, -30, 40, -90]))
    assert purchases.amount.tolist() == [70, 2]


@pytest.mark.parametrize("days", [[0], [0, 30, 200], list(range(0, 690, 3))])
def test_p_alive_matches_adaptive_integration(days):
    r, s, alpha, beta = 0.8, 0.6, 0.4, 1.5
    history = history_of(days, end=date(2021, 12, 31))
    model, logs = shoppers(history), np.log([r, s, r / alpha, s / beta, 1, 1]).tolist()
    buying = replace(model.buying, estimate=Estimate(logs + NO_BURST, []))
    model = replace(model, buying=buying, pace=Course())
    x, last, age = len(days) - 1, days[-1] / 365.25, 730 / 365.25

    def leaving(u):
        return ((alpha + age) / (alpha + u)) ** (r + x) * s * (beta + age) ** s / (beta + u) ** (s + 1)

    projection = BaseForecast(model, Purchases.of(history), np.zeros((0, 1)), Trading(), 365)
    customers = projection.posterior
    assert customers.p_alive[0] == approx(1 / (1 + quad(leaving, last, age)[0]), rel=1e-3)
    years_alive = (beta + age) / (s - 1) * (1 - ((beta + age) / (beta + age + 365 / 365.25)) ** (s - 1))
    expected = customers.p_alive[0] * (r + x) / (alpha + age) * years_alive
    assert projection.count[0] == approx(expected, rel=5e-3)

    def first_purchase_at(u):
        return (
            (1 + u / (beta + age)) ** -s * (r + x) / (alpha + age) * (1 + u / (alpha + age)) ** -(r + x + 1)
        )

    assert projection.p_purchase[0] == approx(
        customers.p_alive[0] * quad(first_purchase_at, 0, 1)[0], rel=0.01
    )


def test_the_gradient_is_that_of_the_likelihood():
    purchases, rng = Purchases.of(History.from_sales(Shop(customers=200).sales())), np.random.default_rng(0)
    model = likelihood(purchases, pace=0.5 + rng.random(purchases.today + 1), covariates=2)
    point, early = rng.normal(0.3, 0.3, 10 + len(NO_BURST)), rng.poisson(0.2, (len(NO_BURST), len(purchases)))
    numeric = approx_fprime(point, lambda trial: model.at(trial).with_gradient(early)[0].sum(), 1e-7)
    assert model.at(point).with_gradient(early)[1].sum(axis=1) == approx(numeric, rel=1e-3, abs=1e-3)


def test_the_likelihood_matches_the_published_cdnow_fit(public_data):
    """Pareto/NBD with r, alpha, s, beta = 0.553, 10.578, 0.606, 11.669, in weeks, has -9,595.0."""
    sales = pd.read_csv(public_data / "cdnow_sample.csv.gz").assign(amount=1.0)
    purchases, weeks = Purchases.of(History.from_sales(sales, date(1997, 9, 30))), 365.25 / 7
    parameters = np.r_[np.log([0.553, 0.606, 0.553 / 10.578 * weeks, 0.606 / 11.669 * weeks, 1, 1]), NO_BURST]
    value = (
        likelihood(purchases).at(parameters).with_gradient(np.zeros((len(NO_BURST), len(purchases))))[0].sum()
    )
    assert value - (purchases.count - 1).sum() * np.log(weeks) == approx(-9595.0, abs=0.1)


def test_a_season_is_found_only_where_there_is_one():
    def fitted(strength):
        history = History.from_sales(Shop(customers=2000, season=strength).sales())
        return np.log(shoppers(history).pace.season)

    found = fitted(1)
    assert np.corrcoef(found, SEASON)[0, 1] > 0.9
    # The season moves the odds of buying, and so moves the rate by less.
    assert 0.35 < found.std() / SEASON.std() < 1
    assert np.abs(fitted(0)).max() < 0.06


def test_tabulated_quantiles_are_the_gamma_distributions():
    variance, chance = np.meshgrid(np.geomspace(0.001, 3, 9), np.linspace(0.1, 0.9, 7))
    exact = gamma.isf(chance, 1 / variance, scale=variance)
    assert gamma_exceeded(variance, chance) == approx(exact, abs=0.01)


@pytest.mark.parametrize("largest", [5, 2**62])
def test_sales_are_sorted_stably_whether_or_not_their_positions_fit_beside_them(largest):
    values = np.random.default_rng(0).choice([-3, 0, 1, largest], 100)
    assert _ascending(values).tolist() == np.argsort(values, kind="stable").tolist()


def test_spend_recovers_the_gamma_gamma_it_was_drawn_from():
    rng, p, q, g = np.random.default_rng(0), 6, 4, 15
    customers = np.arange(3000).repeat(4)
    amounts = rng.gamma(p, 1 / rng.gamma(q, 1 / g, 3000)[customers])
    history = history_of(np.tile(np.arange(4), 3000), amounts, customers)
    spend = shoppers(history).spend
    assert (spend.typical, spend.pseudo_count) == approx((p * g / (q - 1), (q - 1) / p), rel=0.08)


def test_a_customers_margin_is_shrunk_towards_everybodys():
    history = replace(history_of([0, 1], 100.0), profit=np.array([-10.0, -10.0]))
    assert Margins(0.5).of(history, pseudo_revenue=100) == approx([0.1])


def test_coverage_on_a_worked_example():
    ranges = pd.DataFrame({"revenue_p10": [0, 0, 0, 5, 0], "revenue_p90": [0, 0, 9, 9, 9]})
    assert coverage(np.array([-1, 3, 10, 4, 9]), ranges) == approx(
        {"above_p90": 1 / 3, "outside_range": 3 / 5, "with_range": 3}
    )


def test_errors_on_a_worked_example():
    actual = np.array([0.0, 0, 10, 30])
    assert errors(actual, np.array([1.0, 2, 20, 7])) == approx(
        {"total_error": -0.25, "rmse": (634 / 4) ** 0.5, "mae": 9, "gini": 0.6, "decile_error": 0.9}
    )
    assert errors(actual, np.ones(4))["gini"] == 0
    assert errors(np.ones(4), actual)["gini"] is None


def test_a_burst_after_joining_does_not_raise_the_lasting_rate():
    rng, people = np.random.default_rng(0), np.arange(3000)
    joined = rng.integers(0, 500, len(people))
    steady, burst = people.repeat(rng.poisson(8, len(people))), people.repeat(rng.poisson(0.3, len(people)))
    ages = np.r_[0 * people, rng.integers(1, 731, len(steady)), 1 + rng.exponential(20, len(burst)) // 1]
    who = np.r_[people, steady, burst]
    model = shoppers(history_of(joined[who] + ages, rng.random(len(who)) + 9, who, date(2021, 6, 30))).buying
    assert np.exp(sum(model.estimate.values[-len(NO_BURST) :])) > 1.4
    assert model.mean_rate == approx(4, rel=0.12)
