"""The cortex preset fires like cortex, and still chooses rightly."""

import numpy as np
import pytest

import neuroplan as npl
from neuroplan.paradigms.juice import juice_variables

JUICE = npl.planning_circuit(npl.tasks.juice_choice(), **npl.presets.CORTEX)


@pytest.fixture(scope="module")
def run():
    timing = npl.Timing(baseline=0.3, movement=0.3, aftermath=0.1)
    return npl.simulate(JUICE, 108, seed=0, timing=timing, record=npl.Record(30, None, ["OFC"]), workers=1)


def test_rates_are_low_varied_and_irregular(run):
    rates = run.counts("onset", (0.1, 0.6)).mean("trial") / 0.5
    assert 4 < rates.median() < 10
    # Every trial's baseline is the same condition, so its variance is all noise.
    before = run.counts("onset", (-0.3, 0)).to_pandas()
    assert 1 < (before.var() / before.mean()).median() < 2
    lower, upper = before.mean()[run.units.label == "offer value"].quantile([0.25, 0.75])
    assert upper > 2 * lower


def test_offers_are_coded_with_both_signs_and_varied_gains(run):
    table = npl.tuning(run, ["offer_a", "offer_b"], event="onset", window=(0.15, 0.6))
    slopes = table.query("variable == 'offer_b'").set_index("unit").slope.groupby(run.units.pool)
    rising, falling = (slopes.get_group(f"offer value{kind} (B)") for kind in ("", " complement"))
    assert rising.mean() > 4 * rising.sem()
    assert falling.mean() < -4 * falling.sem()
    # A neuron's gain shows in its mean response, which is measured far better than its slope.
    chosen = run.select(units=run.units.pool == "chosen outcome (A)")
    change = chosen.counts("choice", (0, 0.3)).to_pandas().groupby(run.trials.outcome).mean().diff().loc["B"]
    assert change.abs().quantile(0.75) > 2 * change.abs().quantile(0.25)


@pytest.mark.parametrize(
    ("pool", "variable"),
    [
        ("offer value (B)", "offer B"),
        ("chosen value", "chosen value"),
        ("chosen outcome (A)", "chosen juice"),
    ],
)
def test_tuning_starts_late_and_sags_after_a_peak(pool, variable):
    run = npl.simulate(JUICE, 36, engine="rate", seed=0, workers=1)
    signal = juice_variables(run.trials, "")[variable].to_numpy()
    rates = run.pool_rates("onset", (0, 1.2), 0.05).sel(pool=pool)
    slopes = (signal - signal.mean()) @ rates.to_numpy()
    slopes /= slopes.max()
    assert 0.1 < rates.time[(slopes > 0.5).argmax()] < 0.35
    assert 0.25 < slopes[-1] < 0.8


def test_juice_choices_follow_the_values(run):
    fit = npl.stats.fit_juice_choices(run.trials)
    assert abs(fit.midpoint - np.log(2.2)) < 3.5 * fit.midpoint_error
    assert fit.slope > 3.5 * fit.slope_error


def test_the_t_maze_is_solved():
    circuit = npl.planning_circuit(npl.tasks.t_maze(), **npl.presets.CORTEX)
    trials = npl.simulate(circuit, 12, seed=0, record=npl.Record(0, None), workers=1).trials
    # With 2% of errors, three in twelve come once in 600 runs. Guessing gives nine.
    assert (trials.reward == circuit.task.rewards.max()).sum() >= 10
