import numpy as np
import pandas as pd
import pytest

from neuroplan import NeuroplanError, read_tables

nan = np.nan
TRIALS = "start_time,stop_time,onset_time,choice\n0.5,2.25,1.125,left\n3,5.5,,right\n1200,1203,1201.5,\n"
SPIKES = "unit,time\nn1,1.25\nn2,1.5\nn1,1202.125\nn1,1.75\n"
TRIAL_ARRAYS = {
    "start_time": [500, 3000, 1200e3],
    "stop_time": [2250, 5500, 1203e3],
    "onset_time": [1125, nan, 1201.5e3],
}
COUNTS = [[2, 1], [nan, nan], [1, 0]]

FORMS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "letter case": lambda text: (
        text.replace("_time", " Time").replace("unit", "UNIT").replace("left", "Left")
    ),
    "stray spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,\n"),
    "title": lambda text: 'Monkey G; day 3, "first run\n\n' + text,
    "separator at the end": lambda text: text.replace("\n", ",\n"),
    "R's missing values": lambda text: text.replace(",,", ",NA,").replace(",\n", ",NA\n"),
    "thousands": lambda text: text.replace("1201.5", '"1,201.5"').replace("1202.125", '"1,202.125"'),
}


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def counts(recording):
    return recording.counts("onset", (0, 1)).values


@pytest.mark.parametrize("form", FORMS)
def test_files_as_labs_save_them_read_like_clean_ones(form, write):
    recording = read_tables(write("t.csv", FORMS[form](TRIALS)), write("s.csv", FORMS[form](SPIKES)))
    np.testing.assert_equal(counts(recording), COUNTS)
    np.testing.assert_equal(recording.trials.onset_time.values, [1.125, nan, 1201.5])
    assert recording.trials.choice.fillna("?").tolist() == ["left", "right", "?"]


def test_one_workbook_can_hold_every_table(write, tmp_path):
    book = tmp_path / "session.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.read_csv(write("s.csv", SPIKES)).to_excel(writer, sheet_name="a", index=False)
        pd.read_csv(write("t.csv", TRIALS)).to_excel(writer, sheet_name="b", startrow=2)
        pd.DataFrame({"Unit": ["n1", "n2", "n3"], "Area": ["ofc", "NA", "OFC"]}).to_excel(
            writer, sheet_name="Units"
        )
    recording = read_tables(book, book, book, columns={"region": "Area"})
    assert recording.units.region.tolist() == ["OFC", "NA", "OFC"]
    np.testing.assert_equal(counts(recording), np.c_[COUNTS, [0, nan, 0]])


def test_columns_and_time_units_can_be_named(write):
    trials = write("t.csv", "Begin;End;Stim (ms);RT;größe\n500;2250;1125;400;1\n", "cp1252")
    spikes = {"cluster": np.array([[4], [4]]), "sample": np.array([[37_500], [90_000]], dtype=np.uint64)}
    columns = {
        "start_time": "Begin",
        "stop_time": "End",
        "onset_time": "Stim (ms)",
        "unit": "cluster",
        "time": "sample",
    }
    recording = read_tables(
        trials, spikes, columns=columns, time_unit="ms", spike_time_unit=1 / 30_000, encoding="cp1252"
    )
    assert recording.trials.iloc[0].to_dict() == {
        "start_time": 0.5,
        "stop_time": 2.25,
        "onset_time": 1.125,
        "rt": 0.4,
        "größe": 1,
    }
    np.testing.assert_allclose(recording.spikes("4"), [1.25, 3.0])


def test_arrays_and_ragged_columns(write):
    trains = [[1750, 1250, 1202_125], [1500], []]
    wide = write("s.csv", "Spike times\nn1,n2,n3\n1250,1500,\n1750\n1202125,,\n")
    padded = pd.concat([pd.Series(train, dtype=float) for train in trains], axis=1)
    for spikes, options in [
        (trains, {}),
        (dict(zip("abc", trains, strict=True)), {}),
        (wide, {"wide": True}),
        (padded, {"wide": True}),
    ]:
        recording = read_tables(TRIAL_ARRAYS, spikes, time_unit="ms", **options)
        np.testing.assert_equal(counts(recording), np.c_[COUNTS, [0, nan, 0]])


def test_unobserved_periods_are_missing(write):
    observed = write("o.csv", "unit,start_time,stop_time\nn2,0,100\n")
    recording = read_tables(write("t.csv", TRIALS), write("s.csv", SPIKES), observed=observed)
    np.testing.assert_equal(counts(recording), [[2, 1], [nan, nan], [1, nan]])


