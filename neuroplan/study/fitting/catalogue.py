"""The parameters that have short names, the paths that they stand for, and which are free by default."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.study.experiment import SECTIONS, Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import PRIOR_WEIGHTS
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import numbered
from neuroplan.tasks.worlds.task_history import learns_rewards

from .choices import Choices
from .parameters import Parameter, Range, Values, weight

Free = Mapping[str, Range | None] | Iterable[str]

OUTSIDE_THE_CIRCUIT = ("non_decision", "lapse", "omission")
TIMING = ("urgency", "threshold", "non_decision", "omission")
RATES = (
    "protection",
    "reward_rate",
    "loss_rate",
    "forgetting",
    "habit_rate",
    "reinforcement_rate",
    "reversal",
    "contrast",
)
LEARNING = (*RATES, "initial_reward", "prior_count", "side_stickiness")
PATHS = {
    "gain": "circuit.gain",
    "neurons": "circuit.neurons",
    "threshold": "run.threshold.start",
    "urgency": "run.threshold.seconds",
    "offer_noise": "task.offer_noise",
    **{name: f"task.learning.{name}" for name in (*LEARNING, *PRIOR_WEIGHTS)},
}
LAPSE = Parameter("lapse", 0, 0.2, "small")
_OMISSION = Parameter("omission", 0, 1, "small")
_MOST_BY_DEFAULT = 4
"""Steps with weights of their own, biases, or sizes of reward."""
_MOST_FREE = 40
_TYPICAL_PRIOR = 0.1
_NEEDS = {
    **dict.fromkeys(("non_decision", "omission"), "response times in a column `rt`"),
    "relative_value": "a task with two offers",
    "offer_noise": "a task with offers",
    "sensitivity": "a task with linear utility, whose rewards are not learned",
    **dict.fromkeys((*LEARNING, *PRIOR_WEIGHTS, "bias"), "a task with `learning` that uses it"),
    "side_stickiness": "a learner, and a column such as `side_a` that says where the first of two actions was shown",
}


def is_path(key: str) -> bool:
    return str(key).split(".")[0] in SECTIONS


def biases(task: Task) -> dict[str, tuple[int, int]]:
    """The (state, action) of each bias, by its name. A state's last action is the reference, and has none."""
    states, actions = np.nonzero(task.offered & np.reshape(task.reachable[:-1].any(axis=0), (-1, 1)))
    has_later = np.append(states[1:] == states[:-1], False)
    found: dict[str, tuple[int, int]] = {}
    for state, action in zip(states[has_later].tolist(), actions[has_later].tolist(), strict=True):
        plain = task.start[state] == 1 and "bias" not in found
        found["bias" if plain else f"bias_{task.states[state]}_{task.actions[action]}"] = state, action
    return found


def worths(keys: Iterable[str]) -> dict[str, float]:
    """The size of reward that each such key stands for."""
    return {key: float(key.removeprefix("worth_")) for key in keys if key.startswith("worth_")}


def with_worths(felt: Floats, rewards: Floats, values: Values) -> Floats:
    """(point or 1, trial, step): `felt`, but for the rewards whose worth is among the values."""
    felt = felt[None]
    for key, size in worths(values).items():
        felt = np.where(np.isclose(rewards, size, rtol=1e-4), values[key][..., None], felt)
    return felt


def span_of(rewards: Floats) -> Range:
    """From the lowest to the highest, with 0 among them."""
    return float(rewards.min(initial=0)), float(rewards.max(initial=0)) or 1.0


def worth(size: float, low: float, high: float) -> Parameter:
    return Parameter(f"worth_{size:g}", low - (high - low) / 2, high)


def _of_decisions(task: Task, timed: bool) -> list[Parameter]:
    # Learners choose far less surely than their values would allow, and mice answer within 0.2 s.
    gains, pools, urgency = (
        ((0.003, 10), (10, 400), (0.1, 4)) if task.learning else ((1, 9), (20, 2000), (0.5, 30))
    )
    found = [
        Parameter(numbered("gain", step), gains[0], gains[1], "log")
        for step in range(len(task.reachable) - 1)
    ]
    found += [Parameter("neurons", pools[0], pools[1], "log"), Parameter("threshold", 0.6, 0.95, "log")]
    found += [Parameter("urgency", urgency[0], urgency[1], "log")]
    if task.utility in ("linear", "adaptive") and not learns_rewards(task):
        found += [Parameter("sensitivity", 0.01, 1, "log")]
    found += [Parameter("relative_value", 0.5, 8, "log")] * (len(task.offers) == 2)
    found += [Parameter("offer_noise", 0.02, 0.8, "log")] * bool(task.offers)
    # A summary of the times hardly tells a delay from a slow decision, and the circuit is to explain what it can.
    delay = Parameter("non_decision", 0, 1.5, "small" if task.learning else "linear")
    return [*found, *[delay, _OMISSION] * timed, LAPSE]


