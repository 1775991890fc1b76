"""Dopamine spikes teach noisily, and what they get wrong stays in the weights for several trials.

An agent whose weights have strayed goes on choosing alike, which would pass for stickiness. So the likelihood
infers the stray from the choices so far, by a Kalman filter with a variance for each weight.
"""

from collections.abc import Collection

import numpy as np

from neuroplan.compiling import entry_point
from neuroplan.models.planning.learning import REWARD_WEIGHTS
from neuroplan.protocol.settings import Record
from neuroplan.protocol.simulate import simulate
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.task_history import learns_rewards

from .calibration import quick_run
from .diffusion import PROBIT

_TAUGHT_AGENTS, _FEW = 512, 30


def teaching_noise(experiment: Experiment, keys: Collection[str], workers: int) -> tuple[float, ...]:
    """How far a weight misses a better and a worse reward that it should have jumped to. The mean rule has none."""
    if not learns_rewards(experiment.task) or {"reversal", "protection"} & {*keys}:
        return ()
    jumping = {"reward_rate": 1.0, "loss_rate": None, "forgetting": 0.0}
    circuit = experiment.changed({f"task.learning.{name}": each for name, each in jumping.items()}).build()
    if REWARD_WEIGHTS not in circuit.plastic:
        return ()
    # Spikes teach a little more steadily than noisy rates, and so few trials cost little.
    engine = experiment.run_arguments.get("engine", "spiking")
    twice = {"trials": 2, "runs": _TAUGHT_AGENTS, "conditions": None}
    run = quick_run(experiment, {"engine": engine, "seed": 0, "workers": workers, **twice})
    run["record"] = Record(neurons=0, bin=None, weights=True)
    trials = simulate(circuit, **run).trials
    first, second = trials[::2].reset_index(), trials[1::2].reset_index()
    reached = first["outcome"].dropna()
    learned = [second.at[row, f"weight_{state}"] for row, state in reached.items()]
    felt = experiment.task.learning.worth_of(first["reward"][reached.index].to_numpy())
    misses, lost = learned - felt, felt < experiment.task.learning.initial_reward
    return tuple(float(np.std(misses[own] if own.sum() > _FEW else misses)) for own in (~lost, lost))


@entry_point("study/fitting/diffusion.py")
def follow_strays(leads: Floats, pulls: Floats, kept: Floats, added: Floats, out: Floats) -> None:
    """Fill `out` (2, point, trial, weight), which starts at 0, with each stray's mean and variance before each trial.

    Args:
        leads: (point, trial, step) the log odds of the choice over its strongest rival, were there no stray.
        pulls: (point, trial, step, weight) what a unit of stray adds to them.
        kept: (point, trial, weight) the share of a stray that outlasts the trial.
        added: (point, trial, weight) the variance that the trial's teaching adds.
    """
    weights = range(pulls.shape[3])
    for point in range(len(leads)):
        for trial in range(leads.shape[1] - 1):
            mean, variance = out[0, point, trial + 1], out[1, point, trial + 1]
            for each in weights:
                mean[each], variance[each] = out[0, point, trial, each], out[1, point, trial, each]
            for step in range(leads.shape[2]):
                lead, pull, spread = leads[point, trial, step], pulls[point, trial, step], 1.0
                for each in weights:
                    lead += pull[each] * mean[each]
                    spread += PROBIT / 4 * pull[each] ** 2 * variance[each]
                surprise = 1 / (1 + np.exp(lead / np.sqrt(spread)))
                for each in weights:
                    gain = variance[each] * pull[each] / np.sqrt(spread)
                    mean[each] += gain * surprise
                    variance[each] -= gain**2 * surprise * (1 - surprise)
            for each in weights:
                mean[each] *= kept[point, trial, each]
                variance[each] = variance[each] * kept[point, trial, each] ** 2 + added[point, trial, each]
