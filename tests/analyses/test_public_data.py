import numpy as np
import pandas as pd
import pytest

from analyses import food_choices, recorded_cells


def test_a_session_has_no_say_in_its_own_setting():
    explained = pd.DataFrame({"first": [10, 0, 0], "second": [0, 1, 1]})
    assert recorded_cells.best_elsewhere(explained) == [1, 0, 0]


def test_in_ofc_the_circuit_beats_its_shuffle_and_keeps_up_with_the_task_variables(data_folder):
    result = recorded_cells.Region("OFC", data_folder, workers=1).comparison("cortex", spikes=False)
    scores = result.scores.set_index("model")
    assert result.summary.cells.item() == 100
    assert scores.lead_low["shuffled circuit"] > 0
    assert scores.lead["task variables"] > -0.03


def test_the_diffusion_rival_gives_the_analytic_accuracy():
    pytest.importorskip("pyddm")
    values = {"drift": 0.4, "bound": 1.0, "non_decision": 0.3, "lapse": 0.0}

    def likelihood(choice, rt):
        trial = pd.DataFrame({"offer_a": [2], "offer_b": 4, "choice": choice, "rt": rt})
        return np.exp(food_choices.diffusion_log_likelihood(values, trial, 10))

    times = np.arange(0.35, 8, 0.1)
    better, worse = (0.1 * sum(likelihood(choice, rt) for rt in times) for choice in ("right", "left"))
    assert better + worse == pytest.approx(1, abs=0.01)
    assert better == pytest.approx(1 / (1 + np.exp(-2 * 0.8)), abs=0.01)
