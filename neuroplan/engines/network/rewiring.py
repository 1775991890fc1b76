"""An epoch of a circuit, as the weights and inputs of its network."""

from typing import NamedTuple

import numpy as np

from neuroplan.circuit.form import summing
from neuroplan.circuit.network import Network
from neuroplan.circuit.neuron import REGULARITY_INTERVALS, calibrate
from neuroplan.engines.epoch import Epoch
from neuroplan.tasks.parsing import Floats

_MOST_CORRECTION = 1.0
"""By a linear branch, to the log of a drive. Scatter that asks for more meets the ceiling, which bounds its bias."""


class Rewired(NamedTuple):
    """The fields of `Plain`, for the projections, branches and pools of a network, and one more."""

    weights: Floats
    inputs: Floats
    scale: Floats
    offset: Floats
    bends: Floats
    """With a bend b, a branch takes the logarithm of z · (1 + b / (z² + 4|b|)) in place of z."""


class Rest(NamedTuple):
    rates: Floats
    """(trial, pool), with the relays."""
    scatter: Floats
    """(trial, projection): the variance that a current of weight 1 has beyond that of the pool it stands for."""


class Rewiring:
    """Turns epochs into their network's terms.

    A neuron hears only a sample of a pool, so its input strays from the pool's mean. A curved branch would turn
    that scatter into a bias: the mean of z^g is too high by g(g − 1)/2 times z's relative variance. So each
    branch's curve is bent a little the other way. The bend hangs on the weights and the resting rates alone.
    """

    def __init__(self, network: Network, dt: float) -> None:
        self._network, self._dale, self._tick = network, network.dale, 2 * dt
        self._calibration = calibrate(network.circuit.neuron, network.circuit.neurons, dt)
        self._sources = network.dale.circuit.synapses.source
        self._sums = summing(network.dale.circuit.synapses.branch, len(network.dale.circuit.branches.pool))

    def rest(self, traces: Floats) -> Rest:
        """From the starting rates of the circuit's own pools."""
        circuit, tau, rates = self._dale.circuit, self._dale.tau, self._dale.rates(traces)
        heard = np.maximum(rates[:, self._sources], 1e-3)
        in_time = self._variance_in_time(heard, tau)
        sampled = np.square(self._network.contacts.patterns[:1]).sum() - 1 / circuit.neurons
        # The noise that a whole relay pool shares is new as well.
        shared = (self._sources >= len(self._network.circuit.pools)) * in_time
        # A steep branch's slow synapses take out some of the noise that its source has as a pool.
        is_steep = np.abs(circuit.branches.gain[circuit.synapses.branch]) > 1
        usual_tau = np.where(is_steep, circuit.pools.tau.to_numpy()[self._sources], tau)
        shared += in_time - self._variance_in_time(heard, usual_tau)
        own = sampled * (in_time + self._calibration.rate_variance(heard))
        return Rest(rates, own + shared / circuit.neurons)

    def _variance_in_time(self, rates: Floats, tau: Floats) -> Floats:
        """Of one neuron's spikes, filtered."""
        spikes_per_tau = tau * self._dale.circuit.neuron.peak_rate
        lasting = self._calibration.count_variance(rates)
        regularity = 1 + rates * spikes_per_tau / REGULARITY_INTERVALS
        return (lasting + (rates - lasting) / regularity) / (2 * spikes_per_tau)

    def first_currents(self, rest: Rest) -> Floats:
        """(trial, projection): higher than the rates, as no spikes are on their way when a trial starts."""
        lag = max(self._network.contacts.delays.mean() - self._tick, 0)
        return np.asarray(rest.rates[:, self._sources] * np.exp(lag / self._dale.tau))

    def rewired(self, epoch: Epoch, rest: Rest) -> Rewired:
        dale, branches = self._dale, self._dale.circuit.branches
        weights, inputs = epoch.weights_and_inputs()
        weights = dale.weights(weights)
        # A relay's input is lifted over the floor of a branch, and its drive lowered again, so that it can be silent.
        relays, floor = slice(len(epoch.circuit.scale), None), dale.circuit.floor
        inputs = np.hstack([inputs, np.tile(dale.tonic[relays] + floor, (len(inputs), 1))])
        scale, offset = epoch.scale_and_offset(dale.circuit.scale)
        offset[:, relays] -= floor * scale[:, relays]
        resting = inputs + (self._sums @ (weights * (rest.rates - dale.tonic)[:, self._sources]).T).T
        gains = branches.gain * np.where(branches.modulator < 0, 1, resting[:, branches.modulator])
        half_variance = (self._sums @ (weights**2 * rest.scatter).T).T / 2
        excess = np.maximum(gains**2 * half_variance / _MOST_CORRECTION, 1)
        inputs -= branches.linear * gains * half_variance / excess
        bends = (~branches.linear & (gains != 0)) * (1 - gains) * half_variance
        return Rewired(weights, inputs, scale, offset, bends)
