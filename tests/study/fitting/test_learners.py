import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import neuroplan as npl
from analyses.fitting.animals import human_two_step
from neuroplan.study.fitting.choices import Choices
from neuroplan.study.fitting.family import as_fitted
from neuroplan.study.fitting.model import choice_scores
from neuroplan.study.fitting.parameters import as_columns
from neuroplan.study.fitting.value_rivals import Hybrid

QUICK = {
    "engine": "rate",
    "noise": True,
    "dt": 0.001,
    "record": npl.Record(neurons=0, bin=None),
    "workers": 1,
}
LEARNING = {"reward_rate": 0.6, "loss_rate": 0.25, "stickiness": 0.1}
TRUTH = {"gain": 0.08, "bias": 0.06, "urgency": 0.8, **LEARNING}
FIT = {"engine": "rate", "seed": 0, "workers": 1}


@pytest.fixture(scope="module")
def sessions():
    task = npl.tasks.bandit(block=20).replace(
        learning={**LEARNING, "bias": {"start": {"left": TRUTH["bias"]}}}
    )
    circuit = npl.planning_circuit(task, gain=TRUTH["gain"], plasticity=False)
    made = npl.simulate(
        circuit, 70, runs=24, threshold=npl.FallingBound(seconds=TRUTH["urgency"]), seed=0, **QUICK
    )
    return [each.drop(columns="run") for _, each in made.trials.groupby("run")]


@pytest.fixture(scope="module")
def fit(sessions):
    return npl.fit(
        npl.tasks.bandit(), sessions, pooled=True, free=TRUTH.keys(), circuit={"plasticity": False}, **FIT
    )


def test_a_learners_parameters_are_recovered(fit):
    table = fit.parameters.set_index("parameter")
    assert ((table.estimate - pd.Series(TRUTH)).abs() < 0.85 * (table.high - table.low)).all()
    assert table.low["reward_rate"] > table.high["loss_rate"] - 0.1
    assert table.low["bias"] > 0


def test_probabilities_use_only_what_came_before(fit, sessions):
    trials = sessions[0]
    altered = trials.assign(reward=np.where(np.arange(len(trials)) < 30, trials.reward, 1 - trials.reward))
    own, other = fit.probabilities(trials), fit.probabilities(altered)
    np.testing.assert_array_equal(own[:31], other[:31])
    assert not np.allclose(own[31:33], other[31:33])
    np.testing.assert_allclose(own.sum(axis=1), 1)


def test_regressors_follow_the_fitted_rule_through_a_miss(fit):
    trials = pd.DataFrame({"choice": ["left", None, "left"], "reward": [1, None, 0]})
    table, rate = fit.regressors(trials), fit.values()["reward_rate"]
    learned = 0.5 + 0.5 * rate * 0.98 ** np.array([1, 2])
    np.testing.assert_allclose(table.value_left, [0.5, *learned])
    np.testing.assert_allclose(table.prediction_error, [0.5, np.nan, -learned[1]])
    assert table.precision[2] > table.precision[0] > 1


def test_the_model_that_made_the_data_beats_simpler_ones(fit, sessions):
    def leftward(trials, share):
        return np.tile([share, 1 - share], (len(trials), 1))

    table = fit.rivals(["win-stay/lose-shift", npl.Rival("coin", leftward, {"share": (0, 1)})], folds=2)
    assert table.index.tolist() == ["circuit", "win-stay/lose-shift", "coin"]
    shares = pd.concat(sessions).choice.value_counts(normalize=True)
    assert table.log_likelihood["coin"] == pytest.approx(shares @ np.log(shares), abs=0.01)
    with pytest.raises(npl.NeuroplanError, match="unknown rival 'hybrid'"):
        fit.rivals("hybrid")


