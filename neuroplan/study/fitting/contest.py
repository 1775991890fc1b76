"""Set the circuit against its rivals on held-out choices."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.tasks.task import Task

from .choices import Choices
from .estimation import Progress, estimate_all
from .model import CircuitModel, Model, choice_scores
from .parameters import as_columns
from .rivals import HistoryRegression, OwnRival, Rival
from .value_rivals import Hybrid, QLearning, suits_the_hybrid

Rivals = str | Rival | Iterable[str | Rival]

CIRCUIT = "circuit"
BUILT_IN: Mapping[str, Callable[[Task, Choices], Model]] = {
    "win-stay/lose-shift": partial(HistoryRegression, lags=1, plans=False),
    "Q-learning": QLearning,
    "history regression": partial(HistoryRegression, lags=8),
    "hybrid": Hybrid,
    "extended hybrid": partial(QLearning, plans=True),
}
_BLOCK = 10
"""Trials are held out in runs of so many, in turn."""


def _models(circuit: CircuitModel, rivals: Rivals | None, choices: Choices) -> dict[str, Model]:
    task = circuit.experiment.task
    learns = circuit.takes_standard_rivals
    suited = [name for name in BUILT_IN if learns and ("hybrid" not in name or suits_the_hybrid(task))]
    if rivals is None and not suited:
        raise NeuroplanError(
            "the built-in rivals are for tasks with learned rewards; give a `Rival` of your own"
        )
    models: dict[str, Model] = {CIRCUIT: circuit}
    for rival in suited if rivals is None else [rivals] if isinstance(rivals, str | Rival) else rivals:
        name = rival.name if isinstance(rival, Rival) else rival
        if name in models:
            raise NeuroplanError(f"two models are named {name!r}")
        if isinstance(rival, Rival):
            models[name] = OwnRival(rival)
        else:
            require_name("rival", name, suited, f"for {task.name!r}")
            models[name] = BUILT_IN[name](task, choices)
    return models


def contest(
    circuit: CircuitModel,
    rivals: Rivals | None,
    groups: Mapping[str, Choices],
    folds: int,
    rng: np.random.Generator,
    workers: int,
    tell: Progress,
) -> pd.DataFrame:
    """The table of `Fit.rivals`. Every model learns from all trials, but is fitted only to some."""
    every, folds = Choices.joined(list(groups.values())), require_count("folds", folds, least=2, most=100)
    models = _models(circuit, rivals, every)
    blocks = {name: np.arange(len(each.table)) // _BLOCK for name, each in groups.items()}
    fitted_on = {
        (name, fold): each.scoring(blocks[name] % folds != fold)
        for name, each in groups.items()
        for fold in range(folds)
    }
    scores = {}
    for label, model in models.items():
        advance = tell.stage(1 / len(models), len(fitted_on))
        estimates = estimate_all(model, fitted_on, rng, workers, advance, intervals=False)
        by_group = []
        for name, choices in groups.items():
            predict, values = (
                model.predictor(choices),
                [as_columns(estimates[name, fold].values) for fold in range(folds)],
            )
            by_fold = np.vstack([choice_scores(choices, predict(each), each) for each in values])
            by_group.append(by_fold[blocks[name] % folds, np.arange(len(choices.table))])
        scores[label] = np.concatenate(by_group)

    by_trial = pd.DataFrame(scores)
    leads = -by_trial.sub(by_trial[CIRCUIT], axis=0) + 0.0
    # Neighbouring trials are alike, so the error comes from blocks; or from groups, where there are enough.
    sizes = [len(each.table) for each in groups.values()]
    units = (
        np.repeat(np.arange(len(sizes)), sizes) if len(sizes) >= _BLOCK else np.arange(sum(sizes)) // _BLOCK
    )
    totals, trials = leads.groupby(units).sum(), every.count
    table = pd.DataFrame(
        {
            "parameters": {label: len(model.parameters) for label, model in models.items()},
            "log_likelihood": by_trial.sum() / trials,
            "circuit_lead": leads.sum() / trials,
            "standard_error": totals.std() * np.sqrt(len(totals)) / trials,
        }
    )
    return table.sort_values("log_likelihood", ascending=False).rename_axis("model")
