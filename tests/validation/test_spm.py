"""`infer` and the built-in games against the outputs of SPM's solver."""

import json

import numpy as np
import pytest

from neuroplan import Game, infer, tasks

BUILT_IN = {
    "cue-50-rewarded": lambda: tasks.conditioning((0, 0.25, 0.5, 0.75, 1), uncued=0),
    "offer-8-steps": lambda: tasks.limited_offer(8, high_offer=0.75, withdrawal=1 / 8),
    "offer-high-on-11": tasks.limited_offer,
}


@pytest.mark.parametrize("state_prior", ["predictive", "expected-log"])
def test_every_reference_file_is_matched(reference_folder, state_prior):
    files = sorted(reference_folder.glob("*.json"))
    assert files
    for file in files:
        reference = json.loads(file.read_text())
        given = reference["inputs"]
        result = infer(
            Game.from_arrays(*(given[key] for key in ("A", "B", "C", "D", "policies"))),
            **{key: given[key] for key in ("observations", "actions", "alpha", "beta")},
            entropy=not given["expected_utility_only"],
            state_prior=state_prior,
        )
        assert result.converged.all()
        for name, expected in reference["outputs"][state_prior].items():
            np.testing.assert_allclose(
                result[name], expected, rtol=0, atol=1e-6, err_msg=f"{file.name} {name}"
            )


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_games_are_the_ones_given_to_spm(reference_folder, name):
    given = json.loads((reference_folder / f"{name}.json").read_text())["inputs"]
    game = BUILT_IN[name]()
    ours = {"A": game.likelihood, "B": game.transitions, "C": game.preferences, "D": game.prior}
    for key, table in (ours | {"policies": game.policies}).items():
        np.testing.assert_allclose(table, given[key], atol=1e-12, err_msg=key)
