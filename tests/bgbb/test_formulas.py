"""Each formula against a slow route that shares no code with it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, special

from clv_pipeline.models.bgbb import BGBB, Parameters
from clv_pipeline.models.bgbb.likelihood import Likelihood

any_parameters = st.builds(Parameters, *[st.floats(0.05, 30)] * 4)


def summary(buys):
    return sum(buys), max((t for t, bought in enumerate(buys, 1) if bought), default=0), len(buys)


def every_life(parameters, periods, closed):
    """Each sequence of purchases and number of periods lived, with its chance, built period by period."""
    alpha, beta, gamma, delta = parameters
    for lived in range(periods + 1):
        for buys in itertools.product([0, 1], repeat=lived):
            chance = 1 if lived == periods else gamma / (gamma + delta + lived)
            for t, bought in enumerate(buys):
                p = (alpha + sum(buys[:t])) / (alpha + beta + t - sum(shut < t for shut in closed))
                p *= t not in closed
                chance *= (delta + t) / (gamma + delta + t) * (p if bought else 1 - p)
            yield buys + (0,) * (periods - lived), lived, chance


def beta_mean(function, a, b):
    value = integrate.quad(function, 0, 1, weight="alg", wvar=(a - 1, b - 1), epsabs=0, limit=200)[0]
    return value / special.beta(a, b)


@given(any_parameters, st.lists(st.integers(0, 1), max_size=5), st.sets(st.integers(0, 5)))
def test_predictions_match_enumeration(parameters, past, closed):
    n, horizon = len(past), 3
    shut = [n - 1 - ago for ago in closed if ago < n]
    past = [bought * (t not in shut) for t, bought in enumerate(past)]
    lives = [life for life in every_life(parameters, n + horizon, shut) if list(life[0][:n]) == past]
    later, lived, chance = np.array([(sum(buys[n:]), lived, chance) for buys, lived, chance in lives]).T
    posterior = chance / chance.sum()

    model, cell = BGBB.from_parameters(*parameters, closed=closed), summary(past)
    assert np.exp(model.log_likelihood(*cell)) == approx([chance.sum()])
    assert model.p_alive(*cell) == approx([posterior @ (lived > n)])
    assert model.p_purchase(*cell, horizon) == approx([posterior @ (later > 0)])
    assert model.expected_purchases(*cell, horizon) == approx([posterior @ later])


@given(any_parameters)
def test_the_chances_of_all_sequences_sum_to_one(parameters):
    cells = np.array([summary(buys) for buys in itertools.product([0, 1], repeat=7)]).T
    assert np.exp(BGBB.from_parameters(*parameters).log_likelihood(*cells)).sum() == approx(1)


@pytest.mark.parametrize("gamma", [0.4, 1 - 1e-12, 1, 2.5])
@pytest.mark.parametrize(("cell", "rate"), [((2, 3, 6), 0.1), ((0, 0, 0), 0.1), ((30, 480, 500), 0.001835)])
def test_likelihood_and_dert_match_integration(gamma, cell, rate):
    alpha, beta, delta = 1.2, 8.0, 15.0
    x, t_x, n = cell

    def buying(hits, misses):
        return beta_mean(lambda p: p**hits * (1 - p) ** misses, alpha, beta)

    def living(function):
        return beta_mean(function, gamma, delta)

    likelihood = buying(x, n - x) * living(lambda theta: (1 - theta) ** n) + sum(
        buying(x, t - x) * living(lambda theta, t=t: theta * (1 - theta) ** t) for t in range(t_x, n)
    )
    future = buying(x + 1, n - x) * living(lambda theta: (1 - theta) ** (n + 1) / (rate + theta))

    model = BGBB.from_parameters(alpha, beta, gamma, delta)
    assert model.log_likelihood(*cell) == approx([np.log(likelihood)], abs=1e-6)
    # An older customer is scored too, so that this one's DERT comes out of the recursion.
    assert model.dert([x, 0], [t_x, 0], [n, 600], rate)[0] == approx(future / likelihood)


def test_heterogeneity_matches_integration():
    parameters, edges = Parameters(1.2, 1.7, 2.0, 9.0), np.array([0, 0.3, 1])
    for shares, (a, b) in [
        (parameters.purchase_rate_shares(edges), parameters[:2]),
        (parameters.dropout_rate_shares(edges), parameters[2:]),
    ]:
        below = integrate.quad(lambda p, a=a, b=b: p ** (a - 1) * (1 - p) ** (b - 1), 0, 0.3)[0]
        assert shares == approx([below / special.beta(a, b), 1 - below / special.beta(a, b)])


def test_cumulative_tracking_is_equation_8():
    alpha, beta, gamma, delta = 1.2, 0.75, 0.66, 2.78
    n, g = np.arange(12), special.gamma
    decay = g(gamma + delta) * g(1 + delta + n) / (g(gamma + delta + n) * g(1 + delta))
    closed_form = alpha / (alpha + beta) * delta / (gamma - 1) * (1 - decay)
    assert BGBB.from_parameters(alpha, beta, gamma, delta).tracking(1, 12).cumsum() == approx(closed_form)


def test_tracking_adds_up_cohorts():
    model = BGBB.from_parameters(1, 1, 1, 1)  # A new customer buys with chances 1/4, 1/6, 1/8.
    assert model.tracking([24, 0, 8], 4) == approx([0, 6, 4, 3 + 2])


@given(any_parameters, st.sampled_from([(), (8, 100, 101)]))
def test_the_gradient_matches_finite_differences(parameters, closed):
    cells = np.array([(0, 0, 9), (0, 0, 1), (3, 4, 9), (3, 7, 7), (2, 2, 3), (40, 45, 200), (90, 200, 200)])
    likelihood, weights = Likelihood(*cells.T, closed), np.arange(1.0, 8)

    def total(point):
        return weights @ likelihood.log(Parameters(*point))

    numeric = [(total(parameters + move) - total(parameters - move)) / 2e-5 for move in 1e-5 * np.eye(4)]
    assert likelihood.total_and_gradient(parameters, weights)[1] == approx(numeric, rel=1e-5, abs=1e-5)
