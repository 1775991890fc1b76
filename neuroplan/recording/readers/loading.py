"""`load`: a recording from an NWB file, or from a folder of sorted spikes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ...errors import NeuroplanError
from ..assemble import Observed, assemble, own_trials
from ..files import AnyPath, reading
from ..recording import Recording
from .nwb.opening import read_nwb, with_our_names
from .phy import LANDMARK, read_phy
from .time_units import TimeUnit, TimeUnits

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pqt", ".mat")


def load(
    path: AnyPath,
    *,
    trials: str | pd.DataFrame | None = None,
    columns: Mapping[str, str] | None = None,
    signals: str | Sequence[str] | None = None,
    missing: Sequence[str | float] | None = None,
    observed: Observed = None,
    sample_rate: float | None = None,
    time_unit: TimeUnit = None,
    spike_time_unit: TimeUnit = None,
    signal_time_unit: TimeUnit = None,
) -> Recording:
    """A recording from an NWB file, ours or another lab's, or from a Phy or Kilosort folder.

    Args:
        path: The file or folder.
        trials: A table of trials, in seconds. For an NWB file it may also name one of the file's tables of
            intervals, such as "epochs"; by default, its trials table is used.
        columns: The table's name for each of our trial columns, as in `{"onset_time": "stimulus_on"}`.
        signals: The NWB time series to read as channels. By default, those of photometry and imaging.
        missing: The codes that stand for a missing value in the trials, as in `read_tables`.
        observed: As in `Recording.from_tables`. It overrules the file.
        sample_rate: Of a Phy folder's spike times, in Hz, where it has no `params.py`.
        time_unit: For an NWB file whose times are not in seconds, as they should be: "ms" or "us".
        spike_time_unit: The same, for its spikes alone.
        signal_time_unit: The same, for its signals alone.
    """
    source, columns = Path(path), columns or {}
    time_units = TimeUnits.of(time_unit, spike_time_unit, signal_time_unit)
    if trials is not None and not isinstance(trials, str):
        trials = own_trials(
            with_our_names(trials, columns) if isinstance(trials, pd.DataFrame) else trials, None, missing
        )
    if (source / LANDMARK).exists():
        if signals or time_units != TimeUnits() or isinstance(trials, str) or (columns and trials is None):
            raise NeuroplanError(
                f"{path}: a Phy folder holds only spikes; it takes a table of trials and sample_rate"
            )
        units, trains = read_phy(source, sample_rate)
        table = pd.DataFrame() if trials is None else trials
        fields = assemble(table, trains, {}, units, observed, places=("trials", str(path)))
        name = source.resolve().name
        return Recording(**fields, metadata={"source": name, "session": name})
    _require_nwb(source)
    if sample_rate is not None:
        raise NeuroplanError(f"{path}: sample_rate is for Phy folders; for an NWB file, give spike_time_unit")
    with reading(path, "an NWB file"):
        names = [signals] if isinstance(signals, str) else signals
        return read_nwb(source, trials, columns, names, observed, time_units, missing)


def _require_nwb(path: Path) -> None:
    """Say what else it is, where that is plain."""
    if any((path / name).exists() for name in (".zgroup", ".zattrs", "zarr.json")):
        raise NeuroplanError(f"{path}: is a Zarr store; export it as an HDF5 NWB file with hdmf-zarr")
    if path.is_dir():
        below = next(path.glob(f"*/{LANDMARK}"), None)
        hint = f"; did you mean {below.parent}?" if below else ""
        raise NeuroplanError(
            f"{path}: is a folder, but not one of Phy or Kilosort, as it has no {LANDMARK}{hint}"
        )
    if path.suffix.lower() in TABLE_SUFFIXES:
        raise NeuroplanError(
            f"{path}: is a table or a MATLAB file, not an NWB file; open it with read_tables"
        )
