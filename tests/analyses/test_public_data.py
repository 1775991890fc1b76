import numpy as np
import pandas as pd
import pytest

from analyses import food_choices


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
