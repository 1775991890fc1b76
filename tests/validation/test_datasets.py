"""The loaders against the published files, and against figures worked out from them independently."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import neuroplan as npl
from neuroplan import datasets

# Over all 40 cells: the change in Hz, 200–600 ms after uncued and then cued rewards of 0.1 to 20 µl.
DOPAMINE_TABLE = [-2.83, -1.98, -1.28, 0.02, 2.27, 5.78, 9.17, -3.13, -3.20, -2.87, -2.21, -0.74, 4.10, 8.73]


def joined(recordings, table):
    return pd.concat([getattr(recording, table) for recording in recordings])


@pytest.mark.parametrize("name", datasets.SETS)
def test_checksums_are_those_of_the_published_files(name, data_folder):
    checksums = datasets.SETS[name].checksums()
    found = {path: hashlib.sha256((data_folder / name / path).read_bytes()).hexdigest() for path in checksums}
    assert checksums and found == checksums


def test_ofc_cells_have_the_authors_labels_and_counts(data_folder):
    sessions = datasets.ofc_juice_choice(data_folder)
    units = joined(sessions, "units")
    assert (len(sessions), len(units)) == (51, 254)
    assert units.author_label.value_counts()[["offer value", "chosen value", "chosen juice"]].tolist() == [
        43,
        34,
        23,
    ]
    for session in sessions:
        assert (
            session.counts("onset", (-0.5, 0)).notnull().all()
            and session.counts("outcome", (0, 2)).notnull().all()
        )
    # Counted within each trial in whole milliseconds, with no session clock.
    cell = loadmat(
        data_folder / "ofc-juice-choice/raw_data/celldata/G180910a21_data.mat",
        variable_names=["celldata", "psyphydata"],
    )
    offers = {trial: time for time, trial, code, _ in cell["psyphydata"] if code == 30}
    times, trials = cell["celldata"][:, :2].astype(int).T
    expected = [
        ((trials == n) & (times >= offers[n] + 100) & (times < offers[n] + 600)).sum()
        for n in sessions[0].trials.source_trial
    ]
    assert sessions[0].counts("onset", (0.1, 0.6)).sel(unit="G180910a21").values.tolist() == expected


@pytest.mark.parametrize("offers", ["simultaneous", "sequential"])
def test_ofc_trials_agree_with_the_rigs_own_record(offers, data_folder, tmp_path):
    file = "raw_data/celldata/G191212b31_data.mat"
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_bytes((data_folder / "ofc-juice-choice" / file).read_bytes())
    (session,) = datasets.ofc_juice_choice(tmp_path, offers=offers)
    rig = {each["trialNumber"]: each for each in loadmat(tmp_path / file, simplify_cells=True)["trialRecord"]}
    assert len(session.trials) > 100
    for trial in session.trials.itertuples():
        chosen = rig[trial.source_trial]["chosenOffer"]
        assert trial.outcome == "AB"[chosen["goodId"] - 1]
        assert trial.choice == ("left" if chosen["xytargetposition"][0] < 0 else "right")
        assert chosen["quantity"] == (trial.offer_a if trial.outcome == "A" else trial.offer_b)
        if offers == "sequential":
            assert (trial.first == trial.outcome) == (chosen["order"] == 1)


def test_dopamine_responses_match_the_table_for_all_cells(data_folder):
    responses = []
    for session in datasets.dopamine_variable_reward(data_folder):
        paid = session.select(trials=session.trials.reward > 0)
        change = paid.counts("outcome", (0.2, 0.6)) / 0.4 - paid.counts("onset", (-1, 0)).mean("trial")
        responses.append(change.to_pandas().groupby([paid.trials.cued, paid.trials.reward]).mean())
    cells = pd.concat(responses, axis=1)
    assert cells.shape == (14, 30)
    # The error of a mean of 30 cells drawn without replacement from 40; three of them, for 14 entries.
    error = cells.sem(axis=1) * np.sqrt(1 - 30 / 40)
    assert (abs(cells.mean(axis=1) - DOPAMINE_TABLE) < 3 * error).all()


def test_two_step_cells_and_choices(data_folder):
    sessions = datasets.two_step(data_folder / "two-step")
    assert joined(sessions, "units").region.value_counts().to_dict() == {"striatum": 115, "DLPFC": 63}
    trials = joined(sessions, "trials")
    assert ((trials.choice.str.upper() == trials.state_2) == (trials.transition == "common")).all()
    assert ((trials.reward > 0) == trials.juice_time.notna()).all()
    np.testing.assert_allclose(
        trials.chosen_value, trials.value_a.where(trials.choice == "a", trials.value_b)
    )
    # The behaviour and the event times come from different files.
    assert (abs(trials.choice_time - trials.onset_time - trials.rt) < 0.002).mean() > 0.999
    assert (abs(trials.choice_2_time - trials.state_2_time - trials.rt_2) < 0.002).mean() > 0.999
    # This 7 Hz cell has no spike for two spells of 11 minutes.
    (lost,) = (each for each in sessions if "DLPFC-171" in each.units.index)
    assert lost.counts("onset", (0, 1)).sel(unit="DLPFC-171").isnull().sum() > 100


def test_rat_counts_are_served_only_in_their_own_windows(data_folder):
    sessions = datasets.striatum_bandit(data_folder)
    file = data_folder / "striatum-bandit/data_sets_of_recorded_neurons/basal_ganglia_data.mat"
    published = loadmat(file, simplify_cells=True)["spike_data_basal_ganglia_all_phases"]
    windows = [("poke", (-1, 0)), ("onset", (0, 1)), ("choice", (-1, 0))]
    served = [cell for window in windows for session in sessions for cell in session.counts(*window).values.T]
    np.testing.assert_equal(served, list(published))
    trials = sessions[0].trials
    # The fitted value of the side that paid rises.
    paid = (trials.choice == "left") & (trials.reward == 1)
    assert (trials.value_left.diff().shift(-1)[paid].dropna() > 0).all()
    for ask in (
        lambda r: r.counts("onset", (0, 0.5)),
        lambda r: r.psth("onset", (0, 1)),
        lambda r: r.spikes("striatum-1"),
    ):
        with pytest.raises(npl.NeuroplanError, match="only counts in these windows"):
            ask(sessions[0])
    assert (
        sessions[0].select(trials=[2], units=["striatum-2"]).counts("poke", (-1, 0)).item() == published[1][2]
    )


@pytest.mark.parametrize(("control", "cells"), [("motor cortex", 89), ("auditory cortex", 125)])
def test_control_cells_are_each_used_once(control, cells, data_folder):
    sessions = datasets.striatum_bandit(data_folder, control=control)
    names = [unit for session in sessions for unit in session.counts("onset", (0, 1)).unit.values]
    assert len(names) == len(set(names)) == cells


def test_food_choices(data_folder):
    people = datasets.load("food-choice")
    trials = joined(people, "trials")
    assert (len(people), len(trials)) == (39, 3791)
    difference = trials.offer_a - trials.offer_b
    assert round(((difference > 0) == (trials.choice == "left"))[difference != 0].mean(), 3) == 0.784
    assert trials.rt.groupby(abs(difference)).mean().round(2).loc[:5].tolist() == [
        2.55,
        2.51,
        2.31,
        1.94,
        1.74,
        1.71,
    ]


def test_other_labs_nwb_files(data_folder):
    reaching = npl.load(data_folder / "nwb/sub-Jenkins_ses-small_desc-test_ecephys.nwb")
    inside = reaching.counts("move_onset", (-0.25, 0.45))
    assert inside.shape == (100, 107) and inside.notnull().all()
    assert inside.sum() == len(reaching.spike_times)
    assert reaching.counts("move_onset", (0, 0.5)).isnull().all()
    without_trials = npl.load(data_folder / "nwb/A8604-211122.nwb")
    assert len(without_trials.units) == 3
    with pytest.raises(npl.NeuroplanError, match="no trials table"):
        without_trials.counts("start", (0, 1))
