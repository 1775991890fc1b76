"""What each approximation costs in spikes: dendritic subunits, pool size, depth and sums of logs."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean, proportion
from analyses.framework.levels import LOG_DENDRITE, SPIKING, Level
from neuroplan.plots.style import legend

_SUM_OF_LOGS = Level("spiking sum-of-logs", "spiking", "sum-of-logs")
_TURNS = "LRRLLRLR"
_PATIENCE = 5.0
"""Seconds for each choice. A trial that makes none counts as wrong."""
_SURE, _GAMBLES = 0.5, (0.4, 0.6, 0.7, 0.8, 0.9)

Outcomes = dict[float, pd.DataFrame]
"""The trials at each value of a parameter, with `correct` and `rt`."""


def run(settings: Settings) -> Result:
    figure, columns = panels.grid(2, 4)
    for accuracy, time in columns:
        time.sharex(accuracy)
    studies = (_subunits, _pool_size, _depth, _sum_of_logs)
    claims = [claim for study, axes in zip(studies, columns, strict=True) for claim in study(settings, axes)]
    return Result(claims, figure)


def _trials(bench: Bench, task: npl.Task, best: str, count: int, **circuit: int) -> pd.DataFrame:
    trials = bench.simulate(bench.circuit(task, **circuit), count, duration=_PATIENCE, strict=False).trials
    return trials.assign(correct=trials["choices" if task.most_steps > 1 else "choice"] == best)


def _draw(axes: list[Axes], outcomes: Outcomes, x: str, title: str, name: str | None = None) -> None:
    panels.points(axes[0], {key: proportion(each.correct) for key, each in outcomes.items()}, name)
    timed = {key: mean(each.rt) for key, each in outcomes.items() if each.rt.count() >= 5}
    panels.points(axes[1], timed, name)
    panels.label(axes[0], x, "Share of optimal trials", panels.PROBABILITY, title)
    panels.label(axes[1], x, "Time to first choice (s)")
    for ax in axes:
        ax.set_xticks(list(outcomes))


def _accuracy(outcomes: Outcomes, key: float) -> Estimate:
    return proportion(outcomes[key].correct)


def _subunits(settings: Settings, axes: list[Axes]) -> Iterator[Claim]:
    bench, task = Bench(LOG_DENDRITE, settings), npl.tasks.t_maze()
    outcomes: Outcomes = {
        count: _trials(bench, task, "left-left", bench.trials(30, 12), subunits=count)
        for count in ((1, 6) if settings.quick else (1, 2, 3, 4, 6, 8))
    }
    _draw(axes, outcomes, "Subunits per branch", "Log-dendrite, T-maze")
    yield bench.claim("T-maze: accuracy with 6 subunits, the default", _accuracy(outcomes, 6), above=0.5)
    yield bench.claim(
        "T-maze: accuracy lost with 1 subunit", _accuracy(outcomes, 6) - _accuracy(outcomes, 1), above=0
    )


def _pool_size(settings: Settings, axes: list[Axes]) -> Iterator[Claim]:
    bench, task = Bench(SPIKING, settings), npl.tasks.t_maze()
    outcomes: Outcomes = {
        size: _trials(bench, task, "left-left", bench.trials(50, 36), neurons=size)
        for size in ((3, 100) if settings.quick else (3, 10, 30, 100, 300))
    }
    for ax in axes:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    _draw(axes, outcomes, "Neurons per pool", "Pool size, T-maze")
    lost = _accuracy(outcomes, 100) - _accuracy(outcomes, 3)
    yield bench.claim("T-maze: accuracy lost with 3 neurons a pool, against 100", lost, above=0)
    hastened = mean(outcomes[100].rt) - mean(outcomes[3].rt)
    yield bench.claim("T-maze: seconds by which their noise hastens the choice", hastened, above=0)


def _depth(settings: Settings, axes: list[Axes]) -> Iterator[Claim]:
    words, by_rule = {"L": "left", "R": "right"}, dict[str, Outcomes]()
    for rule in ("posterior", "local"):
        bench = Bench(SPIKING, settings, rule)
        by_rule[rule] = {
            depth: _trials(
                bench,
                npl.tasks.six_junction_maze(_TURNS[:depth]),
                "-".join(words[turn] for turn in _TURNS[:depth]),
                bench.trials(30, 10),
            )
            for depth in ((2, 4) if settings.quick else (2, 4, 6, 8))
        }
        _draw(axes, by_rule[rule], "Junctions", "Depth", rule)
        slowing = mean(by_rule[rule][4].rt) - mean(by_rule[rule][2].rt)
        yield bench.claim(f"{rule.capitalize()} rule: seconds added from 2 junctions to 4", slowing, above=0)
    legend(axes[1], loc="upper left")
    if not settings.quick:
        lost = _accuracy(by_rule["local"], 8) - _accuracy(by_rule["posterior"], 8)
        yield bench.claim("8 junctions: accuracy, local minus posterior rule", lost, above=0)


def _sum_of_logs(settings: Settings, axes: list[Axes]) -> Iterator[Claim]:
    """A sum of logs is a geometric mean, which undervalues a gamble with a poor outcome."""
    accuracy = {}
    for level in (SPIKING, _SUM_OF_LOGS):
        bench = Bench(level, settings)
        outcomes: Outcomes = {
            chance: _trials(
                bench, _gamble(chance), "gamble" if chance > _SURE else "sure", bench.trials(30, 10)
            )
            for chance in _GAMBLES
        }
        _draw(axes, outcomes, "Chance that the gamble pays", "Gamble against a sure 0.5", level.arithmetic)
        accuracy[level] = _accuracy(outcomes, 0.6)
    legend(axes[1])
    lost = accuracy[SPIKING] - accuracy[_SUM_OF_LOGS]
    yield bench.claim("A gamble worth 0.6 against a sure 0.5: accuracy lost to a sum of logs", lost, above=0)
    certain = _trials(bench, npl.tasks.t_maze(), "left-left", bench.trials(30, 14))
    yield bench.claim("T-maze, whose moves are certain: accuracy", proportion(certain.correct), above=0.5)


def _gamble(chance: float) -> npl.Task:
    return npl.Task.from_names(
        {"start": {"sure": "half", "gamble": {"all": chance, "none": 1 - chance}}},
        {"half": _SURE, "all": 1.0, "none": 0.0},
        start="start",
        horizon=1,
        utility="range",
    )
