"""What a model offers to explain a session's cells with: the time courses of its predictors on every trial."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.stats.arrays import Codes, Floats, known_mean
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.sessions import numeric_variables

from .filters import input_step, input_times
from .responses import Responses

Rival = str | Sequence[str] | Recording | Sequence[Recording] | Callable[[pd.DataFrame], ArrayLike]

MOST_PREDICTORS = 150
_ALIKE = 0.99
"""Predictors with this correlation are fitted as one, which saves most of the time that a circuit would take."""
_LEAST_SIGNAL = 2.0
"""A predictor must vary this many times as much with the design as noise would."""


class Predictor(NamedTuple):
    """Those of a `kind` share their prior variance. `size` is what `reduced` divided it by."""

    name: str
    kind: str
    region: str | None = None
    size: float = 1.0


@dataclass(frozen=True)
class Predictors:
    """Time courses at the `input_times` of a design: (trial, time, member), or (contrast, …) after `reduced`."""

    members: Sequence[Predictor]
    values: NDArray[np.float32]

    @cached_property
    def alike(self) -> tuple[Codes, Floats]:
        """For each reduced predictor, the first that is all but a multiple of it, and that multiple."""
        products = np.tensordot(self.values, self.values, ((0, 1), (0, 1)))
        power = np.diag(products)
        first = np.arange(len(power))
        for each, same in enumerate(products**2 >= _ALIKE**2 * np.outer(power, power)):
            first[each] = (same & (first == np.arange(len(first)))).argmax()
        return first, np.asarray(products[first, np.arange(len(first))] / power[first])

    def merging(self, variances: Floats) -> NDArray[np.float32]:
        """(predictor, sum): sums of those that are alike, such that a weight of variance 1 on each gives this prior."""
        first, multiples = self.alike
        members = first[:, None] == np.unique(first[variances > 0])
        weighted = members * (variances * multiples)[:, None]
        return np.asarray(weighted / np.sqrt(multiples @ weighted), np.float32)

    def reduced(self, cells: Responses) -> Predictors:
        """In the cells' contrasts, each divided by its `size`. Those that the design does not move are dropped."""
        count, changes = int(cells.used.sum()), self.values[cells.used]
        # Less one trial, so that rounding hides no small change. The projection ignores a constant.
        changes -= changes[0].copy()
        weights = np.vstack([cells.projection, np.full(count, count**-0.5, np.float32)])
        sums = np.tensordot(weights, changes, 1)
        values, power = sums[:-1], np.square(sums[:-1]).sum(axis=0)
        total = np.einsum("itp,itp->tp", changes, changes) - sums[-1] ** 2
        signal = power.sum(axis=0) / len(values)
        noise = (total - power).sum(axis=0) / max(count - len(values), 1)
        size = np.sqrt(power.max(axis=0) / count)
        varies = (signal > _LEAST_SIGNAL * noise) & (size > 1e-5 * np.abs(self.values[0]).max(axis=0))
        largest = np.sort(np.argsort(-size * varies)[: min(varies.sum(), MOST_PREDICTORS)])
        members = [self.members[each]._replace(size=size[each]) for each in largest]
        return Predictors(members, values.take(largest, axis=2) / size[largest])


def simulated(run: Recording, design: Design, place: str) -> Predictors:
    """A simulation's pools, or its units if it has none. Outside a trial they stay as they were at its ends."""
    step, times = input_step(design), input_times(design)
    zero = "onset" if "onset" in run.events else design.event
    starts = run.event_times(zero)
    shifts = {event: (starts if event == zero else run.event_times(event)) - starts for event in times}
    wanted = np.hstack([np.nan_to_num(shifts[event])[:, None] + each for event, each in times.items()])
    if run.rates is None or run.pools is None:
        table, rates = run.units, run.psth(zero, (wanted.min() - step / 2, wanted.max() + step), step)
    else:
        table, rates = run.pools, run.rates
    centres = rates["time"].to_numpy()
    if len(centres) > 1 and (merged := round(step / (centres[1] - centres[0]))) > 1:
        rates = rates.coarsen(time=merged, boundary="trim").reduce(np.mean)
    centres, values = rates["time"].to_numpy(), rates.to_numpy().astype(np.float32, copy=False)
    known = np.isfinite(values[:, :, 0])
    first, last = known.argmax(axis=1), len(centres) - 1 - known[:, ::-1].argmax(axis=1)
    if not (known.any(axis=1) & (centres[last] > shifts[design.event] + design.window[0])).any():
        raise NeuroplanError(f"{place}: no activity was recorded around {design.event!r}")
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, wanted).clip(first[:, None], last[:, None])
    labels, steps = table.get("label", table.index), table.get("step", [pd.NA] * len(table))
    members = [
        Predictor(name, f"{region} {label}" + ("" if pd.isna(step) else f" {step:.0f}"), region)
        for name, region, label, step in zip(table.index, table["region"], labels, steps, strict=True)
    ]
    chosen = values[np.arange(len(values))[:, None], nearest]
    return Predictors(members, chosen if np.isfinite(chosen).all() else np.nan_to_num(chosen))


