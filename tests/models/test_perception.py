"""The optional pools each have a job: without them the task goes wrong."""

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl

RATES = {"engine": "rate", "seed": 0, "workers": 1}
JUICE = npl.planning_circuit(npl.tasks.juice_choice().replace(offer_noise=0), perception=True)
# The better offer comes first, and both have left the screen long before the go cue.
OFFERS = pd.DataFrame({"offer_a": [3, 1], "offer_b": [1, 6], "first": ["A", "B"], "side_a": "left"})
TWO_STEP = npl.planning_circuit(
    npl.tasks.two_step().replace(sides=("left", "middle", "right")), perception=True, plasticity=False
)


def at(run, event, time, pool):
    return run.pool_rates(event, (time, time + 0.05)).sel(pool=pool).to_numpy()[:, 0]


@pytest.mark.parametrize("engine", ["rate", "spiking"])
def test_an_offer_that_has_left_the_screen_is_chosen_from_memory(engine):
    run = npl.simulate(JUICE, 8, conditions=OFFERS, timing={"go": 2.0}, **RATES | {"engine": engine})
    assert (run.trials.outcome == run.trials["first"]).all()
    assert at(run, "onset", 0.3, "offer shown (A)") == pytest.approx([60, 0] * 4, abs=6)
    assert at(run, "onset", 0.8, "offer shown (A)") == pytest.approx(0, abs=1)


def test_without_its_memory_the_first_offer_is_lost():
    lesion = npl.Lesion(pools={"label": "remembered value", "state": "A"})
    run = npl.simulate(JUICE, 2, conditions=OFFERS, timing={"go": 2.0}, interventions=lesion, **RATES)
    assert (run.trials.outcome == "B").all()


def test_perception_leaves_a_choice_between_visible_offers_as_it_was():
    plain = npl.simulate(npl.planning_circuit(JUICE.task), 18, **RATES).trials
    perceiving = npl.simulate(JUICE, 18, **RATES).trials
    assert (plain.outcome == perceiving.outcome).all()
    assert perceiving.rt.to_numpy() == pytest.approx(plain.rt.to_numpy(), abs=0.05)


def awaiting(**options):
    """Half a second passes from the choice to the arrival, and as much again to the juice."""
    conditions, timing = OFFERS.drop(columns="first"), {"go": 1.0, "movement": 0.5, "reveal": 0.5}
    return npl.simulate(
        JUICE, 2, conditions=conditions, timing=timing, record=npl.Record(0, 0.01), **RATES | options
    )


def test_a_reward_that_was_expected_moves_neither_the_chosen_value_nor_dopamine():
    run = awaiting()
    rates = run.pool_rates("outcome", (-0.6, 0.2), 0.01)
    for pool in ("chosen value", "precision (VTA)"):
        assert np.ptp(rates.sel(pool=pool).to_numpy(), axis=1).max() < 0.3
    assert at(run, "outcome", 0.1, "reward detected (A)") == pytest.approx([60, 0], abs=0.1)


@pytest.mark.parametrize(("label", "time"), [("efference copy", -0.6), ("reward awaited", -0.2)])
def test_the_chosen_value_is_held_from_the_choice_to_the_reward(label, time):
    whole, lesioned = awaiting(), awaiting(interventions=npl.Lesion(pools={"label": label}))
    assert (lesioned.trials.outcome == whole.trials.outcome).all()
    assert (at(whole, "outcome", time, "chosen value") > 40).all()
    assert (at(lesioned, "outcome", time, "chosen value") < 30).all()


@pytest.fixture(scope="module")
def learner():
    return npl.simulate(TWO_STEP, 12, **RATES)


def test_the_movement_goes_to_the_side_of_the_chosen_picture(learner):
    sides = TWO_STEP.task.sides
    for step, column in enumerate(["side", "side_2"]):
        rates = np.array([at(learner, "outcome", 0, f"movement policy ({step}, {side})") for side in sides])
        assert (np.array(sides)[rates.argmax(axis=0)] == learner.trials[column]).all()
        copies = np.array([at(learner, "outcome", 0, f"efference copy ({step}, {side})") for side in sides])
        assert copies == pytest.approx(60 * (rates == rates.max(axis=0)), abs=0.1)
    assert learner.trials.side.nunique() == 3
    lesioned = npl.simulate(
        TWO_STEP, 1, interventions=npl.Lesion(pools={"label": "movement policy"}), **RATES
    )
    assert not lesioned.trials.decided.any()


def test_the_traces_average_the_rewards_and_set_the_expectation_before_a_trial(learner):
    trace, expected = 0.5, []
    for reward in learner.trials.reward:
        expected.append(trace)
        trace += 0.3 * (reward - trace)
    # Half of the peak rate is the status quo, and a reward on one of two steps adds a quarter.
    fast, slow = (at(learner, "onset", -0.06, f"{speed} reward trace") for speed in ("fast", "slow"))
    assert slow == pytest.approx(30 + 15 * np.array(expected), abs=0.1)
    assert fast == pytest.approx(30 + 15 * learner.trials.reward.shift(fill_value=0.5), abs=0.1)
    assert at(learner, "onset", -0.06, "chosen value") == pytest.approx((fast + slow) / 2, abs=0.1)
    assert at(learner, "outcome", 0.2, "reward received") == pytest.approx(
        30 + 15 * learner.trials.reward, abs=0.1
    )


def test_a_replay_keeps_the_recorded_sides_and_traces(learner):
    again = npl.replay(TWO_STEP, learner, engine="rate", seed=1)
    # The side of the picture that was not chosen is not recorded. Its pool is left with 1% of the peak rate.
    for pool in (
        "movement policy (0, left)",
        "movement policy (1, right)",
        "slow reward trace",
        "seen state (0, A)",
    ):
        assert at(again, "outcome", 0.2, pool) == pytest.approx(at(learner, "outcome", 0.2, pool), abs=1)
    with pytest.raises(npl.NeuroplanError, match="unknown side 'up'"):
        npl.replay(TWO_STEP, npl.Recording(trials=learner.trials.assign(side="up")), engine="rate")
