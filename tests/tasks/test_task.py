import numpy as np
import pytest
from scipy import sparse

import neuroplan as npl
from neuroplan import NeuroplanError, Task

MOVES = {"S1": {"left": "S2", "right": {"S2": 0.25, "end": 0.75}}, "S2": {"left": "end"}}


def named(moves=MOVES, rewards=None, **options):
    return Task.from_names(moves, rewards or {"end": 1}, **{"start": "S1", "horizon": 2, **options})


def test_names_give_states_actions_and_terminals():
    task = named()
    assert (task.states, task.actions) == (("S1", "S2", "end"), ("left", "right"))
    assert task.offered.tolist() == [[True, True], [True, False], [False, False]]
    assert task.reachable.tolist() == [[True, False, False], [False, True, True], [False, False, True]]
    assert task.prior.tolist() == [[0.5, 0.5], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        sparse.coo_array,
        lambda dense: sparse.csr_matrix(dense.reshape(-1, 3)),
        lambda dense: [sparse.csr_array(dense[:, action]) for action in range(2)],
    ],
)
def test_every_form_of_transitions_gives_the_same_task(form):
    dense = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2))
    task = Task.from_arrays(form(dense), [0, 1, 2], start=0, horizon=1)
    np.testing.assert_allclose(task.transitions.toarray().reshape(3, 2, 3), dense, atol=1e-15)


def test_inputs_are_neither_changed_nor_shared():
    dense, rewards = np.full((2, 1, 2), 0.5), np.array([0.0, 1.0])
    matrix = sparse.csr_array(dense.reshape(2, 2))
    task = Task.from_arrays(matrix, rewards, start=0, horizon=1, terminal=[1])
    rewards[1] = 5
    assert task.rewards.tolist() == [0, 1]
    assert task.terminal.tolist() == [False, True]
    assert (matrix.data == 0.5).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"moves": MOVES | {"S2": {"left": {"end": 0.9}}}}, "from 'S2' under 'left' sum to 0.9, not 1"),
        ({"moves": MOVES | {"S2": {"left": {"end": 0}}}}, "from 'S2' under 'left' sum to 0, not 1"),
        (
            {"moves": MOVES | {"S2": {"left": {"end": 1.5, "S1": -0.5}}}},
            "'S2' under 'left' give 'S1' the probability -0.5",
        ),
        (
            {"moves": MOVES | {"S2": {"left": "ende"}}},
            "'S2' under 'left': unknown state 'ende'; did you mean 'end'",
        ),
        ({"rewards": {"end": float("nan")}}, "rewards: the value for 'end' must be a finite number, not nan"),
        ({"rewards": {"end": 1, "s2": 1}}, "rewards: unknown state 's2'; did you mean 'S2'"),
        ({"horizon": 0}, "horizon must be a whole number of at least 1, not 0"),
        ({"horizon": 10**9}, "over the limit"),
        ({"start": "S9"}, "start: unknown state 'S9'"),
        ({"start": "end"}, "'end' is terminal"),
        ({"start": {"S1": 0.5}}, "start: the probabilities sum to 0.5"),
        ({"habits": {"S2": {"right": 2}}}, "habits in 'S2': unknown action 'right'"),
        ({"utility": "probability", "rewards": {"end": 2}}, "the reward 2 gives ρ = 2"),
        ({"reward_scale": 0.5}, "below the largest reward"),
        ({"variants": {"door": {"shut": {"S2": {"right": "end"}}}}}, "does not offer"),
    ],
)
def test_bad_tasks_name_the_place_and_the_cause(arguments, message):
    with pytest.raises(NeuroplanError, match=message):
        named(**arguments)


def test_bad_arrays_name_the_place_and_the_cause():
    good = np.full((2, 2, 2), 0.5)
    with pytest.raises(NeuroplanError, match="rewards: the value for 's1' is NaN"):
        Task.from_arrays(good, [0, np.nan], start=0, horizon=1)
    with pytest.raises(NeuroplanError, match=r"shape \(states, actions, states\), not \(2, 2, 1\)"):
        Task.from_arrays(good[..., :1], [0, 1], start=0, horizon=1)
    good[1, 0, 1] = np.nan
    with pytest.raises(NeuroplanError, match="from 's1' under 'a0' give 's1' the probability nan"):
        Task.from_arrays(good, [0, 1], start=0, horizon=1)


@pytest.mark.parametrize(
    ("utility", "expected"),
    [("linear", [0.5, 0.25, 1]), ("range", [1 / 3, 0, 1]), (lambda r: (r + 2) / 10, [0.2, 0, 0.6])],
)
def test_utilities(utility, expected):
    task = named(rewards={"S2": -2, "end": 4}, utility=utility)
    np.testing.assert_allclose(task.fitted_utility()(task.rewards), expected)


def test_under_gives_one_trials_task():
    moves = npl.tasks.under(npl.tasks.juice_choice(), offer_a=2, offer_b=3, side_a="right").moves()
    assert moves[["action", "next_state", "reward"]].values.tolist() == [
        ["left", "B", 3],
        ["right", "A", 4.4],
    ]


def test_names_stay_text_in_a_notebook():
    assert "<script>" not in named({"S1": {"<script>": "end"}}, name="<script>")._repr_html_()
