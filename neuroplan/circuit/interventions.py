"""Lesions, stimulation and clamps. Each replaces an activity x by `scale · x + offset`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.circuit.dale import PALLIDUM
from neuroplan.circuit.form import POOL_COLUMNS, TERMINALS, Circuit, Indices
from neuroplan.errors import NeuroplanError, require_count, require_name, require_number, unknown_name
from neuroplan.tasks.parsing import Floats

Names = str | Sequence[str]


def listed(value: Any) -> list[Any]:
    return [value] if np.isscalar(value) else list(value)


@dataclass(frozen=True)
class Intervention(ABC):
    region: Names | None = None
    """The region, or regions, whose pools it acts on."""
    _: KW_ONLY
    pools: Names | Mapping[str, Any] | None = None
    """Pools by name, or by what they encode: `{"label": "action value", "action": "left"}`."""
    cells: str | None = None
    """On the `network` engine, only the "excitatory", "inhibitory" or "modulatory" neurons among them. Without
    it, interneurons are left alone, so that an intervention means the same on every engine."""
    to: Names | None = None
    """Leave the pools alone, and change only their projection to this region."""
    strength: float = 1.0
    window: tuple[float, float] | None = None
    """Seconds from the event. By default, the whole trial; or, if an event is named, all that follows it."""
    event: str | None = None
    """Any event of the trial, such as "go", "choice" or "outcome". By default the onset."""
    when: Mapping[str, Any] | None = None
    """It acts only once these columns of the trial hold these values, or one of those listed: `{"choice": "left"}`."""
    trials: Sequence[int] | Sequence[bool] | str | float | None = None
    """Trial numbers, from 0 in each run; a mask; the name of a condition that holds one; or the chance that it acts
    on each trial, such as 0.2. By default, all."""

    def __post_init__(self) -> None:
        if self.region is None and self.pools is None and self.cells is None:
            raise NeuroplanError(f"{self.kind}: name a region or some pools")
        if self.cells is not None:
            require_name("kind of cells", self.cells, ("excitatory", "inhibitory", "modulatory"), self.kind)
            if self.to is not None:
                raise NeuroplanError(
                    f"{self.kind}: give cells or to, not both; a projection includes its relays"
                )
        if self.window is not None:
            edges = listed(self.window)
            if (
                len(edges) != 2
                or not all(isinstance(edge, Real) for edge in edges)
                or not edges[0] < edges[1]
            ):
                raise NeuroplanError(
                    f"{self.kind}: window must be (start, stop) in seconds, not {self.window}"
                )
        if not isinstance(self.event, str | None):
            raise NeuroplanError(f"{self.kind}: event must be a name, such as 'outcome', not {self.event!r}")
        if not isinstance(self.when, Mapping | None):
            raise NeuroplanError(f"{self.kind}: when must map columns to values, as in {{'choice': 'left'}}")
        if isinstance(self.trials, float):
            require_number(f"{self.kind}: trials, as the chance that it acts,", self.trials, above=0, most=1)
        elif not isinstance(self.trials, str | None):
            object.__setattr__(self, "trials", self._checked_trials(listed(self.trials)))
        least = -MOST_DRIVE if isinstance(self, Stimulate) else 0
        require_number(f"{self.kind}: strength", self.strength, least=least, most=1)

    def _checked_trials(self, given: list[Any]) -> tuple[int, ...]:
        if all(isinstance(each, bool | np.bool_) for each in given):
            return tuple(map(bool, given))
        numbers = tuple(require_count(f"{self.kind}: a trial", each, least=0) for each in given)
        if len(set(numbers)) < len(numbers):
            raise NeuroplanError(
                f"{self.kind}: trials repeats a number; if it is a mask of 0 and 1, give it as booleans"
            )
        return numbers

    @property
    def columns(self) -> list[str]:
        """The columns of the trials that it depends on."""
        return [*(self.when or ()), *([self.trials] if isinstance(self.trials, str) else [])]

    @property
    def kind(self) -> str:
        return type(self).__name__

    @abstractmethod
    def effect(self, rest: Floats, peak_rate: float) -> tuple[float, Floats]:
        """The scale, and an offset for each pool, given the pools' resting drives."""

    def chosen_pools(self, circuit: Circuit) -> NDArray[np.bool_]:
        table = circuit.pools[POOL_COLUMNS].assign(pool=circuit.pools.index)
        wanted = {} if self.region is None else {"region": self.region}
        if self.pools is not None:
            wanted |= self.pools if isinstance(self.pools, Mapping) else {"pool": self.pools}
        chosen = np.ones(len(table), dtype=np.bool_)
        for column, values in wanted.items():
            require_name("property of a pool", column, table.columns, self.kind)
            known = dict.fromkeys(table[column].dropna())
            for value in listed(values):
                if value not in known:
                    raise unknown_name(column, value, known, self.kind)
            chosen &= table[column].isin(listed(values)).to_numpy(np.bool_)
        if self.cells is not None:
            if "kind" not in circuit.pools:
                raise NeuroplanError(f'{self.kind}: only engine="network" has {self.cells} cells')
            wanted["cells"] = self.cells
            chosen &= (circuit.pools.kind == self.cells).to_numpy()
        elif "is_relay" in circuit.pools and not wanted.keys() & {"pool", "label"}:
            is_named = (table.region == PALLIDUM) & ("region" in wanted)
            chosen &= (is_named | ~circuit.pools.is_relay).to_numpy()
        if not chosen.any():
            raise NeuroplanError(f"{self.kind}: no pool matches {wanted}")
        return chosen

    def chosen_synapses(self, circuit: Circuit) -> Indices:
        regions = circuit.pools.region.mask(circuit.pools.region == TERMINALS, circuit.pools.state)
        for region in listed(self.to):
            require_name("region", region, regions.unique(), self.kind)
        onto = regions.isin(listed(self.to)).to_numpy()[circuit.branches.pool[circuit.synapses.branch]]
        synapses = np.flatnonzero(self.chosen_pools(circuit)[circuit.synapses.source] & onto)
        if len(synapses) == 0:
            raise NeuroplanError(
                f"{self.kind}: {self.region or self.pools!r} has no projection to {self.to!r}"
            )
        return synapses

    def describe(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.window is not None:
            values["window"] = [float(edge) if np.isfinite(edge) else None for edge in self.window]
        return {"kind": self.kind.lower(), **values}


@dataclass(frozen=True)
class Lesion(Intervention):
    """Remove the share `strength` of the drive."""

    def effect(self, rest: Floats, peak_rate: float) -> tuple[float, Floats]:
        return 1 - self.strength, np.zeros_like(rest)


@dataclass(frozen=True, kw_only=True)
class Stimulate(Intervention):
    """Add `strength` to the drive, in units of probability: 0.1 is a tenth of the peak rate."""

    strength: float = 0.1

    def effect(self, rest: Floats, peak_rate: float) -> tuple[float, Floats]:
        return 1.0, np.full_like(rest, self.strength)


@dataclass(frozen=True, kw_only=True)
class Clamp(Intervention):
    """Hold the pools at `rate` hertz, or at `level` times their resting rate: by default, at rest.

    With a `strength` below 1 they go only that share of the way.
    """

    rate: float | None = None
    level: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None and self.level is not None:
            raise NeuroplanError("Clamp: give a rate or a level, not both")
        for name, value in (("rate", self.rate), ("level", self.level)):
            if value is not None:
                require_number(f"Clamp: {name}", value, least=0)

    def effect(self, rest: Floats, peak_rate: float) -> tuple[float, Floats]:
        level = 1.0 if self.level is None else self.level
        held = level * rest if self.rate is None else np.full_like(rest, self.rate / peak_rate)
        if held.max() > MOST_DRIVE:
            raise NeuroplanError(
                f"Clamp: {held.max() * peak_rate:g} Hz is above the {MOST_DRIVE * peak_rate:g} Hz at which "
                "pools saturate"
            )
        return 1 - self.strength, self.strength * held
