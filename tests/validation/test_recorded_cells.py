"""The statistics on public recordings, against their authors' labels and published figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl


@pytest.fixture(scope="module")
def ofc(data_folder):
    return npl.datasets.ofc_juice_choice(data_folder)


@pytest.fixture(scope="module")
def tuned(ofc):
    return pd.concat(session.units for session in ofc).query("author_label != 'untuned'")


def test_economic_classes_agree_with_the_authors(ofc, tuned):
    ours = npl.classify(ofc, "economic", screen=False).loc[tuned.index]
    assert (ours.label == tuned.author_label).mean() >= 0.92
    assert (ours.sign == tuned.author_sign).mean() >= 0.92


def test_in_ofc_the_circuit_keeps_up_with_regression_and_its_shuffle_scores_nothing(ofc):
    model = Path(__file__).parents[2] / "circuits/recorded/ofc-juice-choice.toml"
    scores = npl.compare(model, ofc[::4]).scores.set_index("model")
    assert scores.low["circuit"] < 0.5 < scores.high["circuit"]
    assert scores.lead_high["task variables"] > 0
    assert scores.score["shuffled circuit"] == pytest.approx(0, abs=0.02)


def significant_values(sessions, null, events=("onset",)):
    """Whether each of the two action values is significant, with a row for each unit and window."""
    tables = [npl.tuning(sessions, ["value_left", "value_right"], event=event, null=null) for event in events]
    return (pd.concat(tables).p < 0.05).to_numpy().reshape(-1, 2)


def test_a_t_test_finds_the_published_share_of_action_value_cells(data_folder):
    rats = npl.datasets.striatum_bandit(data_folder)
    naive, safe = (
        (significant_values(rats, null, rats[0].events).sum(axis=1) == 1).mean()
        for null in ("t-test", "auto")
    )
    assert naive == pytest.approx(0.39, abs=0.01)
    assert safe < naive / 2


@pytest.mark.parametrize("control", ["motor cortex", "auditory cortex"])
def test_cells_from_another_experiment_are_not_tuned(data_folder, control):
    sessions = npl.datasets.striatum_bandit(data_folder, control=control)
    tests = 2 * sum(len(each.units) for each in sessions)
    limit = 0.05 + 3 * np.sqrt(0.05 * 0.95 / tests)
    assert significant_values(sessions, "auto").mean() < limit < significant_values(sessions, "t-test").mean()


def test_most_identified_dopamine_cells_signal_a_prediction_error(data_folder):
    table = npl.classify(npl.datasets.dopamine_variable_reward(data_folder), "dopamine")
    assert ((table.label == "prediction error") & (table.sign == 1)).mean() > 0.5
