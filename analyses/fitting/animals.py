"""Public sets of behaviour, opened through the general readers as a lab would open its own files."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import neuroplan as npl

Sessions = list[npl.Recording]


def _session(trials: pd.DataFrame, subject: str, session: str) -> npl.Recording:
    return npl.Recording(trials=trials, metadata={"subject": subject, "session": session})


def mouse_bandit(data: Path) -> Sessions:
    names = ["time", "interval", "duration", "port", "right", "left", "reward"]
    sessions = []
    for path in sorted((data / "mouse-bandit/data/trial_data").glob("*.csv")):
        table = pd.read_csv(path, names=names)
        columns = {"choice": table.port.map({1: "right", 2: "left"}), "reward": table.reward}
        columns |= {f"chance_{side} arm": table[side] for side in ("left", "right")}
        sessions.append(_session(pd.DataFrame(columns), path.stem.split("_")[1], path.stem))
    return sessions


def mouse_foraging(data: Path) -> Sessions:
    sessions = []
    for path in sorted((data / "mouse-foraging/tests/data").glob("*.nwb")):
        own = npl.load(path, columns={"onset_time": "goCue_start_time"})
        table = own.with_event("choice", ["left_lick_time", "right_lick_time"], after="onset").trials
        choice = table.animal_response.map({0: "left", 1: "right"})
        columns = {
            "choice": choice,
            "rt": (table.choice_time - table.onset_time).where(choice.notna()),
            "reward": 1.0 * (table.rewarded_historyL | table.rewarded_historyR),
            "chance_left arm": table.reward_probabilityL,
            "chance_right arm": table.reward_probabilityR,
        }
        sessions.append(_session(pd.DataFrame(columns), path.stem.split("_")[0], path.stem))
    return sessions


def human_two_step(data: Path) -> Sessions:
    from scipy.io import loadmat

    group = loadmat(data / "human-two-step/data/daw paradigm/groupdata.mat", simplify_cells=True)["groupdata"]
    sessions = []
    for number in group["i"]:
        own = {
            name: pd.Series(each) for name, each in group["subdata"][number - 1].items() if np.ndim(each) == 1
        }
        first, second = (own[name].map({1: "a", 2: "b"}) for name in ("choice1", "choice2"))
        columns = {
            "choice": first,
            "rt": (own["rt1"] / 1000).where(first.notna()),
            "state_2": own["state2"].map({1: "A", 2: "B"}).where(first.notna()),
            "choice_2": second.where(first.notna()),
            "reward": own["win"].where(second.notna()).astype(float),
            "side_a": own["stim_1_left"].map({1: "left", 2: "right"}),
            **{
                f"chance_{state}": own[f"ps{1 + at // 2}a{1 + at % 2}"]
                for at, state in enumerate(("Aa", "Ab", "Ba", "Bb"))
            },
        }
        sessions.append(_session(pd.DataFrame(columns), f"{number:03}", f"{number:03}"))
    return sessions


def monkey_two_step(data: Path) -> Sessions:
    return [
        _session(each.trials, each.metadata["subject"], each.metadata["session"])
        for each in npl.datasets.load("two-step", data)
    ]


SETS: Mapping[str, tuple[Callable[[], npl.Task], Callable[[Path], Sessions]]] = {
    "mouse-bandit": (npl.tasks.bandit, mouse_bandit),
    "mouse-foraging": (npl.tasks.bandit, mouse_foraging),
    "human-two-step": (npl.tasks.two_step, human_two_step),
    "two-step": (npl.tasks.two_step, monkey_two_step),
}
