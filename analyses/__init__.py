"""One module per published result. Each has `run(settings) -> Result`; `python -m analyses` runs them all."""

from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.levels import LEVELS, Level
from analyses.registry import ANALYSES, run

__all__ = ["ANALYSES", "LEVELS", "Claim", "Level", "Result", "Settings", "run"]
