"""What a comparison looks at: the event, the windows, the trial types and the task variables."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.recording import Recording
from neuroplan.recording.binning import window_edges

from .classes import SCHEMES
from .psychometrics import Floats, require_columns
from .sessions import Window, numeric_variables, usual_window
from .variables import (
    juice_variables,
    prediction_errors,
    previous_reward,
    reward_variables,
    step_variables,
    value_variables,
)

FromTrials = Callable[[pd.DataFrame, str], pd.DataFrame]

_MOST_LEVELS = 15
_MOST_BINS = 200


@dataclass(frozen=True, kw_only=True)
class Design:
    """The layout of a comparison. `types` and `variables` take a table of trials and its name."""

    name: str
    types: FromTrials
    variables: FromTrials
    scheme: str | None = None
    event: str = "onset"
    window: Window = (-0.2, 1.2)
    bin: float = 0.1
    phases: Mapping[str, Window] = field(default_factory=lambda: {"response": (0.1, 0.6)})
    rivals: Mapping[str, Any] = field(default_factory=dict)

    @property
    def times(self) -> Floats:
        """The centres of the bins."""
        return np.round(window_edges(self.window, self.bin)[:-1] + self.bin / 2, 9)

    @property
    def span(self) -> Window:
        """From the start of the first phase to the end of the last."""
        starts, stops = zip(*self.phases.values(), strict=True)
        return min(starts), max(stops)

    @property
    def display_bin(self) -> float:
        """The bin of time courses, which are means over many units and so can be finer."""
        return self.bin if len(self.times) == 1 else min(self.bin, 0.05)

    def bins_in(self, window: Window) -> NDArray[np.bool_]:
        """Which bins have their centre in `window`."""
        return (self.times >= window[0]) & (self.times < window[1])


def trial_types(table: pd.DataFrame) -> pd.Series:
    """A name for each trial's type, such as "offer_a 1, offer_b 3, outcome B"; missing if any part is."""
    complete = table.dropna()
    parts = [[f"{column} {text}" for text in _levels(values)] for column, values in complete.items()]
    return pd.Series(map(", ".join, zip(*parts, strict=True)), complete.index, object).reindex(table.index)


def choose_design(
    recording: Recording,
    *,
    types: str | Sequence[str] | None = None,
    variables: str | Sequence[str] | None = None,
    **given: Any,
) -> Design:
    """The design that suits the recording's trial columns, with whatever the user gave in its place."""
    settings = {name: value for name, value in given.items() if value is not None}
    design = _usual_design(recording.trials)
    if "scheme" in settings:
        require_name("scheme", settings["scheme"], SCHEMES)
        settings["variables"] = SCHEMES[settings["scheme"]].variables
    if types is not None:
        settings["types"] = partial(_columns, _listed(types, "types"))
    if variables is not None:
        if "scheme" in settings:
            raise NeuroplanError("compare: a scheme has variables of its own; give `scheme` or `variables`")
        settings |= {
            "variables": partial(_numbers, _listed(variables, "variables")),
            "scheme": None,
            "name": "custom",
        }
        settings.setdefault("types", partial(_columns, _listed(variables, "variables")))
    if design is None:
        if "types" not in settings:
            columns = ", ".join(repr(name) for name in recording.trials if not str(name).endswith("_time"))
            raise NeuroplanError(
                "compare: these trials are not those of a known task, so name the columns that make a "
                f"trial type with `types`; there are {columns or 'none but times'}"
            )
        own = partial(_numbers, _listed(types or (), "types")) if types else settings["variables"]
        design = Design(name="custom", types=settings["types"], variables=own)
    design = replace(design, **settings)
    if recording.binned is not None:
        only = usual_window(recording, design.event) if given.get("window") is None else design.window
        design = replace(design, window=only, bin=only[1] - only[0], phases={"response": only})
    elif (
        "phases" not in settings
        and not design.window[0] <= design.span[0] < design.span[1] <= design.window[1]
    ):
        design = replace(design, phases={"response": design.window})
    return _checked(design)


def _usual_design(trials: pd.DataFrame) -> Design | None:
    columns = set(trials)
    if {"offer_a", "offer_b", "outcome"} <= columns:
        types = partial(_columns, ["offer_a", "offer_b", "outcome"])
        return Design(name="juice choice", types=types, variables=juice_variables, scheme="economic")
    if {"cued", "reward"} <= columns:
        return Design(
            name="conditioning",
            types=partial(_columns, ["cued", "reward"]),
            variables=reward_variables,
            scheme="dopamine",
            event="outcome",
            window=(-0.2, 1.0),
            phases={"detection": (0.0, 0.2), "value": (0.2, 0.6)},
            rivals={"temporal difference": prediction_errors},
        )
    learning = {"choice", "reward"} <= columns and ("choice_2" not in columns or "transition" in columns)
    if learning and trials["choice"].nunique() == 2:
        return Design(
            name="learning",
            types=_learning_types,
            variables=value_variables,
            scheme="action-value",
            rivals={"previous reward": previous_reward},
        )
    if {"choice", "choice_2"} <= columns:
        steps = [name for name in map(str, trials) if re.fullmatch(r"choice(_\d+)?", name)]
        return Design(
            name="sequence", types=partial(_columns, steps), variables=step_variables, scheme="sequence-step"
        )
    return None


def _checked(design: Design) -> Design:
    if len(design.times) > _MOST_BINS:
        raise NeuroplanError(f"compare: {len(design.times):,} bins are over the limit of {_MOST_BINS}")
    if not design.phases:
        raise NeuroplanError("compare: `phases` must name at least one window")
    for name, phase in design.phases.items():
        if not design.bins_in(tuple(window_edges(phase))).any():
            raise NeuroplanError(
                f"compare: phase {name!r} {phase} holds no bin of the window {design.window}"
            )
    return design


def _learning_types(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    chosen = value_variables(trials, place)["chosen value"]
    return previous_reward(trials, place).assign(choice=trials["choice"], chosen_value=_thirds(chosen))


def _levels(values: pd.Series) -> pd.Series:
    """Values as text. A quantity with many values is cut into thirds."""
    if pd.api.types.is_bool_dtype(values) or not pd.api.types.is_numeric_dtype(values.infer_objects()):
        return values.astype(str)
    if values.nunique() > max(_MOST_LEVELS, len(values) / 8):
        return _thirds(values)
    return values.map("{:.6g}".format)


def _thirds(values: pd.Series) -> pd.Series:
    return pd.cut(values.rank(pct=True), [0, 1 / 3, 2 / 3, 1], labels=["low", "middle", "high"]).astype(
        object
    )


def _listed(columns: str | Sequence[str], name: str) -> list[str]:
    if not len(columns):
        raise NeuroplanError(f"compare: `{name}` must name at least one trial column")
    return [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))


def _columns(columns: Sequence[str], trials: pd.DataFrame, place: str) -> pd.DataFrame:
    require_columns(trials, columns, place)
    return trials[list(columns)]


def _numbers(columns: Sequence[str], trials: pd.DataFrame, place: str) -> pd.DataFrame:
    return numeric_variables(trials, columns, place)
