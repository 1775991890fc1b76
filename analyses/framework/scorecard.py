"""Lay claims out as a scorecard: a row per claim and a column per level."""

from collections.abc import Mapping, Sequence

import pandas as pd

from analyses.framework.estimates import CONFIDENCE
from analyses.framework.levels import LEVELS

_ROW = ["claim", "paper", "criterion"]


def unexpected_failures(claims: pd.DataFrame) -> pd.DataFrame:
    return claims[claims.should_hold & ~claims.passed]


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 4) + 0:.3g}".replace("-", "−")


def _cell(seeds: pd.DataFrame) -> str:
    """The first seed's value and interval, and the verdict of all seeds."""
    first, failures = seeds.iloc[0], int((~seeds.passed).sum())
    low, high = _number(first.low), _number(first.high)
    text = _number(first.value) + (f" [{low}, {high}]" if low != high else "")
    if not failures:
        return f"✓ {text}"
    verdict = "✗ FAILS" if first.should_hold else "✗ known"
    return f"{verdict}{f' ({failures} of {len(seeds)} seeds)' if len(seeds) > 1 else ''} {text}"


def _by_level(claims: pd.DataFrame) -> pd.DataFrame:
    order = dict.fromkeys([*(level.name for level in LEVELS), *claims.level])
    levels = [name for name in order if name in set(claims.level)]
    rows = [
        dict(zip(_ROW, key, strict=True)) | {level: _cell(seeds) for level, seeds in rows.groupby("level")}
        for key, rows in claims.groupby(_ROW, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*_ROW, *levels]).fillna("")


def markdown_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    rows = [header, ["---"] * len(header), *body]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def summary(claims: pd.DataFrame) -> str:
    known = int((~claims.should_hold & ~claims.passed).sum())
    seeds = ", ".join(map(str, claims.seed.unique()))
    return (
        f"Seeds {seeds}: {claims.passed.sum()} of {len(claims)} checks pass, {known} fail for a known reason, "
        f"and {len(unexpected_failures(claims))} fail that should hold."
    )


def claims_markdown(claims: pd.DataFrame) -> str:
    reasons = [f"Known failure: {reason}" for reason in claims.reason[~claims.passed].unique() if reason]
    supplied = [f"Not computed by the neurons: {text}" for text in claims.supplied.unique() if text]
    table = _by_level(claims)
    return "\n\n".join([markdown_table(list(table.columns), table.to_numpy().tolist()), *supplied, *reasons])


def markdown(claims: pd.DataFrame, headings: Mapping[str, str]) -> str:
    """`claims` is the results' tables together, with the columns `analysis` and `seed`."""
    parts = [
        f"{summary(claims)} Values and {CONFIDENCE:.0%} intervals are those of seed {claims.seed.iloc[0]}; "
        "✓ means that the whole interval meets the criterion on every seed."
    ]
    for name, rows in claims.groupby("analysis", sort=False):
        parts += [f"## {headings[str(name)]} (`{name}`)", claims_markdown(rows)]
    return "\n\n".join(parts) + "\n"
