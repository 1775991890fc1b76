"""What was chosen, how often and how fast."""

import pandas as pd

NO_DECISION = "no decision"


def choice_column(trials: pd.DataFrame) -> str:
    """The column that best says what a trial chose: the good on offer, the whole path, or the one action."""
    if "offer_a" in trials and "outcome" in trials:
        return "outcome"
    return "choices" if "choices" in trials else "choice"


def choice_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per choice, commonest first, with its `trials`, `share` and `mean_rt`. Undecided trials have a row."""
    column = choice_column(trials)
    groups = trials.reindex(columns=["rt"]).groupby(trials[column].astype(object).fillna(NO_DECISION))["rt"]
    table = pd.DataFrame(
        {"trials": groups.size(), "share": groups.size() / len(trials), "mean_rt": groups.mean()}
    )
    return table.sort_values("trials", ascending=False, kind="stable").reset_index()


def typical_trial(trials: pd.DataFrame) -> int:
    """The trial with the median response time, or the first if none has one."""
    times = trials.reindex(columns=["rt"])["rt"].dropna().sort_values(kind="stable")
    return int(times.index[len(times) // 2]) if len(times) else 0
