"""`fit`: a bandit session from cold and once calibrated, beside a peer; juice choices; and many people."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import neuroplan as npl
from analyses.fitting.animals import human_two_step
from benchmarks.measure import Result, timed

_QUIET = {"engine": "rate", "noise": True, "dt": 0.001, "record": npl.Record(neurons=0, bin=None), "seed": 1}
_LIKE_AN_ANIMAL = {"reward_rate": 0.6, "loss_rate": 0.2, "forgetting": 0.2, "habit": 0.15}
_COLD = (
    "import sys, pandas, neuroplan as npl; npl.fit(npl.tasks.bandit(), pandas.read_csv(sys.argv[1]), seed=1)"
)


def _mouse(trials: int) -> pd.DataFrame:
    task = npl.tasks.bandit().replace(learning=_LIKE_AN_ANIMAL)
    circuit = npl.planning_circuit(task, gain=0.1, plasticity=False)
    return npl.simulate(circuit, trials, **_QUIET).trials[["choice", "reward"]]


def _peer(trials: pd.DataFrame) -> None:
    from aind_dynamic_foraging_models.generative_model import ForagerCollection

    forager = ForagerCollection().get_agent_class("ForagerQLearning")(
        number_of_learning_rate=2,
        number_of_forget_rate=1,
        choice_kernel="full",
        action_selection="softmax",
        seed=1,
    )
    forager.fit(
        trials["choice"].eq("right").to_numpy(int),
        trials["reward"].to_numpy(),
        DE_kwargs={"workers": 1, "seed": 1},
    )


def fit(quick: bool) -> Iterator[Result]:
    session = _mouse(50 if quick else 500)
    work, what = partial(npl.fit, npl.tasks.bandit(), session, seed=1), f"fit, {len(session)} bandit trials"
    work()
    seconds = timed(work, repeats=3)[0]
    yield Result(f"{what}, once calibrated", seconds, "s", at_most=1)
    if quick:
        return
    with TemporaryDirectory() as folder:
        session.to_csv(path := Path(folder, "trials.csv"), index=False)
        cold = partial(subprocess.run, [sys.executable, "-c", _COLD, path], check=True)
        yield Result(f"{what}, in a new process", timed(cold, repeats=1)[0], "s", at_most=10)
    # The peer fits only with its `rl` extra, which brings this package.
    if find_spec("aind_dynamic_foraging_basic_analysis"):
        theirs = timed(partial(_peer, session), repeats=1)[0]
        yield Result(
            f"{what}, over aind-dynamic-foraging-models",
            theirs / seconds,
            "×",
            at_least=10,
            note=f"{theirs:.0f} s",
        )
    juice = npl.simulate(npl.planning_circuit(npl.tasks.juice_choice()), 200, **_QUIET)
    yield Result(
        "fit, 200 juice choices and times",
        timed(partial(npl.fit, "juice-choice", juice, seed=1), repeats=1)[0],
        "s",
    )


def people(quick: bool) -> Iterator[Result]:
    """Needs `human-two-step` under NEUROPLAN_DATA, and measures nothing without it."""
    data = Path(os.environ.get("NEUROPLAN_DATA", ""))
    if quick or not (data / "human-two-step").is_dir():
        return
    sessions = human_two_step(data)
    seconds = timed(partial(npl.fit, npl.tasks.two_step(), sessions, seed=1), repeats=1)[0]
    yield Result(f"fit, {len(sessions)} people in the two-step task", seconds, "s", at_most=120)
