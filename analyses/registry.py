"""The list of analyses, in the order of the scorecard."""

from importlib import import_module

from analyses.claims import Result, Settings
from neuroplan.errors import require_name

ANALYSES: dict[str, str] = {
    # Solway and Botvinick (2012)
    "binary_choice": "1.1 Binary choice",
    "random_utility": "1.2 Random utility",
    "devaluation": "1.3 Devaluation",
    "contingency": "1.4 Contingency degradation",
    "optimism": "Optimism",
    "t_maze": "2.1 T-maze",
    "deadline": "Deadlines",
    "effort": "2.2 Effort",
    "sequences": "2.3 Sequences",
    "detour": "Detour",
    "six_junctions": "Six-junction maze",
    "latent_learning": "Latent learning",
    "noisy_network": "Noisy network",
    "offer_value": "3.1 Offer value",
    "chosen_value": "3.1 Chosen value",
    "action_value": "3.2 Action value",
    "parallel_plan": "3.3 Three-step maze",
    "integration": "3.4 Evidence integration",
    "step_coding": "Step coding",
    "lesions": "Lesions",
    "stimulation": "Striatal stimulation",
    "approximations": "What the approximations cost",
    # Friston et al. (2014), and dopamine
    "limited_offer": "The limited offer",
    "acceptance": "When offers are accepted",
    "phasic_dopamine": "Phasic dopamine",
    "reward_transfer": "Transfer from reward to cue",
    "unexplained_dopamine": "What precision and temporal differences leave unexplained",
    "exploration": "Exploration",
    "optimistic_perception": "Dopamine in perception and action",
    "dopamine_levels": "Dopamine in planning",
    "stay_pattern": "Two-step task",
    "reversals": "Bandit reversals",
}
"""Each module's name, and its heading."""


def run(name: str, settings: Settings | None = None) -> Result:
    require_name("analysis", name, ANALYSES)
    result: Result = import_module(f"analyses.{name}").run(settings or Settings())
    return result
