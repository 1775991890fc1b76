from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan.paradigms import paradigm_of
from neuroplan.paradigms.learning import value_variables
from tests.stats.synthetic import bandit_trials


@pytest.mark.parametrize("task", [npl.tasks.graded_choice(), npl.tasks.saccade_choice(points=3)])
def test_values_that_the_trials_show_are_not_taken_for_learned_ones(task):
    run = npl.simulate(npl.planning_circuit(task), 40, engine="rate", seed=0)
    shown = run.trials.filter(regex="^reward_").to_numpy()
    for recording in (run, replace(run, metadata={})):
        paradigm = paradigm_of(recording)
        assert paradigm.name == "shown values"
        assert (paradigm.variables(run.trials, "").filter(like="action value").to_numpy() == shown).all()


def test_a_declaration_outranks_the_columns():
    recording = npl.Recording(trials=bandit_trials(np.random.default_rng(0), 20).assign(cued=True))
    assert paradigm_of(recording).name == "conditioning"
    assert paradigm_of(replace(recording, metadata={"paradigm": "learning"})).name == "learning"
    with pytest.raises(npl.NeuroplanError, match="did you mean 'learning'"):
        paradigm_of(replace(recording, metadata={"paradigm": "lerning"}))


def test_each_run_learns_afresh():
    trials = bandit_trials(np.random.default_rng(1), 60)
    values = npl.stats.learned_values(
        pd.concat([trials.assign(run=run) for run in range(3)], ignore_index=True)
    )
    assert (values.to_numpy().reshape(3, 60, 2) == npl.stats.learned_values(trials).to_numpy()).all()


def test_choices_that_ignore_the_offers_give_no_value_beyond_them():
    """The probit puts indifference at over 100 drops of B, where 4 was the most on offer."""
    chose_b = np.arange(200) % 100 < np.repeat([18, 25], 100)
    outcome, choice = np.where(chose_b, "B", "A"), np.where(chose_b, "right", "left")
    offers = {"offer_a": 1.0, "offer_b": np.repeat([1.0, 4.0], 100), "side_a": "left"}
    trials = pd.DataFrame({**offers, "outcome": outcome, "choice": choice})
    assert npl.stats.fit_juice_choices(trials).relative_value > 100
    assert value_variables(trials, "trials")["action value left"].tolist() == pytest.approx([4] * 200)
