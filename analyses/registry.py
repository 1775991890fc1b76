"""The list of analyses, in the order of the scorecard."""

from importlib import import_module

from analyses.framework.claims import Result, Settings
from neuroplan.errors import require_name

_HEADINGS = {
    # Solway and Botvinick (2012)
    "behaviour.binary_choice": "1.1 Binary choice",
    "behaviour.random_utility": "1.2 Random utility",
    "behaviour.devaluation": "1.3 Devaluation",
    "behaviour.contingency": "1.4 Contingency degradation",
    "behaviour.optimism": "Optimism",
    "behaviour.t_maze": "2.1 T-maze",
    "behaviour.deadline": "Deadlines",
    "behaviour.effort": "2.2 Effort",
    "behaviour.sequences": "2.3 Sequences",
    "behaviour.detour": "Detour",
    "behaviour.six_junctions": "Six-junction maze",
    "behaviour.latent_learning": "Latent learning",
    "behaviour.noisy_network": "Noisy network",
    "cells.offer_value": "3.1 Offer value",
    "cells.chosen_value": "3.1 Chosen value",
    "cells.action_value": "3.2 Action value",
    "cells.parallel_plan": "3.3 Three-step maze",
    "cells.integration": "3.4 Evidence integration",
    "cells.step_coding": "Step coding",
    "cells.lesions": "Lesions",
    "cells.stimulation": "Striatal stimulation",
    "behaviour.approximations": "What the approximations cost",
    # Friston et al. (2014), and dopamine
    "dopamine.limited_offer": "The limited offer",
    "dopamine.acceptance": "When offers are accepted",
    "dopamine.conditioned_precision": "Precision in a conditioning game",
    "dopamine.phasic_dopamine": "Phasic dopamine",
    "dopamine.reward_transfer": "Transfer from reward to cue",
    "dopamine.blocking": "Blocking, and unblocking by stimulation",
    "dopamine.teaching": "What dopamine teaches the planning circuit",
    "dopamine.self_stimulation": "Self-stimulation, clamps and silencing in a learner",
    "dopamine.unexplained_dopamine": "What the dopamine circuit leaves unexplained",
    "dopamine.exploration": "Exploration",
    "dopamine.optimistic_perception": "Dopamine in perception and action",
    "dopamine.dopamine_levels": "Dopamine in planning",
    "behaviour.stay_pattern": "Two-step task",
    "behaviour.reversals": "Bandit reversals",
}
_MODULES = {module.rpartition(".")[2]: module for module in _HEADINGS}
ANALYSES = {name: _HEADINGS[module] for name, module in _MODULES.items()}
"""Each analysis's name, and its heading."""


def run(name: str, settings: Settings | None = None) -> Result:
    require_name("analysis", name, ANALYSES)
    result: Result = import_module(f"analyses.{_MODULES[name]}").run(settings or Settings())
    return result
