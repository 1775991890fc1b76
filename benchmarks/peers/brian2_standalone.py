"""The `brian2` engine, keeping the time that its simulation loop takes: no compiling, launching or files."""

from typing import Any

from neuroplan.engines.brian2.engine import Brian2
from neuroplan.engines.brian2.program import Results


def engine(seconds: list[float], *, cheap_noise: bool, base: type[Brian2] = Brian2) -> type[Brian2]:
    """An engine that adds the time of each epoch to `seconds`."""

    class Timed(base):
        builder = "benchmarks.peers.brian2_cheap_build" if cheap_noise else Brian2.builder

        def run_program(self, arguments: dict[str, Any]) -> Results:
            results = super().run_program(arguments)
            seconds.append(results.seconds)
            return results

    return Timed
