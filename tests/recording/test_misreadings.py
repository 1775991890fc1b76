"""Data that would give wrong numbers with no message, on every route by which they can come."""

from datetime import UTC, datetime

import neo
import numpy as np
import pandas as pd
import pynwb
import pytest

import neuroplan as npl
from neuroplan import NeuroplanError, Recording, read_tables
from neuroplan.recording.files import write_table

nan = np.nan
STARTS = 4.0 * np.arange(30)
TRIALS = pd.DataFrame({"start_time": STARTS, "stop_time": STARTS + 3, "choice_time": STARTS + 1})
SPIKES = np.arange(0.1, 120, 0.2)


def by_nwb(trials, spikes, folder):
    nwb = pynwb.NWBFile("synthetic", "id", datetime.now(UTC))
    nwb.trials = pynwb.epoch.TimeIntervals.from_dataframe(trials, "trials")
    nwb.add_unit(spike_times=spikes)
    with pynwb.NWBHDF5IO(folder / "lab.nwb", "w") as io:
        io.write(nwb)
    return npl.load(folder / "lab.nwb")


def by_csv(trials, spikes, folder):
    trials.to_csv(folder / "t.csv", index=False)
    pd.DataFrame({"unit": "a", "time": spikes}).to_csv(folder / "s.csv", index=False)
    return read_tables(folder / "t.csv", folder / "s.csv")


def by_phy(trials, spikes, folder):
    np.save(folder / "spike_times.npy", np.rint(spikes * 1000).astype(np.uint64))
    np.save(folder / "spike_clusters.npy", np.zeros(len(spikes), int))
    return npl.load(folder, trials=trials, sample_rate=1000)


def by_neo(trials, spikes, folder):
    return Recording.from_tables(trials, [neo.SpikeTrain(1000 * spikes, 1000 * spikes.max() + 100, "ms")])


def by_pynapple(trials, spikes, folder):
    import pynapple

    return read_tables(trials, pynapple.TsGroup({3: pynapple.Ts(np.sort(spikes))}))


@pytest.fixture(
    params=[by_nwb, by_csv, by_phy, by_neo, by_pynapple, lambda t, s, _: Recording.from_tables(t, {"a": s})]
)
def read(request, tmp_path):
    return lambda trials, spikes: request.param(trials, spikes, tmp_path)


@pytest.mark.parametrize("code", [0, -1, 9999])
def test_a_code_for_a_missed_event_is_no_time(read, code):
    trials = TRIALS.assign(choice_time=TRIALS.choice_time.mask(TRIALS.index.isin([0, 2]), code))
    np.testing.assert_equal(read(trials, SPIKES).counts("choice", (0, 1)).values[:4, 0], [nan, 5, nan, 5])


@pytest.mark.parametrize(
    ("trials", "spikes"),
    [
        (TRIALS, SPIKES * 1000),
        (TRIALS * 1000, SPIKES),
        (TRIALS * 1000, SPIKES * 1000),
        (TRIALS, SPIKES % 4),
        (TRIALS + 1000, SPIKES),
        (TRIALS + 40, SPIKES),
        (TRIALS, SPIKES.round()),
    ],
    ids=["spikes in ms", "trials in ms", "both in ms", "timed per trial", "far off", "partly off", "rounded"],
)
def test_clocks_that_differ_are_refused(read, trials, spikes):
    with pytest.raises(NeuroplanError, match=r"one clock|seconds|rounded"):
        read(trials, spikes)


def test_a_few_trials_of_a_long_session_are_not_refused(read):
    assert read(TRIALS[4:5], np.arange(0.1, 2000, 0.2)).counts("choice", (0, 1)).item() == 5


def test_trials_after_the_spikes_have_ended_are_unobserved(read):
    counts = read(TRIALS, SPIKES[SPIKES < 80]).counts("choice", (0, 1)).values[:, 0]
    np.testing.assert_equal(counts, [5] * 20 + [nan] * 10)


def test_single_precision_cuts_off_no_trial_and_is_refused_where_too_coarse():
    exact = TRIALS[["start_time", "stop_time"]] * 1.0007 + 2000
    spikes = {"a": (exact.start_time.to_numpy()[:, None] + [0.5, 1.5]).ravel()}
    for trials, observed in [(exact.astype(np.float32), exact), (exact, exact.astype(np.float32))]:
        counts = Recording.from_tables(trials, spikes, observed=observed).counts("start", (0, 3.0021))
        assert (counts == 2).all()
    with pytest.raises(NeuroplanError, match="rounds times to 128 s"):
        Recording.from_tables((exact + 1.7e9).astype(np.float32))


