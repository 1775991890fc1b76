"""A circuit's plastic weights during a run. They are read and set through the batch, so any engine will do."""

import numpy as np
from numpy.typing import ArrayLike

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.protocol.batch import Batch
from neuroplan.tasks.parsing import Floats


class Synapses:
    """The plastic weights of a few independent subjects, with a row for each.

    In a factor, a pool stands for its mean rate since the last `mark`, weighted by the pool's own filter. So a
    pool with a short `tau` gives its present rate, and one with a long `tau` counts all its spikes alike.
    """

    def __init__(self, circuit: Circuit, rows: int) -> None:
        self._circuit, self._taus = circuit, circuit.pools.tau.to_numpy()
        self._first = {name: circuit.slot_defaults[circuit.slots[name]].ravel() for name in circuit.plastic}
        self.weights = {name: np.tile(first, (rows, 1)) for name, first in self._first.items()}
        """(row, weight) for each plastic slot."""

    def begin(self, batch: Batch) -> None:
        """Carry the weights into a new trial."""
        self._batch = batch
        self._marked_rates, self._marked_at = batch.state.traces[:, : len(self._taus)].copy(), batch.now
        for name in self.weights:
            self._apply(name)

    def mark(self, rows: Indices) -> None:
        """Leave the activity so far out of the next update."""
        self._marked_rates[rows] = self._batch.state.traces[rows, : len(self._taus)]
        self._marked_at[rows] = self._batch.now[rows]

    def seconds_since_mark(self, rows: Indices) -> Floats:
        return np.asarray(self._batch.now[rows] - self._marked_at[rows])

    def learn(self, slot: str, rows: Indices, scale: ArrayLike = 1.0) -> None:
        """Update a slot's weights on these rows. `scale`, one number or one for each row, multiplies the change."""
        plastic, batch = self._circuit.plastic[slot], self._batch
        terms, seconds = plastic.terms, self.seconds_since_mark(rows)[:, None]
        rates = np.ones((len(rows), len(self._taus) + 1))  # The last column serves the constant terms.
        fresh = -np.expm1(-np.maximum(seconds, batch.engine.tick) / self._taus)
        marked = self._marked_rates[rows].astype(np.float64)
        rates[:, :-1] = marked + (batch.state.traces[rows, : len(self._taus)] - marked) / fresh
        parts = terms.weights_given(batch.slots[rows]) * rates[:, terms.source]
        factors = np.add.reduceat(parts, plastic.factor_starts, axis=1)
        products = np.multiply.reduceat(factors, plastic.product_starts, axis=1) * np.reshape(scale, (-1, 1))
        drive = np.zeros((len(rows), len(plastic.names)))
        np.add.at(drive.T, plastic.targets, products.T)
        self.weights[slot][rows] = plastic.rule.updated(self.weights[slot][rows], drive)
        self._apply(slot)

    def forget(self) -> None:
        """Let one trial pass."""
        for name, weights in self.weights.items():
            weights += self._circuit.plastic[name].rule.forgetting * (self._first[name] - weights)

    def _apply(self, slot: str) -> None:
        self._batch.slots[:, self._circuit.slots[slot].ravel()] = self.weights[slot]