def by_type(predictors: Predictors, run: TypedSession, session: TypedSession) -> Predictors:
    """A free run's mean for each type, on the trials of a recorded session. Other types are left at 0."""
    means = np.nan_to_num(run.means(predictors.values.astype(float)))
    rows = np.append(run.names.get_indexer(session.names), -1)[session.codes]
    return replace(predictors, values=np.concatenate([means, 0 * means[:1]]).astype(np.float32)[rows])


def task_variables(session: TypedSession) -> Predictors:
    """The design's regressors, or else its variables, as steps."""
    return _steps(session.regressors, session)


def formula(name: str, rival: Rival, session: TypedSession) -> Predictors:
    """A rival that is trial columns, or a function of the trials."""
    trials, design, place = session.recording.trials, session.design, f"rival {name!r}"
    if not callable(rival):
        columns = [rival] if isinstance(rival, str) else list(map(str, rival))  # type: ignore[arg-type]
        return _steps(numeric_variables(trials, columns, place), session)
    given = rival(trials.copy())
    try:
        values = np.asarray(given, float)
    except TypeError, ValueError:
        raise NeuroplanError(f"{place}: must give numbers, not {type(given).__name__}") from None
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[:-1] not in ((len(trials),), (len(trials), len(design.times))) or not values.size:
        raise NeuroplanError(
            f"{place}: gave shape {values.shape} for session {session.name!r}; it must be (trial,), "
            f"(trial, predictor) or (trial, time, predictor), with {len(trials)} trials and "
            f"{len(design.times)} bins"
        )
    if values.ndim == 2:
        return _steps(given if isinstance(given, pd.DataFrame) else pd.DataFrame(values), session)
    starts = np.cumsum([0, *map(len, design.bins.values())])
    nearest = [
        start + np.abs(times[:, None] - design.bins[event]).argmin(axis=1)
        for start, (event, times) in zip(starts, input_times(design).items(), strict=False)
    ]
    members = [Predictor(name, name) for name in map("predictor {}".format, range(values.shape[2]))]
    return Predictors(members, _filled(values)[:, np.concatenate(nearest)])


def _steps(table: pd.DataFrame, session: TypedSession) -> Predictors:
    """Each column steps from 0 to its value at an event.

    Columns may be named (event, name), and the steps of one name then add up to one predictor. Otherwise
    every column gives a predictor at each of the design's events.
    """
    if table.columns.nlevels == 1:
        table = pd.concat(
            {event: table.add_suffix(f" at {event}") for event in session.design.windows}, axis=1
        )
    (when, events), (which, names) = (table.columns.get_level_values(level).factorize() for level in (0, 1))
    heights = np.zeros((len(table), len(events), len(names)), np.float32)
    np.add.at(heights.T, (which, when), _filled(table.to_numpy(float)).T)
    times = input_times(session.design)
    offsets = {event: session.design.offsets(session.recording, event) for event in {*times, *events}}
    clock = np.hstack([offsets[event][:, None] + each for event, each in times.items()])
    begun = np.stack([clock >= offsets[event][:, None] for event in events], axis=2, dtype=np.float32)
    # The indicators "side=left" and "side=right" are of one kind.
    members = [Predictor(name, re.sub(r"=.*?(?= at |$)", "", str(name))) for name in names]
    return Predictors(members, begun @ heights)


def _filled(values: Floats) -> NDArray[np.float32]:
    """With the mean over trials wherever a value is missing."""
    return np.where(np.isfinite(values), values, known_mean(values)).astype(np.float32)
