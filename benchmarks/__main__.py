"""Run the benchmarks, each in a fresh process, and print and write the table. Needs Linux, to pin cores."""

import argparse
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import report
from benchmarks.measure import Result, collect

BENCHMARKS = {
    "plan": "exact:plan",
    "sparse-plan": "exact:sparse_plan",
    "infer": "exact:infer",
    "spiking": "spiking:against_peers",
    "network": "network:against_brian2",
    "network-cores": "network:cores",
    "network-wiring": "network:wiring",
    "cores": "scaling:cores",
    "linearity": "scaling:linearity",
    "million": "scaling:million",
    "large-tasks": "planning:large_tasks",
    "engines": "features:engines",
    "learning": "features:learning",
    "plasticity": "plasticity:one_learner",
    "analysis": "features:analysis",
    "recorded-cells": "comparing:recorded_cells",
    "fit": "fitting:fit",
    "fit-people": "fitting:people",
    "sweeps": "sweeps:sweeps",
    "commands": "commands:commands",
    "spike-table": "reading:spike_table",
    "photometry": "reading:photometry",
}


def in_fresh_process(benchmark: str, quick: bool) -> list[Result]:
    """So that peak memory is its own, and no peer's threads outlive it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(collect, f"benchmarks.{benchmark}", quick).result()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(BENCHMARKS)}")
    parser.add_argument("--quick", action="store_true", help="small inputs only, to see that all works")
    parser.add_argument("--out", type=Path, help="the Markdown file (default: a new one under results/)")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"unknown benchmark {unknown[0]!r}; known: {', '.join(BENCHMARKS)}")
    if sys.platform != "linux":
        parser.error("the benchmarks pin threads to cores, which needs Linux")
    path = args.out or Path("results", time.strftime("benchmarks-%Y%m%d-%H%M%S.md"))
    if path.exists():
        parser.error(f"{path} already exists; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)

    results, failed, began = [], [], time.perf_counter()
    with path.open("x", encoding="utf-8") as file:

        def say(text: str) -> None:
            for stream in (sys.stdout, file):
                print(text, file=stream, flush=True)

        say(f"# Benchmarks{', quick: not the inputs of the targets' * args.quick}\n\n{report.hardware()}")
        in_fresh_process("features:warm_up", args.quick)
        for name in args.names or BENCHMARKS:
            say(f"\n## {name}\n")
            try:
                found = in_fresh_process(BENCHMARKS[name], args.quick)
            except Exception as error:
                traceback.print_exc()
                say(f"Failed: {error!r}")
                failed.append(name)
            else:
                say("\n".join([report.HEADER, *map(report.row, found)]))
                results += found
        say(f"\n{report.summary(results)} It took {(time.perf_counter() - began) / 60:.1f} minutes.")
    print(f"Saved {path}" + f"; failed: {', '.join(failed)}" * bool(failed))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