def test_one_stray_event_is_refused_when_it_is_used():
    recording = Recording.from_tables(TRIALS.replace({81.0: 18.1}), {"a": SPIKES})
    with pytest.raises(NeuroplanError, match=r"row 20: 'choice_time' is 18\.1, far outside"):
        recording.counts("choice", (0, 1))


@pytest.mark.parametrize("count", [1, 2, 4, 30])
def test_durations_and_labels_are_not_events(count):
    trials = TRIALS.assign(reaction_time=0.4 + STARTS / 900, note_delay_time=0.5, day_time="early")
    trials = trials.assign(fixation_time=STARTS - 0.5)[:count]
    recording = Recording.from_tables(trials)
    assert recording.events == ["start", "stop", "choice", "fixation"]
    pd.testing.assert_frame_equal(recording.trials, trials.rename_axis("trial"))
    assert Recording.from_tables(trials, events=["fixation"]).events == ["start", "stop", "fixation"]


def test_only_events_move_when_trials_are_put_on_one_clock():
    trials = {"trial": [1, 2], "start_time": 0, "stop_time": 2, "tone_time": 0.5, "reaction_time": [0.3, 0.4]}
    recording = read_tables(trials, {"unit": "a", "trial": [2], "time": [0.1]}, relative_to="tone")
    assert recording.trials.reaction_time.tolist() == [0.3, 0.4]
    assert recording.counts("tone", (0, 1)).values.tolist() == [[0], [1]]


@pytest.fixture
def table(tmp_path):
    def table(content, **options):
        (tmp_path / "t.csv").write_text(content)
        return read_tables(tmp_path / "t.csv", **options).trials

    return table


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("choice\trt\nleft\t730\nright\t2.115\n", {"time_unit": "ms"}, "line 3: the point in '2.115'"),
        ("choice;rt\nleft;1.730\nright;2.115\n", {"time_unit": "ms"}, "line 2: the point in '1.730'"),
        ("choice;rt\nleft;730\nright;2,115\n", {"time_unit": "ms"}, "line 3: the comma in '2,115'"),
        ('day;choice;rt\nMon;left;1\n";left;2\n";right;3\n', {}, "line 3: a quotation mark"),
        ('choice,rt\nleft,1\n"""",2\n', {}, "line 3: 'choice' is '\"'"),
        ("choice  rt   reward\nleft    0.5  1\nright        3\n", {}, "line 3: has 2 values for 3 columns"),
        ("choice,rt,reward\nleft,0.5,1\nright,3\n", {}, "line 3: has 2 values for 3 columns"),
        ("choice,volume\nleft,2\nleft,4\nright,n.d.\n", {}, "line 4: 'volume' is 'n.d.'"),
        ("choice,rt\nleft,0.5\n#REF!,0.6\n", {}, "line 3: 'choice' is '#REF!'"),
        ("choice,reward\nleft,1\nright,-999\n", {}, "line 3: .*looks like a code"),
        ("choice,rt\nleft,730\nright,520\n", {}, "may not be seconds"),
        ("start_time,stop_time,rt\n0,2,730\n3,5,520\n", {}, "same unit as start_time"),
        ("p,rt\n0.5,730\n0.5,640\n0.5,1.25\n", {"time_unit": "ms"}, "line 4: 'rt' is 1.25, among whole"),
        ("start_time,stop_time\n1,3\n4,6\n0,0\n", {}, "line 4: start_time is 0, which looks like a code"),
        ('choice,note\nleft,a\nleft,"\nright,"\n', {}, "line 3: a quotation mark"),
        ('rt,choice\n1,left\n2,"\n', {}, "line 3: a quotation mark"),
        ("choice,size\nleft,1\nleft,2\nleft,inf\n", {}, "line 4: 'size' is 'inf'"),
        ("subject,rt\nGus,1\nGUS,1\n", {}, "in 'subject' differ only in letter case"),
        ("choice,rt\nleft,1\n", {"wide": True}, "wide describes the spikes"),
        ("choice,rt\nleft,1\n", {"text": ["cage"]}, "text: unknown column 'cage'"),
    ],
)
def test_ambiguous_tables_are_refused(table, text, options, message):
    with pytest.raises(NeuroplanError, match=message):
        table(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "column", "values"),
    [
        ("choice;rt\nleft;730\nright;2.115\n", {"time_unit": "ms", "decimal": ","}, "rt", [0.73, 2.115]),
        ("choice;rt\nleft;1.730\nright;2.115\n", {}, "rt", [1.73, 2.115]),
        (
            "choice,rt\nleft,730\nleft,-1\nleft,0\nleft,9999\n",
            {"time_unit": "ms"},
            "rt",
            [0.73, nan, nan, nan],
        ),
        ("choice,rt\nleft,730\nleft,999\nleft,-20\n", {"time_unit": "ms"}, "rt", [0.73, 0.999, -0.02]),
        ("choice,reward\nleft,1\nleft,-999\nleft,x\n", {"missing": [-999, "x"]}, "reward", [1, nan, nan]),
        ("choice,reward\nleft,1\nright,-999\n", {"missing": []}, "reward", [1, -999]),
        ("start_time,stop_time,choice_time\n0,2,0\n3,5,4\n", {}, "choice_time", [nan, 4]),
        ("rt;size\n0,5;2.5\n0,6;10.5\n", {}, "size", [2.5, 10.5]),
        ("animal,rt\n2.2,1\n2.20,1\n", {}, "animal", ["2.2", "2.20"]),
        ("subject,rt\n07,1\n7,1\n", {}, "subject", ["07", "7"]),
        ("subject,rt\n7,1\n8,1\n", {}, "subject", [7, 8]),
        ("rig,rt\n2.2,1\n2.20,1\nB,1\n", {"text": ["Rig"]}, "rig", ["2.2", "2.20", "B"]),
        ("stimulus,rt\n1,1\n2,1\ncatch,1\n", {}, "stimulus", ["1", "2", "catch"]),
        ('rt,note\n1,"slow,\nthen fine"\n2\n', {}, "rt", [1, 2]),
        ("Monkey G, day 3\nport,side,paid\n1,2,0\n", {}, "paid", [0]),
    ],
)
def test_tables_that_can_be_read_one_way_are(table, text, options, column, values):
    np.testing.assert_equal(table(text, **options)[column].tolist(), values)


