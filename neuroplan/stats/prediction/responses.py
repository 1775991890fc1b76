"""Recorded cells, reduced to the part of their activity that depends on the trial.

In every time bin, a cell's activity is regressed on all that the design knows about the trials: their types
and variables. The regressors are made orthonormal, and are then called contrasts. Done separately on two halves
of the trials, this gives two estimates whose product is free of noise on average. That is the noise ceiling.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from neuroplan.recording import Recording
from neuroplan.stats.arrays import Floats, centred, group_moments, known_mean, ratio, same_trials
from neuroplan.stats.design import Design, TypedSession

from .splitting import Contrasts, Splitting, shuffled_stretches

Mask = NDArray[np.bool_]

_FEWEST_OF_A_TYPE = 4
_FEWEST_TRIALS = 8
_NOISE_TIMES = (0.15, 0.8)
_SMOOTHING = 0.1


class Estimates(NamedTuple):
    """What the operators of the same names in `Contrasts` give, in single-trial SDs: (cell, …, contrast, time)."""

    halves: Floats
    fitted: Floats
    held_out: Floats


@dataclass(frozen=True)
class Responses:
    """The cells of one region that were observed on the same trials of one session.

    Attributes:
        units: Their names.
        used: (trial,): those trials.
        contrasts, projection, parts, shares: Those of the `Contrasts` on them.
        estimates: The cells' contrasts.
        shifted: The same, after the drift was removed and stretches of the trials were put in random order.
        envelope: (cell, time): how much a cell's tuning is expected to grow or shrink with its mean rate.
        whitening: (cell, time, time): makes the noise in a fitted estimate independent, with a variance of 1.
        scale: (cell,): the single-trial SD, in the recording's units.
        common: (cell,): the reliable variance of the mean time course, which no model is asked to predict.
    """

    region: str
    units: pd.Index
    used: Mask
    contrasts: Floats
    projection: Floats
    parts: Mask
    shares: Floats
    estimates: Estimates
    shifted: Estimates
    envelope: Floats
    whitening: Floats
    scale: Floats
    common: Floats

    @property
    def ceiling(self) -> Floats:
        """(cell, time): the reliable variance, summed over the trials."""
        return np.asarray(self.estimates.halves.prod(axis=2).sum(axis=2).mean(axis=1), float)

    @cached_property
    def chance_variance(self) -> Floats:
        """(cell, time): about how much the ceiling would vary, were the cells not tuned at all."""
        noise = np.square(np.diff(self.estimates.halves, axis=2)).mean(axis=(1, 2)) / 2
        return np.asarray(np.square(noise).sum(axis=1) / 2)

    def out_of_step(self) -> Responses:
        """The control: the same cells, on the wrong trials."""
        return replace(self, estimates=self.shifted)


def activity_of(recording: Recording, design: Design) -> Floats:
    """(trial, time, unit) in all the design's windows, one after another; NaN where unobserved."""
    parts = [recording.psth(event, window, design.bin) for event, window in design.windows.items()]
    return np.concatenate([part.to_numpy() for part in parts], axis=1)


def responses(session: TypedSession, splitting: Splitting, rng: np.random.Generator) -> Iterator[Responses]:
    """A session's cells, in groups. A cell that was observed on too few trials is in none."""
    recording, design = session.recording, session.design
    activity = activity_of(recording, design)
    delays = {event: np.nan_to_num(design.usual_offset(recording, event)) for event in design.windows}
    regressors, times = _regressors(session), design.times + [delays[event] for event in design.events]
    observed = np.isfinite(activity).any(axis=1) & (session.codes >= 0)[:, None]
    regions = recording.units["region"].to_numpy()
    for usable, group in same_trials(observed):
        counts = np.bincount(session.codes[usable], minlength=len(session.names) + 1)
        used = usable & (counts[session.codes] >= _FEWEST_OF_A_TYPE)
        if used.sum() < _FEWEST_TRIALS:
            continue
        contrasts = Contrasts(regressors[used], np.flatnonzero(used), design.cells.drift_trials)
        if not contrasts.values.size:
            continue
        contrasts.divide(session.codes[used], splitting, rng)
        basis = contrasts.detrended(contrasts.values)
        for region in dict.fromkeys(regions[group]):
            cells = group[regions[group] == region]
            own = activity[:, :, cells][used]
            changes, envelope, scale = _standardised(own, design, recording.is_signal[cells])
            steady = contrasts.detrended(changes)
            noise = steady - np.tensordot(basis, np.tensordot(contrasts.projection, changes, 1), 1)
            yield Responses(
                region=region,
                units=recording.units.index[cells],
                used=used,
                contrasts=contrasts.values,
                projection=contrasts.projection,
                parts=contrasts.parts,
                shares=contrasts.shares,
                estimates=_estimates(contrasts, changes),
                shifted=_estimates(contrasts, steady[shuffled_stretches(len(steady), rng)]),
                envelope=envelope.T.astype(np.float32),
                whitening=(_whitening(noise, times) * np.sqrt(1 - 1 / splitting.folds)).astype(np.float32),
                scale=scale,
                common=_common_variance(ratio(own, scale)),
            )


