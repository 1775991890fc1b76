"""The checks that every table of trials passes, wherever it comes from."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import NeuroplanError, require_columns
from ..tasks.vocabulary import OFFERS
from .columns import as_times, at, require_table
from .events import LIMITS, USUAL_EVENTS, all_nines, recognised_events, without_codes
from .periods import Times

RESPONSE_TIMES = re.compile(r"rt(_\d+)?")
AMOUNTS = re.compile(f"reward|{OFFERS}")
NOTES = re.compile(r"(.*_)?(notes?|comments?|remarks?)")
IDENTIFIERS = re.compile(
    r"(.*_)?(subj|subject|sub|animal|mouse|rat|monkey|participant|patient|session|cohort|group|cage|id|name)"
    r"(_?(id|no|nr|number|code))?"
)
# In these, words and numbers may well stand side by side.
_LABELS = re.compile(
    rf"{NOTES.pattern}|{IDENTIFIERS.pattern}|"
    r"(.*_)?(choice|action|response|key|state|start|outcome|observation|options|cue|stim|stimulus|condition"
    r"|type|label|block|trial)(_\d+)?"
)
_SPREADSHEET_ERROR = r"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|ERROR)!|#NAME\?|Err:\d+|#{3,}"
_DITTO = ('"', "''", "〃", "”", "“", "„")
_LONGEST_USUAL_RESPONSE = 100.0


def checked_trials(
    trials: pd.DataFrame,
    place: str = "trials",
    *,
    per_second: float | None = None,
    events: Collection[str] = (),
    missing: Sequence[Any] | None = None,
    editable: bool = True,
) -> pd.DataFrame:
    """A copy with its times in seconds, and NaN for whatever is missing.

    Args:
        trials: The table. If it has `start_time` or `stop_time`, every trial must have both.
        place: Its name in messages.
        per_second: How many of its units of time make a second, if the user has said so.
        events: Columns that are events, whatever their names and values suggest.
        missing: The codes that stand for a missing value. By default, the usual ones where they are no time.
        editable: False for a table that its user cannot mend, such as an NWB file's. It then keeps
            trials that lack a limit, and an `rt` in another unit.
    """
    require_table(trials, events, place)
    table = trials.mask(trials.isin(missing)).infer_objects() if missing else trials.copy()
    timed = [str(name) for name in table if name in events or _is_timed(name, table[name])]
    seconds = {name: as_times(place, table[name], per_second or 1.0) for name in timed}
    if editable and any(name in table for name in LIMITS):
        _require_no_blank_trials(place, table.index, spans(place, table))
    if missing is None:
        # Codes are spelt in the table's own unit, as 9999 ms is.
        own = table.assign(**{name: as_times(place, table[name]) for name in timed})
        for name in [*events, *recognised_events(own)]:
            seconds[name] = np.where(np.isnan(without_codes(own, name)), np.nan, seconds[name])
        for name in filter(RESPONSE_TIMES.fullmatch, timed):
            seconds[name] = np.where(_no_response(own[name].to_numpy()), np.nan, seconds[name])
    table = table.assign(**seconds)
    for name in filter(AMOUNTS.fullmatch, map(str, table)):
        table[name] = _amounts(place, table[name], codes_are_known=missing is not None)
    for name in filter(RESPONSE_TIMES.fullmatch, timed):
        if editable:
            _check_response_times(place, table, name, per_second)
    return table


def spans(place: str, table: pd.DataFrame) -> Times:
    """The table's rows of (start, stop)."""
    require_columns(table, LIMITS, place)
    starts, stops = (as_times(place, table[name], required=True) for name in LIMITS)
    if (stops < starts).any():
        row = (stops < starts).argmax()
        raise NeuroplanError(
            f"{at(place, table.index, row)}: stop_time {stops[row]:g} is before start_time {starts[row]:g}"
        )
    return np.column_stack([starts, stops])


def check_text(trials: pd.DataFrame, place: str = "trials") -> None:
    """Refuse a stray word that would turn a column of numbers into labels. Categorical columns are labels."""
    for name, column in trials.items():
        if column.dtype.kind not in "OU" or column.dtype == "category" or NOTES.fullmatch(str(name).lower()):
            continue
        text = column.dropna().astype(str).str.strip()
        is_number = pd.to_numeric(text.str.replace(",", "."), errors="coerce").abs() < np.inf
        stray = text.str.fullmatch(_SPREADSHEET_ERROR) | text.isin(_DITTO)
        advice = "type the value in, or leave the cell empty"
        if not stray.any() and is_number.mean() > 0.5 and not _LABELS.fullmatch(str(name).lower()):
            stray = ~is_number
            advice = (
                "leave the cell empty, or name the word in `missing`. If the column holds labels, "
                "name it in `text`, or make it categorical"
            )
        if stray.any():
            row = int(stray.argmax())
            raise NeuroplanError(
                f"{at(place, text.index, row)}: {name!r} is {text.iloc[row]!r}, not a value like the others; {advice}"
            )


