"""Exact active inference (Friston et al. 2014): states, policies and precision, step by step."""

import secrets
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError, require_count, require_number, require_type
from neuroplan.inference import active_model as model
from neuroplan.inference import active_world as world
from neuroplan.inference.active_updates import Updates, settle, softmax
from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.parsing import Floats

DOPAMINE_DECAY = 8  # iterations
MOST_RESULT_BYTES = 2e9

# Each variable's dimensions after agent and step.
_DIMENSIONS = {
    "states": ("state",),
    "action_probabilities": ("action",),
    "policy_probabilities": ("policy",),
    "control": ("control_step", "action"),
    "precision_trace": ("iteration",),
    "state_trace": ("iteration", "state"),
    "action_trace": ("iteration", "action"),
    "dopamine": ("iteration",),
}

Arrays = dict[str, NDArray[Any]]


def infer(
    game: Game,
    *,
    observations: ArrayLike | None = None,
    actions: ArrayLike | None = None,
    alpha: float = 8,
    beta: float = 1,
    state_prior: str = "predictive",
    entropy: bool = True,
    optimism: bool = True,
    precision: float | None = None,
    agents: int | None = None,
    seed: int | None = None,
    iterations: int = 8,
    max_iterations: int = 10_000,
) -> xr.Dataset:
    """Infer states, policies and precision on each step of a game, by Eq. 3.3 of Friston et al. 2014.

    `observations` and `actions` are [step] or [agent, step], by name or index. What is left out is drawn:
    observations from the game, and actions from the agent's beliefs (among the actions that can lead to
    the observations, if those are given). The result has an `agent` dimension if `agents` or a row per
    agent is given.

    `alpha` and `beta` are the shape and rate of the prior over precision, and `precision` clamps it.
    `entropy=False` leaves only expected utility in the policies' values, and `optimism=False` keeps those
    values out of perception. The first `iterations` updates of each step are traced. Updates go on until
    they converge, or warn after `max_iterations`. It also warns of beliefs that the least noise would upset, and marks
    them in `stable`.
    """
    require_type("infer", game, Game)
    updates = Updates(
        alpha=require_number("alpha", alpha, above=0),
        beta=require_number("beta", beta, above=0),
        optimism=optimism,
        clamp=None if precision is None else require_number("precision", precision, least=0),
        traced=require_count("iterations", iterations),
        max_iterations=require_count("max_iterations", max_iterations),
    )
    seed = secrets.randbits(63) if seed is None else require_count("seed", seed, least=0)
    seen, taken = world.checked_history(game, observations, actions)
    agents = _count_agents(agents, seen, taken)
    steps = game.steps if seen is None else seen.shape[-1]
    _require_room(game, agents or 1, steps, updates.traced)

    # Agent by agent, so that what one draws does not depend on how many there are.
    uniforms = np.random.default_rng(seed).random((agents or 1, game.steps, 4))[:, :steps]
    arrays = _gather(_play(game, updates, state_prior, entropy, seen, taken, uniforms))
    arrays["dopamine"] = deconvolve(arrays["precision_trace"], updates.first_precision)
    _warn_unless(arrays, "converged", f"did not converge within max_iterations={max_iterations}")
    _warn_unless(arrays, "stable", "settled on an unstable fixed point, which a circuit's noise would upset,")

    settings = {"game": game.name, "alpha": alpha, "beta": beta, "state_prior": state_prior, "seed": seed}
    result = _labelled(game, arrays, settings)
    return result if agents else result.isel(agent=0, drop=True)


def deconvolve(precision_trace: Floats, before: float) -> Floats:
    """The paper's dopamine signal x[n] = γ[n] − exp(−1/8)·γ[n−1], over [..., step, iteration].

    `before` is the precision before the first iteration.
    """
    trace = precision_trace.reshape(*precision_trace.shape[:-2], -1)
    earlier = np.insert(trace[..., :-1], 0, before, axis=-1)
    return np.asarray(trace - np.exp(-1 / DOPAMINE_DECAY) * earlier).reshape(precision_trace.shape)


