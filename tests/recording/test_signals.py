from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroplan as npl
from neuroplan import NeuroplanError, Recording

nan = np.nan
STARTS = 3.0 * np.arange(60)
TRIALS = pd.DataFrame({"start_time": STARTS, "stop_time": STARTS + 2, "onset_time": STARTS + 0.5})
TIMES = np.arange(18_000) / 100
RAMP = pd.DataFrame({"time": TIMES, "ramp": TIMES})


@given(st.integers(0, 1000), st.sampled_from([0.0, 1.7e9]))
def test_a_bin_holds_the_mean_of_its_samples(seed, zero):
    ticks = np.arange(1000)
    values = np.random.default_rng(seed).normal(size=(1000, 2))
    signals = pd.DataFrame(values, columns=["DLS", "NAc"]).assign(time=zero + ticks / 100)
    rates = Recording.from_tables(TRIALS[:3] + zero, signals=signals).psth("onset", (-0.2, 0.4), bin=0.2)
    expected = [values[first : first + 60].reshape(3, 20, 2).mean(axis=1) for first in (30, 330, 630)]
    np.testing.assert_allclose(rates, expected, atol=1e-12)
    assert rates.unit.values.tolist() == ["DLS", "NAc"]


def test_gaps_are_missing_and_spoil_no_other_bin():
    signals = RAMP.assign(holed=RAMP.ramp.mask(RAMP.time.between(3.6, 3.8)))
    signals = signals[~signals.time.between(6.4, 8) & (signals.time < 170)]
    means = Recording.from_tables(TRIALS, signals=signals).mean_activity("onset", (0, 1))
    expected = np.tile(STARTS[:, None] + 0.995, 2)
    expected[1, 1] = expected[2] = expected[57:] = nan
    np.testing.assert_allclose(means, expected)


def test_a_bin_between_two_samples_lies_on_the_line_between_them():
    rates = Recording.from_tables(TRIALS, signals=RAMP[::20]).psth("start", (0, 0.2), bin=0.05)
    np.testing.assert_allclose(rates[1, :, 0], [3, 3.075, 3.125, 3.175])


def test_neurons_and_channels_of_different_rates_share_a_recording(assert_same, tmp_path):
    slow = {"time": TIMES[::10], "fibre": np.ones((1800, 2), np.float32)}
    units = pd.DataFrame({"unit": ["cell"], "region": ["VTA"]})
    recording = Recording.from_tables(TRIALS, {"cell": [0.6, 0.7, 3.6]}, units, signals=[RAMP, slow])
    recording = replace(recording, event_series={"lick": np.array([0.9]), "never": np.empty(0)})
    assert recording.is_signal.tolist() == [False, True, True, True]
    np.testing.assert_allclose(recording.mean_activity("onset", (0, 0.5))[0], [4, 0.745, 1, 1])
    assert recording.select(units=["fibre #1"]).psth("onset", (0, 1)).attrs["units"] == "a.u."
    with pytest.raises(NeuroplanError, match="'ramp' is a continuous signal"):
        recording.counts("onset", (0, 1))
    recording.save(tmp_path / "both.nwb")
    assert_same(npl.load(tmp_path / "both.nwb"), recording)


def test_tuning_gives_a_channels_slope_in_its_own_unit():
    random = np.random.default_rng(0)
    reward = random.normal(size=60)
    signals = pd.DataFrame({"time": TIMES, "dff": 0.3 * reward.repeat(300) + random.normal(0, 0.07, 18_000)})
    found = npl.tuning(Recording.from_tables(TRIALS.assign(reward=reward), signals=signals), "reward")
    # The mean of 50 samples varies by 0.01, and so the slope over 60 trials by about 0.0013.
    assert found.slope.item() == pytest.approx(0.3, abs=0.006)


def test_a_long_table_gives_a_channel_for_each_unit():
    long = pd.concat([RAMP.assign(unit="a"), RAMP.assign(unit="b", ramp=2.0)])
    means = npl.read_tables(TRIALS, signals=long).mean_activity("start", (0, 1))
    np.testing.assert_allclose(means.sel(unit=["a", "b"])[1], [3.495, 2])


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (RAMP.assign(time=TIMES * 1000), "give signal_time_unit"),
        (RAMP.assign(time=np.arange(18_000)), "give signal_time_unit"),
        (RAMP.assign(time=TIMES + 1000), "one clock"),
        (RAMP.assign(time=TIMES + 60), "one clock"),
        (RAMP.assign(time=TIMES % 3), "row 300: .*from_binned"),
        (RAMP.assign(time=(TIMES + 1e6).astype(np.float32)), "double precision"),
        (
            RAMP.assign(ramp=RAMP.ramp.astype(object).mask(RAMP.index == 7, "#REF!")),
            "row 7: 'ramp' is '#REF!'",
        ),
        (RAMP.assign(ramp=RAMP.ramp.mask(RAMP.index == 7, -9999)), "row 7: .*looks like a code"),
        (RAMP[["time"]], "a column for each channel"),
        ({"time": TIMES, "f": np.ones((2, 18_000))}, r"\(sample, channel\)"),
        ([RAMP, RAMP], "'ramp' is in two tables"),
    ],
)
def test_signals_that_would_be_misread_are_refused(signals, message):
    with pytest.raises(NeuroplanError, match=message):
        Recording.from_tables(TRIALS, signals=signals)