def _of_learning(task: Task, choices: Choices, timed: bool) -> list[Parameter]:
    assert task.learning
    (low, high), steps = span_of(task.learning.worth_of(choices.sizes)), range(len(task.reachable) - 1)
    # The quicker the decision, the less noise there is to undo a head start.
    prior = _TYPICAL_PRIOR * (np.clip(np.nanmedian(choices.times) / 2, 0.05, 1) ** 0.35 if timed else 1)
    found = [Parameter("forgetting", 0, 1, "small")]
    if task.learning.rewards:
        found += [Parameter(name, 0, 1) for name in ("reward_rate", "loss_rate", "protection")]
        found += [Parameter("initial_reward", low, high)]
        found += [Parameter("reversal", 0, 0.5, "small"), Parameter("contrast", 0.01, 0.99)]
    found += [Parameter("prior_count", 0.05, 50, "log")] * task.learning.transitions
    found += [worth(size, low, high) for size in choices.sizes]
    found += [weight(name, prior / 2) for name in biases(task)]
    found += [weight("side_stickiness", prior / 2)] * choices.has_sides
    for name in PRIOR_WEIGHTS:
        # A habit's weight is spread over several past choices.
        typical = prior * {"habit": 2, "reinforcement": 1 / (high - low)}.get(name, 1)
        found += [weight(numbered(name, step), typical) for step in steps]
    return [*found, Parameter("habit_rate", 0, 1), Parameter("reinforcement_rate", 0.03, 1, "log")]


def _usual_keys(task: Task, choices: Choices, timed: bool, plenty: bool, fixed: Collection[str]) -> list[str]:
    outside = ["lapse", "non_decision", "omission"]
    if not task.learning:
        noise = "offer_noise" if task.offers and (not timed or "neurons" in fixed) else "neurons"
        drift = "sensitivity" if task.utility in ("linear", "adaptive") else "gain"
        return [noise, *[drift, "urgency"] * timed, "relative_value", *outside]
    steps = range(min(len(choices.steps), _MOST_BY_DEFAULT))
    by_step = ["gain", "stickiness", *["habit", "reinforcement"] * plenty]
    keys = [numbered(name, step) for name in by_step for step in steps if name not in fixed]
    keys += (
        ["reward_rate", "loss_rate", "forgetting", *["protection"] * plenty]
        if task.learning.reversal is None
        else ["reversal", "contrast"]
    )
    # Without a second step, what was rewarded and what is valued are the same thing.
    keys += [
        "habit",
        "habit_rate",
        "side_stickiness",
        *["reinforcement"] * (len(steps) > 1),
        *["initial_reward", "reinforcement_rate"] * plenty,
    ]
    between = [f"worth_{size:g}" for size in choices.sizes[1:-1]]
    for several in ([*biases(task)][: None if plenty else len(task.actions) - 1], between):
        keys += several if len(several) <= _MOST_BY_DEFAULT else []
    return [*keys, *["urgency"] * timed, *outside]


def planning_parameters(
    experiment: Experiment,
    choices: Choices,
    free: Free | None,
    timed: bool,
    fixed: Collection[str],
    plenty: bool,
) -> list[Parameter]:
    """Those of a planning circuit. By default nothing is free that the user has `fixed`.

    `plenty` says that there are enough choices to tell a learner's finer parameters apart.
    """
    task = experiment.task
    known = {each.key: each for each in _of_decisions(task, timed)}
    known |= {each.key: each for each in (_of_learning(task, choices, timed) if task.learning else [])}
    has_misses = timed and bool(np.isnan(choices.times[choices.steps[0].counted]).any())
    if free is None:
        usual = {*_usual_keys(task, choices, timed, plenty, fixed)} - {
            *fixed,
            *["omission"] * (not has_misses),
        }
        free = [key for key in known if key in usual]
    short = {path: key for key, path in PATHS.items()} | {"run.threshold": "threshold"}
    if len(task.offers) == 2 and list(task.offers.values())[1].value == 1:
        short["task.relative_value"] = "relative_value"
    for key, (state, action) in biases(task).items():
        short[f"task.learning.bias.{task.states[state]}.{task.actions[action]}"] = key
    found = chosen_parameters(experiment, free, known, short)
    return found + [_OMISSION] * (has_misses and all(each.key != "omission" for each in found))


def chosen_parameters(
    experiment: Experiment, free: Free, known: Mapping[str, Parameter], short: Mapping[str, str]
) -> list[Parameter]:
    """What `free` names: `known` parameters by their keys or `short` paths, and any other number by its path."""
    given = free if isinstance(free, Mapping) else dict.fromkeys([free] if isinstance(free, str) else free)
    if not 0 < len(given) <= _MOST_FREE:
        raise NeuroplanError(
            f"fit: free at least one parameter, such as {next(iter(known))}, and at most {_MOST_FREE}"
        )
    found: dict[str, Parameter] = {}
    for name, limits in given.items():
        key = short.get(name, name)
        if key in found:
            raise NeuroplanError(f"fit: {found[key].name} and {name} are the same parameter")
        if key in known:
            usual = replace(known[key], name=name)
            found[key] = usual if limits is None else usual.within(limits)
        elif key in _NEEDS:
            raise NeuroplanError(f"fit: {name} needs {_NEEDS[key]}")
        elif is_path(name):
            found[key] = _by_path(experiment, name, limits)
        else:
            raise unknown_name("parameter", name, known, "fit")
        if key in OUTSIDE_THE_CIRCUIT and not 0 <= found[key].low < found[key].high <= _most(key):
            raise NeuroplanError(f"fit: the range of {name} must lie between 0 and {_most(key):g}")
    return list(found.values())


def _most(key: str) -> float:
    return 60 if key == "non_decision" else 1


def _by_path(experiment: Experiment, path: str, limits: Any) -> Parameter:
    if limits is None:
        now = experiment.get(path)
        if not isinstance(now, Real) or isinstance(now, bool) or not float(now) > 0:
            raise NeuroplanError(
                f"fit: {path} is {now!r:.40}, which suggests no range; give its (lowest, highest)"
            )
        limits = float(now) / 3, float(now) * 3
    linear = Parameter(path, 0, 1, name=path).within(limits)
    return replace(linear, scale="log") if 0 < 4 * linear.low < linear.high else linear
