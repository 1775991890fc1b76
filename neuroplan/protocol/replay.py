"""`replay`: run a circuit on the very trials that an animal saw."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from secrets import randbits
from typing import Any, overload

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.engines.base import Engine
from neuroplan.errors import NeuroplanError, require_count, require_number, require_type
from neuroplan.protocol.batch import Batch
from neuroplan.protocol.history import Events, Path, conditions_of, since_onset
from neuroplan.protocol.planning_script import PlanningScript, Trial
from neuroplan.protocol.planning_table import named, step_suffix
from neuroplan.protocol.replay_game import replay_game
from neuroplan.protocol.script import Arrays, Behaviour, Request
from neuroplan.protocol.settings import Record
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task

_LEAST_BASELINE = 0.5
_LAPSE_SDS = 4.0
"""A choice that needs more offer noise than this was a lapse, and says nothing of how the offers looked."""
_SET_BY_THE_TRIALS = (
    "trials",
    "runs",
    "conditions",
    "threshold",
    "deadline",
    "duration",
    "iterations",
    "script",
)


@overload
def replay(circuit: Circuit, recordings: Recording, **options: Any) -> Recording: ...
@overload
def replay(circuit: Circuit, recordings: Iterable[Recording], **options: Any) -> list[Recording]: ...
def replay(
    circuit: Circuit,
    recordings: Recording | Iterable[Recording],
    *,
    engine: str | type[Engine] = "spiking",
    seed: int | None = None,
    hindsight: bool = True,
    until: float | None = None,
    **options: Any,
) -> Recording | list[Recording]:
    """Run a circuit on recorded trials, with the animal's event times, choices and outcomes.

    The circuit plans freely until the moment at which the animal chose, and is then told that choice. It
    learns of an outcome or a reward only when the animal did, and a learner learns from the animal's history.
    An inference circuit plays the recorded observations and actions, as whole games.

    Args:
        recordings: one session, or several. Each is a fresh agent, and the nth has the seed `seed + n`.
        hindsight: in a choice between two offers, draw each trial's offer noise given the animal's choice.
        until: simulate only so many seconds after each onset. Learning still takes in the whole trial.
        options: as for `simulate`, such as `record`, `interventions`, `noise`, `timing` and `workers`.

    Returns:
        For each session a recording with the same trials and columns, whose events lie as far from the onset.
        `model_choice` is the action that led the circuit's policy when the animal chose, and
        `model_probability` is that policy's share for the animal's action. Neither has any hindsight.
    """
    require_type("replay", circuit, Circuit)
    for name in set(options).intersection(_SET_BY_THE_TRIALS):
        raise NeuroplanError(f"replay takes no {name!r}: the recorded trials settle it")
    single = not isinstance(recordings, Iterable) or isinstance(recordings, str | pd.DataFrame)
    sessions: list[Any] = [recordings] if single else list(recordings)  # type: ignore[arg-type]
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    until = np.inf if until is None else require_number("until", until, above=0)
    replays = []
    for number, session in enumerate(sessions):
        if not isinstance(session, Recording):
            raise NeuroplanError(
                f"replay takes a Recording or a list of them, not {type(session).__name__}; "
                "Recording.from_tables makes one from a table of trials"
            )
        kept = {key: session.metadata[key] for key in ("session", "subject") if key in session.metadata}
        try:
            run = _run(circuit, session, hindsight, until, engine=engine, seed=seed + number, **options)
        except NeuroplanError as error:
            raise NeuroplanError(f"replay of session {kept.get('session', number + 1)!r}: {error}") from None
        replays.append(replace(run, metadata={**run.metadata, **kept, "replayed": True}))
    return replays[0] if single else replays


def _run(circuit: Circuit, session: Recording, hindsight: bool, until: float, **options: Any) -> Recording:
    task = circuit.task
    if task is None:
        raise NeuroplanError("the circuit has no task, and so no trials")
    if not isinstance(task, Task):
        return replay_game(circuit, task, session, **options)

    def run(hindsight: bool, **changes: Any) -> Recording:
        script = partial(ReplayScript, task=task, session=session, hindsight=hindsight, until=until)
        return simulate(circuit, len(session.trials), script=script, **options | changes)

    if not (hindsight and _is_a_choice_between_two_offers(task)):
        return run(False)
    # Offers that were drawn to suit the choice would give it away, so the circuit's own comes from a blind run.
    seeing, blind = run(True), run(False, record=Record(neurons=0, bin=None), progress=None)
    return replace(seeing, trials=seeing.trials.assign(**blind.trials[["model_choice", "model_probability"]]))


def _is_a_choice_between_two_offers(task: Task) -> bool:
    certain = task.horizon == 1 and not task.learning and (task.transitions.data == 1).all()
    return bool(certain and len(task.offers) == 2 and task.offer_noise)


class ReplayScript(PlanningScript):
    """The history is known beforehand, and so is what a learner believes: trials can run side by side."""

    def __init__(
        self, request: Request, task: Task, session: Recording, hindsight: bool, until: float
    ) -> None:
        trials = session.trials
        given = replace(request, conditions=conditions_of(task, trials))
        super().__init__(given, task.replace(schedule=None))
        self.session, self.in_order = session, False
        self.path = Path.read(trials, self.world)
        self.events = Events.read(session, self.path, self.timing)
        self._cover(self.path.rewards)
        fresh = trials["run"].ne(trials["run"].shift()) if "run" in trials else np.zeros(len(trials))
        self.believed_rewards, self.believed_chances = self.path.beliefs(self.world, np.asarray(fresh, bool))
        # In a simulated table, `forced` means that a deadline ended the choice.
        flags = trials.reindex(columns=[f"forced{step_suffix(step)}" for step in range(task.horizon)])
        self.one_option = flags.isin([True]).to_numpy() & (not session.metadata.get("simulated"))
        if hindsight:
            self._suit_offers_to_choices()

        self.onset = self.timing.baseline if request.timing else max(self.timing.baseline, _LEAST_BASELINE)
        ends = self.events.arrival.max(axis=1) + self.timing.aftermath
        lengths = np.minimum(ends + (1 + task.horizon) * self.latency + 0.1, until)
        self.longest, self.typical = self.onset + lengths.max(), self.onset + lengths.mean()
        self.parameters = {
            "timing": vars(self.timing) | {"baseline": self.onset},
            "hindsight": hindsight,
            "until": None if np.isinf(until) else until,
        }

    def _cover(self, rewards: Floats) -> None:
        """Put the utility on a scale that covers the rewards that were delivered."""
        if self.task.learning and self.task.learning.rewards:
            span = np.r_[rewards[self.path.states >= 0], self.task.rewards, self.task.learning.initial_reward]
            self.world.utility = self.task.fitted_utility(span, noisy=self.request.utility_noise > 0)
            for slot in ("rho", "neutral"):
                self.rest_slots[self.request.circuit.slots[slot]] = self.world.utility.neutral

    def _suit_offers_to_choices(self) -> None:
        """Move each pair of offer factors to the same quantile of those that favour the offer taken."""
        world, spread = self.world, self.task.offer_noise * np.sqrt(2)
        worth = self.believed_rewards[:, world.offered_states]
        sign = (self.path.states == world.offered_states) @ np.array([1, -1])
        rows = np.flatnonzero((sign != 0) & (worth > 0).all(axis=1))
        needed = sign[rows] * np.diff(np.log(worth[rows]))[:, 0] / spread
        drawn = -sign[rows] * np.diff(np.log(world.offer_factors[rows]))[:, 0] / spread
        suited = np.where(needed > _LAPSE_SDS, drawn, -ndtri(ndtr(-drawn) * ndtr(-needed)))
        world.offer_factors[rows] *= np.exp(np.outer(sign[rows] * (suited - drawn) * spread, [0.5, -0.5]))

    def play(self, batch: Batch, memory: Any) -> Arrays:
        return _ReplayedTrial(self, batch).play()

    def tabulate(self, played: Arrays) -> Behaviour:
        task, events, trials = self.task, self.events, self.session.trials
        last = np.arange(len(trials)), (self.path.states >= 0).sum(axis=1) - 1
        times = {
            name: since_onset(self.session, name.removesuffix("_time"))
            for name in map(str, trials)
            if name.endswith("_time") and name not in ("start_time", "stop_time")
        }
        times["onset_time"] = np.zeros(len(trials))
        times.setdefault("outcome_time", np.where(last[1] >= 0, events.arrival[last], np.nan))
        own: dict[str, Any] = {}
        for step in range(task.horizon):
            suffix, chose = step_suffix(step), self.path.actions[:, step] >= 0
            times.setdefault(f"choice{suffix}_time", np.where(chose, events.choice[:, step], np.nan))
            own[f"model_choice{suffix}"] = named(played["model_choice"][:, step], task.actions).to_numpy()
            own[f"model_probability{suffix}"] = played["model_probability"][:, step]
        table = trials.drop(columns=["start_time", "stop_time"], errors="ignore")
        table = table.assign(**{name: self.onset + each for name, each in times.items()}, **own)
        return Behaviour(table, super().tabulate(played).policy)


class _ReplayedTrial(Trial):
    script: ReplayScript

    def __init__(self, script: ReplayScript, batch: Batch) -> None:
        super().__init__(script, batch, None)
        # Beliefs stand in for the truth, so that a reward is not there to be seen until `move` delivers it.
        self.rewards, self.chances = (
            script.believed_rewards[batch.trials],
            script.believed_chances[batch.trials],
        )
        self.log["model_choice"] = self.log["choice"].copy()
        self.log["model_probability"] = self.log["rt"].copy()

    def _time(self, events: Floats, step: int) -> Floats:
        return np.asarray(self.log["onset_time"] + events[self.batch.trials, step])

    def second_offer_delay(self) -> Floats:
        return self.script.events.second_offer[self.batch.trials]

    def _wait_for_go(self) -> Floats:
        return self._time(self.script.events.ready, 0)

    def decide(self, step: int, states: Indices, shown: Floats) -> Indices:
        script, batch = self.script, self.batch
        actions, moment = script.path.actions[batch.trials, step], self._time(script.events.choice, step)
        ready = np.minimum(self._time(script.events.ready, step) + script.latency, moment)
        free = self.live & ~script.one_option[batch.trials, step]
        batch.run_until(ready * self.live)
        told = np.flatnonzero(self.live & ~free & (actions >= 0))
        self._commit(step, told, states[told], actions[told])
        batch.set("responding", self.live)
        batch.run_until(moment * self.live)
        batch.set("responding", 0)

        self._note_policy(step, self.live)
        pools = np.full(self.task.offered.shape, -1)
        now = script.choices[0] == step
        pools[script.choices[1][now], script.choices[2][now]] = script.policies[0, now]
        rates = np.where(pools[states] >= 0, np.maximum(batch.read(pools[states]), 1e-12), 0)
        leading = self.world.break_ties(
            batch.trials, step, rates >= rates.max(axis=1, keepdims=True) * 0.9999
        )
        self.log["model_choice"][free, step] = leading[free]
        self.live &= actions >= 0
        rows = np.flatnonzero(free & self.live)
        self.log["model_probability"][rows, step] = rates[rows, actions[rows]] / rates[rows].sum(axis=1)
        # A trial whose next state is not known ends with its choice.
        self.live &= script.path.states[batch.trials, step] >= 0
        return np.asarray(actions)

    def move(self, step: int, rows: Indices, options: Indices, chances: Floats) -> Indices:
        path, trials = self.script.path, self.batch.trials[rows]
        self.batch.run_until(self._time(self.script.events.arrival, step) * self.live)
        self.rewards[rows, path.states[trials, step]] = path.rewards[trials, step]
        return np.asarray((options == path.transitions[trials, step, None]).argmax(axis=1))
