"""Gather each unit's spikes from the trials, in one pass and with no sort."""

import numpy as np
from numpy.typing import NDArray

from neuroplan.compiling import entry_point
from neuroplan.tasks.parsing import Floats


@entry_point()
def file_spikes(
    spikes: NDArray[np.int32], start: float, dt: float, cursors: NDArray[np.int64], times: Floats
) -> None:
    """Write each (unit, step) at its unit's cursor. A spike is timed at the middle of its step."""
    for row in range(len(spikes)):
        unit = np.uintp(spikes[row, 0])
        times[np.uintp(cursors[unit])] = start + (spikes[row, 1] + 0.5) * dt
        cursors[unit] += 1
