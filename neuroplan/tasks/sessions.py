"""Where one table of trials holds several sessions, in each of which a learner starts afresh."""

import numpy as np
import pandas as pd


def session_columns(trials: pd.DataFrame) -> list[str]:
    """A `day` or `date` that changes on most rows is a time stamp, and names no session."""
    days = [name for name in ("day", "date") if name in trials and trials[name].nunique() <= len(trials) / 2]
    return [*trials.columns.intersection(["subject", "session", "run"]), *days]


def session_numbers(trials: pd.DataFrame) -> pd.Series[int]:
    """A number for each trial, which those of one session share."""
    return trials.groupby(
        session_columns(trials) or np.zeros(len(trials)), dropna=False, observed=True
    ).ngroup()
