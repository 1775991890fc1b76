import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import neuroplan as npl
from analyses.fitting.animals import human_two_step
from neuroplan.study.fitting.choices import Choices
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
TRUTH = {"gain": 0.08, "bias": 0.06, **LEARNING}


@pytest.fixture(scope="module")
def sessions():
    task = npl.tasks.bandit(block=20).replace(
        learning={**LEARNING, "bias": {"start": {"left": TRUTH["bias"]}}}
    )
    made = npl.simulate(
        npl.planning_circuit(task, gain=TRUTH["gain"], plasticity=False), 70, runs=16, seed=0, **QUICK
    )
    return [each.drop(columns="run") for _, each in made.trials.groupby("run")]


@pytest.fixture(scope="module")
def fit(sessions):
    options = {"free": list(TRUTH), "circuit": {"plasticity": False}, "seed": 0, "workers": 1}
    return npl.fit(npl.tasks.bandit(), sessions, pooled=True, **options)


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


def test_the_model_that_made_the_data_beats_simpler_ones(fit):
    def leftward(trials, share):
        return np.tile([share, 1 - share], (len(trials), 1))

    table = fit.rivals(["win-stay/lose-shift", npl.Rival("coin", leftward, {"share": (0, 1)})], folds=2)
    assert table.index.tolist() == ["circuit", "win-stay/lose-shift", "coin"]
    assert table.log_likelihood["coin"] == pytest.approx(-np.log(2), abs=0.03)
    with pytest.raises(npl.NeuroplanError, match="unknown rival 'hybrid'"):
        fit.rivals("hybrid")


def test_run_freely_it_behaves_as_the_animal_did_and_can_be_saved(fit, tmp_path):
    table = fit.summaries()
    assert {"stay", "reversal", "reward weight"} <= set(table.index.unique("summary"))
    # No parameter of timing is free here, so nothing was fitted to the times.
    assert ((table.animal - table.circuit).abs() < 4 * table.error).drop("time", level="summary").all()
    assert len(npl.plots.fit_overview(fit, table=table).axes) >= 5
    saved = npl.Experiment.load(fit.save(tmp_path / "mouse.toml"))
    assert saved.settings()["task"]["builtin"] == "bandit"
    assert saved.task.learning == fit.circuit().task.learning


def test_rewards_in_microlitres_give_the_same_fit(fit, sessions):
    options = {"free": list(TRUTH), "circuit": {"plasticity": False}, "seed": 0, "workers": 1}
    other = npl.fit(
        npl.tasks.bandit(), [each.assign(reward=3 * each.reward) for each in sessions], pooled=True, **options
    )
    assert other.values() == pytest.approx(fit.values(), rel=0.01)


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