def test_text_among_numbers_is_refused_in_a_dataframe_and_a_workbook(tmp_path):
    trials = TRIALS.assign(size=[1.5] * 29 + ["#DIV/0!"])
    trials.to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(NeuroplanError, match="row 29: 'size'"):
        Recording.from_tables(trials)
    with pytest.raises(NeuroplanError, match="line 31: 'size'"):
        read_tables(tmp_path / "t.xlsx")


def test_a_sheet_for_each_subject_must_be_chosen(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["two rats"]}).to_excel(book, sheet_name="Notes")
        TRIALS[:4].to_excel(book, sheet_name="R1")
        TRIALS[4:].to_excel(book, sheet_name="R2")
    with pytest.raises(NeuroplanError, match=r"sheets \['R1', 'R2'\]"):
        read_tables(tmp_path / "t.xlsx")
    assert len(read_tables(tmp_path / "t.xlsx", part="R2").trials) == 26


def test_a_wide_files_first_spikes_are_not_taken_for_names(tmp_path):
    (path := tmp_path / "s.csv").write_text("1100,1300\n1500,5200\n")
    options = {"trials": TRIALS, "spikes": path, "wide": True, "spike_time_unit": "ms"}
    with pytest.raises(NeuroplanError, match="first row must name the units"):
        read_tables(**options)
    assert read_tables(**options, names={"spikes": ["a", "b"]}).spikes("b").tolist() == [1.3, 5.2]
    path.write_text("a,b\n1100,1300\n1500,0\n")
    assert read_tables(**options).spikes("b").tolist() == [1.3]
    path.write_text("1,2\n1500,5200\n")
    assert read_tables(**options).spikes("2").tolist() == [5.2]


def test_samples_are_not_taken_for_spikes():
    samples = pd.DataFrame({"unit": "roi", "time": SPIKES, "F": np.sin(SPIKES)})
    for read in (read_tables, Recording.from_tables):
        with pytest.raises(NeuroplanError, match="pass them as `signals`"):
            read(TRIALS, samples)
    assert (
        len(read_tables(TRIALS, samples.assign(time=np.sort(SPIKES + 5 * samples.F + 5))).spike_times) == 600
    )


def test_our_own_tables_read_back_with_the_same_names(tmp_path):
    trials = TRIALS[:4].assign(choice=["+1", "-1", "=", "'+1"], **{"@home": 1})
    write_table(trials, tmp_path / "trials.csv")
    assert read_tables(tmp_path / "trials.csv").trials.to_dict("list") == trials.to_dict("list")
