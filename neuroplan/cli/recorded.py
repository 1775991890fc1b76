"""The arguments that name recorded data, shared by `compare` and `fit`."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.errors import NeuroplanError, unknown_name

if TYPE_CHECKING:
    from neuroplan.recording import Recording

_TIME_UNITS = ("s", "ms", "us")
_READING = ("time_unit", "names", "part", "text", "missing", "decimal", "encoding")
_TABLES = ("spikes", "units", "relative_to", "wide")
_ANY_FILE = ("signals", "spike_time_unit", "signal_time_unit", "observed")


def public_set(names: Sequence[str], folder: Path | None) -> list[Recording] | None:
    """The sessions of the set that is named, or None if the names are those of files."""
    from neuroplan.paradigms.datasets import registry

    first, *others = names
    if first in registry.SETS:
        if others:
            raise NeuroplanError(f"{others[0]}: a public set cannot be given together with other data")
        return registry.load(first, folder)
    if not Path(first).suffix and not Path(first).exists():
        raise unknown_name("data set", first, registry.SETS)
    if folder is not None:
        raise NeuroplanError("--data is the folder of a public set, and does not apply to your own files")
    return None


def add_reading_arguments(add: Callable[..., object]) -> None:
    """How tables are to be read. Each flag is the argument of `read_tables` with its name."""
    add("--time-unit", choices=_TIME_UNITS, help="of the times (default: s)")
    add("--names", action="append", metavar="[TABLE=]A,B,…", help="the columns of a file that has no header")
    add("--part", action="append", metavar="[TABLE=]NAME", help="the sheet or the MATLAB variable to read")
    add(
        "--text",
        action="append",
        metavar="COLUMN",
        help="one that holds labels, though they look like numbers",
    )
    add("--missing", action="append", metavar="CODE", help="a number or word that stands for a missing value")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', if the numbers do not show it")
    add("--encoding", help="of text files (default: UTF-8)")


def add_activity_arguments(add: Callable[..., object]) -> None:
    """Where the neural data are, if not in an NWB file with their trials, and how they are to be read."""
    add("--spikes", type=Path, metavar="FILE", help="a table of spikes, with a unit and a time")
    add(
        "--signals", action="append", metavar="FILE_OR_NAME", help="a table of samples, or an NWB time series"
    )
    add("--units", type=Path, metavar="FILE", help="a table of units, with their region")
    add("--trials", type=Path, metavar="FILE", help="a table of trials, for a Phy folder or an NWB file")
    add("--column", action="append", default=[], metavar="OURS=YOURS", help="as in onset_time=StimOn")
    add_reading_arguments(add)
    add("--spike-time-unit", choices=_TIME_UNITS, help="if the spikes' unit differs")
    add("--signal-time-unit", choices=_TIME_UNITS, help="if the unit of the signals' times differs")
    add("--sample-rate", type=float, metavar="HZ", help="of a Phy folder that has no params.py")
    add("--relative-to", metavar="EVENT", help="what spikes are timed from, if they come with a trial")
    add("--wide", action="store_true", default=None, help="the spikes have a column for each unit")
    add("--observed", metavar="WHEN", help="when units were recorded: always, trials, or a table of periods")


def reading_options(args: Namespace) -> dict[str, Any]:
    """The flags of `add_reading_arguments` that were given, as arguments of `read_tables`."""
    options = _given(args, *_READING)
    for name in {"names", "part"} & set(options):
        pairs = (each.rpartition("=")[::2] for each in options[name])
        options[name] = {
            table or "trials": each.split(",") if name == "names" else each for table, each in pairs
        }
    if "missing" in options:
        options["missing"] = [_number_or_word(code) for code in options["missing"]]
    return options


def nwb_options(args: Namespace) -> dict[str, Any]:
    """The flags of `add_reading_arguments` that were given, as arguments of `load`."""
    refuse_flags(args, "an NWB file", *(name for name in _READING if name not in ("time_unit", "missing")))
    return reading_options(args)


def read_choices(path: Path, columns: Mapping[str, str], args: Namespace) -> Recording:
    """A table of behaviour. Its column `--by` is read as it is written, so that 1.1 and 1.10 stay two groups."""
    from dataclasses import replace

    from neuroplan.recording import read_tables
    from neuroplan.recording.readers.cells import tidy_name

    options, by = reading_options(args), tidy_name(args.by)
    recording = read_tables(path, columns=columns, clock=False, **options)
    if args.by is None or by not in recording.trials.select_dtypes("number"):
        return recording
    options["text"] = [*options.get("text", ()), by]
    written = read_tables(path, columns=columns, clock=False, **options).trials[by]
    if written.nunique() == recording.trials[by].nunique():
        return recording
    return replace(recording, trials=recording.trials.assign(**{by: written}))


def recorded_activity(names: Sequence[str], args: Namespace) -> list[Recording]:
    """The sessions of a public set, of NWB files or Phy folders, or of one set of tables."""
    from neuroplan.recording import load, read_tables
    from neuroplan.recording.readers.loading import TABLE_SUFFIXES

    first, *others = names
    columns = name_pairs("--column", args.column)
    sessions = public_set(names, args.data)
    if args.spikes or Path(first).suffix.lower() in TABLE_SUFFIXES:
        if others:
            raise NeuroplanError(f"{others[0]}: only NWB files can be given several at a time")
        if not args.spikes and not args.signals:
            raise NeuroplanError(
                f"{first}: a table of trials needs neural data; give it with --spikes or --signals"
            )
        refuse_flags(args, "a table of trials", "trials", "sample_rate")
        return [
            read_tables(first, columns=columns, **reading_options(args), **_given(args, *_TABLES, *_ANY_FILE))
        ]
    if sessions:
        refuse_flags(args, "a public set", "column", "trials", "sample_rate", *_READING, *_TABLES, *_ANY_FILE)
        return sessions
    refuse_flags(args, "an NWB file or a Phy folder", *_TABLES)
    options = _given(args, "sample_rate", *_ANY_FILE)
    if args.trials is None:
        options |= {"columns": columns, **nwb_options(args)}
    else:
        table = read_tables(args.trials, columns=columns, **reading_options(args))
        if others or table.metadata.get("clock") == "nominal":
            raise NeuroplanError(f"{args.trials}: --trials needs the start_time and stop_time of one session")
        options["trials"] = table.trials
    return [load(file, **options) for name in names for file in nwb_files(Path(name)) or [Path(name)]]


def nwb_files(path: Path) -> list[Path]:
    """A folder's recording.nwb, or else all its NWB files. A file or a Phy folder stands for itself."""
    if not path.is_dir() or (path / "spike_times.npy").exists():
        return [path]
    return list(path.glob("recording.nwb")) or sorted(path.glob("[!.]*.nwb"))


def refuse_flags(args: Namespace, source: str, *names: str) -> None:
    """Refuse the flags that would have no effect on this source."""
    given = list(_given(args, *names))
    if given:
        raise NeuroplanError(f"--{given[0].replace('_', '-')} does not apply to {source}")


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) not in (None, [])}


def _number_or_word(code: str) -> float | str:
    try:
        return float(code)
    except ValueError:
        return code


def name_pairs(option: str, given: Sequence[str]) -> dict[str, str]:
    pairs = [each.partition("=")[::2] for each in given]
    for each, pair in zip(given, pairs, strict=True):
        if not all(pair):
            raise NeuroplanError(f"{option} {each}: expected two names joined by '='")
    return dict(pairs)