def _require_no_blank_trials(place: str, index: pd.Index[Any], limits: Times) -> None:
    """A trial that never ran often keeps the 0 that its row was made with, and so would lie at the session's start."""
    lengths = np.diff(limits).ravel()
    usual = np.median(lengths) if len(lengths) else 0
    blank = np.isin(limits[:, 0], (0, -1)) & ((lengths == 0) | (lengths > 3 * usual))
    blank[1:] &= limits[:-1, 0] > 0
    if blank[1:].any():
        row = blank[1:].argmax() + 1
        raise NeuroplanError(
            f"{at(place, index, row)}: start_time is {limits[row, 0]:g}, which looks like a code; "
            "give the trial its times, or delete it"
        )


def _is_timed(name: object, column: pd.Series) -> bool:
    """Whether a column must hold times or durations. Others that end in `_time` may hold labels or lists."""
    if not isinstance(name, str):
        return False
    if USUAL_EVENTS.fullmatch(name) or RESPONSE_TIMES.fullmatch(name):
        return not (len(column) and isinstance(column.iloc[0], list))
    if not name.endswith("_time") or column.dtype.kind in "Mb" or column.dtype == "category":
        return False
    return column.dtype.kind in "iufm" or bool(_numbers(column).notna().any())


def _numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column.astype(str), errors="coerce")


def _no_response(times: Times) -> NDArray[np.bool_]:
    """Which response times are codes for a miss. A true one may be negative, if it anticipates its cue."""
    nines = all_nines(times)
    longest = np.nanmax(np.abs(times[~nines]), initial=0)
    implausible = (times < 0) | ((times > 3 * longest) & (longest > 0))
    codes: NDArray[np.bool_] = np.isin(times, (0, -1, -9)) | (nines & implausible)
    return codes


def _amounts(place: str, column: pd.Series, *, codes_are_known: bool) -> pd.Series:
    if column.dtype.kind in "OU" and column.dtype != "category":
        numbers = _numbers(column)
        if numbers.isna().all():
            return column
        stray = numbers.isna() & column.notna()
        if stray.any():
            raise NeuroplanError(
                f"{at(place, column.index, stray.argmax())}: {column.name!r} is "
                f"{column[stray].iloc[0]!r}, not a number; leave the cell empty, or name the word in `missing`"
            )
        column = numbers
    if column.dtype.kind in "iuf" and not codes_are_known:
        amounts = column.to_numpy(dtype=np.float64, na_value=np.nan)
        nines = all_nines(amounts) & (amounts != 99)
        codes = nines & (np.abs(amounts) > 20 * np.nanmax(np.abs(amounts[~nines]), initial=0))
        if codes.any() and not nines.all():
            code = amounts[codes][0]
            raise NeuroplanError(
                f"{at(place, column.index, codes.argmax())}: {column.name!r} is {code:g}, which looks like a code; "
                f"pass missing=[{code:g}] if it is one, and missing=[] if it is not"
            )
    return column


def _check_response_times(place: str, trials: pd.DataFrame, name: str, per_second: float | None) -> None:
    known = trials[trials[name].notna()]
    usual = known[name].median()
    ticks = known[name].to_numpy() * (per_second or 1)
    fractional = np.abs(ticks - np.round(ticks)) > 1e-6
    if (
        fractional.any()
        and not fractional.all()
        and 50 * ticks[fractional].max() < np.median(ticks[~fractional])
    ):
        raise NeuroplanError(
            f"{at(place, known.index, fractional.argmax())}: {name!r} is {ticks[fractional][0]:g}, among whole "
            f"numbers of about {np.median(ticks[~fractional]):g}; they must be in one unit, with no thousands mark"
        )
    if "start_time" in trials:
        length = (known["stop_time"] - known["start_time"]).median()
        if usual > max(10 * length, 10):
            raise NeuroplanError(
                f"{place}: {name!r} is about {usual:g} s, in trials of {length:g} s; "
                "it must be in the same unit as start_time"
            )
    elif usual > _LONGEST_USUAL_RESPONSE and per_second is None:
        raise NeuroplanError(
            f"{place}: {name!r} is about {usual:g}, which may not be seconds; give time_unit"
        )
