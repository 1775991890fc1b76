from . import datasets as datasets
from .classes import classify as classify
from .juice import fit_juice_choices as fit_juice_choices
from .juice import juice_choice_curve as juice_choice_curve
from .learning import learned_values as learned_values
from .paradigm import Paradigm as Paradigm
from .registry import PARADIGMS as PARADIGMS
from .registry import paradigm_of as paradigm_of
