"""When each event of a trial comes: as recorded where it was, and otherwise after the delay that is set."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns, require_name
from neuroplan.tasks.conditions import numbers_in
from neuroplan.tasks.game import Indices
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.timing import LONGEST_DELAY, SHORTEST, Delay, Seconds, cases
from neuroplan.tasks.worlds.base import Scene, World, numbered

USUAL_DELIBERATION = 1.0
"""Seconds from the options to a recorded choice whose time is not known."""
_CLOCK_ERROR = 0.05
"""A recorded event may seem to come this long before its cause, as they are often stamped by different devices."""
_LONGEST_GAP = 200.0
_LEAST_REPLAY_BASELINE = 0.5

Moment = tuple[str, int]
"""A kind of event, and its step."""


class Timeline:
    """Times are seconds from the start of the trial."""

    def __init__(self, world: World) -> None:
        self.world, timing = world, world.timing
        usual = vars(world.usual_timing)
        self._delays: dict[str, Delay | None] = {
            name: usual[name] if delay is None else delay for name, delay in vars(timing).items()
        } | {"pace": world.pace}
        self._usual = usual | {"pace": 0.0, "response_window": np.inf}
        self._columns = {
            each: self._column(name, each)
            for name, delay in self._delays.items()
            for each in cases(delay)
            if isinstance(each, str)
        }
        for name, delay in self._delays.items():
            for key in delay if isinstance(delay, Mapping) else ():
                require_name("state or action", key, [*world.observations, *world.actions], f"timing: {name}")

        self.onset = timing.baseline + self.longest("cue")
        self._recorded: dict[Moment, Floats] = {}
        self._next_recorded: dict[Moment, Floats] = {}
        if world.session.imposes_times:
            self._read_events()

    def _column(self, name: str, column: str) -> Floats:
        require_columns(self.world.table, [column], f"timing: {name} is read from the conditions")
        seconds, least = numbers_in(self.world.table, column), SHORTEST.get(name, 0)
        if not ((seconds >= least) & (seconds <= LONGEST_DELAY)).all():
            raise NeuroplanError(
                f"timing: {name}: {column} must lie between {least:g} and {LONGEST_DELAY:g} seconds"
            )
        return seconds

    def has(self, name: str, step: int = 0) -> bool:
        """Whether the delay is set for this step."""
        delay = self._delays[name]
        return delay is not None and (name != "go" or step == 0 or isinstance(delay, Mapping))

    def delay(self, name: str, scene: Scene, actions: Indices | None = None) -> Floats:
        """Seconds for each trial of the scene, to which these actions led."""
        delay = self._delays[name] if self.has(name, scene.step) else None
        seconds = np.full(len(scene.trials), self._usual[name] or 0.0)
        if not isinstance(delay, Mapping):
            return seconds if delay is None else self._drawn(name, delay, scene)
        for names, found in ((self.world.actions, actions), (self.world.observations, scene.observed)):
            for key in delay.keys() & names if found is not None else ():
                seconds = np.where(found == names.index(key), self._drawn(name, delay[key], scene), seconds)
        return seconds

    def _drawn(self, name: str, seconds: Seconds, scene: Scene) -> Floats:
        if isinstance(seconds, str):
            return self._columns[seconds][scene.trials]
        if isinstance(seconds, list | tuple):
            return seconds[0] + (seconds[1] - seconds[0]) * self.world.uniform(name, scene.step)[scene.trials]
        return np.full(len(scene.trials), float(seconds))

    def longest(self, name: str) -> float:
        delay = self._delays[name]
        ends = [np.max(self._columns[each] if isinstance(each, str) else each) for each in cases(delay)]
        unlisted = getattr(self.world.usual_timing, name, 0) or 0 if isinstance(delay, Mapping) else 0
        return float(max(unlisted, *ends, 0))

    def when(self, kind: str, scene: Scene, usual: Floats) -> Floats:
        """The time of an event. One that was not recorded never holds up a later one that was."""
        moment = kind, scene.step
        if moment not in self._recorded:
            return usual
        recorded = self.onset + self._recorded[moment][scene.trials]
        limit = self.onset + self._next_recorded[moment][scene.trials]
        return np.asarray(np.fmin(np.where(np.isnan(recorded), usual, recorded), limit))

    def deliberation(self, scene: Scene) -> Floats:
        """The animal's response times, with a stand-in where it has none."""
        window = self.delay("response_window", scene)
        missed = self.world.taken(scene, np.zeros(len(window), np.intp)) < 0
        usual = np.where(missed & np.isfinite(window), window, np.minimum(window, USUAL_DELIBERATION))
        rt = self._numbers(numbered("rt", scene.step))[scene.trials]
        return np.where(rt >= 0, rt, usual)

    def length(self, deciding: float, steps: int) -> Floats:
        """How long each trial of so many steps can last, if no decision takes longer than this."""
        world, longest = self.world, self.longest
        deciding = deciding if world.pace is None else longest("pace")
        if not world.acting:
            return np.array([self.onset + deciding])
        ending = longest("aftermath") + longest("pace")
        if not self._recorded:
            first = longest("go") + longest("second_offer") * world.has_second_offer
            step = longest("go") * self.has("go", 1) + deciding + longest("movement")
            return np.array([self.onset + first + steps * step + longest("reveal") + ending])
        delays = {
            "offer_2": "second_offer",
            "go": "go",
            "choice": "pace",
            "sight": "movement",
            "outcome": "reveal",
        }
        time = np.zeros(world.size)
        for (kind, step), recorded in self._recorded.items():
            gap: Floats | float = longest(delays[kind]) if kind in delays else 0.0
            if kind == "choice" and world.pace is None:
                unknown = max(USUAL_DELIBERATION, longest("response_window"))
                gap = np.fmax(self._numbers(numbered("rt", step)), unknown)
            time = np.where(np.isnan(recorded), time + gap, np.fmax(recorded, 0))
        return self.onset + time + ending

    def _numbers(self, column: str) -> Floats:
        if column not in self.world.table:
            return np.full(self.world.size, np.nan)
        return pd.to_numeric(self.world.table[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)

    def _read_events(self) -> None:
        """Keep the recorded times, from the onset, that are in the order of their causes."""
        if self.world.session.timing is None:
            self.onset = max(self.onset, _LEAST_REPLAY_BASELINE)
        if self.has("cue"):
            lead = -self._numbers("cue_time")
            self.onset = max(self.onset, self.world.timing.baseline + np.nanmax(lead, initial=0))
            self._recorded["cue", 0] = np.where(lead >= 0, -lead, np.nan)
        latest = np.zeros(self.world.size)
        for moment, event, times in self._recorded_events():
            early = times < latest - _CLOCK_ERROR
            if 2 * early.sum() > np.isfinite(times).sum():
                raise NeuroplanError(f"on most trials {event}_time comes before the event that leads to it")
            _require_seconds(f"{event}_time", times - latest)
            self._recorded[moment] = np.where(early, np.nan, np.maximum(times, latest))
            # An animal can jump the go cue.
            if moment[0] != "go":
                latest = np.fmax(latest, self._recorded[moment])
        following = np.full(self.world.size, np.nan)
        for moment in reversed(self._recorded):
            self._next_recorded[moment] = following
            following = np.fmin(following, self._recorded[moment])

    def _recorded_events(self) -> Iterator[tuple[Moment, str, Floats]]:
        """Follow the recorded trials through the world, to find which column times each of their events."""
        world, unused = self.world, dict[str, Floats]()

        def first_of(moment: Moment, scene: Scene, **events: object) -> tuple[Moment, str, Floats]:
            times, found = np.full(world.size, np.nan), ""
            for event, counts in events.items():
                column = unused.setdefault(event, self._numbers(f"{event}_time").copy())
                trials = scene.trials[np.broadcast_to(counts, len(scene.trials))]  # type: ignore[call-overload]
                found = event if np.isfinite(column[trials]).any() else found
                times[trials], column[trials] = np.fmin(times[trials], column[trials]), np.nan
            return moment, found, times

        scene = world.start(np.arange(world.size))
        if world.has_second_offer:
            yield first_of(("offer_2", 0), scene, offer_2=True)
        while len((scene := scene.where(~scene.over)).trials):
            step = scene.step
            if step or not world.waits:
                # Where a transition is signalled before the next options appear, the latter are the go cue.
                if step == 1 and "transition_time" in world.table:
                    unused["go_2"] = np.fmax(self._numbers("go_2_time"), self._numbers("state_2_time"))
                yield first_of(("go", step), scene, **{numbered("go", step): True})
                yield first_of(("choice", step), scene, **{numbered("choice", step): True})
                _require_seconds(numbered("rt", step), self._numbers(numbered("rt", step)))
            actions = world.taken(scene, np.zeros(len(scene.trials), np.intp))
            scene = world.move(scene.where(actions >= 0), actions[actions >= 0])
            signalled = {"transition": ~scene.over} if step == 0 else {}
            yield first_of(("sight", step + 1), scene, **signalled, **scene.events)
            if self.has("reveal"):
                yield first_of(("outcome", step + 1), scene, outcome=scene.over)


def _require_seconds(column: str, gaps: Floats) -> None:
    if (gaps > _LONGEST_GAP).any():
        trial = np.nanargmax(gaps)
        raise NeuroplanError(
            f"{column} on trial {trial} comes {gaps[trial]:,.0f} s after the event before it, over the limit of "
            f"{_LONGEST_GAP:g}; event times and rt must be in seconds"
        )
