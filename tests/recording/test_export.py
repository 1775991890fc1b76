from dataclasses import replace

import numpy as np
import pytest

from neuroplan import NeuroplanError, Recording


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


def test_signals_and_event_series_go_to_pynapple_and_neo_and_come_back(photometry):
    times, values = photometry.signals["NAc"]
    exported = photometry.to_pynapple()
    np.testing.assert_equal([exported["signals"]["NAc"].t, exported["signals"]["NAc"].d], [times, values])
    assert exported["events"]["lick"].t.tolist() == [0.7, 0.9, 2.8]
    assert exported["units"]["unit"].tolist() == ["cell"]
    segment = photometry.to_neo().segments[1]
    assert segment.events[1].magnitude.tolist() == [2.8]
    for signal in (exported["signals"]["NAc"], segment.analogsignals[0]):
        again = Recording.from_tables(photometry.trials[1:], signals=signal)
        assert again.mean_activity("start", (0, 1)).item() == pytest.approx(values[20:30].mean())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["simulation", "photometry"])
def test_neo_can_save_the_block(kind, request, tmp_path):
    from neo.io import NixIO

    recording = request.getfixturevalue(kind)
    with NixIO(str(tmp_path / "block.nix"), "ow") as io:
        io.write_block(recording.to_neo())
    with NixIO(str(tmp_path / "block.nix"), "ro") as io:
        segments = io.read_block().segments
    assert [each.annotations["start_time"] for each in segments] == recording.trials.start_time.tolist()
