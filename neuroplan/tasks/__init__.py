from neuroplan.tasks.bandits import bandit, two_step
from neuroplan.tasks.choices import (
    contingency,
    graded_choice,
    juice_choice,
    saccade_choice,
    shuffled_blocks,
    two_lever,
)
from neuroplan.tasks.conditions import under
from neuroplan.tasks.mazes import detour, grid_maze, maze, six_junction_maze
from neuroplan.tasks.sequential import lever_sequences, t_maze
from neuroplan.tasks.settings import Learning, Offer, Timing
from neuroplan.tasks.task import Task

from .game import Game as Game
from .games import conditioning as conditioning
from .games import limited_offer as limited_offer
from .games import variable_reward as variable_reward
from .games import variable_reward_conditions as variable_reward_conditions
