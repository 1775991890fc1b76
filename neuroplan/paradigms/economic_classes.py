"""The Padoa-Schioppa lab's classification of cells recorded during choices between two juices."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.recording import Recording
from neuroplan.stats.arrays import Floats, anova, group_sums, ratio
from neuroplan.stats.cells.classes import UNTUNED, Scheme, Sessions, Variables, Windows
from neuroplan.stats.cells.nulls import t_test_p
from neuroplan.stats.sessions import window_rates

_WINDOWS = (("onset", (0.1, 0.6)), ("onset", (0.6, 1.1)), ("outcome", (-0.4, 0.1)), ("outcome", (0.1, 0.6)))

_SCREEN_LEVEL = 0.01
_SLOPE_LEVEL = 0.05


def _economic_classes(
    sessions: Sessions, variables: Variables, windows: Windows, screen: bool = True
) -> pd.DataFrame:
    table = pd.concat(
        _best_variables(each, variables[name], windows, screen) for name, each in sessions.items()
    )
    labels = table["variable"].astype(object).replace({"offer A": "offer value", "offer B": "offer value"})
    return table.assign(label=labels.where(labels.notna(), UNTUNED))


def _best_variables(
    recording: Recording, variables: pd.DataFrame, windows: Windows, screen: bool
) -> pd.DataFrame:
    """Each unit's `variable` (missing if none), `sign`, summed R² (`strength`) and smallest ANOVA `p`."""
    # The variables follow from the offer and the choice, and tell them all apart.
    by_type = variables.groupby(list(variables))
    types = by_type.ngroup().fillna(-1).to_numpy().astype(np.intp)
    type_values = by_type.size().index.to_frame().to_numpy(float)
    summed = np.zeros((2, variables.shape[1], len(recording.units)))
    p = np.full(len(recording.units), np.nan)
    # A run that ends at the choice delivers no juice.
    for event, window in (
        windows[:2] if windows is _WINDOWS and "outcome" not in recording.events else windows
    ):
        rates = window_rates(recording, event, window)
        counts, sums = group_sums(types, rates, len(type_values))
        p = np.fmin(p, anova(types, rates, len(type_values), 3))
        r, slope_p = _correlations(type_values, ratio(sums, counts), counts >= 2)
        summed += np.where((slope_p < _SLOPE_LEVEL) & np.array([r > 0, r < 0]), r**2, 0)
    flat = summed.reshape(-1, len(p))
    negative, best = np.divmod(flat.argmax(axis=0), variables.shape[1])
    tuned = (flat.max(axis=0) > 0) & ((p < _SCREEN_LEVEL) | (not screen))
    return pd.DataFrame(
        {
            "variable": pd.Series(variables.columns[best]).where(tuned),
            "sign": (1 - 2 * negative) * tuned,
            "strength": flat.max(axis=0),
            "p": p,
        }
    )


def _correlations(values: Floats, means: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """(variable, unit) r and p between the types' values and each unit's means, over its kept types."""
    count = kept.sum(axis=0)
    centred = (means - ratio((means * kept).sum(axis=0), count)) * kept
    spread = (values**2).T @ kept - ratio((values.T @ kept) ** 2, count)
    scale = spread * (centred**2).sum(axis=0)
    r = ratio(values.T @ centred, np.sqrt(np.where(scale > 1e-12, scale, 0)))
    freedom = np.maximum(count - 2, 0)
    return r, t_test_p(r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-15)), freedom)


ECONOMIC = Scheme(
    name="economic",
    labels=("offer value", "chosen value", "chosen juice"),
    windows=_WINDOWS,
    test=_economic_classes,
)