def test_no_model_is_fitted_to_the_trials_that_score_it():
    def by_fold(trials, even, odd):
        share = np.where(np.arange(len(trials)) // 10 % 2, odd, even)
        return np.c_[share, 1 - share]

    trials = pd.DataFrame({"choice": ["left"] * 40, "reward": 1})
    fit = npl.fit("bandit", trials, free=["bias"], circuit={"plasticity": False}, simulations=2500, **FIT)
    table = fit.rivals(npl.Rival("peeking", by_fold, {"even": (0, 1), "odd": (0, 1)}), folds=2)
    # The share for the held-out trials has only its prior to go on.
    assert table.log_likelihood["peeking"] == pytest.approx(np.log(0.5), abs=0.05)


def test_run_freely_it_behaves_as_the_animal_did_and_can_be_saved(fit, tmp_path):
    table = fit.summaries()
    assert {"stay", "reversal", "reward weight", "time"} <= set(table.index.unique("summary"))
    assert ((table.animal - table.circuit).abs() < 4 * table.error).all()
    assert len(npl.plots.fit_overview(fit, table=table).axes) >= 5
    saved = npl.Experiment.load(fit.save(tmp_path / "mouse.toml"))
    assert saved.settings()["task"]["builtin"] == "bandit"
    assert saved.task.learning == fit.circuit().task.learning


def test_rewards_in_microlitres_give_the_same_fit(fit, sessions):
    scaled = [each.assign(reward=3 * each.reward) for each in sessions]
    other = npl.fit(
        npl.tasks.bandit(), scaled, pooled=True, free=TRUTH.keys(), circuit={"plasticity": False}, **FIT
    )
    assert other.values() == pytest.approx(fit.values(), rel=0.01)


def test_the_noise_of_teaching_is_not_taken_for_stickiness():
    bound, task = npl.FallingBound(seconds=0.4), npl.tasks.bandit(block=12)
    made = npl.simulate(npl.planning_circuit(task, gain=0.4), 40, runs=36, threshold=bound, seed=0, **QUICK)
    fit = npl.fit(task, made, free=["stickiness"], circuit={"gain": 0.4}, threshold=bound, times=False, **FIT)
    estimate, low, high = fit.parameters.loc[0, ["estimate", "low", "high"]]
    assert abs(estimate) < 3 * (high - low) / 3.92 < 0.045


def test_a_pull_to_the_last_side_is_simulated_replayed_and_fitted_alike():
    bound, task = (
        npl.FallingBound(seconds=0.4),
        npl.tasks.bandit().replace(learning={"side_stickiness": 0.12}),
    )
    circuit = npl.planning_circuit(task, gain=0.01, plasticity=False)
    made = npl.simulate(circuit, 20, runs=50, threshold=bound, seed=0, **QUICK).trials
    side = made.side_left.eq("left") == made.choice.eq("left")
    follows = made.run == made.run.shift()
    assert (side == side.shift())[follows].mean() > 0.7
    assert (made.choice == made.choice.shift())[follows].mean() == pytest.approx(0.5, abs=0.06)

    replayed = npl.replay(circuit, npl.Recording(trials=made), threshold=bound, seed=1, **QUICK).trials
    own_side = made.side_left.eq("left") == replayed.model_choice.eq("left")
    assert (own_side == side.shift())[follows].mean() > 0.7

    given = {"gain": 0.01, "plasticity": False}
    fit = npl.fit(
        "bandit", made, free=["side_stickiness"], circuit=given, threshold=bound, times=False, **FIT
    )
    estimate, low, high = fit.parameters.loc[0, ["estimate", "low", "high"]]
    assert abs(estimate - 0.12) < 3 * (high - low) / 3.92 < 0.05
    with pytest.raises(npl.NeuroplanError, match="two sides"):
        fit.probabilities(made[:3].assign(side_left=[1, 2, 3]))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"trial": [1, 3, 2, 4]}, "trial goes back in row 2"),
        ({"start_time": [0, 9, 3, 12]}, "start_time goes back"),
        ({"trial": [1, 3, 6, 9]}, "skips 5 trials"),
        ({"day": [1, 2, 1, 2]}, "interleaved"),
    ],
)
def test_a_history_that_is_shuffled_or_thinned_is_refused(columns, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        npl.fit("bandit", pd.DataFrame({"choice": "left", "reward": 1, **columns}))


def test_subjects_and_days_in_one_table_learn_apart(fit, sessions):
    days = pd.concat(each.drop(columns="start_time").assign(day=day) for day, each in enumerate(sessions[:4]))
    np.testing.assert_allclose(fit.probabilities(days)[70:140], fit.probabilities(sessions[1]))
    table = days.assign(subject=np.where(days.day < 3, "A", "B"))
    options = {"free": TRUTH.keys(), "circuit": {"plasticity": False}, **FIT}
    assert npl.fit(npl.tasks.bandit(), table, **options).sessions.trials.to_dict() == {"A": 210, "B": 70}


def test_an_animal_that_was_paid_only_at_the_end_expects_nothing_on_the_way():
    experiment = npl.Experiment(npl.tasks.two_step())
    trials = pd.DataFrame({"choice": ["a"], "state_2": "A", "choice_2": "b", "reward": 1})
    for usual in (True, False):
        fitted = as_fitted(experiment, Choices.read(experiment, trials), usual)
        assert fitted.task.learning.expects_on_the_way != usual


@pytest.mark.skipif("NEUROPLAN_DATA" not in os.environ, reason="needs the recordings")
def test_the_hybrid_gives_the_authors_log_likelihoods():
    data, experiment = Path(os.environ["NEUROPLAN_DATA"]), npl.Experiment(npl.tasks.two_step())
    theirs = loadmat(data / "human-two-step/data/daw paradigm/results.mat", simplify_cells=True)["results"][9]
    names, ours = ["precision", "rate", "trace", "planning", "stickiness", "side_stickiness"], []
    for person, estimates in zip(human_two_step(data), theirs["x"], strict=True):
        choices, values = (
            Choices.read(experiment, person.trials),
            as_columns(dict(zip(names, estimates, strict=True))),
        )
        # The authors score only the trials on which both choices were made.
        choices = choices.scoring(person.trials.choice_2.notna().to_numpy())
        ours.append(
            choice_scores(choices, Hybrid(experiment.task, choices).predictor(choices)(values), values).sum()
        )
    np.testing.assert_allclose(ours, theirs["loglik"], atol=1e-3)
