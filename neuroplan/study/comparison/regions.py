"""Which simulated pools and units stand opposite which recorded cells."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.recording import Recording
from neuroplan.recording.assemble import UNKNOWN_REGION
from neuroplan.stats.design import TypedSession
from neuroplan.stats.sessions import free_runs

_MOST_UNITS = 1500


def matching_regions(
    runs: Mapping[str, Recording], sessions: Mapping[str, Recording], region: str | Mapping[str, str] | None
) -> dict[str, str | None]:
    """The circuit's region for each recorded one. Cells of unknown region meet the whole circuit (None)."""
    modelled = list(dict.fromkeys(name for each in runs.values() for name in _regions(each)))
    recorded = list(dict.fromkeys(name for each in sessions.values() for name in each.units["region"]))
    if not modelled:
        raise NeuroplanError("simulated: the recording holds neither pool rates nor units")
    pairs: dict[str, str | None]
    if region is not None:
        own = UNKNOWN_REGION if recorded == [UNKNOWN_REGION] else region
        pairs = {str(own): region} if isinstance(region, str) else dict(region)
        for theirs, ours in pairs.items():
            require_name("region", theirs, recorded, "recorded")
            require_name("region", ours, modelled, "simulated")
        return pairs
    by_lower_case = {str(name).lower(): name for name in modelled}
    pairs = {
        name: by_lower_case[str(name).lower()] for name in recorded if str(name).lower() in by_lower_case
    }
    if not pairs and recorded != [UNKNOWN_REGION]:
        raise NeuroplanError(
            f"compare: the recorded regions ({', '.join(map(str, recorded))}) are not among the simulated "
            f"({', '.join(modelled)}); pair them with `region`, as in {{{recorded[0]!r}: {modelled[0]!r}}}"
        )
    return pairs or {UNKNOWN_REGION: None}


def of_region(recordings: Mapping[str, Recording], region: str | None) -> dict[str, Recording]:
    """The region's part of each recording that has one."""
    if region is None:
        return dict(recordings)
    kept = {name: each.select(region=region) for name, each in recordings.items() if region in _regions(each)}
    if not kept:
        raise NeuroplanError(f"compare: a simulation has no region {region!r}")
    return kept


def sample_like(
    runs: Mapping[str, Recording], sessions: Sequence[TypedSession], rng: np.random.Generator
) -> dict[str, Recording]:
    """A sample of the units of the free run, cut to a typical session's length, or else of the replays.

    With more trials than the recorded cells had, more units would count as tuned.
    """
    length = int(np.median([len(each.codes) for each in sessions]))
    kept = {name: each.select(trials=slice(length)) for name, each in free_runs(runs).items()}
    kept = kept or {each.name: runs[each.name] for each in sessions if each.name in runs} or dict(runs)
    most = max(_MOST_UNITS // len(kept), 1)
    return {
        name: each.select(units=rng.permutation(len(each.units)) < most) if len(each.units) > most else each
        for name, each in kept.items()
    }


def _regions(recording: Recording) -> list[str]:
    pools = recording.pools if recording.pools is not None else pd.DataFrame({"region": []})
    return list(dict.fromkeys([*pools["region"], *recording.units["region"]]))
