"""What an analysis is given, and what it returns."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any
from zlib import crc32

import pandas as pd
from matplotlib.figure import Figure

from analyses.framework.estimates import Estimate
from analyses.framework.levels import Level
from analyses.framework.scorecard import claims_markdown

# A number that opens the paper's entry, as in "0.82", "→ 1", "near 1" or "recorded: 22 to 25".
_PUBLISHED = re.compile(r"(?:→ |near |about |recorded: )?([−-]?\d+\.?\d*)(?: to ([−-]?\d+\.?\d*))?")


def near(published: float, within: float = 0.25) -> dict[str, Any]:
    """The arguments of a claim that ours is the paper's number, to within this share of it."""
    margin = within * abs(published)
    return {
        "above": published - margin,
        "below": published + margin,
        "paper": f"{published:g}".replace("-", "−"),
    }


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
    """The paper's value, which the criterion must then test, or what it says in words."""
    known_failure: str = ""
    """Why the claim does not come out. Without a reason it should hold."""

    def __post_init__(self) -> None:
        if (self.above, self.below) == (-inf, inf):
            raise ValueError(f"{self.text!r} has no criterion, so it could not fail")
        if not self._tests_its_number():
            raise ValueError(
                f"{self.text!r} shows {self.paper}, which {self.criterion} does not test; see `near`"
            )

    def _tests_its_number(self) -> bool:
        """Whether a published number meets the criterion, and nothing does that is off by over half of it."""
        if not (found := _PUBLISHED.match(self.paper)):
            return True
        low, high = (float(each.replace("−", "-")) for each in (found[1], found[2] or found[1]))
        # A probability that tends to 1 cannot overshoot.
        below = min(self.below, 1.0) if self.paper.startswith(("→", "near")) else self.below
        margin = max(abs(low), abs(high)) / 2
        return low - margin <= self.above <= low and high <= below <= high + margin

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
    supplied: str = ""
    """The part of the result that the task or Python supplies, and that the neurons are not to be credited with."""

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
                "supplied": self.supplied,
            }
            for claim in self.claims
        )

    def _ipython_display_(self) -> None:
        from IPython.display import Markdown, display

        display(self.figure, Markdown(claims_markdown(self.table())))  # type: ignore[no-untyped-call]
