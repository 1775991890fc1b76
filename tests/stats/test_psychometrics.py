import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from neuroplan import NeuroplanError
from neuroplan.stats import choice_curve, fit_juice_choices, fit_probit, juice_choice_curve, wilson_interval


def offers(repeats):
    pairs = [(1, 0), (3, 1), (2, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 6), (0, 2)]
    return pd.DataFrame(pairs * repeats, columns=["offer_a", "offer_b"])


@pytest.mark.parametrize(("k", "n"), [(0, 10), (3, 10), (10, 10), (480, 1000)])
def test_wilson_interval_matches_scipy(k, n):
    expected = stats.binomtest(k, n).proportion_ci(method="wilson")
    assert wilson_interval(k, n) == pytest.approx(tuple(expected), abs=1e-12)


def test_probit_maximises_the_penalised_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = rng.random(60) < stats.norm.cdf(2 * (x - 0.3))

    def loss(b):
        z, design = b[0] + b[1] * x, np.column_stack([np.ones(60), x])
        weights = stats.norm.pdf(z) ** 2 / (stats.norm.cdf(z) * stats.norm.sf(z))
        penalty = np.log(np.linalg.det(design.T * weights @ design)) / 2
        return -stats.norm.logcdf(np.where(y, z, -z)).sum() - penalty

    offset, slope = optimize.minimize(loss, [0, 1]).x
    fit = fit_probit(x, y)
    assert (fit.midpoint, fit.slope) == pytest.approx((-offset / slope, slope), abs=1e-4)


def test_relative_value_and_slope_come_back_despite_undecided_trials():
    rng = np.random.default_rng(1)
    trials = offers(500)
    with np.errstate(divide="ignore"):
        chose_b = rng.random(len(trials)) < stats.norm.cdf(4 * np.log(trials.offer_b / trials.offer_a / 2.2))
    trials["outcome"] = pd.Series(np.where(chose_b, "B", "A")).mask(rng.random(len(trials)) < 0.3)
    fit = fit_juice_choices(trials)
    assert abs(np.log(fit.relative_value / 2.2)) < 4 * fit.midpoint_error < 0.1
    assert abs(fit.slope - 4) < 4 * fit.slope_error < 1.5
    curve = juice_choice_curve(trials)
    assert (curve.trials + curve.undecided == 500).all()
    assert curve.proportion.iloc[[0, -1]].tolist() == [0, 1]


@pytest.mark.parametrize("repeats", [1, 20, 5000])
def test_a_perfect_step_gives_a_finite_fit_inside_the_gap(repeats):
    trials = offers(repeats)
    trials["outcome"] = np.where(trials.offer_b > 2.2 * trials.offer_a, "B", "A")
    fit = fit_juice_choices(trials)
    assert fit.separated
    assert 2 < fit.relative_value < 3
    assert 0 < fit.slope < 100


def test_choices_that_fix_no_curve_are_refused():
    with pytest.raises(NeuroplanError, match="every choice is the same"):
        fit_juice_choices(offers(3).assign(outcome="A"))
    with pytest.raises(NeuroplanError, match="two or more offers"):
        fit_juice_choices(offers(3).assign(outcome=None))
    with pytest.raises(NeuroplanError, match="did you mean 'offer_a'"):
        choice_curve(offers(1), "offer a", "left")
