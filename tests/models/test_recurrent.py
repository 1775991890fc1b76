"""Tasks with no horizon, and with hidden states."""

import numpy as np
import pytest

import neuroplan as npl
from analyses.planning.problems import losses, random_lake, standard_task
from analyses.planning.running import ARITHMETICS, act, returns_of_plans
from neuroplan.cli import main
from neuroplan.models.planning.scale import Expectation, adaptive_scale, stakes

RING = "S..G\n.##.\n...."
NOTHING = npl.Record(0, None)


def run(task, trials=2, circuit=(), **options):
    options = {"seed": 0, "record": NOTHING, "workers": 1} | options
    return npl.simulate(npl.planning_circuit(task, **dict(circuit)), trials, **options)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_spikes_walk_the_cliff_and_plan_a_slippery_lake(arithmetic):
    trials = act(standard_task("CliffWalking"), 1, arithmetic, seed=0)
    assert (trials.reward[0], trials.steps[0]) == (-13, 13)
    assert trials.discounted_reward[0] == pytest.approx(-(1 - 0.99**13) / 0.01)
    lake = random_lake(7, discount=0.95)
    assert returns_of_plans(lake, [2], 1, arithmetic, seed=0).item() > 0.95 * npl.solve(lake).expected_return


def test_the_loss_of_a_run_is_what_its_detours_cost():
    task = npl.tasks.maze(RING)
    trials = run(task, 6, {"gain": 0.05}, deadline=0.06, threshold=1).trials
    assert trials.steps.max() > 3
    np.testing.assert_allclose(
        losses(task, trials), npl.solve(task).expected_return - trials.reward, atol=1e-9
    )


@pytest.mark.parametrize("engine", ["messages", "rate", "spiking"])
@pytest.mark.parametrize("arithmetic", [*ARITHMETICS, "sum-of-logs"])
def test_a_large_reward_far_away_beats_a_small_one_near(engine, arithmetic):
    task = npl.tasks.maze("aS......G", rewards={"a": 0.5, "G": 2})
    recording = run(task, 1, {"arithmetic": arithmetic}, engine=engine)
    assert (recording.trials.outcome[0], recording.trials.steps[0]) == ("G", 7)
    assert recording.policy.sizes["step"] == 1


def test_single_neurons_find_the_way():
    assert run(npl.tasks.maze("a.S..G", rewards={"a": 0.5}), 1, engine="network").trials.outcome[0] == "G"


def test_it_has_the_regions_and_kinds_of_cell_of_the_circuit_with_steps():
    kinds = [
        set(
            map(
                tuple,
                npl.planning_circuit(npl.tasks.maze(RING, horizon=horizon)).pools[["region", "label"]].values,
            )
        )
        for horizon in (3, None)
    ]
    assert kinds[0] <= kinds[1]


def test_a_horizon_that_does_not_matter_gets_the_recurrent_circuit():
    circuits = [npl.planning_circuit(npl.tasks.maze(RING, horizon=horizon)) for horizon in (3, 60)]
    assert [each.parameters["recurrent"] for each in circuits] == [False, True]
    assert (
        npl.simulate(circuits[1], 1, engine="rate", record=NOTHING).trials.choices[0] == "right-right-right"
    )


def door(**fields):
    shut = {"r1c3": {"right": "r1c3"}}
    return npl.tasks.maze(RING).replace(variants={"door": {"open": {}, "shut": shut}}, **fields)


def test_it_goes_round_a_block_that_it_is_told_of():
    assert run(door(), conditions={"door": ["open", "shut"]}).trials.steps.tolist() == [3, 7]


def test_a_learner_turns_back_at_a_block_that_it_finds():
    learner = door(learning=npl.Learning(rewards=False, forgetting=0.3, prior_count=0.05))
    trials = run(learner, 5, engine="rate", noise=True, conditions={"door": ["open"] * 4 + ["shut"]}).trials
    assert (trials.outcome == "G").all()
    assert trials.steps[3] == 3
    assert trials.choices[4].startswith("right-right-right") and trials.choices[4].endswith("up-up")


def test_a_learner_finds_out_what_its_actions_pay():
    task = npl.Task.from_names(
        {"s": {"a": "end", "b": "end"}, "end": {}}, {"s": {"a": -5, "b": -1}}, start="s"
    )
    trials = run(task.replace(learning=npl.Learning()), 4, runs=20, engine="rate", noise=True).trials
    tries = trials.choice.eq("a").groupby(trials.run).sum()
    # One noisy lesson misleads 4% of agents. More than 4 of 20 would happen once in a thousand.
    assert tries.min() == 1
    assert (tries > 1).sum() <= 4


def test_interventions_act_on_it():
    task = npl.tasks.maze("G.S.G")
    for action in ("left", "right"):
        pushed = npl.Stimulate(pools={"label": "action value", "action": action}, strength=1)
        tie = npl.Task.from_names({"s": {"left": "x", "right": "y"}}, {"x": 1, "y": 1}, start="s")
        assert (run(tie, 1, engine="rate", interventions=pushed).trials.choice == action).all()
    assert not run(task, 1, engine="rate", interventions=npl.Lesion("DLPFC"), duration=2).trials.decided[0]


