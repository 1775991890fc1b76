from dataclasses import replace

import numpy as np
import pytest

from neuroplan import NeuroplanError


@pytest.mark.filterwarnings("error::UserWarning")
def test_pynapple_gets_the_same_spikes_trials_and_events(simulation):
    exported = simulation.to_pynapple()
    units, trials = exported["units"], exported["trials"]
    assert units["unit"].tolist() == ["a", "b", "silent"]
    assert units.count(ep=trials).values.tolist() == [[2, 1, 0], [1, 1, 0], [1, 0, 0]]
    assert units.rates[0] == pytest.approx(4 / 2.6)
    assert trials["choice"][2] == "right"
    assert exported["events"]["choice"].t.tolist() == [0.5, 4.45]


def test_pynapple_gets_all_spikes_of_units_observed_at_different_times(simulation):
    exported = replace(simulation, observed={"b": np.array([[0.0, 1.0]])}).to_pynapple()
    assert exported["units"].time_support.values.tolist() == [[0, 1]]
    assert exported["spikes"]["a"].t.tolist() == [0.2, 0.3, 2.25, 4.5]


def test_pynapple_is_not_left_to_merge_trials(simulation):
    touching = replace(simulation, trials=simulation.trials.assign(stop_time=[2.0, 4.0, 5.0]))
    assert len(touching.to_pynapple()["trials"]) == 3
    with pytest.raises(NeuroplanError, match=r"trial 1 .*overlaps"):
        replace(simulation, trials=simulation.trials.assign(stop_time=[2.0, 4.5, 5.0])).to_pynapple()


def test_neo_gets_a_train_wherever_a_unit_was_observed(simulation):
    block = replace(simulation, observed={"b": np.array([[0.0, 1.0]])}).to_neo()
    trains = [
        {train.name: train.magnitude.tolist() for train in segment.spiketrains} for segment in block.segments
    ]
    assert trains == [
        {"a": [0.2, 0.3], "b": [0.1], "silent": []},
        {"a": [2.25], "silent": []},
        {"a": [4.5], "silent": []},
    ]
    assert block.segments[1].events[0].labels.tolist() == ["start", "stop", "onset"]
    assert block.segments[2].annotations["choice"] == "right"
    assert [(group.annotations["region"], len(group.spiketrains)) for group in block.groups] == [
        ("OFC", 3),
        ("DLPFC", 1),
        ("OFC", 3),
    ]
