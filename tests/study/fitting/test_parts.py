import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from neuroplan.study.fitting.diffusion import Diffusion
from neuroplan.study.fitting.interpolation import interpolated
from neuroplan.study.fitting.parameters import Parameter
from neuroplan.study.fitting.search import maximise, sample


@pytest.mark.parametrize(("drift", "start", "fall"), [(0.7, 0.2, 0.4), (-1.5, 0.5, 0.0), (0.0, -0.3, 2.0)])
def test_the_density_is_that_of_pyddms_solver(drift, start, fall):
    pyddm, bound = pytest.importorskip("pyddm"), 1.2
    solved = pyddm.Model(
        drift=pyddm.DriftConstant(drift=drift),
        bound=pyddm.BoundCollapsingLinear(B=bound, t=bound * fall),
        IC=pyddm.ICPointRatio(x0=start),
        dx=0.005,
        dt=0.002,
        T_dur=2.6,
    ).solve_numerical_implicit()
    own, times = Diffusion(*map(np.array, (drift, 0.0, start, bound, fall))), solved.t_domain
    for side, diffusion in (("correct", own), ("error", own.mirrored())):
        # The solver's grid is good to about 1%.
        np.testing.assert_allclose(diffusion.density(times).cumsum() * 0.002, solved.cdf(side), atol=0.012)


def test_a_drift_that_varies_is_a_mixture_and_the_tail_is_the_integral():
    times, drifts = np.linspace(0, 2.5, 2501), 0.7 + 0.6 * ndtri((np.arange(2000) + 0.5) / 2000)[:, None]
    varied = Diffusion(*map(np.array, (0.7, 0.36, 0.2, 1.3, 0.4)))
    mixed = varied._replace(drift=drifts, drift_variance=np.array(0.0)).density(times[::50]).mean(axis=0)
    np.testing.assert_allclose(varied.density(times[::50]), mixed, atol=1e-3)
    assert varied.later(np.array(0.5)) == pytest.approx(
        np.trapezoid(varied.density(times[500:]), times[500:]), abs=1e-3
    )


def test_the_search_finds_a_narrow_posterior_and_its_interval():
    rng, covariance = np.random.default_rng(0), 0.03**2 * np.array([[1, 0.95], [0.95, 1]])
    trials = rng.multivariate_normal([0.3, -1.0], covariance, 100)
    centre = trials.mean(axis=0)

    def log_likelihood(scores):
        errors = scores[:, None] - trials
        return -0.5 * (errors @ np.linalg.inv(covariance) * errors).sum(axis=2)

    best = maximise(log_likelihood, 2, rng)
    draws, converged = sample(log_likelihood, best, rng)
    np.testing.assert_allclose(best, centre, atol=3e-4)
    assert converged
    # At least 100 independent draws place a quartile to within 0.043, as a share.
    np.testing.assert_allclose(
        ndtr((np.quantile(draws[:, 0], [0.25, 0.75]) - centre[0]) / 0.003), [0.25, 0.75], atol=0.13
    )


def test_walkers_that_stay_apart_have_not_converged():
    def rugged(scores):
        return 40 * np.cos(25 * scores)

    assert not sample(rugged, np.full(6, 0.125), np.random.default_rng(0))[1]


def test_interpolation_is_finest_where_the_likelihood_is_high():
    def steep(values):
        return [np.tanh((values["x"] - 0.4) / 0.02)]

    curves = interpolated(steep, [Parameter("x", 0, 1)], lambda found: -50 * found[0] ** 2)
    near = {"x": np.linspace(0.395, 0.405, 11)[:, None]}
    np.testing.assert_allclose(curves(near)[0], steep(near)[0][:, 0], atol=0.01)
