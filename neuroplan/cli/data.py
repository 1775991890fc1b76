"""List the public data sets, download one, or check a copy that you have."""

import argparse
from pathlib import Path

from neuroplan.errors import NeuroplanError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the set to download; without one, all are listed")
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="download into DIR/NAME (default: NEUROPLAN_DATA, or your cache)",
    )
    place.add_argument(
        "--folder", type=Path, metavar="DIR", help="download nothing: open the copy or clone in DIR"
    )
    parser.add_argument("--source", metavar="URL", help="a mirror to download from, in place of GitHub")


def run(args: argparse.Namespace) -> None:
    from neuroplan.paradigms import datasets

    if args.name is None:
        if args.out or args.folder or args.source:
            raise NeuroplanError(f"name a data set: {', '.join(datasets.SETS)}")
        print("\n\n".join(_describe(name, datasets.find(name)) for name in datasets.SETS))
        return
    folder = args.folder or datasets.download(args.name, args.out, source=args.source)
    sessions = datasets.load(args.name, folder)
    trials, units = (sum(len(getattr(each, table)) for each in sessions) for table in ("trials", "units"))
    print(_describe(args.name, folder))
    print(f"  holds    {len(sessions):,} sessions, {trials:,} trials, {units:,} units")


def _describe(name: str, folder: Path | None) -> str:
    from neuroplan.paradigms.datasets import SETS

    entry = SETS[name]
    return (
        f"{name}: {entry.content}\n"
        f"  cite     {entry.citation}\n"
        f"  licence  {entry.licence}\n"
        f"  source   github.com/{entry.repository}, commit {entry.commit[:12]}\n"
        f"  folder   {folder or f'none yet; run `neuroplan data {name}`'}"
    )
