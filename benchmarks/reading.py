"""Reading large files: a table of spikes against pandas' fastest reader, and an hour of photometry."""

import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import neuroplan as npl
from benchmarks.measure import Result, processor_time

_PANDAS = "import pandas; pandas.read_csv('spikes.csv', engine='pyarrow')"
_OURS = "import neuroplan; neuroplan.read_tables('trials.csv', 'spikes.csv')"
# The high-water mark in /proc starts afresh in a new program, whereas getrusage's is inherited.
_PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def _trials(seconds: int) -> pd.DataFrame:
    starts = np.arange(0, seconds - 4, 5.0)
    return pd.DataFrame({"start_time": starts, "stop_time": starts + 4, "onset_time": starts + 1})


def _in_a_process(code: str, folder: str) -> tuple[float, float]:
    """The processor time in seconds, imports included, and the peak memory in GB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = subprocess.check_output([sys.executable, "-c", code + _PEAK], cwd=folder)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, int(peak) * 1024 / 1e9


def spike_table(quick: bool) -> Iterator[Result]:
    rows, random = 1_000_000 if quick else 30_000_000, np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        _trials(3600).to_csv(Path(folder, "trials.csv"), index=False)
        spikes = {
            "unit": random.integers(500, size=rows),
            "time": np.sort(random.uniform(0, 3600, rows)).round(5),
        }
        pyarrow.csv.write_csv(pa.table(spikes), Path(folder, "spikes.csv"))
        del spikes
        theirs, ours = _in_a_process(_PANDAS, folder), _in_a_process(_OURS, folder)
    for what, unit, own, other in zip(("processor time", "memory"), ("s", "GB"), ours, theirs, strict=True):
        note = f"{own:.2g} against {other:.2g} {unit}"
        yield Result(f"a CSV of {rows:,} spikes, {what} over pandas'", own / other, "×", at_most=2, note=note)


def photometry(quick: bool) -> Iterator[Result]:
    length = 60 if quick else 3600
    samples = np.random.default_rng(0).normal(size=(1000 * length, 8)).round(5)
    table = pd.DataFrame(samples).add_prefix("fibre_").assign(time=np.arange(len(samples)) / 1000)
    what = f"{length:,} s of 8 channels at 1 kHz"
    with TemporaryDirectory() as folder:
        path = Path(folder, "signals.csv")
        pyarrow.csv.write_csv(pa.table(table), path)
        seconds, recording = processor_time(lambda: npl.read_tables(_trials(length), signals=path))
        yield Result(f"{what}: read from a CSV", seconds, "s")
        yield Result(f"{what}: psth", processor_time(lambda: recording.psth("onset", (-1, 3)))[0], "s")
        saved = path.with_suffix(".nwb")
        yield Result(f"{what}: save", processor_time(lambda: recording.save(saved, overwrite=True))[0], "s")
        yield Result(f"{what}: load", processor_time(lambda: npl.load(saved))[0], "s")
