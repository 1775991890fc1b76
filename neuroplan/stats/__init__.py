"""Statistics over recordings, simulated or recorded alike: functions that return tables.

Users find every statistic here, also those that belong to one paradigm and are written there.
"""

from typing import Any

import lazy_loader

import neuroplan

_OF_PARADIGMS = ("fit_juice_choices", "juice_choice_curve", "learned_values")
_general, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return getattr(neuroplan.paradigms, name) if name in _OF_PARADIGMS else _general(name)
