from .cells.classes import class_counts as class_counts
from .cells.regression import tuning as tuning
from .psychometrics import ChoiceFit as ChoiceFit
from .psychometrics import choice_curve as choice_curve
from .psychometrics import fit_probit as fit_probit
from .psychometrics import wilson_interval as wilson_interval
