"""Hidden states. The beliefs that an agent can come to hold are the states of an ordinary task."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from neuroplan.errors import NeuroplanError, require_name, require_number
from neuroplan.tasks import parsing
from neuroplan.tasks.parsing import SUM_TOLERANCE, Floats, Outcomes
from neuroplan.tasks.process import Process

NamedObservations = Mapping[str, Mapping[str, Outcomes]]
"""Action, then the state arrived in, then what is observed, or a probability for each observation."""
NOTHING = "nothing"
MOST_BELIEFS = 2_000
_FEW_BELIEFS = 300
_RESOLUTIONS = (1e-9, 1e-4, 1e-3, 0.01, 0.03, 0.1)


def read_observations(
    given: Any, names: Sequence[str] | None, states: Sequence[str], actions: Sequence[str]
) -> tuple[Floats, tuple[str, ...]]:
    """(action, state, observation), and the observations' names. By name, what is not listed shows `NOTHING`."""
    if isinstance(given, Mapping):
        given, names = _by_name(given, states, actions)
    array = parsing.as_numbers("observations", given)
    if array.ndim != 3 or array.shape[:2] != (len(actions), len(states)) or not array.size:
        raise NeuroplanError(
            f"observations must have the shape ({len(actions)} actions, {len(states)} states, observations), "
            f"not {array.shape}"
        )
    return array, parsing.names_for("observation", names or None, array.shape[2])


def _by_name(
    given: NamedObservations, states: Sequence[str], actions: Sequence[str]
) -> tuple[Floats, list[str]]:
    listed = {}
    for action, by_state in given.items():
        for state, shown in parsing.as_mapping(f"observations after {action!r}", by_state).items():
            place = f"observations after {action!r} in {state!r}"
            pair = require_name("action", action, actions, place), require_name("state", state, states, place)
            listed[pair] = {
                name: require_number(place, chance)
                for name, chance in parsing.outcomes_of(shown, place).items()
            }
    shown = [listed.get(pair, {NOTHING: 1.0}) for pair in np.ndindex(len(actions), len(states))]
    names = list(dict.fromkeys(name for each in shown for name in each))
    array = np.array([[each.get(name, 0.0) for name in names] for each in shown])
    return array.reshape(len(actions), len(states), -1), names


def _require_probabilities(task: Process, observations: Floats) -> None:
    occurs = np.zeros(observations.shape[:2], dtype=np.bool_)
    occurs[parsing.entry_rows(task.transitions) % len(task.actions), task.transitions.indices] = True
    sums = observations.sum(axis=2)
    fine = (np.abs(sums - 1) <= SUM_TOLERANCE) & (observations >= 0).all(axis=2)
    wrong = np.argwhere(~fine & occurs & ~task.terminal)
    if len(wrong):
        action, state = wrong[0]
        raise NeuroplanError(
            f"observations after {task.actions[action]!r} in {task.states[state]!r} sum to "
            f"{sums[action, state]:.6g}; they must be probabilities that sum to 1"
        )


def _updates(task: Process, observations: Floats, belief: Floats) -> Iterator[tuple[int, int, float, Floats]]:
    """Each action and signal, with the signal's chance and the belief that follows by Bayes' rule.

    The signals are the observations, and after them the states, since the end of a trial is seen for what it is.
    """
    held = np.flatnonzero(belief)
    unlike = held[(task.offered[held] != task.offered[held[0]]).any(axis=1)]
    if len(unlike):
        raise NeuroplanError(
            f"observations: {task.states[held[0]]!r} and {task.states[unlike[0]]!r} can be confused, "
            "so they must offer the same actions"
        )
    for action in np.flatnonzero(task.offered[held[0]]).tolist():
        ahead = belief[held] @ task.transitions[held * len(task.actions) + action]
        joint = np.where(ahead * ~task.terminal > 0, ahead * observations[action].T, 0)
        for observation in np.flatnonzero(joint.any(axis=1)).tolist():
            chance = float(joint[observation].sum())
            yield action, observation, chance, joint[observation] / chance
        for state in np.flatnonzero(ahead * task.terminal).tolist():
            yield action, len(joint) + state, float(ahead[state]), np.eye(1, len(belief), state)[0]


@dataclass(frozen=True)
class Beliefs:
    """Every belief that can be reached, starting from the first."""

    names: tuple[str, ...]
    probabilities: Floats
    """(belief, hidden state)."""
    transitions: sparse.csr_array
    following: Mapping[tuple[int, int, int], int]
    """The next belief, by belief, action and signal."""
    resolution: float
    """Beliefs that differ by less than this count as one."""


def reachable_beliefs(task: Process, observations: Floats) -> Beliefs:
    """At the finest resolution that keeps them few. Without a horizon they approach certainty for ever."""
    _require_probabilities(task, observations)
    for resolution in _RESOLUTIONS[task.horizon is None :]:
        most = _FEW_BELIEFS if resolution < 0.01 else MOST_BELIEFS
        if beliefs := _explore(task, observations, resolution, most):
            return beliefs
    raise NeuroplanError(
        f"observations: over {MOST_BELIEFS:,} beliefs can be reached, even if those within {_RESOLUTIONS[-1]} count "
        "as one; shorten the horizon, or use fewer hidden states"
    )


def _explore(task: Process, observations: Floats, resolution: float, most: int) -> Beliefs | None:
    def key(belief: Floats) -> bytes:
        # A state that is ruled out differs from one that is only unlikely, in what can be observed next.
        return bytes((np.rint(belief / resolution) + (belief > 0)).tobytes())

    found, numbers, following = [(task.start, 0)], {key(task.start): 0}, {}
    chances = defaultdict[tuple[int, int], float](float)
    for number, (belief, step) in enumerate(found):  # It grows as beliefs are found.
        for action, signal, chance, updated in (
            _updates(task, observations, belief) if step != task.horizon else ()
        ):
            to = following[number, action, signal] = numbers.setdefault(key(updated), len(found))
            if to == len(found):
                found.append((updated, step + 1))
            chances[number * len(task.actions) + action, to] += chance
        if len(found) > most:
            return None
    probabilities = np.array([belief for belief, _ in found])
    transitions = parsing.by_row(chances, len(found), len(task.actions))
    return Beliefs(_names(probabilities, task.states), probabilities, transitions, following, resolution)


def _names(probabilities: Floats, states: Sequence[str]) -> tuple[str, ...]:
    """By the likeliest state and its probability, such as "tiger left 85%"."""
    names, used = [], Counter[str]()
    for belief in probabilities:
        name = states[belief.argmax()] + (
            f" {100 * belief.max():.6g}%" if np.count_nonzero(belief) > 1 else ""
        )
        used[name] += 1
        names.append(name if used[name] == 1 else f"{name} ({used[name]})")
    return tuple(names)
