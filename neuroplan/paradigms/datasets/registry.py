"""Where each public set comes from, and how to find or download it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import read_text
from pathlib import Path
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

import platformdirs

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.recording.files import AnyPath, atomic_path
from neuroplan.recording.recording import Recording

from . import bandit, dopamine, food, ofc, twostep

# A busy server is asked again, after the wait that it names or else after waits that double.
_RETRIES = 5
_PATIENCE_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class DataSet:
    """A public set. Its files stay in the layout of their GitHub repository, so a clone serves as well."""

    name: str
    content: str
    citation: str
    licence: str
    repository: str
    commit: str
    loader: Callable[..., list[Recording]]

    @property
    def source(self) -> str:
        """The address of the files at the pinned commit."""
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}"

    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each file that a download fetches, by its path."""
        lines = read_text(__package__, f"checksums/{self.name}.sha256").splitlines()
        return {path: checksum for checksum, path in (line.split(maxsplit=1) for line in lines)}


_SETS = (
    DataSet(
        name=ofc.NAME,
        content="254 monkey OFC cells during juice choices (of 1,526 at the source)",
        citation="Shi, Ballesta and Padoa-Schioppa 2022, eLife 11:e75910",
        licence="Apache-2.0",
        repository="PadoaSchioppaLab/2022_eLife_choicebias",
        commit="1e70154213ddd65724b3eeae3f49b7227f93ad16",
        loader=ofc.ofc_juice_choice,
    ),
    DataSet(
        name=dopamine.NAME,
        content="30 identified mouse VTA dopamine cells, seven reward sizes (of 40 at the source)",
        citation="Eshel, Tian, Bukwich and Uchida 2016, Nat Neurosci 19:479",
        licence="none stated",
        repository="dongjae-kim/efficient-coding-dist-rl",
        commit="70e198096d6e0709e082ebccd05682a289ec5072",
        loader=dopamine.dopamine_variable_reward,
    ),
    DataSet(
        name=twostep.NAME,
        content="115 caudate and 63 DLPFC monkey cells in the two-step task (the source has more)",
        citation="Miranda et al. 2025, eLife 14:RP106032",
        licence="none stated",
        repository="jamesbutler01/TwoStepTask",
        commit="e1a50e7bfd8739aafbd34cdcccac32b8fc2fd723",
        loader=twostep.two_step,
    ),
    DataSet(
        name=bandit.NAME,
        content="214 rat accumbens and pallidum cells in a bandit task, as counts, with negative controls",
        citation="Ito and Doya 2009, J Neurosci 29:9861; Elber-Dorozko and Loewenstein 2018, eLife 7:e34248",
        licence="Apache-2.0 (the re-analysts')",
        repository="lotem-elber/striatal-action-value-neurons-reconsidered-codes",
        commit="0ff4f7305a3fbb34ec91304fe7bcd9bbedf58052",
        loader=bandit.striatum_bandit,
    ),
    DataSet(
        name=food.NAME,
        content="3,791 human food choices with response times",
        citation="Krajbich, Armel and Rangel 2010, Nat Neurosci 13:1292",
        licence="none stated for the data",
        repository="DrugowitschLab/Optimal-policy-attention-modulated-decisions",
        commit="db4a4481aa6522d990018a34c31683698da039cb",
        loader=food.food_choice,
    ),
)
SETS: Mapping[str, DataSet] = MappingProxyType({each.name: each for each in _SETS})


def find(name: str) -> Path | None:
    """The set's folder within NEUROPLAN_DATA, or else among the downloads, if it is in either."""
    require_name("data set", name, SETS)
    return next((home / name for home in _homes() if (home / name).is_dir()), None)


def load(name: str, folder: AnyPath | None = None, **options: Any) -> list[Recording]:
    """A set by name, from `folder` or from where `find` finds it. The options go to its loader."""
    require_name("data set", name, SETS)
    folder = find(name) if folder is None else folder
    if folder is None:
        raise NeuroplanError(
            f"the data set {name!r} is not on this computer; download it with `neuroplan data {name}`, "
            "or set NEUROPLAN_DATA to the folder that holds it"
        )
    return SETS[name].loader(folder, **options)


def download(
    name: str, folder: AnyPath | None = None, *, source: str | None = None, progress: bool = True
) -> Path:
    """Download a set, checking every file against its checksum, and return the set's own folder.

    Args:
        name: One of `SETS`.
        folder: The folder that holds all sets; by default NEUROPLAN_DATA, or else the user's cache.
        source: The address of a mirror, in place of the pinned commit on GitHub.
        progress: Whether to show a progress bar.
    """
    require_name("data set", name, SETS)
    home = _homes()[0] if folder is None else Path(folder)
    fetch(source or SETS[name].source, SETS[name].checksums(), home / name, progress=progress)
    return home / name


def fetch(source: str, checksums: Mapping[str, str], target: Path, *, progress: bool) -> None:
    """Fetch the files that `target` lacks. A new folder appears only when it is complete; a rerun resumes."""
    import requests
    from rich.console import Console
    from rich.progress import track
    from urllib3.util import Retry

    into = target if target.exists() else target.with_name(f"{target.name}.partial")
    retry = Retry(total=_RETRIES, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    with requests.Session() as session:
        session.mount(source, requests.adapters.HTTPAdapter(max_retries=retry))
        for path in track(list(checksums), target.name, console=Console(stderr=True), disable=not progress):
            address = f"{source.rstrip('/')}/{quote(path)}"
            _fetch_file(session, address, checksums[path], into / path, replace=into != target)
    if into != target:
        into.rename(target)


def _fetch_file(session: Any, address: str, checksum: str, path: Path, *, replace: bool) -> None:
    if path.exists() and sha256(path.read_bytes()).hexdigest() == checksum:
        return
    if path.exists() and not replace:
        raise NeuroplanError(f"{path}: differs from the published file; move it away to download that again")
    try:
        response = session.get(address, timeout=_PATIENCE_SECONDS)
        response.raise_for_status()
    except OSError as error:
        raise NeuroplanError(f"{address}: download failed; run again to resume: {error}") from error
    if sha256(response.content).hexdigest() != checksum:
        raise NeuroplanError(f"{address}: the download does not match its checksum, so it was discarded")
    with atomic_path(path, overwrite=True) as draft:
        draft.write_bytes(response.content)


def _homes() -> list[Path]:
    chosen = os.environ.get("NEUROPLAN_DATA")
    return [*([Path(chosen).expanduser()] if chosen else []), platformdirs.user_cache_path("neuroplan")]
