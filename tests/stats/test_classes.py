import numpy as np
import pandas as pd
import pytest
from scipy import stats

from neuroplan import NeuroplanError, Recording, classify
from neuroplan.stats import class_counts, learned_values
from neuroplan.stats.arrays import anova, group_moments
from tests.stats.synthetic import (
    bandit_trials,
    bump,
    counted,
    drifting_rates,
    juice_signals,
    juice_trials,
    spiking,
    timed,
)


def planted(signals, copies, low=2.0, high=14.0):
    """(trial, cell) rates that span low to high: each signal rising, then falling, `copies` times over."""
    scaled = (signals - signals.min(axis=0)) / np.ptp(signals, axis=0)
    return low + (high - low) * np.tile(np.hstack([scaled, 1 - scaled]), copies)


def recovered(table, labels):
    """The share of each label's planted cells that got it back, with their sign."""
    copies = len(table) // (2 * len(labels))
    truth = np.tile(labels * 2, copies), np.tile(np.repeat([1, -1], len(labels)), copies)
    return ((table.label == truth[0]) & (table.sign == truth[1])).groupby(truth[0]).mean()


def test_economic_classes_come_back():
    rng = np.random.default_rng(0)
    sessions = []
    for name in "abcde":
        trials = juice_trials(rng)
        sessions.append(spiking(rng, trials, bump(planted(juice_signals(trials), 5, 0, 1), 0.1, 2, 8), name))
    table = classify(sessions, "economic")
    assert recovered(table, ["offer value", "offer value", "chosen value", "chosen juice"]).min() >= 0.9
    assert table.index.is_unique
    assert class_counts(table).share.sum() == pytest.approx(1)


def test_the_screen_keeps_untuned_cells_out():
    rng = np.random.default_rng(1)
    recording = spiking(rng, juice_trials(rng), bump(np.zeros((200, 200))))
    # Four windows at 1% pass 4% of cells; 10% is four standard errors more.
    assert (classify(recording).label != "untuned").mean() < 0.1
    assert (classify(recording, screen=False).label != "untuned").mean() > 0.25


def test_anova_matches_scipy_without_small_groups_and_missing_trials():
    rng = np.random.default_rng(2)
    codes, rates = np.repeat([0, 1, 2, 3, -1], [9, 6, 7, 2, 4]), rng.normal(size=(28, 1))
    rates[0] = np.nan
    expected = stats.f_oneway(rates[1:9], rates[9:15], rates[15:22]).pvalue
    assert anova(group_moments(codes, rates, 4), 3) == pytest.approx(expected)


def test_action_value_is_told_from_what_it_is_mistaken_for():
    rng = np.random.default_rng(3)
    tables = []
    for _ in range(6):
        trials = bandit_trials(rng, 500)
        left, right, choice = trials.q_left, trials.q_right, trials.choice == "right"
        signals = np.column_stack([left, left + right, right - left, np.where(choice, right, left), choice])
        rates = planted(signals, 4, 0, 20) + drifting_rates(rng, 500, 40) / 2
        recording = counted(rng, trials, rates, window=(0.0, 1.0))
        tables.append(classify(recording, "action-value", values=["q_left", "q_right"]))
    labels = ["action value", "state value", "policy", "chosen value", "choice"]
    assert recovered(pd.concat(tables), labels).min() >= 0.9


def test_drifting_cells_get_no_class():
    rng = np.random.default_rng(4)
    recording = counted(rng, bandit_trials(rng), drifting_rates(rng, 300, 300))
    assert (classify(recording, "action-value").label != "untuned").mean() < 0.02
    assert (classify(recording, "action-value", null="t-test").label != "untuned").mean() > 0.3


def test_learned_values_follow_the_learner_that_made_the_choices():
    trials = bandit_trials(np.random.default_rng(5), 3000)
    values = learned_values(trials)
    assert values["left"].corr(trials.q_left) > 0.95
    assert values["right"].corr(trials.q_right) > 0.95


def test_two_step_values_credit_the_action_that_commonly_leads_to_the_reward():
    steps = [("a", "A"), ("b", "B")] * 7 + [("a", "B"), ("b", "A")] * 3
    trials = pd.DataFrame(steps, columns=["choice", "state_2"]).assign(choice_2="a")
    last = learned_values(trials.assign(reward=1.0 * (trials.state_2 == "A"))).iloc[-1]
    assert last["a"] > 0.5 > last["b"]


def test_sequence_steps_come_back():
    rng = np.random.default_rng(6)
    turns = rng.integers(2, size=(200, 3))
    trials = timed(
        pd.DataFrame(np.array(["left", "right"])[turns], columns=["choice", "choice_2", "choice_3"])
    )
    table = classify(counted(rng, trials, planted(turns, 20, 3, 8)), "sequence-step")
    assert recovered(table, ["step 1", "step 2", "step 3"]).min() >= 0.9


def test_dopamine_classes_come_back():
    rng = np.random.default_rng(7)
    trials = timed({"cued": rng.random(300) < 0.5, "reward": rng.choice([0.1, 1.2, 2.5, 5, 10, 20], 300)})
    size, cued = np.sqrt(trials.reward), trials.cued.astype(float)
    rates = planted(np.column_stack([size - 2 * cued, size, cued]), 40)
    table = classify(counted(rng, trials, rates, event="outcome", window=(0.0, 0.6)), "dopamine")
    assert recovered(table, ["prediction error", "reward", "expectation"]).min() >= 0.9


def test_bad_requests_are_refused():
    rng = np.random.default_rng(8)
    recording = spiking(rng, juice_trials(rng), bump(np.zeros((200, 1))))
    for arguments, options, message in [
        ((recording, "economy"), {}, "did you mean 'economic'"),
        ((recording, "dopamine"), {}, "unknown column 'reward'"),
        ((recording,), {"null": "shift"}, "unknown option 'null'"),
        ((Recording(trials=recording.trials),), {}, "no units"),
        (([],), {}, "empty"),
        ((recording.trials,), {}, "expected a Recording"),
    ]:
        with pytest.raises(NeuroplanError, match=message):
            classify(*arguments, **options)