@pytest.mark.parametrize("starts", [[0, 0, 0, 0], [0, 10, 20, 30]])
def test_spikes_can_be_timed_from_an_event_of_their_trial(starts):
    starts = np.array(starts)
    trials = {
        "trial": [4, 3, 2, 1],
        "start_time": starts,
        "stop_time": starts + 2,
        "onset_time": starts + 0.5,
    }
    spikes = {"unit": "n1", "trial": [1, 1, 4, 2], "time": [0.1, 0.9, 0.2, -0.3]}
    recording = read_tables(trials, spikes, relative_to="onset")
    assert counts(recording)[:, 0].tolist() == [1, 0, 0, 2]
    assert np.isnan(recording.counts("onset", (0, 2))).all()


LONG = "start_time,stop_time\n" + "".join(f"{10 * n},{10 * n + 3}\n" for n in range(20))


@pytest.mark.parametrize(
    ("trials", "spikes", "options", "message"),
    [
        ("", SPIKES, {}, "t.csv: the file is empty"),
        ("start_time,stop_time\n", SPIKES, {}, "t.csv: the table has no rows"),
        (TRIALS.replace("start_time", "begin"), SPIKES, {}, r"t.csv: no column 'start_time' among \['begin'"),
        (TRIALS.replace("onset_time", "Stop Time"), SPIKES, {}, "t.csv: .*'stop_time' is repeated"),
        (
            "Title\n\n" + TRIALS.replace("5.5", "5.5s"),
            SPIKES,
            {},
            "t.csv: line 5: 'stop_time' is '5.5s', not a number",
        ),
        (TRIALS.replace("5.5", ""), SPIKES, {}, "t.csv, line 3: 'stop_time' is missing"),
        (TRIALS.replace("5.5", "2.5"), SPIKES, {}, "t.csv, line 3: stop_time 2.5 is before"),
        (TRIALS, SPIKES.replace("1.5", "1,5"), {}, "s.csv: line 3: '5' is in a column that has no name"),
        (TRIALS, SPIKES.replace("1.5", "1,5,0,0"), {}, "s.csv: .*line 3"),
        (TRIALS, SPIKES.replace("1.5", '"1,5"'), {}, "s.csv: line 3: .*decimal mark"),
        (TRIALS, "unit\ttime\nn1\t1,250\n", {}, "s.csv: line 2: .*decimals or thousands"),
        (TRIALS, SPIKES + "Total,1206.6\n", {}, "s.csv: line 6: 'Total' starts a summary"),
        (TRIALS, SPIKES.replace("n2", "N1"), {}, "s.csv: .*differ only in letter case"),
        (TRIALS, "n1,n2\n1.25,1.5\n", {}, "s.csv: no column 'unit' .*wide=True"),
        (TRIALS, "1.2501,1.5002\n2,3\n", {"wide": True}, "s.csv: the first row must name the units"),
        (TRIALS.replace("left", "é"), SPIKES, {"encoding": "ascii"}, "t.csv: is not ASCII text"),
        (TRIALS, SPIKES, {"columns": {"go_time": "onset_tim"}}, "did you mean 'onset_time'"),
        (TRIALS, SPIKES, {"time_unit": "min"}, "unknown time unit 'min'"),
        ("start_time,stop_time\n0,3000\n", SPIKES, {}, "t.csv: .*give time_unit"),
        ("start_time,stop_time\n" + "0,3\n" * 5, SPIKES, {}, "t.csv: .*give relative_to"),
        (LONG, "unit,time\n" + "n1,0.5\n" * 30, {}, "s.csv: spikes run from 0.5 to 0.5 s"),
        (LONG, "unit,time\n" + "n1,5\nn1,190000\n" * 15, {}, "s.csv: .*give spike_time_unit"),
    ],
)
def test_faults_are_named_with_their_place(trials, spikes, options, message, write):
    with pytest.raises(NeuroplanError, match=message):
        read_tables(write("t.csv", trials), write("s.csv", spikes), **options)


def test_missing_and_uneven_tables_are_refused(write):
    with pytest.raises(NeuroplanError, match="trials must be a file, a DataFrame or a dictionary"):
        read_tables(None, write("s.csv", SPIKES))
    with pytest.raises(NeuroplanError, match=r"trials: .*'start_time': 2, 'stop_time': 1"):
        read_tables({"start_time": [0, 1], "stop_time": [1]})
    with pytest.raises(NeuroplanError, match=r"t\.xlsx: cannot be read as a table"):
        read_tables(write("t.xlsx", TRIALS))
