"""Compile a Pavlovian task into value pools and dopamine cells.

The wait after a cue is a chain of states, each of which ends in a reward with some hazard h or else leads to the
next. As in planning, the weights are those transition probabilities, and pools compute the values:

    V(state) = h · (the worth of the cue's rewards) + (1 − h) · V(next state)

The values of cues that are shown together add up.
"""

from dataclasses import asdict

import numpy as np

from neuroplan.circuit.arithmetic import DEFAULT_SUBUNITS
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.plasticity import Plasticity
from neuroplan.circuit.wiring import DEFAULT_NEURONS, Branch, Pool, Sum, Wiring, total
from neuroplan.errors import NeuroplanError, require_defaults, require_number, require_type
from neuroplan.models.dopamine import Dopamine, Midbrain
from neuroplan.models.pavlovian.agent import CUE_WEIGHTS, WAITING_STATES, PavlovianAgent
from neuroplan.models.pavlovian.temporal_difference import TemporalDifference
from neuroplan.tasks.pavlovian import Cue, Pavlovian
from neuroplan.tasks.settings import amended

_VALUE_SYNAPSE = 0.05
_LEARNER_NEURONS = 400
_CHOSEN_VALUE = Pool("chosen value")
_RESTING_VALUE = 0.2
"""The drive of the chosen-value pool when nothing is expected. From silence, its neurons would answer late."""


def pavlovian_circuit(
    task: Pavlovian,
    *,
    dopamine: Dopamine | None = None,
    utility: float = 8.0,
    latency: float = 0.05,
    rival: TemporalDifference | None = None,
    neurons: int | None = None,
    neuron: Neuron | None = None,
    arithmetic: str = "multiplicative",
    subunits: int = DEFAULT_SUBUNITS,
) -> Circuit:
    """OFC value pools and VTA and SN dopamine cells for a conditioning task.

    Args:
        dopamine: the dopamine cells' resting rate and dynamics.
        utility: the log preference for a reward of full worth. Precision is 1 / (1 + utility · (1 − value)).
        latency: seconds that each cue and reward takes to reach the circuit.
        rival: cells that signal a temporal-difference error of the same values, in place of the dopamine circuit.
        neurons: per pool. By default 100, or 400 for a learner, whose weights sum the noise of every wait.
        neuron: the membrane's settings.
        arithmetic: "multiplicative", or "log-dendrite" with `subunits` per branch.
        subunits: per branch, in "log-dendrite" arithmetic.
    """
    require_type("pavlovian_circuit", task, Pavlovian)
    if arithmetic == "sum-of-logs":
        raise NeuroplanError("a Pavlovian circuit takes 'multiplicative' or 'log-dendrite' arithmetic")
    if rival is not None and (dopamine is not None or task.learning):
        raise NeuroplanError(
            "the rival takes the place of the dopamine circuit: give it no `dopamine` or learning"
        )
    utility = require_number("utility", utility, above=0, most=20)
    wiring, neuron = Wiring(), amended(Neuron(), neuron or {}, "neuron")
    settings = amended(Dopamine(), dopamine or {}, "dopamine")
    require_defaults(settings, ["cost_weight"], "in a Pavlovian circuit `utility` takes its place")
    midbrain = Midbrain(settings, neuron, 1 + utility)

    _add_values(wiring, task, midbrain)
    if rival is None:
        value = _CHOSEN_VALUE - _RESTING_VALUE
        # The floor keeps precision finite when a compound promises more than any reward could give.
        cost = Branch(1 - value * utility / (1 + utility), floor=0.75 / (1 + utility))
        midbrain.wire(wiring, cost, 1.0, sweeps=False, teaches=task.learning is not None)
    else:
        rival = amended(TemporalDifference(), rival, "rival")
        rival.wire(wiring, _CHOSEN_VALUE, neuron)
    return wiring.compile(
        neurons=(_LEARNER_NEURONS if task.learning else DEFAULT_NEURONS) if neurons is None else neurons,
        neuron=neuron,
        arithmetic=arithmetic,
        subunits=subunits,
        task=task,
        agent=PavlovianAgent,
        parameters={
            "dopamine": None if rival else asdict(settings),
            "rival": rival and asdict(rival),
            "utility": utility,
            "latency": require_number("latency", latency, least=0, most=1),
        },
    )


