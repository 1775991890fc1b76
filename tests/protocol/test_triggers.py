"""When interventions act, and that no result depends on how trials are shared among workers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroplan as npl
from neuroplan import Lesion

LEVERS = npl.planning_circuit(npl.tasks.two_lever())
SIDES = {"options": ["left", "right", "left", "right"]}


def run(intervention, circuit=LEVERS, **options):
    return npl.simulate(circuit, 4, engine="rate", seed=0, interventions=intervention, **options)


def silent(recording, event, window, pool="offer value (food1)"):
    rates = recording.pool_rates(event, window, window[1] - window[0]).sel(pool=pool)
    return (rates.to_numpy()[:, 0] < 1).tolist()


def test_a_window_counts_from_its_event_and_only_after_the_choice_named():
    lesion = Lesion("OFC", event="outcome", window=(-0.1, 0.1), when={"choice": "left"})
    recording = run(lesion, conditions=SIDES)
    assert (
        silent(recording, "outcome", (-0.08, 0.08)) == recording.trials.lesion.tolist() == [True, False] * 2
    )
    assert not any(silent(recording, "outcome", (-0.18, -0.12)) + silent(recording, "outcome", (0.12, 0.2)))


def test_a_condition_on_the_outcome_cannot_act_before_it():
    recording = run(Lesion("OFC", when={"reward": 2}), conditions=SIDES)
    assert silent(recording, "outcome", (0.02, 0.2)) == [True, False] * 2
    assert not any(silent(recording, "outcome", (-0.1, -0.02)))


def test_a_window_can_last_until_the_choice():
    recording = run(Lesion("OFC", event="choice", window=(-np.inf, 0)), conditions=SIDES)
    assert all(silent(recording, "onset", (-0.2, 0.02)))
    assert not any(silent(recording, "choice", (0.02, 0.1)))


@pytest.mark.parametrize("trials", [np.array([False, True, True, False]), [1, 2], "laser"])
def test_trials_are_a_mask_numbers_or_a_column(trials):
    conditions = {"laser": [0, 1, 1, 0]} if isinstance(trials, str) else None
    recording = run(Lesion("OFC", trials=trials), conditions=conditions, runs=2)
    assert (
        silent(recording, "onset", (0, 0.1))
        == recording.trials.lesion.tolist()
        == [False, True, True, False] * 2
    )


def test_a_chance_draws_the_trials_from_the_seed():
    def acted(seed):
        options = {"engine": "messages", "threshold": None, "iterations": 1, "seed": seed}
        return npl.simulate(LEVERS, 2000, interventions=Lesion("OFC", trials=0.2), **options).trials.lesion

    assert abs(acted(0).mean() - 0.2) < 4 * np.sqrt(0.2 * 0.8 / 2000)
    assert acted(0).equals(acted(0)) and not acted(0).equals(acted(1))


def test_a_game_takes_them_at_its_cues():
    circuit = npl.inference_circuit(npl.tasks.conditioning([0.25, 0.75]))
    cues = {"observations": [f"waiting, cue {chance}, delay {chance}, reward" for chance in ("25%", "75%")]}
    recording = run(
        Lesion("VTA", event="cue", window=(0, 0.3), when={"cue": "75%"}), circuit, conditions=cues
    )
    assert recording.trials.lesion.tolist() == [False, True] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": np.array([0, 1, 1, 0])}, "give it as booleans"),
        ({"trials": [True, False]}, "the mask has 2 entries, but there are 4"),
        ({"trials": "laser"}, "unknown column 'laser'"),
        ({"event": "outcom"}, "did you mean 'outcome'"),
        ({"event": "go"}, "unknown event 'go'"),
        ({"event": "choice", "window": (-0.1, 0.1)}, "not known 0.1 s ahead"),
        ({"when": {"choice": "Left"}}, "did you mean 'left'"),
        ({"when": {"chose": "left"}}, "did you mean 'choice'"),
        ({"when": {"reward": "yes"}}, "holds numbers"),
    ],
)
def test_what_could_never_act_is_refused(options, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        run(Lesion("OFC", **options))


CIRCUITS = [
    npl.planning_circuit(npl.tasks.two_lever(1, 0.9), neurons=20),
    npl.planning_circuit(npl.tasks.bandit(), neurons=20),
    npl.planning_circuit(npl.tasks.t_maze().replace(learning=npl.Learning()), neurons=20),
    npl.inference_circuit(npl.tasks.limited_offer(2), neurons=20),
    npl.inference_circuit(npl.tasks.limited_offer(2).with_learning(), neurons=20),
]


@st.composite
def experiments(draw):
    number = draw(st.integers(0, len(CIRCUITS) - 1))
    action = st.sampled_from(CIRCUITS[number].task.actions)
    intervention = st.builds(
        lambda kind, region, **options: kind(region, **options),
        st.sampled_from([npl.Lesion, npl.Stimulate, npl.Clamp]),
        st.sampled_from(["OFC", "striatum", "VTA"]),
        strength=st.floats(0.1, 1),
        event=st.sampled_from([None, "go", "choice", "outcome"]),
        window=st.sampled_from([None, (0, 0.15)]),
        when=st.none() | st.fixed_dictionaries({"choice": action}),
        trials=st.none() | st.lists(st.booleans(), min_size=3, max_size=3),
    )
    return number, {
        "runs": draw(st.integers(2, 3)),
        "seed": draw(st.integers(0, 1000)),
        "engine": draw(st.sampled_from(["spiking", "rate", "messages"])),
        "interventions": draw(st.lists(intervention, max_size=3)),
        "conditions": {"options": draw(st.lists(st.none() | action, min_size=3, max_size=3))},
        "timing": {"go": (0.1, 0.3), "movement": (0.1, 0.2)},
    }


@settings(max_examples=30)
@given(experiments(), st.integers(2, 5))
def test_no_result_depends_on_the_number_of_workers(experiment, workers):
    circuit, options = CIRCUITS[experiment[0]], experiment[1]
    one, many = (
        npl.simulate(circuit, 3, duration=0.5, noise=True, workers=n, **options) for n in (1, workers)
    )
    pd.testing.assert_frame_equal(one.trials, many.trials)
    np.testing.assert_array_equal(one.spike_times, many.spike_times)
    assert one.rates.equals(many.rates)
