import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

import neuroplan as npl
from neuroplan.tasks import maze

BLOCKS = "#####\n#S#G#\n#...#\n#####"
THIN = "+--+--+--+\n|S |G    |\n+  +--+  +\n|        |\n+--+--+--+"
FUZZ = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def moves_of(task):
    return {(row.state, row.action): row.next_state for row in task.moves().itertuples()}


def best_path(task):
    policy, moves = npl.plan(task, 500, rule="local").policy[-1], moves_of(task)
    state, path = task.states[task.start.argmax()], []
    while len(path) < (task.horizon or 20) and not task.terminal[task.states.index(state)]:
        path.append(policy.sel(step=len(path) if task.horizon else 0, state=state).idxmax().item())
        state = moves[state, path[-1]]
    return path


def test_blocks_are_walked_around():
    assert best_path(maze(BLOCKS)) == ["down", "right", "right", "up"]


def test_thin_walls_are_walked_around():
    assert best_path(maze(THIN)) == ["down", "right", "right", "up", "left"]


def test_bumping_stays_put_and_is_otherwise_not_offered():
    assert moves_of(maze(THIN, bump=True))["r1c1", "right"] == "r1c1"
    assert ("r1c1", "right") not in moves_of(maze(THIN))


def test_the_step_cost_decides_between_a_near_goal_and_a_better_far_one():
    text, rewards = "aS...b", {"a": 1, "b": 2}
    assert best_path(maze(text, rewards=rewards, step_cost=0.1)) == ["right"] * 4
    assert best_path(maze(text, rewards=rewards, step_cost=0.5)) == ["left"]


def test_several_starts_are_equally_likely_and_each_can_reach_the_goal():
    task = maze("S...GS")
    assert sorted(task.start[task.start > 0]) == [0.5, 0.5]
    assert (task.horizon, maze("S...GS", step_cost=0).horizon) == (None, 4)


@pytest.mark.parametrize("text", [BLOCKS, THIN])
@pytest.mark.parametrize("indent", ["", "    ", "\t", " \t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \r\n"])
def test_indentation_and_line_ends_change_nothing(text, indent, line_end):
    untidy = "\ufeff" + line_end + "".join(indent + line + line_end for line in text.split("\n")) + indent
    assert maze(untidy).describe() == maze(text).describe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        (b"SG", "must be text"),
        ("..G", "no start"),
        ("S..", "no goal"),
        ("\n  S#G", "line 2, column 5: no path"),
        ("S#SG", "start at r1c1"),
        ("S.?G", r"line 1, column 3: expected .* not '\?'"),
        ("SxG", "line 1, column 2: the goal 'x' is not listed"),
        ("S.G\n..", "line 2, column 3: this row is 2 characters wide"),
        ("S.G\n\n...", "line 2, column 1"),
        ("S\t.G", "line 1, column 2: a tab"),
        ("S . # G", "line 1, column 2: each character is a cell"),
        ("+-+-+\n|S G|", "line 2, column 1: the last line"),
        ("+--+-+\n|SG  |\n+--+-+", "line 2, column 3: a cell holds one mark"),
        ("+--+-+\n|S  G|\n+- +-+", "line 3, column 3: expected a whole wall"),
        ("+-+-+\n|SG |\n+-+-+", "line 2, column 3: expected a wall"),
        ("++-+\n||S|\n++-+", "line 1, column 2: two corners"),
        pytest.param("SG" + "." * 40_000, "cells is 40,002, over the limit", id="many cells"),
        pytest.param("." * 2_000_000, "characters is 2,000,000, over the limit", id="long text"),
    ],
)
def test_a_bad_drawing_names_the_place_and_the_cause(text, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        maze(text)


def test_a_reward_for_a_goal_that_is_not_drawn_is_refused():
    with pytest.raises(npl.NeuroplanError, match="unknown goal 'g'; did you mean 'G'"):
        maze("SG", rewards={"g": 2})


@st.composite
def damaged_drawings(draw):
    text = list(draw(st.sampled_from([BLOCKS, THIN])))
    for _ in range(draw(st.integers(1, 3))):
        text[draw(st.integers(0, len(text) - 1))] = draw(st.text("SGx#.+-| \t\r\n", max_size=2))
    return "".join(text)


@FUZZ
@given(st.text() | st.text("SG#.+-| \t\r\n") | damaged_drawings())
def test_any_text_is_a_maze_with_a_reachable_goal_or_is_refused(text):
    try:
        task = maze(text)
    except npl.NeuroplanError as error:
        assert str(error).startswith("maze")
    else:
        assert task.reachable[:, task.states.index("G")].any()


@FUZZ
@given(st.integers(1, 5), st.integers(2, 5), st.integers(1, 3), st.integers(0, 10**6))
def test_random_thin_walls_give_the_distances_of_their_graph(rows, columns, width, seed):
    rng, cells = np.random.default_rng(seed), np.arange(rows * columns).reshape(rows, columns)
    east, south = rng.random((2, rows, columns)) < 0.7
    east[:, -1] = south[-1] = False
    graph = np.zeros((cells.size, cells.size))
    graph[cells[east], cells[east] + 1] = graph[cells[south], cells[south] + columns] = 1
    start, goal = rng.choice(cells.size, 2, replace=False)
    lines = ["+" + ("-" * width + "+") * columns]
    for row in range(rows):
        marks = [{start: "S", goal: "G"}.get(cell, " ").center(width) for cell in cells[row]]
        lines.append("|" + "".join(mark + "| "[int(gap)] for mark, gap in zip(marks, east[row], strict=True)))
        lines.append("+" + "".join("- "[int(gap)] * width + "+" for gap in south[row]))

    distance = shortest_path(graph, directed=False)[start, goal]
    if np.isinf(distance):
        with pytest.raises(npl.NeuroplanError, match="no path"):
            maze("\n".join(lines))
    else:
        assert maze("\n".join(lines), step_cost=0).horizon == distance


def test_the_grid_maze_has_one_way_to_the_goal():
    policies = npl.evaluate_policies(npl.tasks.grid_maze())
    assert policies.policy[0] == "r3c3: up; r2c3: left; r2c2: up"
    assert policies.value[0] == pytest.approx((0.05 + 0.05 + 0.7) / 3)
    assert policies.value[1:].tolist() == pytest.approx([0.05] * 63)


@pytest.mark.parametrize(("block", "path"), [("none", "path 1"), ("A", "path 2"), ("B", "path 3")])
def test_each_block_leaves_the_next_path_best(block, path):
    assert best_path(npl.tasks.detour(block=block))[0] == path


@pytest.mark.parametrize("spare", [0, 2])
def test_the_six_junctions_are_solved_without_a_wrong_turn(spare):
    path = best_path(npl.tasks.six_junction_maze(spare_steps=spare))
    assert path == ["left", "right", "right", "left", "left", "right"] + ["eat"] * spare


@pytest.mark.parametrize("turns", ["", "LXR", "lr", 3])
def test_turns_are_l_or_r(turns):
    with pytest.raises(npl.NeuroplanError, match="string of L and R"):
        npl.tasks.six_junction_maze(turns)
