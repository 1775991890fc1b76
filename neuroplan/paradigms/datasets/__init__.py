"""Other labs' public recordings. Each loader gives a list of `Recording`s, one per session."""

from .bandit import striatum_bandit
from .dopamine import dopamine_variable_reward
from .food import food_choice
from .ofc import ofc_juice_choice
from .registry import SETS, DataSet, download, find, load
from .twostep import two_step

__all__ = [
    "SETS",
    "DataSet",
    "dopamine_variable_reward",
    "download",
    "find",
    "food_choice",
    "load",
    "ofc_juice_choice",
    "striatum_bandit",
    "two_step",
]
