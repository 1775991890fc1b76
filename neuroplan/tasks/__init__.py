"""Tasks and games, and the built-in ones."""

from .bandits import bandit as bandit
from .bandits import two_step as two_step
from .choices import contingency as contingency
from .choices import graded_choice as graded_choice
from .choices import juice_choice as juice_choice
from .choices import saccade_choice as saccade_choice
from .choices import shuffled_blocks as shuffled_blocks
from .choices import two_lever as two_lever
from .conditions import under as under
from .game import Game as Game
from .games import conditioning as conditioning
from .games import limited_offer as limited_offer
from .games import variable_reward as variable_reward
from .games import variable_reward_conditions as variable_reward_conditions
from .mazes import detour as detour
from .mazes import grid_maze as grid_maze
from .mazes import maze as maze
from .mazes import six_junction_maze as six_junction_maze
from .sequential import lever_sequences as lever_sequences
from .sequential import t_maze as t_maze
from .sequential import tiger as tiger
from .settings import Learning as Learning
from .settings import Offer as Offer
from .standard import gymnasium as gymnasium
from .task import Task as Task
from .timing import Timing as Timing
