"""The tables that a comparison returns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.recording.files import write_table

Parts = Iterable[tuple[str, pd.DataFrame]]
"""Rows of the tables, each part with its table's name."""


class Comparison:
    """Tidy tables. All but the choices have a `region`; `source` is "simulated" or "recorded".

    `low` and `high` bound a 95% interval, except in `firing`, where they are quartiles. The tables from `cells`
    to `choice_fits` describe the units, and are worked out when one of them is first read.

    Attributes:
        scores: Each model's held-out `score`, and the circuit's `lead` over it, paired by session.
        phase_scores: The same fits, scored within each phase of the response.
        summary: Cells, sessions, the share of `trials_used`, the `ceiling` as a
            share of single-trial variance, and the `common` share of reliable variance, which does not
            depend on the trial type and is not scored.
        fits: Each scored cell's ceiling, what each model explained of it, and its main `pool`.
        predictions: The rates of the cells that the circuit explains best, by the `level` of a variable,
            with the circuit's held-out prediction.
        mapping: If asked for, the score of each of the circuit's regions `alone`, and what it `adds` to the rest.
        transfer: If asked for, the scores of the same fits on other trials.
        geometry: Each model's correlation `r` with the cells' distances between trial types.
        cells: Each unit's class, rate and Fano factor.
        classes: The number and share of units in each class, and how many have a negative sign.
        firing: The median rate (Hz) and Fano factor.
        tuning_curves: Each class's z-scored rate, from its least (0) to its most (1) preferred `level`.
        time_courses: Each class's `slope` over time, in single-trial SDs per SD of its variable,
            and its `peak`.
        latencies: Their half-rise and peak times (s), and the last quarter of the window over the peak.
        examples: The rate in each trial type of each class's clearest unit.
        responses: For a design with several phases, the population's mean rate by trial type and time.
        phases: Its change from baseline (Hz) in each phase.
        choices: Where the paradigm has one, each session's choice curve. Choices imposed by a replay are left out.
        choice_fits: Their probit fits.
        parameters: The settings of the model's task and circuit.
        settings: The design, the seed and the data's source.
    """

    scores: pd.DataFrame
    phase_scores: pd.DataFrame
    summary: pd.DataFrame
    fits: pd.DataFrame
    predictions: pd.DataFrame
    mapping: pd.DataFrame
    transfer: pd.DataFrame
    geometry: pd.DataFrame
    parameters: pd.DataFrame
    cells: pd.DataFrame
    classes: pd.DataFrame
    firing: pd.DataFrame
    tuning_curves: pd.DataFrame
    time_courses: pd.DataFrame
    latencies: pd.DataFrame
    examples: pd.DataFrame
    responses: pd.DataFrame
    phases: pd.DataFrame
    choices: pd.DataFrame
    choice_fits: pd.DataFrame

    def __init__(self, scored: Parts, describe: Callable[[], Parts], settings: Mapping[str, Any]) -> None:
        vars(self).update(_joined(scored, _SCORED))
        self._describe, self.settings = describe, settings

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in _TABLES:
            raise AttributeError(name)
        described = _joined(self._describe(), _TABLES[len(_SCORED) :])
        vars(self).update(described)
        return described[name]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_TABLES, "settings")}

    @property
    def regions(self) -> list[str]:
        """The recorded regions that were compared."""
        return list(self.summary["region"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have rows, by name."""
        return {name: table for name in _TABLES if len(table := getattr(self, name))}

    def of_region(self, table: str, region: str) -> pd.DataFrame:
        """One region's rows of the table with this name."""
        rows: pd.DataFrame = getattr(self, table)
        return rows[rows["region"] == region] if len(rows) else rows

    def limits(self, region: str) -> list[str]:
        """What keeps the region's scores from telling the models apart, in words."""
        summary = self.summary.set_index("region").loc[region].to_dict()
        limits = []
        if summary["trials_used"] < 0.9:
            limits.append(
                f"{region}: only {summary['trials_used']:.0%} of the recorded trials are of a type that was "
                "also simulated, and all models are scored on those. A replay of the sessions covers them all."
            )
        if summary["cells"] == 1:
            limits.append(f"{region}: intervals come from resampling cells, and there is only one.")
        elif not summary["ceiling_low"] > 0:
            limits.append(
                f"{region}: the scored trials hold too little reliable signal to tell models apart."
            )
        return limits

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write each table, and the settings, as a CSV file. Earlier ones go only with `overwrite`."""
        paths = {name: Path(folder) / f"{name}.csv" for name in (*_TABLES, "settings")}
        if not overwrite and (taken := [path for path in paths.values() if path.exists()]):
            raise NeuroplanError(f"{taken[0]}: already exists; choose another folder, or ask to overwrite it")
        settings = pd.DataFrame({"setting": list(self.settings), "value": map(str, self.settings.values())})
        tables = {**self.tables, "settings": settings}
        for name, table in tables.items():
            write_table(table, paths[name], overwrite=overwrite)
        # A table that this comparison lacks must not be left to pass for one of its own.
        for name in paths.keys() - tables.keys():
            paths[name].unlink(missing_ok=True)

    def __repr__(self) -> str:
        heading = f"Held-out scores ({self.settings['design']}, {self.settings['design_from']}); 1 is the noise ceiling"
        tables = {heading: self.scores, "Mapping": self.mapping, "Transfer": self.transfer}
        text = "\n\n".join(
            f"{title}\n{table.to_string(index=False, float_format='{:z.2f}'.format, na_rep='')}"
            for title, table in tables.items()
            if len(table)
        )
        return "\n".join([text, *(limit for name in self.regions for limit in self.limits(name))])

    def _repr_html_(self) -> str:
        scores = self.scores.to_html(index=False, float_format="{:z.2f}".format, na_rep="", border=0)
        limits = "".join(f"<p>{escape(text)}</p>" for name in self.regions for text in self.limits(name))
        return f"<div><p><b>Held-out scores</b>; 1 is the noise ceiling</p>{scores}{limits}</div>"


_TABLES = tuple(Comparison.__annotations__)
_SCORED = _TABLES[: _TABLES.index("cells")]


def _joined(parts: Parts, names: Iterable[str]) -> dict[str, pd.DataFrame]:
    by_table = defaultdict(list)
    for name, rows in parts:
        by_table[name].append(rows)
    return {
        name: pd.concat(
            [rows for rows in by_table[name] if len(rows)] or by_table[name] or [pd.DataFrame()],
            ignore_index=True,
        )
        for name in names
    }