@pytest.mark.parametrize("region", ["OFC", "striatum", "DLPFC", "MTL", "premotor"])
def test_a_slight_lesion_does_not_keep_it_from_moving(region):
    lesion = npl.Lesion(region, strength=0.1)
    assert run(npl.tasks.maze("S.G"), 1, engine="rate", interventions=lesion).trials.outcome[0] == "G"


@pytest.mark.parametrize("utility_noise", [0, 0.01])
def test_values_that_seem_to_rise_for_ever_hold_it_back_only_so_long(utility_noise):
    lesion = npl.Lesion(pools="recent value", strength=0.3)
    played = run(npl.tasks.maze("S.G"), 1, engine="rate", interventions=lesion, utility_noise=utility_noise)
    assert played.trials.outcome[0] == "G"


@pytest.mark.parametrize("horizon", [None, 3])
def test_the_units_cannot_tell_a_good_state_from_a_bad_one(horizon):
    def units(**rewards):
        moves = {"s": {"l": {"x": 0.01, "end": 0.99}, "r": {"y": 0.01, "end": 0.99}, "quit": "end"}}
        moves |= {"x": {"l": "u"}, "y": {"l": "v"}, "u": {"l": "end"}, "v": {"l": "end"}}
        paid = {state: {"l": reward} for state, reward in rewards.items()}
        task = npl.Task.from_names(moves, paid | {"end": 1}, start="s", horizon=horizon)
        expected = Expectation(task.transitions.data[None], task.rewards[None], task.move_rewards[None])
        scale = adaptive_scale(task, expected, stakes(task, expected))
        return np.concatenate([each.ravel() for code in (scale.value, scale.to_go) for each in code[:2]])

    np.testing.assert_allclose(units(u=500, v=-700), units(u=-700, v=500))
    assert units(u=500, v=-700).max() > 10 * units().max()


def test_spikes_leave_a_risky_route_for_one_that_is_better_by_a_percent_a_step():
    lake = random_lake(1092)
    assert (
        returns_of_plans(lake, [4], 1, "multiplicative", seed=0).item()
        > 0.95 * npl.solve(lake).expected_return
    )


def test_its_own_run_can_be_replayed():
    circuit = npl.planning_circuit(npl.tasks.maze(RING))
    own = npl.simulate(circuit, 2, engine="rate", seed=0)
    again = npl.replay(circuit, own, engine="rate", seed=0)
    assert (again.trials.model_choice_3 == "right").all()


@pytest.mark.parametrize("horizon", [None, 4])
def test_it_listens_for_the_tiger_as_the_best_policy_does(horizon):
    for cost in (2, 60):
        task = npl.tasks.tiger(cost).replace(horizon=horizon)
        best, beliefs = npl.solve(task).policy.values, task.beliefs
        for _, trial in run(task, 2).trials.iterrows():
            belief = 0
            for step, action in enumerate(map(task.actions.index, trial.choices.split("-"))):
                assert best[step if horizon else 0, belief, action] > 0
                if (heard := trial.get(f"observation_{step + 2}")) in task.observation_names:
                    belief = beliefs.following[belief, action, task.observation_names.index(heard)]


def test_belief_pools_follow_bayes_rule_and_not_the_hidden_state():
    timing, record = {"go": {"growl left": 0.2, "growl right": 0.2}}, npl.Record(0, labels=["belief"])
    recording = run(npl.tasks.tiger(20), 6, engine="rate", timing=timing, record=record)
    before, after = (
        recording.pool_rates(event, (0.1, 0.2), 0.1).sel(pool="belief (tiger left)").values.ravel() / 60
        for event in ("onset", "state_2")
    )
    np.testing.assert_allclose(before, 0.5, atol=0.01)
    np.testing.assert_allclose(
        after, np.where(recording.trials.observation_2 == "growl left", 0.85, 0.15), atol=0.01
    )


def test_the_command_says_what_a_costly_run_will_cost(capsys, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("neuroplan.protocol.runner.Store", stop)
    for trials, says in (("2", False), ("200000", True)):
        main(["run", "t-maze", "--trials", trials])
        assert ("This will take roughly" in capsys.readouterr().out) == says


def test_a_trial_with_no_end_stops_when_the_discount_leaves_nothing_and_can_be_saved(tmp_path):
    task = npl.Task.from_names({"s": {"work": "s", "rest": "s"}}, {"s": {"work": 1}}, start="s", discount=0.6)
    recording = run(task, 1, engine="rate")
    assert (recording.trials.steps[0], recording.trials.reward[0]) == (14, 14)
    recording.save(tmp_path / "long.nwb")
    assert npl.load(tmp_path / "long.nwb").trials.equals(recording.trials)
