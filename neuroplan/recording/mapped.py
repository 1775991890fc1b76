"""Arrays that are mapped from a file, as those of a long run are."""

import mmap
from typing import Any

import numpy as np


def page_out(array: Any) -> None:
    """Let the system drop from memory what was read or written of a mapped array. Its values stay in the file."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    # A private map ("c") keeps its changes only in memory.
    if isinstance(array, np.memmap) and array.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)
