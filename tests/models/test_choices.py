"""The default circuit chooses well whatever else the task holds, and its neurons set the time."""

import numpy as np
import pytest

import neuroplan as npl
from analyses.planning.problems import awkward_task, clear_best_action, waiting_task

BRISK = {"baseline": 0.05, "movement": 0.1, "aftermath": 0}


def run(task, trials=30, circuit=(), **options):
    options = {"seed": 0, "timing": BRISK, "record": npl.Record(0, None), "workers": 1} | options
    return npl.simulate(npl.planning_circuit(task, **dict(circuit)), trials, **options).trials


def choice(moves, rewards, horizon=1, **fields):
    return npl.Task.from_names(moves, rewards, start="s", horizon=horizon, **fields)


PLAIN = {"best": "two", "other": "one"}
REWARDS = {"two": 3, "one": 1.5}


@pytest.mark.parametrize(
    "task",
    [
        choice({"s": PLAIN | {"jump": "pit"}}, REWARDS | {"pit": -700}),
        choice(
            {"s": PLAIN | {"jump": "edge"}, "edge": {"best": "pit", "other": "pit"}},
            REWARDS | {"pit": -700},
            2,
        ),
        choice({"s": PLAIN, "island": {"best": "gold"}}, REWARDS | {"gold": 300}),
        choice({"s": {"best": "one", "other": {"two": 0.98, "pit": 0.02}}}, REWARDS | {"pit": -150}),
        choice(
            {"s": {"best": {"gold": 0.01, "nil": 0.99}, "other": "one"}}, {"one": 1.5, "gold": 300, "nil": 0}
        ),
        choice(
            {"s": {"best": "one", "other": {"two": 0.98, "edge": 0.02}}, "edge": {"best": "pit"}},
            REWARDS | {"pit": -150},
            2,
        ),
        choice(
            {
                "s": {"best": {"till": 0.01, "nil": 0.99}, "other": "one"},
                "till": {"best": "gold", "other": "nil"},
            },
            {"one": 1.5, "gold": 300, "nil": 0},
            2,
        ),
        choice(
            {
                "s": {"best": "one", "other": {"two": 0.98, "edge": 0.02}, "jump": "edge"},
                "edge": {"best": "pit"},
            },
            REWARDS | {"pit": -150},
            2,
        ),
        *(
            choice(
                {"s": {"best": "one", "other": "bait"}, "bait": {"best": "pit", "other": "pit"}},
                {"one": 1.5, "bait": bait, "pit": -150},
                horizon,
            )
            for bait, horizon in ((12, 2), (12, None), (120, 2))
        ),
        choice({"s": PLAIN}, {"two": 10, "one": -10}, habits={"s": {"other": 20}}),
        choice({"s": PLAIN}, {"two": 1, "one": 0.9}, habits={"s": {"other": 50}}),
        choice({"s": PLAIN}, {"two": -0.010, "one": -0.012}),
    ],
    ids=[
        "pit",
        "doomed state",
        "out of reach",
        "risk",
        "lottery",
        "late risk",
        "late lottery",
        "shared fate",
        "bait",
        "bait with no horizon",
        "bait that nearly pays for the pit",
        "habit",
        "close habit",
        "small losses",
    ],
)
@pytest.mark.parametrize("arithmetic", ["multiplicative", "log-dendrite"])
def test_the_best_action_is_taken(task, arithmetic):
    assert (run(task, circuit={"arithmetic": arithmetic}).choice == "best").sum() >= 29


def test_the_papers_scale_is_kept_for_those_who_ask_for_it():
    task = choice({"s": PLAIN | {"jump": "pit"}}, REWARDS | {"pit": -12}, utility="linear")
    rates = npl.simulate(npl.planning_circuit(task), 1, engine="rate").rates
    np.testing.assert_allclose(rates.sel(pool="offer value (two)")[0, 50], 60 * (3 / 12 + 1) / 2, rtol=1e-3)


def test_steps_that_no_trial_reaches_cost_no_time():
    assert run(choice({"s": PLAIN}, REWARDS, 50), 4).rt.equals(run(choice({"s": PLAIN}, REWARDS), 4).rt)


@pytest.mark.parametrize("waits", [1, 4, 8])
def test_without_a_discount_a_later_reward_a_fifth_larger_wins(waits):
    assert (run(waiting_task(waits, 1.2), 10).choice == "later").all()


def test_a_discount_moves_the_choice_to_the_sooner_reward():
    # The later reward is worth 2 × 0.8 ** waits, which falls below 1 on the fourth.
    assert [set(run(waiting_task(waits, 2, 0.8), 5).choice) for waits in (2, 4)] == [{"later"}, {"sooner"}]


def test_every_default_learner_finds_the_better_arm():
    task = choice({"s": PLAIN}, {"two": 10, "one": 1}, learning=npl.Learning())
    last = run(task, 5, runs=12, timing=None).groupby("run").tail(2)
    assert (last.choice == "best").all()


def test_a_naive_learners_time_says_nothing_of_rewards_that_it_has_not_seen():
    def first_time(food, engine):
        task = npl.tasks.six_junction_maze("LRRL", food=food)
        return run(task.replace(learning=npl.Learning(transitions=False)), 1, engine=engine).rt[0]

    assert first_time(1, "spiking") == first_time(50, "spiking")
    # Without food there is no pool for the chosen outcome, so the spikes would get other noise.
    assert first_time(1, "rate") == first_time(0, "rate")


def test_the_neurons_set_the_time_in_a_deep_task():
    task = npl.tasks.six_junction_maze("LRRLLRLRRL")
    quickest, quick, slow = (run(task, 1, {"gain": gain}, engine="rate") for gain in (9, 3, 1))
    assert quick.reward[0] == slow.reward[0] == 1
    assert slow.rt[0] > 1.4 * quick.rt[0]
    # The values take as long to arrive at any gain. What is left of the time grows as the gain falls.
    assert slow.rt[0] - quick.rt[0] > 1.8 * (quick.rt[0] - quickest.rt[0]) > 0
    # Nothing makes it wait if the first step is easy.
    bribed = task.replace(transitions={"J1": {"right": "goal"}})
    assert run(bribed, 1, engine="rate").rt[0] < quick.rt[0]


def test_the_best_first_action_is_taken_on_awkward_tasks():
    tasks = [
        (task, best) for task in map(awkward_task, range(1000, 1020)) if (best := clear_best_action(task))
    ]
    assert np.mean([run(task, 2).choice == best for task, best in tasks]) >= 0.95


def test_an_early_deadline_favours_the_sooner_reward():
    assert (run(waiting_task(8, 1.2), 3, deadline=0.15).choice == "sooner").all()
