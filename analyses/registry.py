"""The list of analyses, in the order of the scorecard."""

from importlib import import_module

from analyses.claims import Result, Settings
from neuroplan.errors import require_name

ANALYSES: dict[str, str] = {
    # Solway and Botvinick (2012)
    # Friston et al. (2014), and dopamine
}
"""Each module's name, and its heading."""


def run(name: str, settings: Settings | None = None) -> Result:
    require_name("analysis", name, ANALYSES)
    result: Result = import_module(f"analyses.{name}").run(settings or Settings())
    return result
