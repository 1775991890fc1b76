"""The standard tasks of reinforcement learning, by their names in Gymnasium."""

from collections.abc import Mapping

from neuroplan.errors import NeuroplanError, optional_library, require_name
from neuroplan.tasks.task import Task


def gymnasium(
    environment: str,
    discount: float = 0.99,
    options: Mapping[str, bool | float | str | list[str]] | None = None,
) -> Task:
    """One of Gymnasium's text environments, such as "FrozenLake-v1", "CliffWalking-v1" or "Taxi-v4".

    `options` are the environment's own, such as `is_slippery`. For any other, use `Task.from_gymnasium`.
    """
    library = optional_library("gymnasium", "this task")
    # A name can make Gymnasium import any module, which a model file must not be able to do.
    known = [name for name, spec in library.registry.items() if "envs.toy_text" in str(spec.entry_point)]
    require_name("environment", environment, known, "gymnasium")
    try:
        made = library.make(environment, **dict(options or {}))
    except (TypeError, ValueError, KeyError) as error:
        raise NeuroplanError(
            f"gymnasium: {environment} does not take the options {options}: {error}"
        ) from None
    return Task.from_gymnasium(made, discount=discount)
