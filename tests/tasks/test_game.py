import itertools

import numpy as np
import pytest

from neuroplan import Game, NeuroplanError

SWAP = [np.eye(2), np.eye(2)[::-1]]


def make(**changes):
    arguments = {"A": np.eye(2), "B": SWAP, "C": [0.2, 0.8], "D": [1, 0], "steps": 3}
    return Game.from_arrays(**arguments | {"states": ["in", "out"], "actions": ["stay", "go"]} | changes)


def test_omitted_policies_are_all_action_sequences():
    assert make().policies.tolist() == [list(each) for each in itertools.product(range(2), repeat=3)]


def test_policies_go_by_name_and_set_the_steps():
    game = make(steps=None, policies=[["go", "stay"], ["stay", "stay"]])
    assert game.policies.tolist() == [[1, 0], [0, 0]]
    assert game.transitions.shape == (2, 2, 2, 2)
    assert game.observations == game.states


def test_a_game_keeps_its_own_read_only_arrays():
    likelihood, policies = np.eye(2), np.zeros((1, 3), np.intp)
    game = make(A=likelihood, policies=policies)
    likelihood[0, 0] = policies[0, 0] = 9
    assert (game.likelihood[0, 0], game.policies[0, 0]) == (1, 0)
    with pytest.raises(ValueError, match="read-only"):
        game.preferences[0] = 1


def test_new_transitions_are_checked_and_leave_the_old_game_alone():
    game = make()
    assert game.with_transitions(np.full((2, 2, 2), 0.5)).transitions[2, 1, 0, 0] == 0.5
    assert game.transitions[2, 1, 0, 0] == 0
    with pytest.raises(NeuroplanError, match="sums to 2"):
        game.with_transitions(np.ones((2, 2, 2)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": [[1, 0], [0, 0.9]]}, r"A at state 'out' sums to 0\.9, not 1"),
        ({"A": [[1, 0], [0]]}, "A must be an array of numbers"),
        ({"B": [SWAP, SWAP, [np.eye(2), np.ones((2, 2))]]}, "B at step 2, action 'go', state 'in' sums to 2"),
        (
            {"B": [np.eye(2), [[1, 1.5], [0, -0.5]]]},
            "B at action 'go', state 'out' gives 'out' a probability",
        ),
        ({"B": [np.eye(3)] * 2}, r"B has shape \(2, 3, 3\)"),
        ({"B": np.eye(2)}, "B must be indexed"),
        ({"C": [np.nan, 1]}, "C: the value for 'in' is NaN"),
        ({"C": [1, 4]}, "C sums to 5, not 1"),
        ({"D": [1]}, "D must have one number for each of 2 states"),
        ({"policies": [[0, 2, 0]]}, r"policies\[0, 1\] is 2, but actions are numbered from 0 to 1"),
        ({"policies": [[0, 0.5, 0]]}, r"policies\[0, 1\] is 0\.5"),
        ({"policies": [["stay", "goo", "go"]]}, "did you mean 'go'"),
        ({"policies": [[0, 0]]}, "3 in steps and 2 in policies"),
        ({"policies": []}, "policies must be indexed"),
        ({"steps": None}, "give steps"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 17}, r"2\^17 policies, over the limit of 100,000"),
        ({"steps": 5000}, r"2\^5000 policies"),
        ({"states": ["in", "in"]}, "'in' is used 2 times"),
        ({"actions": ["stay"]}, "1 action names for 2"),
        ({"start": "out"}, "D gives no probability"),
        ({"start": -1}, "no state -1"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(NeuroplanError, match=message):
        make(**changes)


def test_names_stay_text_in_a_notebook():
    page = make(states=["<i>in", "out"], actions=["<i>", "go"], name="<i>")._repr_html_()
    assert "<i>" not in page
    assert "&lt;i&gt;in" in page
