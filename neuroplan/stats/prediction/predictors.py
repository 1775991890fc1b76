"""What a model offers to explain a session's cells with: the time courses of its predictors on every trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.stats.arrays import Codes, Floats, ratio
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


@dataclass(frozen=True)
class Predictors:
    """Time courses at the `input_times` of a design.

    Attributes:
        table: A row per predictor, with its `kind` and `region`. Those of a kind share their prior variance.
        values: (trial, time, predictor), or (contrast, time, predictor) after `reduced`.
    """

    table: pd.DataFrame
    values: NDArray[np.float32]

    @cached_property
    def alike(self) -> tuple[Codes, Floats]:
        """For each reduced predictor, the first that is all but a multiple of it, and that multiple."""
        products = np.tensordot(self.values, self.values, ((0, 1), (0, 1)))
        power = np.diag(products)
        first = np.arange(len(power))
        for each, same in enumerate(products**2 >= _ALIKE**2 * np.outer(power, power)):
            first[each] = (same & (first == np.arange(len(first)))).argmax()
        return first, products[first, np.arange(len(first))] / power[first]

    def merging(self, variances: Floats) -> NDArray[np.float32]:
        """(predictor, sum): sums of those that are alike, such that a weight of variance 1 on each gives this prior."""
        first, multiples = self.alike
        members = first[:, None] == np.unique(first[variances > 0])
        weighted = members * (variances * multiples)[:, None]
        return np.asarray(weighted / np.sqrt(multiples @ weighted), np.float32)

    def reduced(self, cells: Responses) -> Predictors:
        """In the cells' contrasts, each divided by its `size`. Those that the design does not move are dropped."""
        count, own = int(cells.used.sum()), self.values if cells.used.all() else self.values[cells.used]
        # Less one trial, so that rounding hides no small change. The projection ignores a constant.
        changes = own - own[0]
        weights = np.column_stack([cells.projection.T, np.full(count, count**-0.5, np.float32)])
        sums = (changes.reshape(count, -1).T @ weights).T.reshape(-1, *own.shape[1:])
        values, power = sums[:-1], np.square(sums[:-1]).sum(axis=0)
        total = np.einsum("itp,itp->tp", changes, changes) - sums[-1] ** 2
        signal = power.sum(axis=0) / len(values)
        noise = (total - power).sum(axis=0) / max(count - len(values), 1)
        size = np.sqrt(power.max(axis=0) / count)
        varies = (signal > _LEAST_SIGNAL * noise) & (size > 1e-5 * np.abs(self.values[0]).max(axis=0))
        largest = np.sort(np.argsort(-size * varies)[: min(varies.sum(), MOST_PREDICTORS)])
        return Predictors(
            self.table.assign(size=size).take(largest), values.take(largest, axis=2) / size[largest]
        )


def simulated(run: Recording, design: Design, place: str) -> Predictors:
    """A simulation's pools, or its units if it has none. Outside a trial they stay as they were at its ends."""
    step, times = input_step(design), input_times(design)
    zero = "onset" if "onset" in run.events else design.event
    starts = run.event_times(zero)
    shifts = {event: run.event_times(event) - starts for event in times}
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
    kinds = [
        f"{region} {label}" + ("" if pd.isna(step) else f" {step:.0f}")
        for region, label, step in zip(table["region"], labels, steps, strict=True)
    ]
    chosen = values.reshape(-1, len(table)).take(
        nearest + len(centres) * np.arange(len(values))[:, None], axis=0
    )
    if not np.isfinite(chosen.sum()):
        np.nan_to_num(chosen, copy=False)
    return Predictors(pd.DataFrame({"kind": kinds, "region": table["region"]}), chosen)


def by_type(predictors: Predictors, run: TypedSession, session: TypedSession) -> Predictors:
    """A free run's mean for each type, on the trials of a recorded session. Other types are left at 0."""
    means = np.nan_to_num(run.means(predictors.values.astype(float)))
    rows = np.append(run.names.get_indexer(session.names), -1)[session.codes]
    return replace(predictors, values=np.concatenate([means, 0 * means[:1]]).astype(np.float32)[rows])


def task_variables(session: TypedSession, design: Design) -> Predictors:
    """The design's regressors, or else its variables, as steps."""
    return _steps(session.regressors, session, design)


def formula(name: str, rival: Rival, session: TypedSession, design: Design) -> Predictors:
    """A rival that is trial columns, or a function of the trials."""
    trials, place = session.recording.trials, f"rival {name!r}"
    if not callable(rival):
        columns = [rival] if isinstance(rival, str) else list(map(str, rival))  # type: ignore[arg-type]
        return _steps(numeric_variables(trials, columns, place), session, design)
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
        return _steps(given if isinstance(given, pd.DataFrame) else pd.DataFrame(values), session, design)
    starts = np.cumsum([0, *map(len, design.bins.values())])
    nearest = [
        start + np.abs(times[:, None] - design.bins[event]).argmin(axis=1)
        for start, (event, times) in zip(starts, input_times(design).items(), strict=False)
    ]
    names = [f"predictor {number}" for number in range(values.shape[2])]
    table = pd.DataFrame({"kind": names, "region": None}, names)
    return Predictors(table, _filled(values)[:, np.concatenate(nearest)].astype(np.float32))


def _steps(table: pd.DataFrame, session: TypedSession, design: Design) -> Predictors:
    """Each column steps from 0 to its value at an event.

    Columns may be named (event, name), and the steps of one name then add up to one predictor. Otherwise
    every column gives a predictor at each of the design's events.
    """
    if table.columns.nlevels == 1:
        table = pd.concat({event: table.add_suffix(f" at {event}") for event in design.windows}, axis=1)
    offsets = design.event_offsets(session.recording, [*design.windows, *table.columns.unique(0)])
    clock = np.hstack([offsets[event][:, None] + times for event, times in input_times(design).items()])
    names, filled = table.columns.unique(1), _filled(table.to_numpy(float)).astype(np.float32)
    values = np.zeros((len(names), *clock.shape), np.float32)
    begun = {
        event: (clock >= offsets[event][:, None]).astype(np.float32) for event in table.columns.unique(0)
    }
    for (event, name), heights in zip(table.columns.to_numpy(), filled.T, strict=True):
        values[names.get_loc(name)] += heights[:, None] * begun[event]
    # The indicators "side=left" and "side=right" are of one kind.
    kinds = names.str.replace(r"=.*?(?= at |$)", "", regex=True)
    return Predictors(pd.DataFrame({"kind": kinds, "region": None}, names), np.moveaxis(values, 0, -1))


def _filled(values: Floats) -> Floats:
    """With the mean over trials wherever a value is missing."""
    known = np.isfinite(values)
    return np.where(known, values, ratio(np.where(known, values, 0).sum(axis=0), known.sum(axis=0)))
