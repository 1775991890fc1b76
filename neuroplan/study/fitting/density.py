"""A smooth table of simulated choices and decision times, over parameters and conditions.

A small network gives each action a mixture of log-normal times (neural likelihood estimation). It is trained
on the circuit's trials and nothing else, and knows nothing of how decisions are made.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices

Singles = NDArray[np.float32]
Layers = tuple[Singles, ...]
"""Each layer's weights, with its biases as the last row."""

_HIDDEN = (64, 48, 48)
_COMPONENTS = 3
_BATCH = 256
_LEARNING_RATE = 0.005
_LEAST_SD = 0.02
_ROOT_TWO_PI = float(np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Mixtures:
    """Arrays of (…, response, component). The weights add up to 1 over the last two axes."""

    weights: Singles
    means: Singles
    sds: Singles
    """Of the log of the time."""

    @classmethod
    def of(cls, outputs: Singles) -> "Mixtures":
        logits, means, spreads = np.split(outputs, 3, axis=-1)
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        shape = (*outputs.shape[:-1], -1, _COMPONENTS)
        return cls(weights.reshape(shape), means.reshape(shape), _LEAST_SD + np.exp(spreads).reshape(shape))

    def at(self, rows: Indices, responses: Indices) -> "Mixtures":
        """(…, trial, component), from (…, row, response, component)."""
        return Mixtures(*(each[..., rows, responses, :] for each in (self.weights, self.means, self.sds)))

    def parts(self, log_times: Singles) -> tuple[Singles, Singles]:
        """Each component's weighted density of the log time, and how many of its SDs that lies off."""
        z = (log_times[..., None] - self.means) / self.sds
        return self.weights * np.exp(-0.5 * np.minimum(z * z, 120)) / (self.sds * _ROOT_TWO_PI), z


@dataclass(frozen=True)
class Density:
    layers: Layers

    @classmethod
    def untrained(cls, inputs: int, responses: int, rng: np.random.Generator) -> "Density":
        sizes = (inputs, *_HIDDEN, 3 * responses * _COMPONENTS)
        layers = [rng.normal(0, m**-0.5, (m + 1, n)).astype(np.float32) for m, n in pairwise(sizes)]
        layers[-1][:-1] *= 0.1
        return cls(tuple(layers))

    def __call__(self, inputs: Singles) -> Mixtures:
        outputs = _activities(self.layers, inputs.reshape(-1, inputs.shape[-1]))[-1]
        return Mixtures.of(outputs.reshape(*inputs.shape[:-1], -1))

    def trained(
        self, inputs: Singles, responses: Indices, log_times: Singles, steps: int, rng: np.random.Generator
    ) -> "Density":
        """After so many steps of Adam on the log likelihood, at a rate that falls to 0."""
        layers = tuple(each.copy() for each in self.layers)
        means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
        for step in range(1, steps + 1):
            rows = rng.integers(len(inputs), size=_BATCH)
            rate = _LEARNING_RATE * min(step / 200, 1 - step / steps) * (1 - 0.99**step) ** 0.5
            slopes = _gradients(layers, inputs[rows], responses[rows], log_times[rows])
            for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                layer += rate * mean / (np.sqrt(square) + 1e-6)
        return Density(layers)


def _activities(layers: Layers, inputs: Singles) -> list[Singles]:
    activities = [inputs]
    for layer in layers:
        summed = activities[-1] @ layer[:-1] + layer[-1]
        activities.append(summed if layer is layers[-1] else np.tanh(summed))
    return activities


def _gradients(layers: Layers, inputs: Singles, responses: Indices, log_times: Singles) -> list[Singles]:
    """Of the summed log likelihood, by back-propagation."""
    *activities, outputs = _activities(layers, inputs)
    every, mixtures = np.arange(len(inputs)), Mixtures.of(outputs)
    own = mixtures.at(every, responses)
    parts, z = own.parts(log_times)
    shares = parts / (parts.sum(axis=1, keepdims=True) + 1e-37)
    slopes = np.zeros((len(inputs), 3, *mixtures.weights.shape[1:]), np.float32)
    slopes[:, 0] = -mixtures.weights
    by_output = [shares, shares * z / own.sds, shares * (z * z - 1) * (1 - _LEAST_SD / own.sds)]
    slopes[every, :, responses] += np.stack(by_output, axis=1)
    error, gradients = slopes.reshape(outputs.shape), []
    for layer, activity in zip(layers[::-1], activities[::-1], strict=True):
        gradients.append(np.vstack([activity.T @ error, error.sum(axis=0)]))
        error = error @ layer[:-1].T * (1 - activity * activity)
    return gradients[::-1]
