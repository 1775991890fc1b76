"""A few filters whose weighted sums give the latency and adaptation of any cell that a design expects."""

from math import ceil

import numpy as np
from scipy.linalg import block_diag

from neuroplan.stats.arrays import Floats
from neuroplan.stats.design import Design

_COMPONENTS = 7
_UNFILTERED = 0.15
_HISTORY = 1.5
"""Seconds before a window from which inputs still count. By then a cell has adapted to the earlier ones."""
_LONGEST_STEP = 0.05
_LEVELS = (24, 4, 4)


def input_step(design: Design) -> float:
    """The seconds between samples of a predictor. It divides the design's bin."""
    return design.bin / ceil(design.bin / _LONGEST_STEP - 1e-9)


def input_times(design: Design) -> dict[str, Floats]:
    """For each event, the centres of the samples of a predictor."""
    step = input_step(design)
    before = ceil(_HISTORY / step)
    return {
        event: bins[0]
        - design.bin / 2
        + step * (np.arange(-before, round(len(bins) * design.bin / step)) + 0.5)
        for event, bins in design.bins.items()
    }


def filter_bank(design: Design) -> Floats:
    """(bin, filter, input time): the principal components of the cells' filters.

    They are scaled so that weights of equal variance give the cells' own distribution of time courses.
    The last filter passes its input as it is, so that a cell may also follow a model exactly.
    """
    step = input_step(design)
    quantiles = (np.indices(_LEVELS).reshape(3, -1).T + 0.5) / _LEVELS
    sample = design.cells.step_responses(quantiles, np.arange(0, _HISTORY, 0.01, dtype=float))
    mixtures = np.linalg.svd(sample, full_matrices=False)[0].T[:_COMPONENTS]
    mixtures /= np.sqrt(np.mean((mixtures @ sample) ** 2, axis=1).sum())
    banks = []
    for event, times in input_times(design).items():
        # An input that changes between two samples does so at the edge between them.
        lags = np.arange(len(times))[:, None] - np.arange(len(times))
        shapes = mixtures @ design.cells.step_responses(quantiles, (np.arange(len(times)) + 0.5) * step)
        to_steps = shapes[:, lags.clip(0)] * (lags >= 0)
        to_steps[:, :, :1] = (mixtures @ design.cells.step_responses(quantiles, np.array([np.inf])))[:, None]
        to_samples = np.concatenate([-np.diff(to_steps, axis=2, append=0), [_UNFILTERED * (lags == 0)]])
        bins, per_bin = len(design.bins[event]), round(design.bin / step)
        banks.append(
            to_samples[:, -bins * per_bin :].reshape(len(to_samples), bins, per_bin, -1).mean(axis=2)
        )
    return np.stack([block_diag(*each) for each in zip(*banks, strict=True)], axis=1)
