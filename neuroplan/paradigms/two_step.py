"""The two-step task: a choice that leads, by chance, to one of two further choices, and then a reward."""

from dataclasses import replace

import pandas as pd

from neuroplan.circuit.cells import CellVariety
from neuroplan.stats.sessions import numeric_variables

from .learning import LEARNING, value_variables

_TRACE_RATES = (0.6, 0.2)


def _regressors(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    """All that the animal knows or does, each from the event at which it comes about."""
    values = value_variables(trials, place)
    reward = numeric_variables(trials, ["reward"], place)["reward"]
    second = trials["state_2"].astype(object) + trials["choice_2"].astype(object)
    # What the picture that is chosen second has paid so far.
    expected = reward.groupby(second).transform(lambda paid: paid.ewm(alpha=0.7).mean().shift())
    history = pd.DataFrame(
        {f"reward trace {rate}": reward.ewm(alpha=rate).mean().shift() for rate in _TRACE_RATES}
    )
    history["previous reward"] = reward.shift()
    known = trials.assign(second_picture=second, level=reward.astype(str))

    def coded(*columns: str) -> pd.DataFrame:
        present = [column for column in columns if column in known]
        named = known[present].astype({side: str for side in present if side.startswith("side")})
        return numeric_variables(named, present, place)

    seen = "transition" if "transition_time" in trials else "state_2"
    by_event: dict[str, list[pd.DataFrame | pd.Series]] = {
        "start": [history, coded("choice").shift().add_prefix("previous ")],
        "onset": [
            history,
            values[["state value", "policy", "chosen value"]],
            coded("choice", "side", "forced"),
        ],
        "choice": [coded("side")],
        seen: [coded("state_2", "transition"), expected.rename("second value"), history.iloc[:, :1]],
        "state_2": [
            coded("state_2", "second_picture", "side_2", "forced_2"),
            expected.rename("second value"),
        ],
        "choice_2": [coded("side_2")],
        "outcome": [coded("reward", "level"), expected.rename("second value"), history.iloc[:, :1]],
    }
    return pd.concat(
        {event: pd.concat(parts, axis=1).add_suffix(f" at {event}") for event, parts in by_event.items()},
        axis=1,
    )


TWO_STEP = replace(
    LEARNING,
    name="two-step",
    recognises=lambda trials: (
        {"transition", "state_2_time", "choice_2_time", "outcome_time"} <= set(trials)
        and LEARNING.recognises(trials)
    ),
    regressors=_regressors,
    window=(-0.2, 0.6),
    later_windows={"choice": (0.1, 1.1), "state_2": (0.0, 1.0), "outcome": (0.0, 1.0)},
    cells=CellVariety(latency=0.3, latency_spread=0.8, adaptation=(0.4, 1.1)),
)