def _add_values(wiring: Wiring, task: Pavlovian, midbrain: Midbrain) -> None:
    shown = wiring.slot("shown", np.zeros(len(task.cues)))
    waiting = wiring.slot("waiting", np.zeros((len(task.cues), WAITING_STATES)))
    rewarded, worth = wiring.slot("rewarded", 0.0)[()], wiring.slot("worth", 0.0)[()]
    offers = {size: Pool("offer value", state=f"reward {size:.12g}") for size in task.sizes.tolist()}
    for pool, value in zip(offers.values(), task.worth(task.sizes), strict=True):
        wiring.define(pool, "OFC", float(value), tau=_VALUE_SYNAPSE)

    def mean_offer(*cues: Cue) -> Sum:
        """What a reward after one of these cues is worth, given that it comes."""
        outcomes = [each for cue in cues for each in cue.outcomes().items()]
        rewarded = sum(chance for _, chance in outcomes)
        return total(chance / rewarded * offers[size] for size, chance in outcomes)

    seen = [Pool("cue", state=name) for name in task.cues]
    if task.learning:
        promises = [(1.0, each) for each in _learned_worth(wiring, task, seen, midbrain)]
    else:
        promises = [(sum(cue.outcomes().values()), mean_offer(cue)) for cue in task.cues.values()]
    expectations = []
    for number, (name, (chance, promised)) in enumerate(zip(task.cues, promises, strict=True)):
        wiring.define(seen[number], "MTL", shown[number], tau=task.recognition_time)
        if chance:
            values = _add_waiting_values(wiring, name, min(chance, 1) * task.confidence, promised)
            present = total(waiting[number, state] * value for state, value in enumerate(values))
            expectations.append(Pool("expected value", state=name))
            wiring.define(expectations[-1], "OFC", seen[number], present)

    # A reward is noticed before its size is. Until then it counts as an average one.
    received = Pool("outcome value")
    wiring.next_stage()
    wiring.define(
        received, "OFC", worth + (1 - rewarded) * mean_offer(*task.kinds), tau=task.recognition_time
    )
    wiring.define(
        _CHOSEN_VALUE, "OFC", _RESTING_VALUE + rewarded * received + (1 - rewarded) * total(expectations)
    )


def _add_waiting_values(wiring: Wiring, cue: str, chance: float, promised: Sum) -> list[Pool]:
    values, later = [Pool("waiting value", state, cue) for state in range(WAITING_STATES)], Sum()
    for state in reversed(range(WAITING_STATES)):
        hazard = chance / (WAITING_STATES - chance * state)
        wiring.next_stage()
        wiring.define(values[state], "OFC", hazard * promised + (1 - hazard) * later, tau=_VALUE_SYNAPSE)
        later = values[state]
    return values


def _learned_worth(wiring: Wiring, task: Pavlovian, cues: list[Pool], midbrain: Midbrain) -> list[Sum]:
    """Each cue's weight is a share of the largest reward's worth. It grows by the cue's activity times dopamine."""
    assert task.learning is not None
    learning, largest = task.learning, float(task.worth(task.sizes)[-1])
    first = task.worth(np.full(len(cues), float(learning.initial_reward))) / largest
    rule = Plasticity(learning.reward_rate, learning.loss_rate, learning.forgetting, least=0)
    weights = wiring.plastic(CUE_WEIGHTS, first, rule, names=list(task.cues))
    for number, cue in enumerate(cues):
        wiring.learn(weights[number], cue, midbrain.teaching() / largest)
    return [largest * weights[number] for number in range(len(cues))]
