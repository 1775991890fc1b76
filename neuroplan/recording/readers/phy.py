"""The sorted spikes in a folder that Kilosort wrote and Phy may have curated."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import NeuroplanError, require_columns, require_number
from ..files import reading
from ..periods import Times
from ..spikes import trains_by_unit
from .cells import Layout, tidy_name
from .delimited import read_delimited
from .numbers import Spelling

LANDMARK = "spike_times.npy"


def read_phy(folder: Path, sample_rate: float | None) -> tuple[pd.DataFrame, dict[str, Times]]:
    """The clusters that are not noise, with their labels, and their spike times in seconds."""
    rate = _sample_rate(folder, sample_rate)
    samples = _vector(folder / LANDMARK)
    # Phy writes the first when clusters are merged or split.
    sources = [folder / "spike_clusters.npy", folder / "spike_templates.npy"]
    source = next(filter(Path.exists, sources), sources[0])
    clusters = _vector(source)
    if len(clusters) != len(samples):
        raise NeuroplanError(f"{source}: has {len(clusters):,} spikes, but {LANDMARK} has {len(samples):,}")
    if samples.dtype.kind == "f" and (samples % 1).any():
        raise NeuroplanError(
            f"{folder / LANDMARK}: holds fractions, but Phy's times are whole numbers of samples"
        )
    trains = trains_by_unit(pd.DataFrame({"unit": clusters, "time": samples}, copy=False), str(folder), rate)
    units = _labels(folder, list(trains))
    units = units[units["group"] != "noise"]
    return units, {name: trains[name] for name in units.index}


def _vector(path: Path) -> Any:
    with reading(path, "a NumPy array"):
        return np.load(path, allow_pickle=False).ravel()


def _sample_rate(folder: Path, given: float | None) -> float:
    path, stated = folder / "params.py", None
    if path.exists():
        with reading(path, "Phy's parameters"):
            stated = _assigned(path.read_text(encoding="utf-8-sig", errors="replace"), "sample_rate")
    if given is None and stated is None:
        raise NeuroplanError(
            f"{folder}: no params.py gives the sampling rate as a number; pass sample_rate, in Hz"
        )
    rate = require_number("sample_rate", stated if given is None else given, above=0)
    # A calibrated rate differs a little from the nominal one. More than that is a mistake.
    if stated is not None and not np.isclose(rate, stated, rtol=0.01):
        raise NeuroplanError(f"{folder}: sample_rate is {rate:g}, but params.py says {stated:g}")
    return rate


def _assigned(code: str, name: str) -> float | None:
    """The number last given to a name. No line is run, and only its own is parsed, as Windows paths may not parse."""
    values = [
        value for key, _, value in (line.partition("=") for line in code.splitlines()) if key.strip() == name
    ]
    try:
        return float(ast.literal_eval(values[-1].strip())) if values else None
    except ValueError, SyntaxError, TypeError:
        return None


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    ours = {"cluster_id": "cluster_id", "group": "group"}
    if "cluster_id" not in map(tidy_name, table.columns):
        ours["id"] = "cluster_id"
    return table.rename(columns=lambda name: ours.get(tidy_name(name), name))


def _labels(folder: Path, names: list[str]) -> pd.DataFrame:
    """What the folder's tables say of each cluster. The curated groups are read last, and overrule the rest."""
    paths = sorted(
        [*folder.glob("cluster_*.tsv"), *folder.glob("cluster_groups.csv")],
        key=lambda path: (
            path.name != "cluster_info.tsv",
            path.stem.startswith("cluster_group"),
            path.suffix,
            path,
        ),
    )
    units = pd.DataFrame(index=pd.Index(names, dtype=str))
    for path in paths:
        with reading(path, "a table of clusters"):
            layout, spelling = Layout(("cluster_id", "id", "group")), Spelling(re.compile("cluster_id"))
            table = read_delimited(path, layout, spelling, _renamed, "utf-8-sig")
            require_columns(table, ["cluster_id"], "the clusters")
        table = table.dropna(subset="cluster_id").drop_duplicates("cluster_id", keep="last")
        table.index = pd.Index(table.pop("cluster_id").astype(int).astype(str))
        # Before any curation, Kilosort keeps its own labels in the file of groups.
        if path.name == "cluster_group.tsv" and "group" not in table and "KSLabel" in table:
            table["group"] = table["KSLabel"]
        for name, column in table.reindex(units.index).items():
            units[name] = column
    groups = units.get("group", pd.Series(index=units.index)).astype(object).fillna("unsorted")
    return units.assign(group=groups.astype(str).str.strip().str.lower())
