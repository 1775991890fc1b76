"""The Padoa-Schioppa lab's classification of cells recorded during choices between two juices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.stats.arrays import Floats, anova, group_moments, ratio
from neuroplan.stats.cells.classes import Rates, Scheme, Variables
from neuroplan.stats.cells.nulls import correlation_p

_SCREEN_LEVEL = 0.01
_SLOPE_LEVEL = 0.05


def _economic_classes(rates: Rates, variables: Variables, screen: bool = True) -> pd.DataFrame:
    """`strength` is the R² summed over the windows, and `p` the smallest of their ANOVAs'."""
    sessions = [_evidence(each, variables[name].to_numpy(float)) for name, each in rates.items()]
    summed, p = map(np.hstack, zip(*sessions, strict=True))
    names = next(iter(variables.values())).columns
    negative, best = np.divmod(summed.argmax(axis=0), len(names))
    tuned = (summed.max(axis=0) > 0) & ((p < _SCREEN_LEVEL) | (not screen))
    variable = pd.Series(names[best]).where(tuned)
    return pd.DataFrame(
        {
            "label": variable.replace(["offer A", "offer B"], "offer value"),
            "variable": variable,
            "sign": (1 - 2 * negative) * tuned,
            "strength": summed.max(axis=0),
            "p": p,
        }
    )


def _evidence(windows: Sequence[Floats], variables: Floats) -> tuple[Floats, Floats]:
    """In one session: the (sign × variable, unit) sums of R², and each unit's smallest p."""
    # The variables follow from the offer and the choice, and tell them all apart.
    known = np.isfinite(variables).all(axis=1)
    values, types = np.unique(variables[known], axis=0, return_inverse=True)
    moments = group_moments(types, np.hstack(windows)[known], len(values))
    r, slope_p = _correlations(values, np.nan_to_num(moments.means), moments.counts >= 2)
    explained = np.where((slope_p < _SLOPE_LEVEL) & np.array([r > 0, r < 0]), r**2, 0)
    shape = len(windows), windows[0].shape[1]
    return explained.reshape(-1, *shape).sum(axis=1), np.fmin.reduce(anova(moments, 3).reshape(shape))


def _correlations(values: Floats, means: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """(variable, unit) r and p between the types' values and each unit's means, over its kept types."""
    count = kept.sum(axis=0)
    centred = (means - ratio((means * kept).sum(axis=0), count)) * kept
    spread = (values**2).T @ kept - ratio((values.T @ kept) ** 2, count)
    scale = spread * (centred**2).sum(axis=0)
    r = ratio(values.T @ centred, np.sqrt(np.where(scale > 1e-12, scale, 0)))
    return r, correlation_p(r, np.maximum(count - 2.0, 0))


ECONOMIC = Scheme(
    name="economic",
    labels=("offer value", "chosen value", "chosen juice"),
    windows=(("onset", (0.1, 0.6)), ("onset", (0.6, 1.1)), ("outcome", (-0.4, 0.1)), ("outcome", (0.1, 0.6))),
    test=_economic_classes,
)
