"""Regenerate the figures and the scorecard. Exits with 1 if a claim that should hold fails."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from time import process_time

import pandas as pd

import neuroplan as npl
from analyses import registry
from analyses.framework import scorecard
from analyses.framework.claims import Settings
from neuroplan.errors import require_count, require_name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m analyses", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(registry.ANALYSES)}")
    parser.add_argument("--seed", "--seeds", type=int, nargs="+", default=[0], help="the first one is drawn")
    parser.add_argument("--quick", action="store_true", help="fewer trials or levels, the same criteria")
    parser.add_argument("--out", type=Path, default=Path("results/analyses"), help="default: %(default)s")
    parser.add_argument("--format", choices=["png", "svg", "pdf"], default="png", help="of the figures")
    parser.add_argument("--workers", type=int, help="by default one per core")
    return parser


def _score(args: argparse.Namespace) -> pd.DataFrame:
    names = list(dict.fromkeys(name.replace("-", "_") for name in args.names or registry.ANALYSES))
    for name in names:
        require_name("analysis", name, registry.ANALYSES)
    seeds = [require_count("seed", seed, least=0) for seed in dict.fromkeys(args.seed)]
    args.out.mkdir(parents=True, exist_ok=True)
    tables = []
    for seed in seeds:
        for name in names:
            began = process_time()
            result = registry.run(name, Settings(seed, args.quick, args.workers))
            if seed == seeds[0]:
                npl.plots.save_figure(result.figure, args.out / f"{name}.{args.format}", overwrite=True)
            table = result.table()
            tables.append(pd.DataFrame({"analysis": name, "seed": seed, **dict(table.items())}))
            passes = f"{table.passed.sum()} of {len(table)} pass"
            print(f"{name}, seed {seed}: {passes} ({process_time() - began:.1f} s of CPU)", flush=True)
    return pd.concat(tables, ignore_index=True)


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    try:
        claims = _score(args)
        claims.to_csv(args.out / "scorecard.csv", index=False)
        (args.out / "scorecard.md").write_text(
            f"# Scorecard\n\n{scorecard.markdown(claims, registry.ANALYSES)}", encoding="utf-8"
        )
    except (npl.NeuroplanError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    failures = scorecard.unexpected_failures(claims)
    for row in failures.itertuples():
        print(
            f"FAILED {row.analysis}, seed {row.seed}, {row.level}: {row.claim}: "
            f"{row.value:.4g} [{row.low:.4g}, {row.high:.4g}], should be {row.criterion}"
        )
    print(f"{scorecard.summary(claims)} See {args.out / 'scorecard.md'}")
    return 1 if len(failures) else 0


if __name__ == "__main__":
    sys.exit(main())
