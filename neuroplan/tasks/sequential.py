"""Built-in tasks with two choices in a row."""

from neuroplan.errors import require_number
from neuroplan.tasks.task import Task


def t_maze(thirsty: bool = False, effort: float = 0.0) -> Task:
    """The two-step T-maze of Niv, Joel and Dayan (Solway and Botvinick 2012, simulation 2.1).

    The best reward lies to the left, but the better average lies to the right. `effort` is the cost of a
    barrier in the left arm, which is 2 in simulation 2.2.
    """
    cheese, water, carrots = (2, 4, 1) if thirsty else (4, 2, 3)
    barrier = 0.0 - require_number("effort", effort)
    return Task.from_names(
        {
            "S1": {"left": "S2", "right": "S3"},
            "S2": {"left": "cheese", "right": "nothing"},
            "S3": {"left": "water", "right": "carrots"},
        },
        {"S2": barrier, "cheese": cheese, "nothing": 0, "water": water, "carrots": carrots},
        start="S1",
        horizon=2,
        name="t-maze",
        paradigm="sequence",
    )


def lever_sequences(devalued: bool = False, degraded: bool = False) -> Task:
    """Left-right earns polycose, and right-left sucrose (Ostlund et al.; their simulation 2.3).

    Sucrose is worth half once it is `devalued`. Once its contingency is `degraded`, every sequence brings it.
    """
    sucrose = 0.5 if devalued else 1.0
    earned, unearned = ("both", "sucrose") if degraded else ("polycose", "nothing")
    rewards = {"nothing": 0.0, "polycose": 1.0, "sucrose": sucrose, "both": 1.0 + sucrose}
    return Task.from_names(
        {
            "S1": {"left": "S2", "right": "S3"},
            "S2": {"left": unearned, "right": earned},
            "S3": {"left": "sucrose", "right": unearned},
        },
        {outcome: rewards[outcome] for outcome in (earned, unearned, "sucrose")},
        start="S1",
        horizon=2,
        name="lever-sequences",
        paradigm="sequence",
    )
