"""Orbitofrontal cells recorded together in juice choices: noise correlations, choice probabilities, interneurons.

Simulated and recorded cells go through the same functions, with counts from half a second after the offers.
"""

from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import rankdata

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.claims import Settings
from analyses.framework.estimates import Estimate, bootstrap, mean
from neuroplan.plots.style import legend

MODELS: Mapping[str, npl.Connectivity | None] = {
    "spiking": None,
    "network": npl.Connectivity(),
    "network, spread 0.2": npl.Connectivity(spread=0.2),
}
_OFFERS = ((1, 0), (0, 2), (1, 1), (1, 2), (1, 4), (2, 1), (2, 4), (3, 2))
"""With A worth 2 B, two of these are ties, which give choices of both juices."""
_WINDOW = 0.5
_RECORDED_LATENCY = 0.15
_LEAST_OF_EACH_CHOICE = 3
_CLASSES = {"offer value": "offer value", "chosen value": "chosen value", "chosen outcome": "chosen juice"}
"""The labels of the circuit's pools, and the authors' names for such cells."""


def simulated(settings: Settings, connectivity: npl.Connectivity | None, trials: int) -> npl.Recording:
    record = npl.Record(neurons=12, bin=None, regions=["OFC"], relays=connectivity is not None)
    return npl.simulate(
        npl.planning_circuit(npl.tasks.juice_choice(2.0, _OFFERS)),
        trials,
        engine="spiking" if connectivity is None else "network",
        connectivity=connectivity,
        timing={"baseline": 0.1, "movement": 0.4, "aftermath": 0.0},
        record=record,
        seed=settings.seed_for(connectivity),
        workers=settings.workers,
    )


def _cells(recording: npl.Recording) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Counts (trial, cell) of the tuned principal cells, and each one's `kind`, `juice` and `sign` of slope."""
    units = recording.units
    if recording.metadata.get("simulated"):
        label, start = units.label.str.removesuffix(" complement"), 0.0
        sign = np.where(label == units.label, 1, -1)
        cells = pd.DataFrame({"kind": label.map(_CLASSES), "juice": units.state, "sign": sign})
    else:
        kind, start = units.author_label.where(units.author_label != "untuned"), _RECORDED_LATENCY
        by_choice = kind == "chosen juice"
        juice = units.author_juice.astype(object).mask(by_choice, units.author_sign.map({1: "A", -1: "B"}))
        cells = pd.DataFrame({"kind": kind, "juice": juice, "sign": units.author_sign.mask(by_choice, 1)})
    cells = cells.dropna(subset="kind").fillna({"juice": "both"})
    counts = recording.counts("onset", (start, start + _WINDOW)).to_pandas()
    return pd.DataFrame(counts)[cells.index], cells


def noise_correlations(recording: npl.Recording) -> pd.DataFrame:
    """A row per pair of cells: the correlation of their counts, within each pair of offers and choice."""
    (counts, cells), trials = _cells(recording), recording.trials
    groups = counts.groupby([trials.offer_a, trials.offer_b, trials.outcome], observed=True)
    residuals = (counts - groups.transform("mean")) / groups.transform("std")
    # A slow drift of the electrodes or the animal is no part of the trial's noise.
    correlations = (residuals - residuals.rolling(41, center=True, min_periods=1).mean()).corr().to_numpy()
    tuning = list(cells.itertuples(index=False))
    rows = [
        ("same tuning" if tuning[i] == tuning[j] else "other tuning", correlations[i, j])
        for i, j in combinations(range(len(cells)), 2)
    ]
    return pd.DataFrame(rows, columns=["group", "value"])


def choice_probabilities(recording: npl.Recording) -> pd.DataFrame:
    """A row per cell that has a juice: the chance that, with the same offers, it fired more when that was chosen."""
    (counts, cells), trials, rows = _cells(recording), recording.trials, []
    for name, cell in cells[cells.juice != "both"].iterrows():
        seen = trials.assign(count=counts[name] * cell.sign).dropna(subset=["count", "outcome"])
        wins = pairs = 0.0
        for _, same in seen.groupby(["offer_a", "offer_b"]):
            own = (same.outcome == cell.juice).to_numpy(np.bool_)
            if min(own.sum(), (~own).sum()) >= _LEAST_OF_EACH_CHOICE:
                wins += rankdata(same["count"])[own].sum() - own.sum() * (own.sum() + 1) / 2
                pairs += own.sum() * (~own).sum()
        rows.append((cell.kind, wins / pairs if pairs else np.nan))
    return pd.DataFrame(rows, columns=["group", "value"])


def _estimate(values: pd.DataFrame) -> Estimate:
    """Pairs that share cells are not independent, so recorded sessions are resampled whole."""
    sums = values.dropna().groupby("session").value.agg(["sum", "count"])
    if len(sums) == 1:
        return Estimate(*[mean(values.value).value] * 3)
    return bootstrap(lambda rows: float(rows[:, 0].sum() / rows[:, 1].sum()), sums)


def summary(sources: Mapping[str, Iterable[npl.Recording]]) -> pd.DataFrame:
    """A row for each source of cells, measure and group. Recorded cells have 99% intervals, over their sessions."""
    rows = []
    for source, recordings in sources.items():
        for measure, function in (
            ("noise correlation", noise_correlations),
            ("choice probability", choice_probabilities),
        ):
            tables = [function(each).assign(session=number) for number, each in enumerate(recordings)]
            for group, values in pd.concat([each for each in tables if len(each)]).groupby("group"):
                row = {"source": source, "measure": measure, "group": group, "n": values.value.count()}
                rows.append(row | vars(_estimate(values)))
    return pd.DataFrame(rows)


def interneuron_tuning(recording: npl.Recording) -> pd.DataFrame:
    """The mean rate of offer-value cells for juice A, and of their interneurons, against the amount offered."""
    by_trial = pd.DataFrame(recording.mean_activity("onset", (0.1, _WINDOW)).to_pandas())
    rates = by_trial.groupby(recording.trials.offer_a).mean()
    units = recording.units[
        recording.units.label.str.endswith("offer value") & (recording.units.state == "A")
    ]
    return pd.DataFrame({kind: rates[own.index].mean(axis=1) for kind, own in units.groupby("kind")})


def figure(table: pd.DataFrame, tuning: pd.DataFrame) -> Figure:
    drawn = npl.plots.new_figure(9, 3)
    *axes, last = drawn.subplots(1, 3)
    for ax, (measure, rows), chance in zip(axes, table.groupby("measure", sort=False), (0, 0.5), strict=True):
        groups = sorted(rows.group.unique())
        for rank, (source, own) in enumerate(rows.groupby("source", sort=False)):
            places = own.group.map(groups.index) + 0.15 * (rank - 1.5)
            estimates = map(Estimate, own.value, own.low, own.high, strict=True)
            panels.points(
                ax, dict(zip(places, estimates, strict=True)), str(source), linestyle="none", markersize=5
            )
        panels.reference(ax, chance)
        panels.label(ax, "", str(measure).capitalize())
        ax.set_xticks(range(len(groups)), groups)
        ax.set_xlim(-0.5, len(groups) - 0.5)
    legend(axes[1])
    for kind, colour in zip(tuning, (npl.plots.region_colour("OFC"), "black"), strict=True):
        npl.plots.tuning_curve(
            last, tuning.index, tuning[kind], variable="Offer of A", colour=colour, label=str(kind)
        )
    legend(last)
    return npl.plots.letter_panels(drawn)
