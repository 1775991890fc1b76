import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import NeuroplanError, Recording

TRIALS = pd.DataFrame({"reward": [1, 0, 1]})
EDGES = np.linspace(-0.2, 0.4, 7)
COUNTS = np.arange(36).reshape(3, 6, 2)


def test_counts_are_summed_into_wider_bins():
    recording = Recording.from_binned(TRIALS, COUNTS, event="cue", edges=EDGES, units=["a", "b"])
    np.testing.assert_equal(recording.counts("cue", (0, 0.3)).values, COUNTS[:, 2:5].sum(axis=1))
    rates = recording.psth("cue", (-0.2, 0.4), bin=0.2)
    np.testing.assert_allclose(rates, COUNTS.reshape(3, 3, 2, 2).sum(axis=2) / 0.2)
    assert recording.select(trials=[2], units=["b"]).counts("cue", (0, 0.1)).item() == COUNTS[2, 2, 1]
    for event, window in [("cue", (0, 0.25)), ("cue", (0, 0.5)), ("go", (0, 0.1))]:
        with pytest.raises(NeuroplanError, match=r"only counts in these windows: 'cue' \(-0.2, -0.1\)"):
            recording.counts(event, window)


def test_signals_are_averaged_over_any_window(assert_same, tmp_path):
    values = COUNTS + 0.5
    values[0, 0, 0] = np.nan
    recording = Recording.from_binned(TRIALS, values, event="cue", edges=EDGES)
    means = recording.mean_activity("cue", (0, 0.15))
    np.testing.assert_allclose(means, (2 * values[:, 2] + values[:, 3]) / 3)
    course = recording.psth("cue", (-0.2, 0.6), bin=0.2)
    np.testing.assert_allclose(course[:, :3], values.reshape(3, 3, 2, 2).mean(axis=2))
    assert course[:, 3].isnull().all()
    recording.save(tmp_path / "aligned.nwb")
    assert_same(npl.load(tmp_path / "aligned.nwb"), recording)


def test_whole_numbers_can_be_declared_a_signal():
    recording = Recording.from_binned(TRIALS, COUNTS[..., 0], event="cue", edges=EDGES, kind="signal")
    np.testing.assert_allclose(recording.psth("cue", (-0.2, 0.4), bin=0.1)[..., 0], COUNTS[..., 0])


def test_windows_may_overlap_and_have_their_own_events():
    windows = [(0, 1), (0, 0.5), (0.5, 1), (0.25, 2), (-1, 0), (0, 1)]
    recording = Recording.from_binned(TRIALS, COUNTS, event=["cue"] * 4 + ["lick"] * 2, edges=windows)
    np.testing.assert_equal(recording.counts("cue", (0, 1)).values, COUNTS[:, 0])
    np.testing.assert_equal(recording.counts("lick", (-1, 1)).values, COUNTS[:, 4:].sum(axis=1))
    with pytest.raises(NeuroplanError, match="only counts"):
        recording.counts("cue", (0, 2))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"values": COUNTS.transpose(0, 2, 1)}, "edges must be 3 times"),
        ({"values": COUNTS[:2]}, "there are 3 trials"),
        ({"units": ["a"]}, "and 1 units"),
        ({"edges": EDGES[::-1]}, "edges must rise"),
        ({"edges": EDGES * 1000}, "in seconds"),
        ({"values": COUNTS - 1}, "put NaN where a count is missing"),
        ({"values": [[["x"]]]}, "array of numbers"),
        ({"kind": "rates"}, "unknown kind"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(NeuroplanError, match=message):
        Recording.from_binned(TRIALS, **{"values": COUNTS, "event": "cue", "edges": EDGES} | changes)
