"""Score the circuit and its rivals on held-out trials of recorded cells, and test the mapping and the transfer."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import neuroplan as npl
from analyses.framework import data_command
from neuroplan.stats.prediction.scoring import CIRCUIT

MODELS = Path(__file__).parents[1] / "circuits" / "recorded"
OFC = "ofc-juice-choice"


def comparisons(data: Path | None, seed: int) -> Iterator[tuple[str, npl.Comparison]]:
    """Each set against its model file."""
    compare = partial(npl.compare, seed=seed)
    simultaneous = npl.datasets.load(OFC, data)
    sequential = npl.datasets.load(OFC, data, offers="sequential")
    yield "juice", compare(MODELS / f"{OFC}.toml", simultaneous, transfer=sequential, mapping=True)
    yield "sequential", compare(MODELS / f"{OFC}.toml", sequential)
    for name in ("two-step", "dopamine-variable-reward"):
        yield (
            name,
            compare(MODELS / f"{name}.toml", npl.datasets.load(name, data), mapping=name == "two-step"),
        )


def run(args: argparse.Namespace) -> str:
    labels = pd.concat(each.units for each in npl.datasets.load(OFC, args.data)).author_label
    scores: dict[str, pd.Series[str]] = {}
    mappings: dict[str, pd.Series[str]] = {}
    for name, result in comparisons(args.data, args.seed):
        print(name, result, sep="\n", file=sys.stderr)
        result.save(args.out / name / "tables", overwrite=True)
        npl.plots.save_report(result, args.out / name / "report.html", figures="png", overwrite=True)
        for region in result.regions:
            heading = f"{region}, {name}"
            scores[heading] = _intervals(result.of_region("scores", region))
            if len(tuned := result.fits[result.fits.unit.isin(labels.index[labels != "untuned"])]):
                shares = tuned[list(result.scores.model)].sum() / tuned.ceiling.sum()
                scores[f"{heading}, tuned"] = shares.map("{:z.2f}".format)
            if len(result.transfer):
                scores[f"{heading}, transfer"] = _intervals(result.transfer)
            if len(rows := result.of_region("mapping", region)):
                texts = [f"{alone:z.2f} ({adds:+z.2f})" for alone, adds in rows[["alone", "adds"]].to_numpy()]
                mappings[heading] = pd.Series(texts, rows.circuit_region).str.removesuffix(" (+nan)")
    return "\n".join(_markdown(pd.DataFrame(each)) for each in (scores, mappings))


def _intervals(scores: pd.DataFrame) -> pd.Series[str]:
    """The circuit with its interval, and each rival with that of the circuit's lead over it."""
    texts = {
        row["model"]: f"{row['score']:z.2f} "
        + (
            "({low:z.2f}, {high:z.2f})"
            if row["model"] == CIRCUIT
            else "[{lead_low:+z.2f}, {lead_high:+z.2f}]"
        ).format_map(row)
        for _, row in scores.iterrows()
    }
    return pd.Series(texts)


def _markdown(table: pd.DataFrame) -> str:
    rows = [[str(name), *row] for name, row in table.fillna("").iterrows()]
    return data_command.markdown([["", *table.columns], *rows])


if __name__ == "__main__":
    sys.exit(data_command.main(run, "recorded_cells", __doc__))
