"""Which recorded cells are compared, and which of the circuit's regions stands opposite them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from neuroplan.errors import NeuroplanError, require_name, unknown_name
from neuroplan.recording import Recording
from neuroplan.recording.assemble import UNKNOWN_REGION
from neuroplan.stats.sessions import unit_table


def paired_regions(
    sessions: Mapping[str, Recording], region: str | Mapping[str, str] | None
) -> dict[str, str]:
    """The recorded regions to compare, each with the name that it should have in the circuit."""
    recorded = list(dict.fromkeys(name for each in sessions.values() for name in each.units["region"]))
    if region is None:
        return {name: name for name in recorded}
    own = UNKNOWN_REGION if recorded == [UNKNOWN_REGION] else region
    pairs = {str(own): region} if isinstance(region, str) else dict(region)
    for name in pairs:
        require_name("region", name, recorded, "recorded")
    return pairs


def namesake(region: str, runs: Iterable[Recording], required: bool) -> str | None:
    """The simulations' region of that name, in any letter case."""
    modelled = {str(name).lower(): name for each in runs for name in regions_of(each)}
    if required and str(region).lower() not in modelled:
        raise unknown_name("region", region, modelled.values(), "simulated")
    return modelled.get(str(region).lower())


def regions_of(recording: Recording) -> list[str]:
    """Those of its pools and its units."""
    pools = recording.pools if recording.pools is not None else pd.DataFrame({"region": []})
    return list(dict.fromkeys([*pools["region"], *recording.units["region"]]))


def of_region(recordings: Mapping[str, Recording], region: str | None) -> dict[str, Recording]:
    """The region's part of each recording that has one."""
    return {
        name: each.select(region=region) for name, each in recordings.items() if region in regions_of(each)
    }


def wanted_units(
    sessions: Mapping[str, Recording], units: Iterable[str] | None, regions: Iterable[str]
) -> pd.Index:
    """Of the units that are named, or of all, those in these regions."""
    known = unit_table(sessions)
    wanted = known.index if units is None else pd.Index([units] if isinstance(units, str) else list(units))
    if len(unknown := wanted.difference(known.index)):
        raise unknown_name("unit", unknown[0], known.index, "compare")
    wanted = wanted.intersection(known.index[known["region"].isin(list(regions))])
    if wanted.empty:
        raise NeuroplanError("compare: none of the `units` lies in a region that is compared")
    return wanted


def with_distinct_units(sessions: Mapping[str, Recording]) -> dict[str, Recording]:
    """The sessions, with their units named as `classify` names them."""
    names = iter(unit_table(sessions).index)
    renamed = {}
    for session, each in sessions.items():
        new = dict(zip(each.units.index, names, strict=False))
        observed = each.observed and {
            new[unit]: periods for unit, periods in each.observed.items() if unit in new
        }
        renamed[session] = replace(each, units=each.units.rename(index=new), observed=observed)
    return renamed
