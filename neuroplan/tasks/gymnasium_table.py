"""Read the transition table `P` of a Gymnasium environment."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import by_row, start_distribution


class _Outcome(NamedTuple):
    chance: float
    state: int
    reward: float
    ends: bool


def gymnasium_arguments(env: Any, start: Any) -> dict[str, Any]:
    """Arguments of `Task.from_arrays`. States and actions keep their numbers, and added states come last.

    A task ends by state and pays by transition. So a state gets a terminal copy if only some of the ways into it end
    the episode, and a plain copy if one action leads to it with two different rewards.
    """
    bare = getattr(env, "unwrapped", env)
    table = _outcomes(bare)
    count, actions = len(table), max(map(len, table))
    if start is None:
        start = getattr(bare, "initial_state_distrib", None)
    if start is None:
        raise NeuroplanError("from_gymnasium: the environment has no `initial_state_distrib`; give `start`")
    goes_on = _states_that_go_on(table, start)
    ended = {each.state for moves in table for listed in moves for each in listed if each.ends} - goes_on

    names, copies = [f"s{state}" for state in range(count)], dict[str, int]()
    moves = [[] if state in ended else table[state] for state in range(count)]
    chances, rewards = defaultdict[tuple[int, int], float](float), dict[tuple[int, int], float]()
    for state, by_action in enumerate(moves):  # It grows as copies are added.
        for action, outcomes in enumerate(by_action):
            paid = defaultdict[tuple[int, bool], list[float]](list)
            for chance, to, reward, ends in sorted(outcomes, key=lambda each: -each.reward):
                earlier = paid[to, ends]
                earlier += [reward] * (reward not in earlier)
                name = f"s{to}" + " end" * (ends and to not in ended) + "'" * earlier.index(reward)
                if name != f"s{to}" and name not in copies:
                    copies[name] = len(names)
                    names.append(name)
                    moves.append([] if ends else moves[to])
                entry = state * actions + action, copies.get(name, to)
                chances[entry] += chance
                rewards[entry] = reward

    return {
        "transitions": by_row(chances, len(names), actions),
        "rewards": by_row(rewards, len(names), actions),
        "start": np.pad(start, (0, len(copies))) if np.ndim(start) == 1 else start,
        "states": names,
        "name": getattr(getattr(env, "spec", None), "id", type(bare).__name__),
    }


def _outcomes(env: Any) -> list[list[list[_Outcome]]]:
    """By state and action, those that can happen."""
    try:
        table = [
            [
                [
                    _Outcome(float(p), int(to), float(r), bool(ends))
                    for p, to, r, ends in env.P[state][action]
                    if p
                ]
                for action in range(len(env.P[state]))
            ]
            for state in range(len(env.P))
        ]
        arrivals = {each.state for moves in table for listed in moves for each in listed}
        if table and arrivals <= set(range(len(table))):
            return table
    except AttributeError, LookupError, TypeError, ValueError:
        pass
    raise NeuroplanError(
        f"from_gymnasium: {type(env).__name__} has no transition table in which P[state][action] lists "
        "(probability, next state, reward, terminated), with states numbered from 0"
    )


def _states_that_go_on(table: list[list[list[_Outcome]]], start: Any) -> set[int]:
    """Those in which an episode can be under way."""
    queue = np.flatnonzero(start_distribution(start, [f"s{state}" for state in range(len(table))])).tolist()
    found = set(queue)
    for state in queue:
        new = {each.state for listed in table[state] for each in listed if not each.ends} - found
        found |= new
        queue += new
    return found
