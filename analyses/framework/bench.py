"""Run a task at one level, with the one set of parameters that every planning analysis uses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import ITERATION, Course
from analyses.framework.estimates import Estimate
from analyses.framework.levels import EXACT, LEVELS, MESSAGES, NETWORK, RATE, SPIKING, Level

BOUND = 0.8
PAPER_TRIALS = 1000
_PAPER_NETWORK = {"neurons": 200, "gain": 1.0, "dopamine": False}
_GAIN = 3.0
_CIRCUIT = {"neurons": 100, "gain": _GAIN}
"""The defaults, but for pools that do not grow with the depth of the task."""
_BRISK = npl.Timing(baseline=0.1, movement=0.1, aftermath=0.0)
_MOST_ITERATIONS = 450
_BIN = 0.025


@dataclass(frozen=True)
class Bench:
    level: Level
    settings: Settings
    rule: str = "posterior"
    noisy: bool = False
    """Give `messages` and `rate` their noise. Spikes always have theirs."""
    neurons: int | None = None

    @property
    def iterates(self) -> bool:
        return self.level in (EXACT, MESSAGES)

    @property
    def time_unit(self) -> str:
        return "iterations" if self.iterates else "s"

    @property
    def bins_in_a_tenth(self) -> int:
        """How many bins of a course make up an iteration, or 0.1 s."""
        return 1 if self.iterates else round(0.1 / _BIN)

    def time(self, iterations: float) -> float:
        """So many iterations in this level's unit of time. At gain 3, each takes a thirtieth of a second."""
        return iterations if self.iterates else iterations * ITERATION / _GAIN

    def seconds(self, iterations: float) -> float:
        """The same on the clock of `simulate`."""
        return iterations * ITERATION if self.iterates else round(self.time(iterations), 3)

    def with_noise(self) -> Bench:
        return replace(self, noisy=True)

    def trials(self, full: int, quick: int, *, paper: int = 0) -> int:
        """How many trials to run: one without noise, and the paper's count at the paper's levels."""
        if not (self.noisy or self.level.spikes):
            return 1
        if paper and self.iterates:
            return self.settings.trials(paper, max(quick, paper // 4))
        return self.settings.trials(full, quick)

    def claim(self, text: str, ours: Estimate, **criterion: Any) -> Claim:
        return Claim(text, self.level, ours, **criterion)

    def circuit(self, task: npl.Task, **changes: Any) -> npl.Circuit:
        parameters: dict[str, Any] = dict(_PAPER_NETWORK if self.level == MESSAGES else _CIRCUIT)
        parameters |= {"neurons": self.neurons or parameters["neurons"], **changes}
        return npl.planning_circuit(task, arithmetic=self.level.arithmetic, rule=self.rule, **parameters)

    def simulate(self, task: npl.Task | npl.Circuit, trials: int, **protocol: Any) -> npl.Recording:
        """By default with the paper's fixed bound, and with nothing recorded but behaviour."""
        circuit = self.circuit(task) if isinstance(task, npl.Task) else task
        defaults: dict[str, Any] = {
            "threshold": BOUND,
            "duration": self.seconds(_MOST_ITERATIONS),
            "noise": self.noisy,
            "timing": _BRISK,
            "record": npl.Record(neurons=0, bin=None),
            "workers": self.settings.workers,
            "seed": self.settings.seed_for(
                self.level.name, circuit.describe(), _described(circuit), protocol
            ),
        }
        return npl.simulate(circuit, trials, engine=self.level.engine, **defaults | protocol)

    def record(self, task: npl.Task, trials: int, labels: Sequence[str], **protocol: Any) -> Course:
        """These pools, from the onset to the first choice."""
        record = npl.Record(neurons=0, bin=_BIN, labels=labels)
        return Course.of_recording(self.simulate(task, trials, record=record, **protocol))

    def watch(
        self, task: npl.Task, iterations: int, trials: int, labels: Sequence[str], **protocol: Any
    ) -> Course:
        """Plan for so many iterations, without acting."""
        if self.level == EXACT:
            return Course.of_plan(npl.plan(task, iterations, rule=self.rule))
        return self.record(
            task, trials, labels, threshold=None, duration=self.seconds(iterations), **protocol
        )

    def decide(self, task: npl.Task, trials: int, **protocol: Any) -> pd.DataFrame:
        """The table of trials, with `rt` in this level's unit. The exact level makes only the first choice."""
        if self.level == EXACT:
            return self._decide_exactly(task, trials, **protocol)
        table = self.simulate(task, trials, **protocol).trials
        return table.assign(rt=table.rt / ITERATION) if self.iterates else table

    def _decide_exactly(
        self, task: npl.Task, trials: int, threshold: float = BOUND, utility_noise: float = 0.0
    ) -> pd.DataFrame:
        rows = (
            task.schedule(trials, np.random.default_rng(0)) if task.schedule else pd.DataFrame([{}] * trials)
        )
        tables = []
        for _, same in rows.assign(every=True).groupby([*rows.columns, "every"]):
            rewards = same.filter(like="reward_").iloc[0].rename(lambda name: name.removeprefix("reward_"))
            plan = npl.plan(
                task.replace(rewards=rewards.to_dict(), schedule=None),
                _MOST_ITERATIONS,
                rule=self.rule,
                utility_noise=utility_noise,
                trials=len(same),
                seed=self.settings.seed_for(task.name, rewards.to_dict()),
            )
            decisions = plan.decisions(threshold).rename(columns={"iteration": "rt"})
            tables.append(rows.loc[same.index].join(decisions.set_index(same.index)))
        return pd.concat(tables).sort_index()


def _described(circuit: npl.Circuit) -> object:
    return circuit.task.describe() if circuit.task else None


def across_levels(
    settings: Settings, at_level: Callable[..., Iterable[Claim]], rows: int, levels: Sequence[Level] = LEVELS
) -> Result:
    """A column of `rows` panels for each level, which `at_level(bench, *axes)` draws as it makes its claims.

    A quick run leaves out rates, multiplicative spikes and the network; log-dendrite spikes stand for them.
    """
    levels = [level for level in levels if not (settings.quick and level in (RATE, SPIKING, NETWORK))]
    figure, columns = panels.grid(rows, len(levels))
    claims = [
        claim
        for level, axes in zip(levels, columns, strict=True)
        for claim in at_level(Bench(level, settings), *axes)
    ]
    panels.finish(columns, [level.name for level in levels])
    return Result(claims, figure)
