from .psychometrics import ChoiceFit as ChoiceFit
from .psychometrics import choice_curve as choice_curve
from .psychometrics import fit_juice_choices as fit_juice_choices
from .psychometrics import fit_probit as fit_probit
from .psychometrics import juice_choice_curve as juice_choice_curve
from .psychometrics import wilson_interval as wilson_interval
