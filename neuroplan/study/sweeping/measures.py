"""What a sweep keeps of each run, as a table that is the same whether it was just made or was stored."""

import json
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.recording.recording import Recording

Measure = Callable[[Recording], pd.DataFrame | pd.Series | Mapping[str, Any] | float]


def summary(recording: Recording) -> dict[str, Any]:
    """The share of trials that began with each action or stayed undecided at any step, and mean times and rewards."""
    trials = recording.trials.reindex(columns=["choice", "rt", "reward", "decided"])
    actions = (recording.metadata["task"] or {}).get("actions", ())
    shares = {f"p_{action}": (trials.choice == action).mean() for action in actions}
    means = {"rt_mean": trials.rt.mean(), "rt_sd": trials.rt.std(), "reward_mean": trials.reward.mean()}
    undecided = trials.choice.isna() | trials.decided.eq(False)
    return {"trials": len(trials), **shares, "undecided": undecided.mean(), **means}


def every_trial(recording: Recording) -> pd.DataFrame:
    return recording.trials.reset_index()


MEASURES: dict[str, Measure] = {"summary": summary, "trials": every_trial}


def tidy(result: object) -> pd.DataFrame:
    """A measure's result with its labels as columns."""
    if isinstance(result, pd.Series):
        by_name = result.index.names == [None] and result.index.inferred_type == "string"
        result = result.to_dict() if by_name else result.to_frame(result.name or "value")
    if np.isscalar(result):
        result = {"value": result}
    if isinstance(result, Mapping):
        result = pd.DataFrame([dict(result)])
    if not isinstance(result, pd.DataFrame):
        raise NeuroplanError(f"the measure must return a table, a mapping or a number, not {result!r:.60}")
    names = ["_".join(map(str, each)).strip("_") if isinstance(each, tuple) else str(each) for each in result]
    table = result.set_axis(
        [f"{name}_value" if name in result.index.names else name for name in names], axis=1
    )
    only_positions = table.index.names == [None] and table.index.inferred_type == "integer"
    table = table.reset_index(drop=only_positions)
    if not table.columns.is_unique:
        raise NeuroplanError(
            f"the measure gave two columns named {table.columns[table.columns.duplicated()][0]!r}"
        )
    return table


def packed(table: pd.DataFrame) -> bytes:
    """The table as Parquet. A column there has one type, so that of mixed values goes as JSON."""
    labels = [name for name in table if table[name].dtype.name.startswith(("category", "interval"))]
    table = table.astype(dict.fromkeys(labels, object))
    mixed = [
        name
        for name in table
        if pd.api.types.infer_dtype(table[name]) != "string" and table[name].dtype == object
    ]
    table = table.assign(
        **{str(name): [json.dumps(each, default=_plain) for each in table[name]] for name in mixed}
    )
    table.attrs = {"json": mixed}
    return table.to_parquet()


def unpacked(content: bytes) -> pd.DataFrame:
    table = pd.read_parquet(BytesIO(content))
    return table.assign(**{name: table[name].map(json.loads) for name in table.attrs.pop("json", ())})


def _plain(value: Any) -> Any:
    return None if value is pd.NA else value.tolist() if hasattr(value, "tolist") else str(value)
