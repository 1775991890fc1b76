"""Built-in tasks with two choices in a row."""

from neuroplan.tasks.task import Task


def t_maze(thirsty: bool = False) -> Task:
    """The two-step T-maze of Niv, Joel and Dayan (Solway and Botvinick 2012, simulation 2.1).

    The best reward lies to the left, but the better average lies to the right.
    """
    cheese, water, carrots = (2, 4, 1) if thirsty else (4, 2, 3)
    return Task.from_names(
        {
            "S1": {"left": "S2", "right": "S3"},
            "S2": {"left": "cheese", "right": "nothing"},
            "S3": {"left": "water", "right": "carrots"},
        },
        {"cheese": cheese, "nothing": 0, "water": water, "carrots": carrots},
        start="S1",
        horizon=2,
        name="t-maze",
    )
