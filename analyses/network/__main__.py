"""The network of single neurons: its accuracy, and its cells beside orbitofrontal cells recorded together."""

import argparse
import sys

import pandas as pd

import neuroplan as npl
from analyses.framework import data_command
from analyses.framework.claims import Settings
from analyses.network import accuracy, together

_HORIZONS = (*(1, 2, 2, 3) * 2, *[None] * 4)
_TRIALS = 320


def run(args: argparse.Namespace) -> str:
    settings, recorded = (
        Settings(args.seed, workers=args.workers),
        npl.datasets.load("ofc-juice-choice", args.data),
    )
    runs = {name: [together.simulated(settings, wiring, _TRIALS)] for name, wiring in together.MODELS.items()}
    cells = together.summary(runs | {"recorded": recorded})
    defaults, varied = accuracy.at_defaults(settings, _HORIZONS), accuracy.against_settings(settings)
    figures = {
        "together": together.figure(cells, together.interneuron_tuning(runs["network"][0])),
        "accuracy": accuracy.figure(varied),
    }
    for name, figure in figures.items():
        npl.plots.save_figure(figure, args.out / f"{name}.png", overwrite=True)
    tables = {
        "Random tasks, with default settings": defaults,
        "A tie": accuracy.ties(settings),
        "Other settings": varied,
        "Cells together": cells,
    }
    return "\n".join(f"## {heading}\n\n{_markdown(table)}" for heading, table in tables.items())


def _markdown(table: pd.DataFrame) -> str:
    return data_command.markdown([list(table.columns), *table.round(3).astype(str).to_numpy().tolist()])


if __name__ == "__main__":
    sys.exit(data_command.main(run, "network", __doc__))
