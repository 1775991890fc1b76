"""The table of results, with the machine that gave them."""

import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

import psutil

from benchmarks.measure import Result

_PACKAGES = ("neuroplan", "numpy", "numba", "brian2", "jax", "pyagrum", "inferactively-pymdp")
HEADER = "| measurement | figure | target | met | notes |\n|---|--:|--:|---|---|"


def row(result: Result) -> str:
    value = f"{result.value:,.0f}" if result.value >= 100 else f"{result.value:.3g}"
    limits = (("≥", result.at_least), ("≤", result.at_most))
    target = "".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
    met = {True: "yes", False: "**no**", None: ""}[result.met]
    what = result.what.replace("  ", "… ", 1)
    return f"| {what} | {f'{value} {result.unit}'.strip()} | {target} | {met} | {result.note} |"


def summary(results: Iterable[Result]) -> str:
    verdicts = [result.met for result in results if result.met is not None]
    return f"{sum(verdicts)} of {len(verdicts)} targets met."


def hardware() -> str:
    listing = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", listing)
    vectors = [each for each in ("avx2", "avx512f", "asimd") if each in listing.split()]
    installed = {each.name.lower(): each.version for each in distributions()}
    versions = ", ".join(f"{package} {installed[package]}" for package in _PACKAGES if package in installed)
    return (
        f"{name[1] if name else platform.machine()} ({', '.join(vectors)}), {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, {versions}."
    )