def _estimates(contrasts: Contrasts, activity: Floats) -> Estimates:
    flat = np.ascontiguousarray(activity.swapaxes(1, 2), np.float32)
    operators = contrasts.halves, contrasts.fitted, contrasts.held_out
    return Estimates(
        *(np.ascontiguousarray(np.moveaxis(np.tensordot(each, flat, 1), -2, 0)) for each in operators)
    )


def _regressors(session: TypedSession) -> Floats:
    """(trial, regressor): an indicator of each type, and every variable. A missing value counts as the mean."""
    values = np.hstack([session.variables.to_numpy(float), session.regressors.to_numpy(float)])
    return np.hstack([session.codes[:, None] == np.arange(len(session.names)), centred(values)])


def _standardised(activity: Floats, design: Design, is_signal: Mask) -> tuple[Floats, Floats, Floats]:
    """Activity less each bin's mean, in single-trial SDs; the (time, cell) envelope; and those SDs."""
    seen = np.isfinite(activity)
    means, overall = known_mean(activity), known_mean(activity, (0, 1))
    scale = np.sqrt(known_mean((activity - overall) ** 2, (0, 1)))
    ends = np.cumsum([len(each) for each in design.bins.values()])[:-1]
    relative = np.where(seen.any(axis=0) & ~is_signal, ratio(means, overall), 1)
    smooth = [gaussian_filter1d(part, _SMOOTHING / design.bin, axis=0) for part in np.split(relative, ends)]
    # An unobserved bin counts as average, which weakens the tuning in it as much as the envelope says.
    return (
        ratio(np.where(seen, activity - means, 0), scale),
        np.concatenate(smooth) * seen.mean(axis=0),
        scale,
    )


def _common_variance(activity: Floats) -> Floats:
    """From (trial, time, cell): the covariance over time of the odd and the even trials' means, for all trials."""
    counts, means, _ = group_moments(np.arange(len(activity)) % 2, activity, 2)
    courses = means - ratio(np.nansum(counts * means, axis=1), counts.sum(axis=1))[:, None]
    return np.asarray(np.nansum(courses.prod(axis=0) * counts.sum(axis=0), axis=0))


def _whitening(noise: Floats, times: Floats) -> Floats:
    """From (trial, time, cell) residuals. Their correlation is fitted as white noise, two decays and a constant."""
    lags = np.abs(times[:, None] - times)
    shapes = np.array([np.eye(len(times)), *(np.exp(-lags / each) for each in (*_NOISE_TIMES, np.inf))])
    whitening = []
    for own in np.ascontiguousarray(np.moveaxis(noise, 2, 0)):
        covariance = own.T @ own / len(own)
        spread = np.sqrt(0.8 * np.diag(covariance) + 0.2 * np.diag(covariance).mean() + 1e-12)
        weights = nnls(shapes.reshape(len(shapes), -1).T, (covariance / np.outer(spread, spread)).ravel())[0]
        # Smooth signals have hardly any white noise, and without a little the fit would hang on their fine detail.
        weights[0] = max(weights[0], 0.05)
        whitening.append(np.linalg.inv(np.linalg.cholesky(np.tensordot(weights, shapes, 1))) / spread)
    return np.array(whitening)
