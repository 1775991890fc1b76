"""The engines, by name. Each is imported only when it is asked for."""

from pkgutil import resolve_name

from neuroplan.engines.base import Engine
from neuroplan.errors import require_name

ENGINES = {
    "spiking": "pools:Spiking",
    "rate": "pools:Rate",
    "network": "network.engine:SingleNeurons",
    "messages": "messages:Messages",
    "brian2": "brian2.engine:Brian2",
    "brian2-network": "brian2.network_engine:Brian2Network",
}


def engine_named(name: str | type[Engine]) -> type[Engine]:
    """The engine of this name. An `Engine` subclass of the user's own stands for itself."""
    if isinstance(name, type) and issubclass(name, Engine):
        return name
    require_name("engine", name, ENGINES)
    found: type[Engine] = resolve_name(f"{__name__}.{ENGINES[name]}")
    return found
