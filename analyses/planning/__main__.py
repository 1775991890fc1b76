"""Run the studies of planning beyond the papers, in spikes with default settings. They take about five minutes."""

import argparse
import sys

import neuroplan as npl
from analyses.framework.data_command import main
from analyses.planning import awkward_choices, discounting, standard_tasks, tiger


def run(args: argparse.Namespace) -> str:
    figure = npl.plots.new_figure(9, 2.8)
    improving, listening, waiting = figure.subplots(1, 3)
    options = {"seed": args.seed, "workers": args.workers}
    sections = {
        "Acting in standard tasks": standard_tasks.acting(**options),
        "The plan as time passes": standard_tasks.improvement(improving, **options),
        "Random lakes": standard_tasks.random_lakes(**options),
        "Awkward tasks": awkward_choices.first_actions(**options),
        "The tiger problem": tiger.listening(listening, **options),
        "Discounting": discounting.indifference(waiting, **options),
    }
    npl.plots.save_figure(figure, args.out / "planning.png", overwrite=True)
    return "\n".join(f"## {title}\n\n{table}" for title, table in sections.items())


if __name__ == "__main__":
    sys.exit(main(run, "planning", __doc__, needs_data=False))
