"""The command line of an analysis that stands apart from the scorecard, as those on public data do."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import neuroplan as npl
from analyses.framework.scorecard import markdown_table


def main(
    run: Callable[[argparse.Namespace], str], name: str, description: str | None, needs_data: bool = True
) -> int:
    """`run` writes its figures and tables under `out`, and returns a summary in Markdown."""
    parser = argparse.ArgumentParser(f"python -m analyses.{name}", description=description)
    if needs_data:
        parser.add_argument("--data", type=Path, help="the folder of the public sets (see `neuroplan data`)")
    parser.add_argument("--out", type=Path, default=Path("results", name), help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="by default one per core")
    args = parser.parse_args()
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        summary = run(args)
        (args.out / "summary.md").write_text(summary, encoding="utf-8")
    except (npl.NeuroplanError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"{summary}\nSee {args.out}")
    return 0


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header, with true minus signs."""
    return re.sub(r"-(?=\d)", "−", markdown_table(rows[0], rows[1:])) + "\n"
