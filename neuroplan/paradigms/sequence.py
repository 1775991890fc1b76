"""A sequence of choices, planned ahead."""

import pandas as pd

from neuroplan.errors import require_columns
from neuroplan.stats.cells.classes import Scheme
from neuroplan.stats.sessions import indicators

from .paradigm import Paradigm


def _choices(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    require_columns(trials, ["choice", "choice_2"], place)
    columns = ["choice"]
    while (column := f"choice_{len(columns) + 1}") in trials:
        columns.append(column)
    return trials[columns]


def step_variables(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    """Whether each action was taken at each step, in columns such as "step 2: left"."""
    variables = {}
    for step, (column, choices) in enumerate(_choices(trials, place).items(), start=1):
        taken = indicators(choices, place)
        # Of two actions, one is the other's mirror image.
        for name, values in list(taken.items())[len(taken) == 2 :]:
            variables[f"step {step}: {name.removeprefix(f'{column}=')}"] = values
    return pd.DataFrame(variables, trials.index)


SEQUENCE = Paradigm(
    name="sequence",
    recognises=lambda trials: {"choice", "choice_2"} <= set(trials),
    types=_choices,
    variables=step_variables,
    scheme=Scheme(name="sequence-step"),
)
