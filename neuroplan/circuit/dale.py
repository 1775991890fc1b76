"""Dale's law: all of a neuron's synapses excite, or all inhibit.

A synapse's effect has the sign of its weight times its branch's gain. Where a pool must have an effect of
the other sign than its own, it acts through a relay. An excitatory pool drives interneurons that copy its rate.
A striatal pool inhibits tonically active pallidal neurons, which then inhibit the target less.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.circuit.form import TERMINALS, Branches, Circuit, Indices, Terms
from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats

PALLIDUM = "pallidum"
_KIND_OF_REGION = {"striatum": "inhibitory", PALLIDUM: "inhibitory"} | dict.fromkeys(
    ("VTA", "SN", TERMINALS), "modulatory"
)
_PALLIDAL_RATE = MOST_DRIVE
"""With a silent striatum. No striatal rate can then silence the pallidum and go unheard."""
_RELAY_SYNAPSE = 0.005
"""The seconds over which a relay filters its input."""
_RELAY_LAG = 0.0075
"""The seconds that a relay adds to a path. Its synapses are that much quicker than its source's, or a pool that is
both factor and divisor would arrive at two times, and a strong loop through it would oscillate."""
_QUICKEST_RELAY = 0.01
"""But they are not made quicker than this, as that would let too much noise through."""
_TAU_PER_GAIN, _SLOWEST_FOR_GAIN = 0.0025, 0.02
"""A steep branch has synapses at least this slow, in seconds. With quick ones, the delays of axons and relays would
let it lock its pool into an oscillation at the neurons' firing rate."""
_SHARE_TAU_PER_GAIN, _SLOWEST_FOR_A_SHARE = 0.004, 0.06
"""The same where a pool with a steep branch is both factor and divisor. It swings faster than a relay can follow, so
quick synapses would pass the swings on in its share, and a loop through that would oscillate."""
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Dale:
    """A circuit rewired so that every pool obeys Dale's law."""

    circuit: Circuit
    """The original pools and branches, and then the relays'. Its pools have `kind` and `is_relay`. Each of its
    synapses is a projection, from one pool to one branch, with the weight that it has when every slot is 1."""
    relayed: Indices
    """The pool that each relay stands for."""
    tonic: Floats
    """Each pool's rate when it signals 0. A steady current in its targets cancels that much of its input."""
    tau: Floats
    """Of each projection, in seconds."""
    _net_weights: sparse.csr_array
    """(projection, original synapse): sums the synapses that join the same pool and branch."""
    _is_alone: np.typing.NDArray[np.bool_]
    """Whether no projection of the other sign joins them."""

    def rates(self, original: Floats) -> Floats:
        """(..., pool): the original pools' rates, and then those of the relays that follow them."""
        tonic, heard = self.tonic[original.shape[-1] :], original[..., self.relayed]
        return np.concatenate([original, np.where(tonic > 0, np.maximum(tonic - heard, 0), heard)], axis=-1)

    def weights(self, original: Floats) -> Floats:
        """(trial, projection), from the weights of the original synapses."""
        own = self.circuit.synapses.weight
        strengths = (self._net_weights @ original.T).T
        if (reversed_ := np.flatnonzero((strengths < -_ROUNDING).any(axis=0) & self._is_alone)).size:
            target = self.circuit.branches.pool[self.circuit.synapses.branch[reversed_[0]]]
            raise NeuroplanError(
                f"a slot has reversed the sign of a synapse onto {self.circuit.pools.index[target]!r}, which Dale's "
                "law forbids on the network engine; write the weight as the difference of two slots"
            )
        first_relay = len(own) - len(self.relayed)
        strengths[:, first_relay:] = 1
        return np.asarray(np.maximum(strengths, 0) * np.sign(own))


def _open_weights(terms: Terms, circuit: Circuit) -> Floats:
    """With every slot at 1, or at −1 if its default is negative."""
    return np.asarray(terms.weights_given(np.where(circuit.slot_defaults < 0, -1.0, 1.0)[None])[0])


def effect_signs(circuit: Circuit) -> Floats:
    """Whether more input to each branch raises the drive or lowers it. A modulator counts as raising it."""
    branches = circuit.branches
    typical = np.zeros(len(branches.pool) + 1)
    for terms, rate in ((circuit.synapses, 0.5), (circuit.inputs, 1.0)):
        np.add.at(typical, terms.branch, rate * _open_weights(terms, circuit))
    return np.where((branches.gain < 0) != (typical[branches.modulator] < 0), -1.0, 1.0)


