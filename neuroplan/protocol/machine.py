"""What this process may use of the machine, which a container or a cluster's scheduler can limit."""

from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    from loky import cpu_count

    return int(cpu_count())


def usable_memory() -> int:
    """Bytes."""
    process, limits = psutil.Process(), [psutil.virtual_memory().available]
    if (
        hasattr(psutil, "RLIMIT_AS")
        and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY
    ):
        limits.append(limit - process.memory_info().vms)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        # Without a limit the file is missing, or reads "max".
        with suppress(OSError, ValueError):
            limits.append(int((_CONTAINER / name).read_text()) - process.memory_info().rss)
    return max(min(limits), 0)
