"""Synthetic NWB files, laid out as other labs' are."""

from datetime import UTC, datetime

import h5py
import numpy as np
import pynwb
import pytest
from pynwb.behavior import BehavioralEvents, Position

import neuroplan as npl

nan = np.nan
TIMES = np.arange(900) / 100


@pytest.fixture
def nwb():
    nwb = pynwb.NWBFile("synthetic", "id", datetime.now(UTC))
    nwb.add_trial_column("go_time", "go")
    for start in (0.0, 3.0, 6.0):
        nwb.add_trial(start, start + 2, go_time=start + 1)
    return nwb


@pytest.fixture
def opened(nwb, tmp_path):
    def opened(damage=None, **options):
        if not (path := tmp_path / "lab.nwb").exists():
            with pynwb.NWBHDF5IO(path, "w") as io:
                io.write(nwb)
        if damage:
            with h5py.File(path, "r+") as file:
                damage(file)
        return npl.load(path, **options)

    return opened


def add_probe(nwb, locations=("CA1", "DG", "unknown")):
    group = nwb.create_electrode_group("shank", "a shank", "hippocampus", nwb.create_device("probe"))
    for number, location in zip((12, 11, 10), locations, strict=True):
        nwb.add_electrode(id=number, group=group, location=location)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("max_electrode", [1, 0, 2]),
        ("peak_channel_id", [11, 12, 10]),
        ("waveform_mean", [np.outer([0, 1], np.eye(3)[peak] + 0.5) for peak in (1, 0, 2)]),
    ],
)
def test_a_unit_is_where_its_peak_electrode_is(nwb, opened, column, values):
    add_probe(nwb)
    nwb.add_unit_column("location", "where on the probe")
    if column != "waveform_mean":
        nwb.add_unit_column(column, "the peak")
    for value in values:
        nwb.add_unit(spike_times=[1.5], electrodes=[0, 1, 2], location=[20.0, 300.0], **{column: value})
    assert opened().units.region.tolist() == ["DG", "CA1", "hippocampus"]


def test_units_are_found_in_processing_modules(nwb, opened):
    for probe in ("left", "right"):
        units = pynwb.misc.Units(name="units")
        units.add_unit(spike_times=[1.5, 4.5, 4.6])
        nwb.create_processing_module(probe, "a probe").add(units)
    assert opened().counts("go", (0, 1)).sel(unit=["left/units/0", "right/units/0"])[1].values.tolist() == [
        2,
        2,
    ]


def test_a_broken_part_that_is_not_needed_does_no_harm(nwb, opened):
    add_probe(nwb)
    nwb.add_unit(spike_times=[1.5], electrodes=[1])
    nwb.add_acquisition(pynwb.TimeSeries(name="video", data=TIMES, unit="V", rate=100.0))

    def damage(file):
        del file["general/devices/probe"], file["acquisition/video/data"]
        file["acquisition/video/data"] = h5py.ExternalLink("elsewhere.h5", "data")

    assert opened(damage).units.region.tolist() == ["DG"]


def test_time_series_become_channels_in_their_own_unit(nwb, opened):
    counts = np.column_stack([np.arange(900), np.ones(900)]).astype(np.int16)
    raw = {"data": counts, "unit": "V", "conversion": 0.5, "offset": 1.0}
    nwb.add_acquisition(pynwb.TimeSeries(name="green", starting_time=1.0, rate=100.0, **raw))
    nwb.add_acquisition(pynwb.TimeSeries(name="red", data=TIMES, unit="V", timestamps=TIMES))
    place = Position()
    place.create_spatial_series("head", TIMES, "the door", timestamps=TIMES)
    nwb.create_processing_module("behavior", "tracking").add(place)
    means = opened().mean_activity("go", (0, 0.1))[1].to_series().to_dict()
    assert means == pytest.approx({"green #0": 1 + 304.5 / 2, "green #1": 1.5, "red": 4.045})
    assert list(opened(signals=["head"]).units.index) == ["head"]
    assert opened(signals=[]).units.empty
    with pytest.raises(npl.NeuroplanError, match="did you mean 'green'"):
        opened(signals="gren")


