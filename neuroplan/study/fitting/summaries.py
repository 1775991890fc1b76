"""The usual summaries of behaviour, for an animal and for its fitted circuit run freely."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.conditions import CHANCE_PREFIX
from neuroplan.tasks.task import Task

from .choices import Choices
from .estimation import estimate
from .family import world_under
from .rivals import HistoryRegression

STAY, REVERSAL, REWARD_WEIGHT, CHOICE_WEIGHT, TIME = (
    "stay",
    "reversal",
    "reward weight",
    "choice weight",
    "time",
)
Row = tuple[str, str, float, float]
"""A summary's kind, the case, its value, and that value's standard error."""

_AROUND_A_REVERSAL = range(-4, 13)
_LAGS = 6
_QUARTILES = {"lower quartile": 0.25, "median": 0.5, "upper quartile": 0.75}


def summarise(task: Task, choices: Choices, learns: bool) -> pd.DataFrame:
    """`value` and `error`, by `summary` and `case`."""
    rows = [*_times(choices)]
    if learns:
        rows += [*_stays(task, choices), *_reversals(task, choices), *_history_weights(task, choices)]
    return pd.DataFrame(rows, columns=["summary", "case", "value", "error"]).set_index(["summary", "case"])


def _share(kind: str, case: str, hits: np.typing.NDArray[np.bool_]) -> Iterator[Row]:
    if len(hits):
        cautious = (hits.sum() + 1) / (len(hits) + 2)
        yield kind, case, hits.mean(), np.sqrt(cautious * (1 - cautious) / len(hits))


def _times(choices: Choices) -> Iterator[Row]:
    times = choices.times[choices.free & np.isfinite(choices.times)]
    for case, share in _QUARTILES.items() if len(times) else ():
        step = np.sqrt(share * (1 - share) / len(times))
        low, value, high = np.quantile(times, np.clip([share - step, share, share + step], 0, 1))
        yield TIME, case, value, (high - low) / 2


def _stays(task: Task, choices: Choices) -> Iterator[Row]:
    """Whether the first choice repeats the last trial's, by that trial's reward and transition."""
    actions, rewards = choices.actions[:, 0], choices.rewards.sum(axis=1)
    made = (choices.arrivals >= 0).any(axis=1) & (actions >= 0)
    follows = made[:-1] & made[1:] & ~choices.fresh[1:] & (choices.options[1:, 0].sum(axis=1) > 1)
    rare = ~choices.went_as_usual(task)
    transitions = {", common": ~rare, ", rare": rare} if rare[made].any() else {"": made}
    for outcome, paid in (
        ("best reward", rewards == rewards[made].max()),
        ("least reward", rewards == rewards[made].min()),
    ):
        for transition, went in transitions.items():
            yield from _share(
                STAY, outcome + transition, (actions[1:] == actions[:-1])[follows & (paid & went)[:-1]]
            )


def _reversals(task: Task, choices: Choices) -> Iterator[Row]:
    """The share of choices of the action that has just become the best, where the table gives the chances."""
    given = choices.table.filter(regex=f"^{CHANCE_PREFIX}")
    if len(choices.steps) > 1 or not given.shape[1]:
        return
    try:
        world = world_under(task.replace(rewards=np.ones(len(task.states)), schedule=None), given)
    except NeuroplanError:
        return
    worth = world.action_rewards(np.arange(len(given)), choices.states[:, 0])
    best = np.where((worth == worth.max(axis=1, keepdims=True)).sum(axis=1) == 1, worth.argmax(axis=1), -1)
    turns = np.flatnonzero(
        (best != np.roll(best, 1)) & (best >= 0) & (np.roll(best, 1) >= 0) & ~choices.fresh
    )
    session = choices.fresh.cumsum()
    for lag in _AROUND_A_REVERSAL:
        at = np.clip(turns + lag, 0, len(best) - 1)
        kept = (at == turns + lag) & (session[at] == session[turns]) & choices.free[at]
        yield from _share(REVERSAL, str(lag), (choices.actions[at, 0] == best[turns])[kept])


def _history_weights(task: Task, choices: Choices) -> Iterator[Row]:
    """In log odds of repeating the first choice of so many trials back."""
    model = HistoryRegression(task, choices.first_step(), _LAGS, plans=False)
    found = estimate(model, True, choices.first_step(), np.random.default_rng(0))
    for each, ends in zip(model.parameters, found.ends.T, strict=True):
        kind, _, lag = each.key.removesuffix(" back").partition(", ")
        if kind in ("reward", "choice"):
            yield f"{kind} weight", lag, found.values[each.key], float(np.ptp(each.value(ends))) / 3.92
