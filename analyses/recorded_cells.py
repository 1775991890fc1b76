"""Score the circuit and its rivals on held-out trials of recorded OFC, striatal, DLPFC and dopamine cells."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from analyses.framework import data_command
from neuroplan.errors import require_name
from neuroplan.stats.prediction.scoring import CIRCUIT, SHUFFLED, VARIABLES
from neuroplan.tasks.games import variable_reward_conditions

CIRCUITS = {"default": "default circuit", "cortex": "cortex preset", "tuned": "tuned on other sessions"}
_UNTIL = 1.3
_BIN = 0.05
_UNITS = 260
_CEILING, _COMMON = "ceiling, of single-trial variance", "reliable variance not tied to type"


def _juice_circuit(session: npl.Recording | None, **arguments: Any) -> npl.Circuit:
    """Given a session, the juices are worth what its choices say, as they are to the rivals."""
    task = npl.tasks.juice_choice()
    if session is not None:
        task = npl.tasks.juice_choice(npl.paradigms.fit_juice_choices(session.trials).relative_value)
    return npl.planning_circuit(task, **arguments)


def _two_step_circuit(_: npl.Recording | None, **arguments: Any) -> npl.Circuit:
    learning = {name: arguments.pop(name) for name in ("forgetting", "reward_rate") if name in arguments}
    return npl.planning_circuit(npl.tasks.two_step().replace(learning=learning), **arguments)


def _dopamine_circuit(_: npl.Recording | None, **arguments: Any) -> npl.Circuit:
    cells = {name: arguments.pop(name) for name in ("autoinhibition", "clearance") if name in arguments}
    return npl.inference_circuit(npl.tasks.variable_reward(**arguments), dopamine=npl.Dopamine(**cells))


@dataclass(frozen=True)
class Study:
    """A set of recordings, and the circuit for its task."""

    data: str
    build: Callable[..., npl.Circuit]
    grid: Mapping[str, Sequence[float]]
    """The settings that tuning chooses among."""
    circuits: Sequence[str] = tuple(CIRCUITS)


_TWO_STEP = Study(
    "two-step",
    _two_step_circuit,
    {"forgetting": (0.02, 0.3, 0.6), "reward_rate": (0.5, 0.9), "adaptation": (0, 0.65)},
)
STUDIES = {
    "OFC": Study(
        "ofc-juice-choice", _juice_circuit, {"adaptation": (0, 0.5, 0.65, 0.8), "gain": (1.5, 3, 6)}
    ),
    "striatum": _TWO_STEP,
    "DLPFC": _TWO_STEP,
    "VTA": Study(
        "dopamine-variable-reward",
        _dopamine_circuit,
        {"utility": (3, 6), "half_saturation": (2, 5, 15), "autoinhibition": (3, 6), "clearance": (0.1, 0.4)},
        circuits=("default", "tuned"),
    ),
}


class Region:
    """One region's recorded cells, and the circuits that are held against them."""

    def __init__(
        self, name: str, data: Path | None = None, seed: int = 0, workers: int | None = None
    ) -> None:
        require_name("region", name, STUDIES)
        self.name, self._study, self._seed = name, STUDIES[name], seed
        self._options: dict[str, Any] = {"seed": seed, "workers": workers}
        sessions = npl.datasets.load(self._study.data, data)
        self._sessions = [each.select(region=name) for each in sessions if name in set(each.units["region"])]
        units = pd.concat(each.units for each in self._sessions)
        self._units = units.query("author_label != 'untuned'").index if "author_label" in units else None

    def comparison(self, circuit: str = "default", *, spikes: bool = True) -> npl.Comparison:
        """The circuit's replays are scored. With `spikes`, the units of a run of the first are described too."""
        require_name("circuit", circuit, self._study.circuits, self.name)
        if circuit == "tuned":
            chosen: Any = self.tuned_settings.to_dict("index")
            built = [self._study.build(each, **chosen[each.metadata["session"]]) for each in self._sessions]
        else:
            arguments = npl.presets.CORTEX if circuit == "cortex" else {}
            built = [self._study.build(None, **arguments)] * len(self._sessions)
        runs = self._replays(built)
        return self._compare([*runs, self._spiking(built[0])] if spikes else runs)

    @cached_property
    def tuned_settings(self) -> pd.DataFrame:
        """For each session, the setting on the grid that best explains the cells of all other sessions."""
        grid = pd.DataFrame(product(*self._study.grid.values()), columns=list(self._study.grid))
        candidates = {
            f"setting {number}": self._candidate(setting) for number, setting in grid.to_dict("index").items()
        }
        fits = self._compare(next(iter(candidates.values())), rivals=candidates).fits
        names = [each.metadata["session"] for each in self._sessions]
        own = fits.groupby("session")[list(candidates)].sum().reindex(names, fill_value=0)
        return grid.iloc[best_elsewhere(own)].set_axis(own.index)

    def _candidate(self, setting: Mapping[Any, float]) -> list[npl.Recording]:
        first = self._study.build(None, **setting)
        if isinstance(first.task, npl.Game):
            # Nothing is learned or drawn, so one trial of each kind says as much as all the sessions.
            kinds = self._conditions().drop_duplicates()
            return [npl.simulate(first, len(kinds), conditions=kinds, **self._rates_only())]
        return self._replays([self._study.build(each, **setting) for each in self._sessions])

    def _replays(self, circuits: Sequence[npl.Circuit]) -> list[npl.Recording]:
        return [
            npl.replay(circuit, session, until=_UNTIL, **self._rates_only(number))
            for number, (circuit, session) in enumerate(zip(circuits, self._sessions, strict=True))
        ]

    def _rates_only(self, number: int = 0) -> dict[str, Any]:
        record = npl.Record(neurons=0, bin=_BIN, regions=[self.name])
        return self._options | {"engine": "rate", "record": record, "seed": self._seed + number}

    def _spiking(self, circuit: npl.Circuit) -> npl.Recording:
        """A run as long as a usual session. A game is shown the recorded cues and rewards."""
        trials = int(np.median([len(each.trials) for each in self._sessions]))
        conditions = self._conditions()[:trials] if isinstance(circuit.task, npl.Game) else None
        units = min(max(_UNITS // (circuit.pools["region"] == self.name).sum(), 1), circuit.neurons)
        record = npl.Record(neurons=int(units), regions=[self.name])
        return npl.simulate(circuit, trials, conditions=conditions, record=record, **self._options)

    def _conditions(self) -> pd.DataFrame:
        return variable_reward_conditions(
            pd.concat([each.trials for each in self._sessions], ignore_index=True)
        )

    def _compare(self, runs: Sequence[npl.Recording], **options: Any) -> npl.Comparison:
        return npl.compare(
            runs, self._sessions, region=self.name, units=self._units, seed=self._seed, **options
        )


def best_elsewhere(explained: pd.DataFrame) -> list[int]:
    """For each row, the column with the largest sum over the other rows."""
    return list((explained.sum() - explained).to_numpy().argmax(axis=1))


def comparison(region: str, circuit: str = "default", **options: Any) -> npl.Comparison:
    """One region's comparison, for the "default", "cortex" or "tuned" circuit. The options are `Region`'s."""
    return Region(region, **options).comparison(circuit)


def run(args: argparse.Namespace) -> str:
    results, notes = {}, []
    for name, study in STUDIES.items():
        region = Region(name, args.data, args.seed, args.workers)
        for circuit in study.circuits:
            print(f"{name}, {CIRCUITS[circuit]}", file=sys.stderr)
            # A learner's trials run one after another, which is slow in the preset's large pools.
            spikes = circuit == "default" or (name, circuit) == ("OFC", "cortex")
            result = results[name, circuit] = region.comparison(circuit, spikes=spikes)
            folder = args.out / f"{name}-{circuit}"
            result.save(folder / "tables", overwrite=True)
            npl.plots.save_report(result, folder / "report.html", overwrite=True)
            npl.plots.save_figure(npl.plots.comparison(result), folder / "comparison.png", overwrite=True)
        chosen = region.tuned_settings
        chosen.to_csv(args.out / f"{name}-tuned" / "settings.csv")
        counts = chosen.apply(lambda row: ", ".join(f"{key} {value:g}" for key, value in row.items()), axis=1)
        notes += [
            f"- {name}: {text} ({count} of {len(chosen)} sessions)"
            for text, count in counts.value_counts().items()
        ]
    return "\n".join([_table(results), "Settings chosen:", *notes, ""])


def _table(results: Mapping[tuple[str, str], npl.Comparison]) -> str:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    headings = {}
    for (region, circuit), result in results.items():
        scores, summary = result.scores.set_index("model"), result.summary.iloc[0]
        cells[f"**{CIRCUITS[circuit]}**"][region] = _interval(scores.loc[CIRCUIT], "score", "")
        for rival in (SHUFFLED, VARIABLES):
            cells[f"{circuit} less {rival}"][region] = _interval(scores.loc[rival], "lead", "lead_")
        if circuit == "default":
            headings[region] = f"{region}, {summary['cells']} cells"
            for rival in scores.index.drop(CIRCUIT):
                cells[rival][region] = _interval(scores.loc[rival], "score", "")
            cells[_CEILING][region] = _interval(summary, "ceiling", "ceiling_", ".1%")
            cells[_COMMON][region] = f"{summary['common']:.0%}"
    order = sorted(cells, key=lambda name: (name in (_CEILING, _COMMON), " less " in name, name[0] != "*"))
    rows = [[name, *(cells[name].get(region, "") for region in headings)] for name in order]
    return data_command.markdown([["", *headings.values()], *rows])


def _interval(row: Any, name: str, prefix: str, form: str = "z.2f") -> str:
    value, low, high = (f"{row[each]:{form}}" for each in (name, f"{prefix}low", f"{prefix}high"))
    return f"{value} ({low}, {high})"


if __name__ == "__main__":
    sys.exit(data_command.main(run, "recorded_cells", __doc__))
