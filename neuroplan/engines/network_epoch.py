"""An epoch of a circuit, as the weights and inputs of its network."""

import numpy as np

from neuroplan.circuit.network import Network
from neuroplan.circuit.neuron import REGULARITY_INTERVALS, calibrate
from neuroplan.engines.epoch import Epoch, Plain
from neuroplan.tasks.parsing import Floats

_MOST_CORRECTION = 1.0
"""To the log of a drive. Scatter that asks for more meets the floor or the ceiling, which bound its bias."""


class Rewiring:
    """Turns epochs into their network's terms.

    A neuron hears only a sample of a pool, so its input strays from the pool's mean. A curved branch would turn
    that scatter into a bias: the mean of z^g is too high by g(g − 1)/2 times z's relative variance. Each
    branch gets a steady current that cancels this at the resting rates. It hangs on the weights, never on spikes.
    """

    def __init__(self, network: Network, dt: float) -> None:
        self._network, self._dale, self._tick = network, network.dale, 2 * dt
        self._calibration = calibrate(network.circuit.neuron, network.circuit.neurons, dt)
        self._sums = network.dale.circuit.synapses.sums(len(network.dale.circuit.branches.pool))

    def first_currents(self, rest: Floats) -> Floats:
        """(trial, projection): higher than the rates, as no spikes are on their way when a trial starts."""
        lag = max(self._network.contacts.delays.mean() - self._tick, 0)
        return np.asarray(rest[:, self._dale.circuit.synapses.source] * np.exp(lag / self._dale.tau))

    def scatter(self, rest: Floats) -> Floats:
        """(trial, projection): the variance across neurons of the current at these rates, for a weight of 1."""
        network, calibration, peak = self._network, self._calibration, self._network.circuit.neuron.peak_rate
        rates, tau = np.maximum(rest[:, self._dale.circuit.synapses.source], 1e-3), self._dale.tau
        lasting = calibration.count_variance(rates)
        in_time = (lasting + (rates - lasting) / (1 + tau * peak * rates / REGULARITY_INTERVALS)) / (
            2 * peak * tau
        )
        squares = np.square(network.contacts.patterns[:1]).sum() - 1 / network.circuit.neurons
        return np.asarray(squares * (in_time + calibration.rate_variance(rates)))

    def plain(self, epoch: Epoch, rest: Floats, scatter: Floats) -> Plain:
        dale, (weights, inputs) = self._dale, epoch.weights_and_inputs()
        branches, sources = dale.circuit.branches, dale.circuit.synapses.source
        weights = dale.weights(weights)
        inputs = np.hstack([inputs, np.tile(dale.tonic[len(epoch.circuit.scale) :], (len(inputs), 1))])
        z = inputs + (self._sums @ (weights * (rest - dale.tonic)[:, sources]).T).T
        variance = (self._sums @ (weights**2 * scatter).T).T
        gains = branches.gain * np.where(branches.modulator < 0, 1, z[:, branches.modulator])
        z = np.maximum(z, 2 * np.sqrt(variance) + 1e-30)
        shifts = np.where(branches.linear, -gains, (1 - gains) / z) * variance / 2
        effect = np.abs(shifts * gains / np.where(branches.linear, 1, z))
        shifts *= (gains != 0) / np.maximum(effect / _MOST_CORRECTION, 1)
        return Plain(weights, inputs + shifts, *epoch.scale_and_offset(dale.circuit.scale))
