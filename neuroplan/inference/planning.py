"""Exact planning as inference (Solway and Botvinick 2012)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.special import softmax

from neuroplan.errors import NeuroplanError, require_count, require_name, require_number, require_type
from neuroplan.inference.optimum import Model, backed_up, expected_return, policy_coords
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import with_random_utility

RULES = ("posterior", "local")
MOST_ITERATIONS = 10_000_000
_MOST_EVALUATED = 200
_DEFAULT_HISTORY_BYTES = 400e6
_MOST_HISTORY_BYTES = 4e9


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The course of planning. With `trials`, every array has a `trial` dimension first."""

    task: Task
    rule: str
    policy: xr.DataArray
    """(iteration, step, state, action). Iteration 0 is the prior. Actions not offered have 0."""
    value: xr.DataArray
    """(iteration): the probability of reward under that iteration's policy; without a horizon, its return."""

    @property
    def projected_states(self) -> xr.DataArray:
        """(iteration, step, state): where the policy leads, after each step's action."""
        return self._marginals["projected"]

    @property
    def states(self) -> xr.DataArray:
        """(iteration, step, state): the same, given reward. This posterior is optimistic."""
        return self._marginals["states"]

    @property
    def actions(self) -> xr.DataArray:
        """(iteration, step, action): the posterior of each step's action, given reward."""
        return self._marginals["actions"]

    @cached_property
    def _marginals(self) -> xr.Dataset:
        from neuroplan.inference.evaluation import marginals

        if self.task.horizon is None:
            raise NeuroplanError("states and actions on each step are defined only for a task with a horizon")
        by_state, by_action = ["step", "state"], ["step", "action"]
        arrays = xr.apply_ufunc(
            lambda policy: marginals(self.task, policy),
            self.policy,
            input_core_dims=[["step", "state", "action"]],
            output_core_dims=[by_state, by_state, by_action],
            vectorize=True,
        )
        return xr.Dataset(dict(zip(("projected", "states", "actions"), arrays, strict=True)))

    def decisions(self, threshold: float = 0.8) -> pd.DataFrame:
        """A row per trial: the first action whose probability reaches the threshold, and the `iteration`.

        Both are missing if none does. A threshold of x on the log ratio of two actions is 1 / (1 + e^−x).
        """
        require_number("threshold", threshold, above=0, most=1)
        first = self.policy.values[..., 0, :, :].reshape(
            -1, self.policy.sizes["iteration"], *self.task.prior.shape
        )
        shares = np.einsum("nisa,s->nia", first, self.task.start)
        crossed = shares.max(axis=2) >= threshold
        when, decided = crossed.argmax(axis=1), crossed.any(axis=1)
        choice = np.array(self.task.actions)[shares[np.arange(len(when)), when].argmax(axis=1)]
        table = pd.DataFrame({"choice": choice, "iteration": self.policy.iteration.values[when]})
        return table.where(np.column_stack([decided, decided])).rename_axis("trial")

    def __repr__(self) -> str:
        return f"Plan({self.task.name!r}, {self.rule} rule, {int(self.policy.iteration[-1])} iterations)"


def plan(
    task: Task,
    iterations: int,
    *,
    rule: str = "posterior",
    every: int | None = None,
    utility_noise: float = 0.0,
    trials: int | None = None,
    seed: int | None = None,
) -> Plan:
    """Condition on reward again and again, each posterior over policies becoming the next prior.

    Args:
        rule: "posterior" is the paper's Eq. 7. "local" conditions on being in the state as well, and
            needs far fewer iterations on deep tasks. Without a horizon each state has one policy, and the
            rule is always local.
        every: keep every so many iterations, and always the last. By default all are kept, or as many as
            fit in 400 MB (200 without a horizon).
        utility_noise: the variance of random utility, drawn for each state and iteration (the paper's
            is 0.3). `trials` repeats the run with new draws.
    """
    from neuroplan.inference.iteration import Messages, iterate

    require_type("plan", task, Task)
    iterations = require_count("iterations", iterations, least=0, most=MOST_ITERATIONS)
    require_name("rule", rule, RULES)
    noisy = require_number("utility_noise", utility_noise, least=0) > 0
    repeats = 1 if trials is None else require_count("trials", trials)
    task = task.as_planned
    shape = (task.horizon or 1, *task.prior.shape)
    if task.horizon is None:
        if noisy:
            raise NeuroplanError(
                "utility_noise acts on the probability of reward, so the task needs a horizon"
            )
        rule, every = "local", max(1, -(-iterations // _MOST_EVALUATED)) if every is None else every
    kept = _kept_iterations(iterations, every, 8 * repeats * shape[0] * task.prior.size)
    utility = task.fitted_utility(noisy=noisy)
    rho: Floats = np.array([utility(task.rewards)])
    messages, rng = Messages.of(task, utility), np.random.default_rng(seed)

    history, values = np.empty((repeats, len(kept), *shape)), np.empty((repeats, len(kept)))
    gaps = np.diff(kept, prepend=0)
    for trial in range(repeats):
        if task.horizon is None:
            _plan_without_horizon(task, kept, history[trial], values[trial])
            continue
        felt = rho
        if noisy:
            felt = with_random_utility(rho, utility_noise, rng.standard_normal((iterations + 1, rho.size)))
        prior, flat = np.broadcast_to(task.prior, shape).copy(), history[trial].reshape(len(kept), -1)
        iterate(messages, prior, felt, utility.neutral, rule == "local", gaps, flat, values[trial])

    coords = {"trial": np.arange(repeats), "iteration": kept}
    policy = xr.DataArray(history, [*coords.items(), *policy_coords(task).items()], name="policy")
    value = xr.DataArray(values, list(coords.items()), name="value")
    if trials is None:
        policy, value = policy.squeeze("trial", drop=True), value.squeeze("trial", drop=True)
    return Plan(task, rule, policy, value)


def _plan_without_horizon(task: Task, kept: NDArray[np.int64], history: Floats, values: Floats) -> None:
    """Each iteration backs the values up by one step, and multiplies the policy by exp((Q − V) / largest reward)."""
    model = Model.of(task)
    largest = np.abs(model.rewards).max() or 1.0
    log_policy, state_values = (
        np.log(task.prior, where=task.offered, out=np.full(task.prior.shape, -1e300)),
        np.zeros((1, len(task.states))),
    )
    for index, gap in enumerate(np.diff(kept, prepend=0)):
        for _ in range(gap):
            q = backed_up(task, model, state_values)
            log_policy += q[0] / largest
            state_values = (softmax(log_policy, axis=1) * q).sum(axis=2)
        history[index] = softmax(log_policy, axis=1) * task.offered
        values[index] = expected_return(task, history[index])


def _kept_iterations(iterations: int, every: int | None, bytes_each: int) -> NDArray[np.int64]:
    if every is None:
        every = max(1, int(np.ceil(iterations * bytes_each / _DEFAULT_HISTORY_BYTES)))
    kept = np.append(np.arange(0, iterations, require_count("every", every)), iterations)
    if len(kept) * bytes_each > _MOST_HISTORY_BYTES:
        raise NeuroplanError(
            f"the history would take {len(kept) * bytes_each / 1e9:.0f} GB, over the limit of "
            f"{_MOST_HISTORY_BYTES / 1e9:.0f} GB; raise `every` or run fewer trials"
        )
    return kept
