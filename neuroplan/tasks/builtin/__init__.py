"""The built-in tasks and games, as the command line and model files spell them."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from neuroplan.tasks.builtin import bandits, choices, games, mazes, sequential, standard
from neuroplan.tasks.game import Game
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.task import Task

_MAKERS: tuple[Callable[..., Task | Game | Pavlovian], ...] = (
    choices.two_lever,
    choices.juice_choice,
    choices.graded_choice,
    choices.saccade_choice,
    choices.contingency,
    sequential.t_maze,
    sequential.lever_sequences,
    sequential.tiger,
    standard.gymnasium,
    mazes.maze,
    mazes.grid_maze,
    mazes.detour,
    mazes.six_junction_maze,
    bandits.bandit,
    bandits.two_step,
    games.limited_offer,
    games.conditioning,
    games.variable_reward,
    Pavlovian,
)
BUILT_IN: Mapping[str, Callable[..., Task | Game | Pavlovian]] = MappingProxyType(
    {maker.__name__.lower().replace("_", "-"): maker for maker in _MAKERS}
)
