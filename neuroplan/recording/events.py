"""Which columns of a trials table are events, that is, moments on the session's clock."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import NeuroplanError
from .periods import TOLERANCE, Times

LIMITS = ("start_time", "stop_time")
# The analyses read these as events, so one that is off the clock is refused rather than passed over.
USUAL_EVENTS = re.compile(r"(start|stop|onset|go|cue|outcome|offer_2|choice|(choice|state)_\d+)_time")
_USUAL_DURATIONS = re.compile(r"(.*_)?(reaction|response|decision|movement|delay|wait|hold|travel)_time")
_RESPONSES = re.compile(r"(choice(_\d+)?|outcome)_time")
_FAR_SECONDS = 10.0


def recognised_events(trials: pd.DataFrame) -> list[str]:
    """The columns that end in `_time` and hold moments, rather than durations or labels."""
    timed = [name for name in trials if isinstance(name, str) and name.endswith("_time")]
    return [
        name
        for name in timed
        if _holds_numbers(trials[name])
        and (USUAL_EVENTS.fullmatch(name) or _follows_the_trials(trials, name))
    ]


def times_on_the_clock(trials: pd.DataFrame, column: str) -> Times:
    """A column of event times. Durations, or times in another unit, would silently give other spikes."""
    if not _holds_numbers(trials[column]):
        raise NeuroplanError(f"trials: column {column!r} does not hold times in seconds")
    times = without_codes(trials, column)
    if column in LIMITS or not _has_limits(trials):
        return times
    limits = _limits(trials)
    far = _far_outside(limits, times)
    if 2 * far.sum() > np.isfinite(times).sum() or _stands_still(limits, times):
        raise NeuroplanError(
            f"trials: most times in {column!r} lie far outside their trials, as durations would; "
            "events must be in seconds, on the same clock as start_time"
        )
    if far.any():
        row = int(far.argmax())
        start, stop = limits[:, row]
        raise NeuroplanError(
            f"trials, row {row}: {column!r} is {times[row]:g}, far outside its trial ({start:g} to {stop:g} s); "
            "leave it empty if the event did not happen"
        )
    return times


def without_codes(trials: pd.DataFrame, column: str) -> Times:
    """The column's times, with NaN where a code such as 0, −1 or 9999 stands for an event that did not happen.

    Such a number is a code only if it lies outside its trial, and farther out than any other time does.
    """
    times = trials[column].to_numpy(dtype=np.float64, na_value=np.nan)
    if column in LIMITS or not _has_limits(trials):
        return times
    suspect = ((times <= 0) & (times == np.round(times))) | all_nines(times)
    if not suspect.any():
        return times
    outside = _distance_outside(_limits(trials), times)
    usual = np.nanmax(outside[~suspect], initial=0)
    codes = times[suspect & (outside > 1.5 * usual + TOLERANCE)]
    # A response cannot come at the very moment when the clock and the first trial start.
    if (
        _RESPONSES.fullmatch(column)
        and np.flatnonzero(times == _limits(trials)[0]).tolist() == [0]
        and times[0] == 0
    ):
        codes = np.append(codes, 0)
    return np.where(np.isin(times, codes), np.nan, times)


def all_nines(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which are 99, 999, 9999 and so on, of either sign."""
    return np.isin(np.abs(numbers), 10.0 ** np.arange(2, 13) - 1)


def first_between(series: Times, starts: Times, stops: Times) -> Times:
    """For each span, the first of the sorted times that falls in it, or NaN."""
    first = np.append(series, np.nan)[np.searchsorted(series, starts - TOLERANCE)]
    return np.where(first <= stops + TOLERANCE, first, np.nan)


def _follows_the_trials(trials: pd.DataFrame, column: str) -> bool:
    if not _has_limits(trials):
        return not _USUAL_DURATIONS.fullmatch(column)
    times, limits = without_codes(trials, column), _limits(trials)
    known = np.isfinite(times)
    starts, stops = limits[:, known]
    # Where every trial spans the clock's first moments, the numbers cannot tell a duration from a moment.
    if not known.any() or (starts.max() < stops.min() and starts.max() < np.median(stops - starts)):
        if _USUAL_DURATIONS.fullmatch(column):
            return False
        if not known.any():
            return bool(trials[column].isna().all())
    return not _stands_still(limits, times) and 2 * _far_outside(limits, times).sum() <= known.sum()


def _stands_still(limits: Times, times: Times) -> bool:
    """Whether the numbers stay behind while the trials move on, as durations do."""
    known = np.isfinite(times)
    if 2 * (_distance_outside(limits, times) > TOLERANCE).sum() < max(known.sum(), 1):
        return False
    return bool(np.std(times[known]) < np.std((times - limits[0])[known]))


def _far_outside(limits: Times, times: Times) -> NDArray[np.bool_]:
    return np.asarray(_distance_outside(limits, times) > np.maximum(limits[1] - limits[0], _FAR_SECONDS))


def _distance_outside(limits: Times, times: Times) -> Times:
    return np.asarray(np.maximum(limits[0] - times, times - limits[1]))


def _limits(trials: pd.DataFrame) -> Times:
    """(2, trial): the starts and the stops."""
    return np.array([trials[name].to_numpy(dtype=np.float64) for name in LIMITS])


def _has_limits(trials: pd.DataFrame) -> bool:
    return all(name in trials for name in LIMITS)


def _holds_numbers(column: pd.Series) -> bool:
    return pd.api.types.is_any_real_numeric_dtype(column)
