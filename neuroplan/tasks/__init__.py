"""Tasks and games, and the built-in ones."""

from .builtin.bandits import bandit as bandit
from .builtin.bandits import two_step as two_step
from .builtin.choices import contingency as contingency
from .builtin.choices import graded_choice as graded_choice
from .builtin.choices import juice_choice as juice_choice
from .builtin.choices import saccade_choice as saccade_choice
from .builtin.choices import shuffled_blocks as shuffled_blocks
from .builtin.choices import two_lever as two_lever
from .builtin.games import conditioning as conditioning
from .builtin.games import limited_offer as limited_offer
from .builtin.games import variable_reward as variable_reward
from .builtin.games import variable_reward_conditions as variable_reward_conditions
from .builtin.mazes import detour as detour
from .builtin.mazes import grid_maze as grid_maze
from .builtin.mazes import maze as maze
from .builtin.mazes import six_junction_maze as six_junction_maze
from .builtin.sequential import lever_sequences as lever_sequences
from .builtin.sequential import t_maze as t_maze
from .builtin.sequential import tiger as tiger
from .builtin.standard import gymnasium as gymnasium
from .conditions import under as under
from .game import Game as Game
from .settings import Learning as Learning
from .settings import Offer as Offer
from .task import Task as Task
from .timing import Timing as Timing
