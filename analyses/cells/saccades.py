"""The task of simulation 3.2, which the action-value, lesion and stimulation analyses share."""

import pandas as pd

from analyses.framework.bench import Bench
from analyses.framework.course import Course, at_choice


def described(trials: pd.DataFrame) -> pd.DataFrame:
    """With each target's ρ as `left` and `right`, and `chose_left`."""
    renamed = trials.rename(columns={f"reward_{side} target": side for side in ("left", "right")})
    return renamed.assign(chose_left=trials.choice == "left")


def with_left_unit(bench: Bench, course: Course) -> pd.DataFrame:
    """The trials, with the last `activity` of the striatal unit that prefers left."""
    activity = at_choice(course.read("action value", action="left"), bench.bins_in_a_tenth)
    return described(course.trials).assign(activity=activity.to_numpy())
