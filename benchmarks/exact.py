"""`plan` and `infer`, on one core, against pyAgrum and pymdp."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import neuroplan as npl
from benchmarks.inputs import random_task
from benchmarks.measure import Result, one_core, peak_gigabytes, processor_time, timed


def plan(quick: bool) -> Iterator[Result]:
    from benchmarks.peers import pyagrum_network

    task, iterations = random_task(25, 4, 3), 30 if quick else 300
    peer = pyagrum_network.prepare(task)
    npl.plan(task, 1)
    peer(1)
    with one_core():
        ours, planned = processor_time(partial(npl.plan, task, iterations), repeats=21)
        theirs, policy = processor_time(partial(peer, iterations))
    difference = np.abs(planned.policy.values[-1] - policy).max()
    np.testing.assert_array_less(difference, 1e-9)
    what, note = "plan, 25 states, 4 actions, 3 steps", f"the whole call, of {iterations} iterations"
    yield Result(what, 1e6 * ours / iterations, "µs an iteration", note=note)
    note = f"{1e3 * theirs / iterations:.1f} ms an iteration; policies differ by {difference:.0e}"
    yield Result("  against pyAgrum", theirs / ours, "×", at_least=500, note=note)


def sparse_plan(quick: bool) -> Iterator[Result]:
    states = 1000 if quick else 10_000
    task = random_task(states, 4, 50, successors=5)
    what = f"plan, {states:,} states, 4 actions, 50 steps, 5 successors"
    yield Result(f"{what}: 100 iterations", timed(partial(npl.plan, task, 100), 1)[0], "s", at_most=10)
    yield Result(f"{what}: peak memory", peak_gigabytes(), "GB", at_most=1)


def infer(quick: bool) -> Iterator[Result]:
    with one_core():
        from benchmarks.peers import pymdp_agents

        game = npl.tasks.limited_offer()
        npl.infer(game, agents=1, seed=1)
        seconds = {
            agents: processor_time(partial(npl.infer, game, agents=agents, seed=1), repeats=9)[0]
            for agents in (1, 10_000 if quick else 100_000, 1000)
        }
        for agents, each in seconds.items():
            yield Result(f"infer, limited offer, agents: {agents:,}", each, "s")
        # Without a clock pymdp is faster, but plays the same model only if the transitions never change.
        for clock, same in ((True, game), (False, game.with_transitions(game.transitions[0]))):
            peer = pymdp_agents.prepare(game, 1000, clock=clock)
            theirs = processor_time(partial(peer, 1), repeats=9)[0]
            difference = pymdp_agents.check(same, (peer if clock else pymdp_agents.prepare(same, 1000))(1))
            what = f"  against pymdp, {'with' if clock else 'without'} a clock for the changing transitions"
            note = f"{theirs:.3f} s; beliefs differ by {difference:.0e}"
            yield Result(what, theirs / seconds[1000], "×", at_least=5, note=note)
