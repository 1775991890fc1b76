"""`classify`: sort units into the classes that the literature uses."""

from dataclasses import replace
from inspect import signature
from typing import Any

import pandas as pd

from neuroplan.errors import require_name
from neuroplan.stats.cells.classes import require_tested
from neuroplan.stats.sessions import Recordings, Window, sessions_with_units, usual_window

from .paradigm import Paradigm
from .registry import PARADIGMS


def with_scheme(scheme: str) -> Paradigm:
    """The first paradigm whose classes have this name."""
    known = [each for each in PARADIGMS.values() if each.scheme.name]
    return known[require_name("scheme", scheme, [each.scheme.name for each in known])]


def classify(
    recordings: Recordings,
    scheme: str = "economic",
    *,
    event: str | None = None,
    window: Window | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A `label` and a `sign` (0 if "untuned") for each unit, and the `variable` that earned them.

    - "economic": offer value, chosen value or chosen juice (+1 prefers A), in four windows around the
      offer and the juice. `screen=False` leaves out the ANOVA that a unit must first pass, and
      `relative_value` replaces the one fitted to each session's choices.
    - "action-value": action value, state value, policy, chosen value or choice, whichever explains most.
      `values` names two columns of action values; see `paradigms.learning.value_variables` for the default.
    - "sequence-step": "step 1", "step 2"…, by the step whose action explains most.
    - "dopamine": prediction error (reward and its expectation pull opposite ways), reward or expectation.
      `expectation` names the column that holds it, by default the mean reward after the trial's cue.

    The last three take `null` and `fdr`, as `tuning` does. `event` and `window` replace the scheme's own.
    The table also holds each unit's `session` and `region`, the `strength` of its tuning (R², summed over
    the windows) and `p`.
    """
    paradigm = with_scheme(scheme)
    chosen, sessions = paradigm.scheme, sessions_with_units(recordings, "classify")
    of_test = list(signature(chosen.test).parameters)[2:]
    for option in options:
        known = [*of_test, *list(signature(paradigm.variables).parameters)[2:]]
        require_name("option", option, known, f"scheme {scheme!r}")
    testing = {name: options.pop(name) for name in of_test if name in options}
    variables = {name: paradigm.variables(each.trials, name, **options) for name, each in sessions.items()}
    if event is not None or window is not None or len(chosen.windows) == 1:
        event = event or chosen.windows[0][0]
        window = window or usual_window(next(iter(sessions.values())), event, chosen.windows[0][1])
        chosen = replace(chosen, windows=[(event, window)])
    return require_tested(chosen.classifier(sessions)(variables, **testing))
