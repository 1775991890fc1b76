"""The built-in games: the limited offer of Friston et al. 2014, and two conditioning tasks."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from neuroplan.errors import NeuroplanError, require_columns, require_count, require_number
from neuroplan.tasks.conditions import numbers_in
from neuroplan.tasks.game import Game
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.staging import Staging

_MOST_OFFER_STEPS = 256
_CONDITIONING_STEPS = 5
_DELAY_SECONDS = 0.5
_DETECTION_SECONDS = 0.15


def limited_offer(
    steps: int = 16,
    *,
    high_offer: float = 0.5,
    withdrawal: float = 1 / 16,
    utilities: Sequence[float] = (1, 1, 1, 2, 4),
    noise: float = 0,
) -> Game:
    """Take a low offer, or wait for a high one and risk getting nothing (Friston et al. 2014, Figure 1).

    If the low offer were never withdrawn, a high one would come during the game with probability
    `high_offer`. The chance of withdrawal on step t, counted from 1, is 1 − (1 − `withdrawal`)^t.
    `utilities` are the log preferences for low, high, none, took low and took high. With probability
    `noise` the agent sees one of the other states in place of the true one.
    """
    steps = require_count("steps", steps, most=_MOST_OFFER_STEPS)
    high_offer = require_number("high_offer", high_offer, least=0, most=1)
    withdrawal = require_number("withdrawal", withdrawal, least=0, most=1)
    noise = require_number("noise", noise, least=0, most=1)
    states = ("low", "high", "none", "took low", "took high")
    if len(values := _numbers("utilities", utilities)) != len(states):
        raise NeuroplanError(f"utilities has {len(values)} entries, but needs one for each of {states}")
    low, high, none, took_low, took_high = range(len(states))
    stay, shift = range(2)
    raised = 1 - (1 - high_offer) ** (1 / steps)
    withdrawn = 1 - (1 - withdrawal) ** np.arange(1, steps + 1)

    transitions = np.zeros((steps, 2, len(states), len(states)))
    transitions[:, stay, low, low] = (1 - raised) * (1 - withdrawn)
    transitions[:, stay, high, low] = raised * (1 - withdrawn)
    transitions[:, stay, none, low] = withdrawn
    transitions[:, stay, [none, none, took_low, took_high], [high, none, took_low, took_high]] = 1
    transitions[:, shift, [took_low, took_high, none, none, none], range(len(states))] = 1
    return Game.from_arrays(
        np.where(np.eye(len(states)), 1 - noise, noise / (len(states) - 1)),
        transitions,
        softmax(values),
        np.full(len(states), 1 / len(states)),
        np.eye(steps, dtype=int),
        start="low",
        states=states,
        actions=("stay", "shift"),
        observations=states,
        name="limited offer",
    )


def conditioning(
    probabilities: Sequence[float] = (0.01, 0.25, 0.5, 0.75, 0.99),
    *,
    cued: float = 0.1,
    uncued: float = 0.01,
    utility: float = 4,
) -> Game:
    """Pavlovian conditioning, with a cue for each reward probability.

    A trial runs "waiting", "cue 75%", "delay 75%", and then "reward" or "no reward". While waiting, the
    agent expects some cue with probability `cued`, a reward out of the blue with probability `uncued`,
    and otherwise nothing. `utility` is the log preference for reward over every other state. For a
    circuit the cue lasts 1 s and the delay 0.5 s.

    As in every game, the circuit is given each state's expected cost. In a `Pavlovian` task its pools compute that.
    """
    chances = _numbers("probabilities", probabilities, least=0, most=1)
    labels = _labels("probabilities", 100 * chances)
    moves = {"waiting": _while_waiting([f"cue {label}%" for label in labels], cued, "reward", uncued)}
    moves |= {f"cue {label}%": {f"delay {label}%": 1.0} for label in labels}
    for label, chance in zip(labels, chances, strict=True):
        moves[f"delay {label}%"] = {"reward": chance, "no reward": 1 - chance}
    staging = Staging(
        seconds={f"delay {label}%": _DELAY_SECONDS for label in labels},
        cues={f"cue {label}%": f"{label}%" for label in labels},
        rewards={"reward": 1.0, "no reward": 0.0},
        waits=True,
        idle=("no reward",),
    )
    outcomes = {"reward": require_number("utility", utility), "no reward": 0}
    return _pavlovian("conditioning", moves, outcomes, staging)


def variable_reward(
    sizes: Sequence[float] = (0.1, 0.3, 1.2, 2.5, 5, 10, 20),
    probabilities: Sequence[float] | None = None,
    *,
    cued: float = 0.1,
    uncued: float = 0.05,
    utility: float = 3,
    half_saturation: float = 5,
) -> Game:
    """Rewards of varying size in µl, with or without a cue, as in Eshel et al. 2016.

    A reward is noticed before its size is: "waiting", ("cue", "delay",) "reward detected", "reward 2.5".
    An "empty cue", as likely as the other, leads through "empty delay" to "no reward". Sizes are equally
    likely unless `probabilities` are given. `cued` and `uncued` are as in `conditioning`.

    A volume v is worth v / (v + `half_saturation`): that is its chance of leaving the animal "sated", a
    state whose log preference is `utility`. Giving each size a preference of its own would not do, as the
    entropy of seven sizes would then make nearly every reward worse than an unknown one.

    For a circuit the reward comes 1.5 s after the cue, and its size is known 0.15 s later.
    `variable_reward_conditions` turns a recorded session's trials into this game's.
    """
    volumes = _numbers("sizes", sizes, above=0)
    rewards = [f"reward {label}" for label in _labels("sizes", volumes)]
    chances = np.full(len(volumes), 1 / len(volumes))
    if probabilities is not None:
        chances = _numbers("probabilities", probabilities, least=0, most=1)
    if len(chances) != len(volumes) or not np.isclose(chances.sum(), 1, rtol=1e-6):
        raise NeuroplanError(
            f"probabilities must be {len(volumes)} numbers that sum to 1, not {probabilities}"
        )
    worth = volumes / (volumes + require_number("half_saturation", half_saturation, above=0))
    moves = {
        "waiting": _while_waiting(["cue", "empty cue"], cued, "reward detected", uncued),
        "cue": {"delay": 1.0},
        "delay": {"reward detected": 1.0},
        "empty cue": {"empty delay": 1.0},
        "empty delay": {"no reward": 1.0},
        "reward detected": dict(zip(rewards, chances, strict=True)),
        **{name: {"sated": each, "no reward": 1 - each} for name, each in zip(rewards, worth, strict=True)},
    }
    staging = Staging(
        seconds={
            "delay": _DELAY_SECONDS,
            "empty delay": _DELAY_SECONDS,
            "reward detected": _DETECTION_SECONDS,
        },
        cues={"cue": "reward", "empty cue": "nothing"},
        rewards=dict(zip(rewards, volumes.tolist(), strict=True)) | {"no reward": 0.0},
        arrivals=("reward detected",),
        waits=True,
        idle=("no reward",),
    )
    outcomes = {"sated": require_number("utility", utility), "no reward": 0}
    return _pavlovian("variable reward", moves, outcomes, staging)


def variable_reward_conditions(trials: pd.DataFrame) -> pd.DataFrame:
    """The `conditions` with which a `variable_reward` circuit sees these trials.

    `trials` has `cued` and `reward` (µl), as those of `datasets.dopamine_variable_reward` do. A cued trial
    without reward shows the empty cue.
    """
    require_columns(trials, ["cued", "reward"], "trials")
    histories = []
    for cued, reward in zip(numbers_in(trials, "cued"), numbers_in(trials, "reward"), strict=True):
        lead_in = ["cue", "delay"] if reward else ["empty cue", "empty delay"]
        outcome = ["reward detected", f"reward {reward:g}"] if reward else ["no reward"]
        histories.append(("waiting", *lead_in * bool(cued), *outcome))
    return pd.DataFrame({"observations": histories})


def _pavlovian(
    name: str, moves: Mapping[str, Mapping[str, float]], outcomes: Mapping[str, float], staging: Staging
) -> Game:
    """A fully observed game with nothing to choose. It starts in the first state, and outcomes last."""
    states = [*moves, *outcomes]
    transitions = np.diag([float(state in outcomes) for state in states])
    for current, following in enumerate(moves.values()):
        transitions[[states.index(state) for state in following], current] = list(following.values())
    return Game.from_arrays(
        np.eye(len(states)),
        transitions[None],
        softmax([float(outcomes.get(state, 0)) for state in states]),
        np.arange(len(states)) == 0,
        steps=_CONDITIONING_STEPS,
        states=states,
        actions=("wait",),
        name=name,
        staging=staging,
    )


def _while_waiting(cues: Sequence[str], cued: float, reward: str, uncued: float) -> dict[str, float]:
    cued = require_number("cued", cued, least=0, most=1)
    uncued = require_number("uncued", uncued, least=0, most=1)
    nothing = 1 - require_number("cued + uncued", cued + uncued, most=1)
    return dict.fromkeys(cues, cued / len(cues)) | {reward: uncued, "no reward": nothing}


def _numbers(place: str, values: Sequence[float], **limits: float) -> Floats:
    if not np.iterable(values) or len(values) == 0:
        raise NeuroplanError(f"{place} must be a list of numbers, not {values!r}")
    return np.array([require_number(f"{place}[{i}]", value, **limits) for i, value in enumerate(values)])


def _labels(place: str, values: Floats) -> list[str]:
    labels = [f"{value:g}" for value in values]
    if len(set(labels)) < len(labels):
        raise NeuroplanError(f"{place} has the same value more than once")
    return labels