@lru_cache(maxsize=2)
def obeying_dale(circuit: Circuit) -> Dale:
    synapses, count = circuit.synapses, len(circuit.pools)
    kinds = circuit.pools.region.map(_KIND_OF_REGION).fillna("excitatory").to_numpy(object)
    weights = _open_weights(synapses, circuit)
    # A pool that both raises and lowers a branch's input gets a projection for each sign.
    pairs, pair_of = np.unique(synapses.branch * count + synapses.source, return_inverse=True)
    keys, projection_of = np.unique(2 * pair_of + (weights > 0), return_inverse=True)
    pair, signs = keys // 2, 2.0 * (keys % 2) - 1
    branch, origin = np.divmod(pairs[pair], count)
    by_pair = sparse.csr_array(
        (np.ones(len(weights)), (pair_of, np.arange(len(weights)))), (len(pairs), len(weights))
    )

    excites = signs * effect_signs(circuit)[branch] > 0
    needs_relay = np.where(excites, kinds[origin] == "inhibitory", kinds[origin] == "excitatory")
    relayed = np.unique(origin[needs_relay])
    is_pallidal = kinds[relayed] == "inhibitory"
    relays, relay_branches = (
        count + np.arange(len(relayed)),
        len(circuit.branches.pool) + np.arange(len(relayed)),
    )
    strengths = np.bincount(projection_of, weights, len(keys)) * np.where(needs_relay & excites, -1, 1)
    sources = np.where(needs_relay, count + np.searchsorted(relayed, origin), origin)

    ones = np.ones(len(relayed))
    rewired = replace(
        circuit,
        pools=pd.concat(
            [circuit.pools.assign(kind=kinds, is_relay=False), _relay_pools(circuit, relayed, is_pallidal)]
        ),
        branches=Branches._make(
            np.append(own, more).astype(own.dtype)
            for own, more in zip(circuit.branches, (relays, ones, 0 * ones, 0 * ones, -ones), strict=True)
        ),
        synapses=Terms(
            np.append(branch, relay_branches),
            np.append(sources, relayed),
            np.append(strengths, np.where(is_pallidal, -1.0, 1.0)),
            np.zeros((len(keys) + len(relayed), 2), dtype=np.intp),
        ),
    )
    least_tau = np.maximum(
        np.minimum(_TAU_PER_GAIN * np.abs(circuit.branches.gain[branch]), _SLOWEST_FOR_GAIN),
        _tau_for_shares(circuit, branch, origin) - _RELAY_LAG * needs_relay,
    )
    net_weights = sparse.vstack(
        [sparse.diags_array(signs) @ by_pair[pair], sparse.csr_array((len(relayed), len(weights)))],
        format="csr",
    )
    return Dale(
        rewired,
        relayed,
        np.append(np.zeros(count), _PALLIDAL_RATE * is_pallidal),
        np.append(
            np.maximum(rewired.pools.tau.to_numpy(np.float64)[sources], least_tau), _RELAY_SYNAPSE * ones
        ),
        net_weights,
        np.append(np.bincount(pair)[pair] == 1, ones < 0),
    )


def _tau_for_shares(circuit: Circuit, branch: Indices, origin: Indices) -> Floats:
    """For each projection, or 0 if no pool on its branch is both factor and divisor of the target."""
    branches, steepest = circuit.branches, np.zeros(len(circuit.pools))
    np.maximum.at(steepest, branches.pool, np.abs(branches.gain) * ~branches.linear)
    target, gain = branches.pool[branch], branches.gain[branch]
    pairs = target * len(steepest) + origin
    is_both = np.isin(pairs, np.intersect1d(pairs[gain > 0], pairs[gain < 0])) & (target != origin)
    is_share = np.isin(branch, branch[is_both])
    return np.where(is_share, np.minimum(_SHARE_TAU_PER_GAIN * steepest[origin], _SLOWEST_FOR_A_SHARE), 0)


def _relay_pools(
    circuit: Circuit, relayed: Indices, is_pallidal: np.typing.NDArray[np.bool_]
) -> pd.DataFrame:
    pools, role = circuit.pools.iloc[relayed], np.where(is_pallidal, "pallidal relay of ", "interneuron of ")
    return pools.assign(
        region=np.where(is_pallidal, PALLIDUM, pools.region),
        label=role + pools.label.to_numpy(str),
        tau=np.maximum(pools.tau - _RELAY_LAG, np.minimum(pools.tau, _QUICKEST_RELAY)),
        scale=1.0,
        kind="inhibitory",
        is_relay=True,
    ).set_axis(pd.Index(role + pools.index.to_numpy(str), name="pool"))
