"""Whether trials, spikes and signals share one clock and one unit, and when the spikes were recorded.

Counted as they are, spikes on another clock give silence or nonsense, and no error.
"""

import numpy as np
from numpy.typing import NDArray

from ..errors import NeuroplanError
from . import periods
from .periods import Times

LONGEST_USUAL_TRIAL = 120.0
# Spikes that are fewer than this say little about when they were recorded.
_FEWEST_SPIKES = 20
# If a stretch of time should hold this many spikes and holds none, it was not recorded.
_SPIKES_MISSED = 100
# Milliseconds read as seconds make even a neuron of 200 Hz, or a signal of 5 kHz, slower than this.
_SLOWEST_NEURON, _SLOWEST_SIGNAL = 0.2, 5.0


def each_on_its_own_clock(trials: Times) -> bool:
    """Whether there is a moment that all trials share."""
    return len(trials) > 1 and bool(trials[:, 0].max() < trials[:, 1].min())


def check_trial_length(place: str, trials: Times, longest: float = LONGEST_USUAL_TRIAL) -> None:
    """Refuse trials, in a unit that nobody has stated, that usually last over `longest`."""
    if len(trials) and np.median(np.diff(trials)) > longest:
        raise NeuroplanError(
            f"{place}: trials last about {np.median(np.diff(trials)):g}, which may not be seconds; give time_unit"
        )


def check_trial_clock(place: str, trials: Times, *, with_activity: bool) -> None:
    """Refuse trials whose times cannot be those of the session in which the activity was recorded."""
    if len(trials) <= 3 or not with_activity:
        return
    if each_on_its_own_clock(trials):
        raise NeuroplanError(
            f"{place}: the trials all overlap, as if each had its own clock; "
            "give relative_to, the event that each trial's spikes are timed from"
        )
    if (np.diff(trials) == 0).mean() > 0.5 and len(np.unique(trials[:, 0])) < len(trials):
        raise NeuroplanError(
            f"{place}: most trials stop as they start, as if their times had been rounded; save them with all digits"
        )


def check_spike_clock(
    place: str, times: Times, offsets: NDArray[np.int64], trials: Times, observed: NDArray[np.bool_]
) -> None:
    """Refuse spikes, packed unit by unit, that cannot be in seconds on the clock of these trials.

    `observed` marks the trials during which any unit is said to have been recorded.
    """
    if not len(times) or not len(trials):
        return
    first, last = times.min(), times.max()
    many = len(times) >= _FEWEST_SPIKES
    slow = np.diff(offsets).max() < _SLOWEST_NEURON * (last - first)
    reached = (trials[:, 1] >= first) & (trials[:, 0] <= last)
    too_few_reached = reached.sum() < min(max(observed.sum() / 2, 2), len(trials) / 2)
    if (
        _apart(first, last, trials)
        or (slow and last - first > 200 * np.ptp(trials))
        or (many and (too_few_reached or _shifted(first, last, trials)))
    ):
        raise NeuroplanError(
            f"{place}: spikes run from {first:g} to {last:g} s, but trials from {trials.min():g} to "
            f"{trials.max():g} s, and both must be on one clock; give spike_time_unit or relative_to, "
            "or say with `observed` when the units were recorded"
        )
    if many and slow and np.median(np.diff(trials)) > 2 * LONGEST_USUAL_TRIAL:
        raise NeuroplanError(
            f"{place}: trials last about {np.median(np.diff(trials)):g} and hardly a spike comes in a second, "
            "as if the times were not in seconds; give time_unit, or say with `observed` when the units were recorded"
        )
    if len(times) >= _SPIKES_MISSED and 2 * np.count_nonzero(times[1:] == times[:-1]) > len(times):
        raise NeuroplanError(
            f"{place}: most spikes have the same time as another of their unit, as if the times had been rounded; "
            "save them with all digits"
        )


def check_signal_clock(place: str, times: Times, trials: Times) -> None:
    """Refuse sample times that cannot be in seconds on the clock of these trials."""
    if len(times) < 2 or not len(trials):
        return
    first, last = times[0], times[-1]
    slow = len(times) < _SLOWEST_SIGNAL * (last - first)
    both_in_ms = len(times) < 1.5 * (last - first) and np.median(np.diff(trials)) > 2 * LONGEST_USUAL_TRIAL
    counts_frames = last - first == len(times) - 1 and last - first > 3 * np.ptp(trials)
    stretched = counts_frames or (slow and last - first > 200 * np.ptp(trials))
    if _apart(first, last, trials) or _shifted(first, last, trials) or stretched or both_in_ms:
        raise NeuroplanError(
            f"{place}: {len(times):,} samples run from {first:g} to {last:g} s, and trials from {trials.min():g} "
            f"to {trials.max():g} s, but both must be in seconds on one clock; "
            "give signal_time_unit, or say with `observed` when the channels were recorded"
        )


def likely_observed(times: Times, trials: Times) -> Times | None:
    """When spikes were recorded, or None for always. Where they plainly were not, that must not count as silence."""
    merged = periods.merge(trials)
    if not len(merged) or not len(times):
        return None
    first, last = times.min(), times.max()
    observed = None
    missed = (trials[:, 1] < first) | (trials[:, 0] > last)
    if len(times) * np.diff(trials[missed]).sum() > _SPIKES_MISSED * (last - first) > 0:
        early, late = (trials[:, 1] < first).any(), (trials[:, 0] > last).any()
        observed = np.array([[first if early else -np.inf, last if late else np.inf]])
    inside = np.diff(merged).sum()
    if len(times) * (np.ptp(merged) - inside) > _SPIKES_MISSED * inside and _all_within(merged, times):
        return trials if observed is None else trials[~missed]
    return observed


def _all_within(merged: Times, times: Times) -> bool:
    # In blocks, as the first usually settles it.
    blocks = np.array_split(times, len(times) // 100_000 + 1)
    return all((periods.containing(merged, block, block) >= 0).all() for block in blocks)


def _apart(first: float, last: float, trials: Times) -> bool:
    return bool(last < trials.min() or first > trials.max())


def _shifted(first: float, last: float, trials: Times) -> bool:
    """Whether the activity starts late and ends late by about as much, or both early: another clock's zero."""
    lags = np.array([first - trials.min(), last - trials.max()])
    least = max(0.1 * np.ptp(trials), 10.0, 3 * np.median(np.diff(trials)))
    return bool(np.abs(lags).min() > least and 0.67 < lags[0] / lags[1] < 1.5)
