"""Built-in tasks with several choices in a row."""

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


def tiger(listening_cost: float = 1.0, accuracy: float = 0.85, endless: bool = False) -> Task:
    """The tiger problem of Kaelbling, Littman and Cassandra. One door hides a tiger (−100), the other a prize (10).

    Listening has a cost, and tells the tiger's side with this accuracy. Opening a door ends the trial. If the task is
    `endless` the tiger hides again instead, and rewards are discounted by 0.95.
    """
    cost, right = (
        require_number("listening_cost", listening_cost, above=0),
        require_number("accuracy", accuracy, least=0.5, most=1),
    )
    sides, either = ("left", "right"), {"tiger left": 0.5, "tiger right": 0.5}
    after = either if endless else {"done": 1.0}
    moves = {state: {"listen": {state: 1.0}, "left": after, "right": after} for state in either}
    rewards = {
        f"tiger {side}": {"listen": -cost} | {door: -100.0 if door == side else 10.0 for door in sides}
        for side in sides
    }
    return Task.from_names(
        moves | ({} if endless else {"done": {}}),
        rewards,
        start=either,
        discount=0.95 if endless else 1,
        observations={
            "listen": {
                f"tiger {side}": {f"growl {heard}": right if heard == side else 1 - right for heard in sides}
                for side in sides
            }
        },
        name="tiger",
    )