def _play(
    game: Game,
    updates: Updates,
    state_prior: str,
    use_entropy: bool,
    seen: Indices | None,
    taken: Indices | None,
    uniforms: Floats,
) -> Iterator[tuple[Indices, Arrays, Arrays]]:
    """For each step: each agent's history, the beliefs of each history, and what happened to each agent.

    Agents with the same history hold the same beliefs, so those are computed once for each history.
    """
    agents, steps, _ = uniforms.shape
    for_start, for_observation, for_action, for_next = np.moveaxis(uniforms, (0, 2), (2, 0))
    prior = model.log_state_prior(game, 0, state_prior=state_prior)[None]
    log_likelihood, to_actions = model.log_likelihood(game), model.policy_actions(game)
    utility, entropy = model.value_terms(game)
    explaining = world.explaining_policies(game, seen) if seen is not None and taken is None else None

    state = world.draw_start(game, for_start[0])
    history = np.zeros(agents, np.intp)
    logits, precision = np.zeros((1, len(game.policies))), np.array([updates.first_precision])
    for step in range(steps):
        if seen is None:
            observation = world.draw_observation(game, state, for_observation[step])
        else:
            observation = np.broadcast_to(seen[..., step], agents)
        history, before, observed = _branch(history, observation, len(game.observations))
        values = utility[step] + entropy[step] if use_entropy else utility[step]
        evidence = log_likelihood[observed] + prior[before]
        settled = settle(updates, values, to_actions[:, step], evidence, logits[before], precision[before])
        policies = softmax(settled.policy_logits)
        control = np.tensordot(policies, to_actions, 1)
        beliefs = {
            "precision": settled.precision,
            "states": settled.states,
            "action_probabilities": control[:, step],
            "policy_probabilities": policies,
            "control": control,
            "expected_utility": np.vecdot(policies @ utility[step], settled.states),
            "entropy": np.vecdot(policies @ entropy[step], settled.states),
            "converged": settled.converged,
            "stable": settled.stable,
            "precision_trace": settled.precision_trace,
            "state_trace": settled.state_trace,
            "action_trace": settled.action_trace,
        }

        if taken is not None and step < taken.shape[-1]:
            action = np.broadcast_to(taken[..., step], agents)
        elif explaining is not None:
            possible = softmax(np.where(explaining, settled.policy_logits[history], -np.inf))
            action = world.draw(possible @ to_actions[:, step], for_action[step])
        else:
            action = world.draw(control[history, step], for_action[step])
        events = {"observations": observation, "actions": action}
        if seen is None:
            events["true_states"] = state
            events["next_states"] = state = world.draw_next_state(game, step, state, action, for_next[step])
        yield history, beliefs, events

        history, before, acted = _branch(history, action, len(game.actions))
        prior = model.log_state_prior(game, step + 1, settled.states[before], acted, state_prior=state_prior)
        logits = np.where(model.agreeing_policies(game, step, acted), settled.policy_logits[before], -np.inf)
        precision = settled.precision[before]


def _branch(history: Indices, event: Indices, kinds: int) -> tuple[Indices, Indices, Indices]:
    """Split histories by an event: each agent's new history, and each new history's parent and event."""
    distinct, extended = np.unique(history * kinds + event, return_inverse=True)
    return extended, distinct // kinds, distinct % kinds


def _gather(steps: Iterator[tuple[Indices, Arrays, Arrays]]) -> Arrays:
    """Every variable as [agent, step, ...]."""
    by_history, by_agent, rows, offset = defaultdict(list), defaultdict(list), [], 0
    for history, beliefs, events in steps:
        rows.append(history + offset)
        offset += len(beliefs["precision"])
        for name, array in beliefs.items():
            by_history[name].append(array)
        for name, array in events.items():
            by_agent[name].append(array)
    row = np.stack(rows, axis=1)
    gathered = {name: np.concatenate(parts).take(row, axis=0) for name, parts in by_history.items()}
    return gathered | {name: np.stack(parts, axis=1) for name, parts in by_agent.items()}


def _labelled(game: Game, arrays: Arrays, settings: dict[str, Any]) -> xr.Dataset:
    names = {"observations": game.observations, "actions": game.actions}
    names |= {"true_states": game.states, "next_states": game.states}
    variables = {
        name: (
            ("agent", "step", *_DIMENSIONS.get(name, ())),
            np.array(names[name]).take(array) if name in names else array,
        )
        for name, array in arrays.items()
    }
    agents, steps, iterations = arrays["precision_trace"].shape
    counts = {"agent": agents, "step": steps, "iteration": iterations}
    counts |= {"policy": len(game.policies), "control_step": game.steps}
    coords: dict[str, ArrayLike] = {name: np.arange(count) for name, count in counts.items()}
    return xr.Dataset(
        variables, coords | {"state": list(game.states), "action": list(game.actions)}, settings
    )


def _count_agents(agents: int | None, *histories: Indices | None) -> int | None:
    agents = None if agents is None else require_count("agents", agents)
    for history in histories:
        if history is not None and history.ndim == 2:
            if agents not in (None, len(history)):
                raise NeuroplanError(f"agents is {agents}, but histories are given for {len(history)}")
            return len(history)
    return agents


def _require_room(game: Game, agents: int, steps: int, iterations: int) -> None:
    states, actions = len(game.states), len(game.actions)
    numbers = len(game.policies) + game.steps * actions + (iterations + 1) * (states + actions + 2)
    if (size := 8 * agents * steps * numbers) > MOST_RESULT_BYTES:
        raise NeuroplanError(
            f"the beliefs of {agents:,} agents would take {size / 1e9:,.1f} GB, over the limit of "
            f"{MOST_RESULT_BYTES / 1e9:g} GB; run fewer agents at a time, or trace fewer iterations"
        )


def _warn_unless(arrays: Arrays, name: str, problem: str) -> None:
    if not (fine := arrays[name]).all():
        where = f"on {(~fine).sum()} of {fine.size} steps, first on step {fine.all(0).argmin()}"
        warnings.warn(f"infer {problem} {where}; `{name}` marks them", RuntimeWarning, stacklevel=3)
