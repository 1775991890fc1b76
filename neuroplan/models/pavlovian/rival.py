"""The temporal-difference model that `compare` holds against any model of dopamine cells."""

import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.models.pavlovian.builder import pavlovian_circuit
from neuroplan.models.pavlovian.temporal_difference import TemporalDifference
from neuroplan.tasks.pavlovian import Pavlovian

# Fitted to mouse VTA cells by `python -m analyses.dopamine_cells`, just as the dopamine circuit was.
FITTED_CELLS = TemporalDifference(
    gain=91.9, lag=0.0906, adaptation=0.798, adaptation_time=0.0125, channels=3, spread=1.99
)
FITTED_TASK = {"confidence": 0.624, "timing_error": 0.152, "recognition_time": 0.227, "least_worth": 0.0499}
HALF_SATURATION = 1.56
"""In multiples of the mean reward, so that it carries over to any unit."""


def fitted_rival(trials: pd.DataFrame) -> Circuit:
    """For the cues, delays and rewards of these trials."""
    task = Pavlovian.from_trials(trials, **FITTED_TASK)
    half_saturation = HALF_SATURATION * float(trials.reward[trials.reward > 0].mean())
    return pavlovian_circuit(task.replace(half_saturation=half_saturation), rival=FITTED_CELLS)
