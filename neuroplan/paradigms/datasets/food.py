"""People's choices between two rated snacks, with response times (Krajbich, Armel and Rangel 2010)."""

from typing import Any

import numpy as np
import pandas as pd

from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.recording import Recording

from .common import locate, named, read_mat

NAME = "food-choice"

_FILE = "data/datastruct_aVBDM.mat"


def food_choice(folder: AnyPath) -> list[Recording]:
    """Behaviour alone, a recording per person. The offers are ratings from 0 to 10.

    The file has no clock, so the trials are laid end to end.
    """
    path = locate(NAME, folder, _FILE) / _FILE
    with reading(path, "the food choices"):
        people = read_mat(path, "dstruct_real")["dstruct_real"]
        return [_person(f"{number:02}", person) for number, person in enumerate(people, start=1)]


def _person(subject: str, person: dict[str, Any]) -> Recording:
    rt = person["rt"].astype(np.float64)
    edges = np.r_[0, rt.cumsum()]
    ratings = person["itemval"].astype(np.float64)
    columns = {
        "start_time": edges[:-1],
        "stop_time": edges[1:],
        "onset_time": edges[:-1],
        "choice_time": edges[1:],
        "offer_a": ratings[:, 0],
        "offer_b": ratings[:, 1],
        "side_a": "left",
        "choice": named(person["choice"], {1: "left", 2: "right"}),
        "outcome": named(person["choice"], {1: "A", 2: "B"}),
        "rt": rt,
    }
    metadata = {"source": NAME, "subject": subject, "session": subject, "clock": "nominal"}
    return Recording(trials=pd.DataFrame(columns), metadata=metadata)
