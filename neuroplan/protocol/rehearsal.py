"""Make every check of a run, without running it."""

from contextlib import suppress
from typing import Any, NoReturn

from neuroplan.circuit.form import Circuit
from neuroplan.engines import engine_named
from neuroplan.engines.base import Engine
from neuroplan.protocol.simulate import simulate


class _Ready(Exception):
    """The first trial was about to start."""


def rehearse(circuit: Circuit, engine: str | type[Engine] = "spiking", **arguments: Any) -> None:
    """Raise whatever `simulate` would before its first trial."""

    class Unbuilt(engine_named(engine)):  # type: ignore[misc]
        __init__, close = Engine.__init__, Engine.close

        def start(self, *_: object) -> NoReturn:
            raise _Ready

    with suppress(_Ready):
        simulate(circuit, engine=Unbuilt, **arguments)
