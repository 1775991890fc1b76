"""What an analysis is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from zlib import crc32

import pandas as pd
from matplotlib.figure import Figure

from analyses.framework.estimates import Estimate
from analyses.framework.levels import Level
from analyses.framework.scorecard import claims_markdown


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    quick: bool = False
    """Fewer trials or levels, under the same criteria."""
    workers: int | None = None

    def trials(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def seed_for(self, *labels: object) -> int:
        """A seed of its own for each simulation, so that their estimates are independent."""
        return crc32(repr((self.seed, *labels)).encode())


@dataclass(frozen=True)
class Claim:
    """It passes if the whole interval of `ours` lies above `above` and below `below`. NaN fails."""

    text: str
    level: Level
    ours: Estimate
    _: KW_ONLY
    above: float = -inf
    below: float = inf
    paper: str = ""
    """The paper's value, or what it says in words."""
    known_failure: str = ""
    """Why the claim does not come out. Without a reason it should hold."""

    def __post_init__(self) -> None:
        if (self.above, self.below) == (-inf, inf):
            raise ValueError(f"{self.text!r} has no criterion, so it could not fail")

    @property
    def passed(self) -> bool:
        return bool(self.above < self.ours.low and self.ours.high < self.below)

    @property
    def should_hold(self) -> bool:
        return not self.known_failure

    @property
    def criterion(self) -> str:
        if self.above == -inf:
            return f"< {self.below:.4g}"
        return f"> {self.above:.4g}" if self.below == inf else f"{self.above:.4g} to {self.below:.4g}"


@dataclass(frozen=True)
class Result:
    """A notebook shows its figure and its claims."""

    claims: Sequence[Claim]
    figure: Figure

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "claim": claim.text,
                "paper": claim.paper,
                "criterion": claim.criterion,
                "level": claim.level.name,
                **vars(claim.ours),
                "passed": claim.passed,
                "should_hold": claim.should_hold,
                "reason": claim.known_failure,
            }
            for claim in self.claims
        )

    def _ipython_display_(self) -> None:
        from IPython.display import Markdown, display

        display(self.figure, Markdown(claims_markdown(self.table())))  # type: ignore[no-untyped-call]
