import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from analyses.framework.estimates import CONFIDENCE, bootstrap, logistic_fit, mean, proportion, slopes


def test_mean_has_students_interval():
    samples = np.random.default_rng(0).normal(size=9)
    ours = mean([*samples, np.nan])
    assert (ours.low, ours.high) == pytest.approx(
        stats.ttest_1samp(samples, 0).confidence_interval(CONFIDENCE)
    )


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_proportion_has_wilsons_interval(hits):
    ours = proportion(np.arange(20) < hits)
    assert (ours.low, ours.high) == pytest.approx(
        stats.binomtest(hits, 20).proportion_ci(CONFIDENCE, "wilson")
    )


def test_one_survivor_of_many_trials_is_not_taken_for_a_noiseless_run():
    assert np.isnan(mean([1.0, np.nan, np.nan]).value)


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (lambda x, rng: slopes(2 * x + x * rng.normal(size=len(x)), x)[0], 2),
        (lambda x, rng: logistic_fit(rng.random(len(x)) < expit(1 + 2 * x), x)[1], 2),
        (lambda x, rng: mean(x + 1) - mean(rng.normal(0, 2, 100)), 1),
    ],
)
def test_intervals_cover_the_truth_and_are_no_wider_than_they_need_be(estimate, truth):
    rng = np.random.default_rng(0)
    runs = [estimate(rng.normal(size=300), rng) for _ in range(300)]
    # 3 misses are expected; more than 10 has a chance of 0.03%.
    assert sum(not each.low < truth < each.high for each in runs) <= 10
    spread = np.std([each.value for each in runs])
    assert np.mean([each.high - each.low for each in runs]) == pytest.approx(2 * 2.576 * spread, rel=0.2)


def test_a_perfect_step_has_firths_finite_slope():
    # With two groups, the penalty adds half a trial to each cell of the table.
    side = np.repeat([-1, 1], 20)
    assert logistic_fit(side > 0, side)[1].value == pytest.approx(np.log(20.5 / 0.5), rel=1e-4)


def test_the_bootstrap_of_a_mean_agrees_with_its_standard_error():
    samples = np.random.default_rng(0).normal(size=400)
    resampled, direct = bootstrap(np.mean, samples), mean(samples)
    assert resampled.high - resampled.low == pytest.approx(direct.high - direct.low, rel=0.2)
