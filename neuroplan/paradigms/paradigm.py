"""A paradigm: what to analyse in one kind of experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.stats.cells.classes import Scheme
from neuroplan.stats.design import Design, FromTrials
from neuroplan.stats.psychometrics import ChoiceFit
from neuroplan.stats.sessions import Window, numeric_variables


@dataclass(frozen=True, kw_only=True)
class Paradigm(Design):
    """A `Design`, with the way to recognise its trials and to sum up its choices.

    Attributes:
        recognises: Whether a table of trials that declares no paradigm is of this one.
        rival_circuits: For some of the `rivals`, a function from the trials to a circuit. It takes the formula's
            place wherever the trials can be replayed.
        choice_curve: The share of choices at each level of the evidence, as `stats.choice_curve` gives it.
        choice_fit: The probit of that curve, given the trials and a `place` to name in messages.
        session_settings: By path, the settings of an experiment that one session's trials and name can give.
    """

    recognises: Callable[[pd.DataFrame], bool] = lambda trials: False
    rival_circuits: Mapping[str, Callable[[pd.DataFrame], Circuit]] = field(default_factory=dict)
    choice_curve: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    choice_fit: Callable[..., ChoiceFit] | None = None
    session_settings: Mapping[str, Callable[[pd.DataFrame, str], float]] = field(default_factory=dict)

    def amended(
        self,
        *,
        types: str | Sequence[str] | None = None,
        variables: str | Sequence[str] | None = None,
        event: str | None = None,
        window: Window | None = None,
        bin: float | None = None,
        phases: Mapping[str, Window] | None = None,
    ) -> Paradigm:
        """A copy with whatever is given in place of the paradigm's own. See `compare` for the arguments."""
        given = {"event": event, "window": window, "bin": bin, "phases": phases}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if variables is not None:
            own = Scheme(windows=[(self.event, self.span)])
            changes |= {
                "name": "custom",
                "variables": numbers(variables, "variables"),
                "regressors": None,
                "scheme": own,
            }
        if (columns := variables if types is None else types) is not None:
            changes |= {"types": named_columns(columns), "shade_by": None, "split_by": None}
        if event is not None or window is not None:
            changes["later_windows"] = {}
        if phases is None and window and not window[0] <= self.span[0] < self.span[1] <= window[1]:
            changes["phases"] = {"response": window}
        changed = replace(self, **changes)
        if "event" in changes or "phases" in changes:
            changed = replace(
                changed, scheme=replace(changed.scheme, windows=[(changed.event, changed.span)])
            )
        return changed


def named_columns(columns: str | Sequence[str], argument: str = "types") -> FromTrials:
    """These trial columns, as they are."""
    return partial(_columns, _listed(columns, argument))


def numbers(columns: str | Sequence[str], argument: str) -> FromTrials:
    """These trial columns, with names coded as numbers."""
    listed = _listed(columns, argument)
    return lambda trials, place: numeric_variables(trials, listed, place)


def _listed(columns: str | Sequence[str], argument: str) -> list[str]:
    if not len(columns):
        raise NeuroplanError(f"compare: `{argument}` must name at least one trial column")
    return [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))


def _columns(columns: Sequence[str], trials: pd.DataFrame, place: str) -> pd.DataFrame:
    require_columns(trials, columns, place)
    return trials[list(columns)]
