"""The cortex preset fires like cortex, and still chooses rightly."""

import numpy as np
import pytest

import neuroplan as npl

JUICE = npl.planning_circuit(npl.tasks.juice_choice(), **npl.presets.CORTEX)


@pytest.fixture(scope="module")
def run():
    timing = npl.Timing(baseline=0.3, movement=0.3, aftermath=0.1)
    record = npl.Record(150, None, labels=["offer value", "offer value complement"])
    return npl.simulate(JUICE, 108, seed=0, timing=timing, record=record, workers=1)


def test_rates_are_low_varied_and_irregular(run):
    rates = run.mean_activity("onset", (-0.3, 0)).to_pandas()
    variety = npl.presets.CORTEX["cells"]
    logs = np.log(rates.mean().clip(lower=0.1))
    # Three standard errors of a median, for cells this spread out.
    assert logs.median() == pytest.approx(
        np.log(variety.rate), abs=3.75 * variety.rate_spread / len(logs) ** 0.5
    )
    assert logs.std() == pytest.approx(variety.rate_spread, rel=0.25)
    # Every trial's baseline is the same condition, so its variance is all noise.
    assert 1.3 < (0.3 * rates.var() / rates.mean()).median() < 2.3


def test_units_follow_their_pool_with_both_signs(run):
    table = npl.tuning(run, ["offer_a", "offer_b"], event="onset", window=(0.15, 0.6))
    slopes = table.query("variable == 'offer_b'").set_index("unit").r.groupby(run.units.pool)
    rising, falling = (slopes.get_group(f"offer value{kind} (B)") for kind in ("", " complement"))
    assert rising.mean() > 3 * rising.sem()
    assert falling.mean() < -3 * falling.sem()


def test_a_unit_answers_a_step_late_and_then_adapts():
    wiring = npl.Wiring()
    wiring.define(npl.Pool("input"), "OFC", 0.2 + wiring.slot("level", 0.0)[()])
    cells = npl.CellVariety(0.2, 0, (0.8, 0.8), (0.3, 0.3), 0.01, 20, 0, 2, 0, 0)
    circuit = wiring.compile(parameters={"cells": vars(cells)})
    run = npl.simulate(circuit, 60, duration=1.2, conditions={"level": [0.5]}, record=50, seed=0, workers=1)
    rates = run.psth("onset", (0, 1.2), 0.05).mean(["trial", "unit"])
    since = np.maximum(rates.time.to_numpy() - 0.2, 0)
    expected = 20 * np.exp(2 * 0.5 * (1 - np.exp(-since / 0.03)) * (0.2 + 0.8 * np.exp(-since / 0.3)))
    # Each bin holds 3,000 spikes or more, at a Fano factor near 2; the membranes add a lag of their own.
    assert rates.to_numpy() == pytest.approx(expected, rel=0.15)


def test_juice_choices_follow_the_values(run):
    fit = npl.stats.fit_juice_choices(run.trials)
    assert abs(fit.midpoint - np.log(2.2)) < 3.5 * fit.midpoint_error
    # The choices are all but a step, whose slope has no upper limit, and so no standard error to test it by.
    # 3 is the slope that nine in ten of the monkeys' sessions exceed.
    assert fit.slope > 3
    # Guessing would take the better juice on half of the trials, give or take 5%.
    assert ((run.trials.outcome == "A") == (2.2 * run.trials.offer_a > run.trials.offer_b)).mean() > 0.8


def test_the_t_maze_is_solved():
    circuit = npl.planning_circuit(npl.tasks.t_maze(), **npl.presets.CORTEX)
    trials = npl.simulate(circuit, 12, seed=0, record=npl.Record(0, None), workers=1).trials
    # With 2% of errors, three in twelve come once in 600 runs. Guessing gives nine.
    assert (trials.reward == circuit.task.rewards.max()).sum() >= 10
