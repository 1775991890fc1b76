"""Check a history of observations and actions that is said to have happened in a game."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.game_tables import Names, indices_of
from neuroplan.tasks.parsing import Floats


def agreeing_policies(game: Game, step: int, action: ArrayLike) -> NDArray[np.bool_]:
    """[..., policy]: whether each policy takes `action` on `step`."""
    return np.asarray(game.policies[:, step] == np.asarray(action)[..., None])


def carry_forward(matrices: Floats, action: ArrayLike, vectors: Floats) -> Floats:
    """`matrices[action] @ vector` for each pair of an action and a vector."""
    actions: Indices = np.broadcast_to(action, vectors.shape[:-1])
    carried = np.empty(vectors.shape)
    for each in np.unique(actions):
        chosen = actions == each
        carried[chosen] = vectors[chosen] @ matrices[each].T
    return carried


def checked_history(
    game: Game, observations: ArrayLike | None, actions: ArrayLike | None
) -> tuple[Indices | None, Indices | None]:
    """Observations and actions, [step] or [agent, step] by name or index, as indices of the same shape.

    Refuses an action that no policy allows and an observation that cannot happen. With observations alone,
    some policy must be able to lead to them.
    """
    seen = _sequence(game, "observation", observations, game.observations)
    taken = _sequence(game, "action", actions, game.actions)
    if seen is not None and seen.shape[-1] == 0:
        raise NeuroplanError("observations is empty; leave it out to play the game")
    if taken is not None:
        _require_allowed(game, taken)
    if seen is not None and taken is None:
        _require_possible(game, seen, _steps_explained(game, seen).max(-1), "under any policy")
    if seen is not None and taken is not None:
        if seen.shape[-1] - taken.shape[-1] not in (0, 1):
            raise NeuroplanError(
                f"observations has {seen.shape[-1]} steps and actions has {taken.shape[-1]}; give an action "
                "for each observation (the last may be left out)"
            )
        if seen.ndim == taken.ndim == 2 and len(seen) != len(taken):
            raise NeuroplanError(f"observations has {len(seen)} agents, but actions has {len(taken)}")
        _require_possible(game, seen, _steps_possible(game, seen, taken), "after the actions taken")
    return seen, taken


def explaining_policies(game: Game, observations: Indices) -> NDArray[np.bool_]:
    """[..., policy]: whether the whole of `observations[..., step]` can happen under each policy."""
    return np.asarray(_steps_explained(game, observations) == observations.shape[-1])


def _sequence(game: Game, kind: str, given: ArrayLike | None, names: Names) -> Indices | None:
    if given is None:
        return None
    indices = indices_of(f"{kind}s", kind, given, names)
    if indices.ndim not in (1, 2) or 0 in indices.shape[:-1]:
        raise NeuroplanError(
            f"{kind}s must be indexed [step] or [agent, step], but has shape {indices.shape}"
        )
    if indices.shape[-1] > game.steps:
        raise NeuroplanError(f"{kind}s has {indices.shape[-1]} steps, but the game has {game.steps}")
    return indices


def _require_allowed(game: Game, actions: Indices) -> None:
    allowed = np.ones((*actions.shape[:-1], len(game.policies)), bool)
    for step in range(actions.shape[-1]):
        remaining = allowed & agreeing_policies(game, step, actions[..., step])
        if not remaining.any(-1).all():
            agent = np.argwhere(~remaining.any(-1))[0].tolist()
            options = [game.actions[each] for each in np.unique(game.policies[allowed[*agent], step])]
            after = " after the earlier actions" if step else ""
            raise NeuroplanError(
                f"actions{[*agent, step]}: no policy allows {game.actions[actions[*agent, step]]!r} on step "
                f"{step}{after}; allowed: {', '.join(map(repr, options))}"
            )
        allowed = remaining


def _require_possible(game: Game, observations: Indices, steps_possible: Indices, condition: str) -> None:
    if (steps_possible < observations.shape[-1]).any():
        agent = np.argwhere(steps_possible < observations.shape[-1])[0].tolist()
        step = int(steps_possible[*agent])
        history = observations[*agent] if observations.ndim == 2 else observations
        cause = f"cannot follow the earlier observations {condition}" if step else "cannot come first"
        raise NeuroplanError(
            f"observations{[*agent, step]}: {game.observations[history[step]]!r} is impossible on step "
            f"{step}: it {cause}"
        )


def _steps_explained(game: Game, observations: Indices) -> Indices:
    """[..., policy]: how many of the observations can happen under each policy."""
    distinct, inverse = np.unique(np.atleast_2d(observations), axis=0, return_inverse=True)
    explained = np.stack([_steps_possible(game, history, game.policies) for history in distinct])
    return np.asarray(explained[inverse].reshape(*observations.shape[:-1], -1))


def _steps_possible(game: Game, observations: Indices, actions: Indices) -> Indices:
    """How many observations come before the first impossible one. It follows sets, so cannot underflow."""
    batch = np.broadcast_shapes(observations.shape[:-1], actions.shape[:-1])
    reachable = np.broadcast_to(game.prior, (*batch, len(game.states)))
    count = np.zeros(batch, np.intp)
    for step in range(observations.shape[-1]):
        if step:
            reachable = carry_forward(game.transitions[step - 1], actions[..., step - 1], reachable)
        reachable = np.sign(reachable) * np.sign(game.likelihood[observations[..., step]])
        count += reachable.any(-1)
    return count