def test_imaged_cells_have_the_region_of_their_plane(nwb, opened):
    channel = pynwb.ophys.OpticalChannel(name="green", description="green", emission_lambda=510.0)
    plane = nwb.create_imaging_plane(
        name="plane",
        optical_channel=channel,
        description="a plane",
        device=nwb.create_device("scope"),
        excitation_lambda=920.0,
        indicator="GCaMP",
        location="OFC",
    )
    module = nwb.create_processing_module("ophys", "imaging")
    module.add(segmentation := pynwb.ophys.ImageSegmentation())
    cells = segmentation.create_plane_segmentation(description="cells", imaging_plane=plane, name="cells")
    for _ in range(2):
        cells.add_roi(image_mask=np.ones((2, 2)))
    module.add(traces := pynwb.ophys.DfOverF())
    rois = cells.create_roi_table_region("all", region=[0, 1])
    traces.create_roi_response_series(name="dff", data=np.ones((900, 2)), rois=rois, unit="1", rate=100.0)
    nwb.add_unit(spike_times=[1.5])
    nwb.add_acquisition(pynwb.TimeSeries(name="temperature", data=TIMES, unit="C", rate=100.0))
    assert opened().units.region.to_dict() == {"0": "unknown", "dff #0": "OFC", "dff #1": "OFC"}


@pytest.mark.filterwarnings("ignore:BehavioralEvents is deprecated")
def test_licks_are_events(nwb, opened, assert_same, tmp_path):
    nwb.add_acquisition(
        pynwb.TimeSeries(name="left_lick", data=[1] * 3, unit="n/a", timestamps=[0.2, 1.4, 1.6])
    )
    events = BehavioralEvents()
    events.create_timeseries(name="right_lick", data=[1, 2, 3], unit="n/a", timestamps=[1.5, 4.3, 8.5])
    nwb.create_processing_module("behavior", "licks").add(events)
    nwb.add_unit(spike_times=[0.25, 1.45, 1.46])
    recording = opened().with_event("choice", ["left_lick", "right_lick"], after="go")
    np.testing.assert_equal(recording.event_times("choice"), [1.4, 4.3, nan])
    np.testing.assert_equal(recording.counts("left_lick", (0, 0.1)).values[:, 0], [1, nan, nan])
    assert recording.events == ["start", "stop", "go", "choice", "left_lick", "right_lick"]
    recording.save(tmp_path / "again.nwb")
    assert_same(npl.load(tmp_path / "again.nwb"), recording)


def test_a_file_in_milliseconds_opens_once_its_unit_is_given(nwb, opened):
    nwb.add_unit(spike_times=np.arange(50.0, 9000, 100))
    with pytest.raises(npl.NeuroplanError, match="spike_time_unit"):
        opened()
    assert (opened(spike_time_unit="ms").counts("go", (0, 1)) == 10).all()


def test_a_trial_that_was_cut_short_does_not_stop_the_file(nwb, opened):
    nwb.add_trial(9.0, nan, go_time=nan)
    nwb.add_trial_column("rt", "in ms", data=[300, 400, 350, 0])
    nwb.add_unit(spike_times=np.arange(0.05, 9, 0.1))
    np.testing.assert_equal(opened().counts("go", (0, 1)).values[:, 0], [10, 10, 10, nan])


@pytest.mark.parametrize("place", ["AP -3.2, ML 0.5", "[20. 300.]", "(x=1, y=2)", "1.5mm", ""])
def test_coordinates_are_no_region(nwb, opened, place):
    add_probe(nwb, ("46", "DG", "DG"))
    nwb.add_unit_column("location", "where on the probe")
    nwb.add_unit(spike_times=[1.5], electrodes=[0], location=place)
    assert opened().units.region.tolist() == ["46"]
