"""Let the circuit and each strong rival make choices, and see whether `Fit.rivals` finds the one that made them."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import neuroplan as npl
from analyses.framework import data_command

SESSIONS, TRIALS = 40, 100
BOUND = npl.FallingBound(seconds=0.4)
FREE = (
    "gain",
    "reward_rate",
    "loss_rate",
    "forgetting",
    "stickiness",
    "habit",
    "habit_rate",
    "bias",
    "lapse",
)
LIKE_AN_ANIMAL = {"reward_rate": 0.6, "loss_rate": 0.3, "forgetting": 0.2, "stickiness": 0.1, "habit": 0.1}
Maker = Callable[[npl.Task, np.random.Generator], pd.DataFrame]


def circuit_choices(task: npl.Task, seed: int, workers: int | None) -> pd.DataFrame:
    circuit = npl.planning_circuit(task.replace(learning=LIKE_AN_ANIMAL), gain=0.3, plasticity=False)
    made = npl.simulate(
        circuit,
        TRIALS,
        runs=SESSIONS,
        threshold=BOUND,
        seed=seed,
        record=npl.Record(0, None),
        workers=workers,
    )
    return made.trials.filter(["run", "choice", "state_2", "choice_2", "reward"])


def _chances(task: npl.Task, rng: np.random.Generator) -> np.typing.NDArray[np.float64]:
    assert task.schedule
    return task.schedule(TRIALS, rng).filter(regex="^chance_").to_numpy()


def _second(log_odds: float, rng: np.random.Generator) -> int:
    return int(rng.random() < expit(log_odds))


def q_learner(task: npl.Task, rng: np.random.Generator) -> pd.DataFrame:
    """It forgets only the arm that it did not choose, and has a choice kernel."""
    values, kernel, rows = np.zeros(2), 0.0, []
    for chances in _chances(task, rng):
        arm = _second(5 * (values[1] - values[0]) + kernel, rng)
        reward = float(rng.random() < chances[arm])
        values[arm] += (0.6 if reward else 0.3) * (reward - values[arm])
        values[1 - arm] *= 0.8
        kernel += 0.3 * (2 * arm - 1 - kernel)
        rows.append((task.actions[arm], reward))
    return pd.DataFrame(rows, columns=["choice", "reward"])


def regression_agent(task: npl.Task, rng: np.random.Generator) -> pd.DataFrame:
    """Its weights fall with the lag, but not exponentially."""
    by_choice, by_reward = np.array([[0.6, 0.7, 0.1, 0.1, 0.1, 0.1], [1.0, 0.4, 0.3, 0.3, 0.2, 0.2]])
    signs, rewards = np.zeros((2, len(by_choice)))
    rows = []
    for chances in _chances(task, rng):
        arm = _second(signs @ (by_choice + by_reward * (2 * rewards - 1)), rng)
        reward = float(rng.random() < chances[arm])
        signs, rewards = np.append(2 * arm - 1, signs[:-1]), np.append(reward, rewards[:-1])
        rows.append((task.actions[arm], reward))
    return pd.DataFrame(rows, columns=["choice", "reward"])


def hybrid_agent(task: npl.Task, rng: np.random.Generator) -> pd.DataFrame:
    """Half model-based and half SARSA(λ), as in Daw et al. (2011)."""
    first, second, last, rows = np.zeros(2), np.zeros((2, 2)), 0, []
    for chances in _chances(task, rng):
        values = (first + np.array([[0.7, 0.3], [0.3, 0.7]]) @ second.max(axis=1)) / 2
        action = _second(5 * (values[1] - values[0]) + 0.7 * last, rng)
        state = action ^ int(rng.random() < 0.3)
        then = _second(5 * (second[state, 1] - second[state, 0]), rng)
        reward = float(rng.random() < chances[2 * state + then])
        error = reward - second[state, then]
        first[action] += 0.5 * (second[state, then] - first[action] + 0.6 * error)
        second[state, then] += 0.5 * error
        last = 2 * action - 1
        rows.append(("ab"[action], "AB"[state], "ab"[then], reward))
    return pd.DataFrame(rows, columns=["choice", "state_2", "choice_2", "reward"])


CONTESTS: dict[str, tuple[npl.Task, dict[str, Maker]]] = {
    "bandit": (npl.tasks.bandit(block=25), {"Q-learning": q_learner, "history regression": regression_agent}),
    "two-step": (npl.tasks.two_step(), {"hybrid": hybrid_agent}),
}


def made_by(maker: Maker, task: npl.Task, sessions: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.concat([maker(task, rng).assign(run=run) for run in range(sessions)], ignore_index=True)


def fitted(task: npl.Task, trials: pd.DataFrame, args: argparse.Namespace) -> npl.Fit:
    options: dict[str, Any] = {"circuit": {"plasticity": False}, "threshold": BOUND, "simulations": 9000}
    free = [*FREE, *["reinforcement"] * (task.horizon == 2)]
    return npl.fit(task, trials, free=free, seed=args.seed, workers=args.workers, **options)


def run(args: argparse.Namespace) -> str:
    lines = [
        ["task", "made by", "best on held-out trials", "runner-up", "the circuit's lead over its best rival"]
    ]
    for name, (task, makers) in CONTESTS.items():
        tables = {"circuit": circuit_choices(task, args.seed, args.workers)}
        tables |= {rival: made_by(maker, task, SESSIONS, args.seed) for rival, maker in makers.items()}
        for maker, trials in tables.items():
            scores = fitted(task, trials, args).rivals(
                [*makers, *["extended hybrid"] * ("hybrid" in makers)], folds=2
            )
            scores.to_csv(args.out / f"{name} by {maker}.csv")
            best = scores.drop("circuit").iloc[0]
            lines.append(
                [
                    f"`{name}`",
                    maker,
                    *scores.index[:2],
                    f"{best.circuit_lead:.4f} ± {best.standard_error:.4f}",
                ]
            )
    return data_command.markdown(lines)


if __name__ == "__main__":
    sys.exit(data_command.main(run, "fitting.confusion", __doc__, needs_data=False))
