"""A fluorescent dopamine sensor, as fibre photometry reads it."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.signal import lfilter

from neuroplan.errors import NeuroplanError, require_number, require_type
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats

_STEP = 0.01
_LEAD_IN = 3.0
"""Seconds before a fitted window from which spikes can still show in the signal."""
_FITTED = {"rise": (0.001, 1), "decay": (0.01, 10), "half_saturation": (0.1, 1000)}


@dataclass(frozen=True)
class Sensor:
    """Turns simulated dopamine spikes into a photometry signal.

    Each spike releases dopamine, which is cleared with the time constant `decay`. The sensor binds it with the time
    constant `rise`, and saturates. With c the bound dopamine as 1 at rest, and K the `half_saturation`:

        signal = baseline + gain · (c − 1) · K / (c + K)
    """

    rise: float = 0.05
    """In seconds."""
    decay: float = 0.3
    """In seconds."""
    half_saturation: float = 10.0
    """In multiples of the resting concentration."""
    gain: float = 1.0
    """In the signal's own units, such as % ΔF/F."""
    baseline: float = 0.0
    """The signal at rest."""

    def __post_init__(self) -> None:
        for name, (least, most) in _FITTED.items():
            require_number(f"sensor: {name}", getattr(self, name), least=least, most=most)
        for name in ("gain", "baseline"):
            require_number(f"sensor: {name}", getattr(self, name))

    def read(self, simulated: Recording, region: str = "VTA") -> Recording:
        """The same trials, with one channel, "photometry", that follows the firing of this region's cells."""
        cells = _cells(simulated, region)
        trials, onsets = simulated.trials, simulated.event_times("onset")
        window = float((trials.start_time - onsets).min()), float((trials.stop_time - onsets).max())
        firing = cells.pool_rates("onset", window, _STEP).mean("pool")
        signal = self._signal(firing.to_numpy() / _resting_rate(simulated))
        within = np.isfinite(firing.to_numpy())
        times = onsets[:, None] + firing["time"].to_numpy()
        return Recording.from_tables(
            trials,
            signals=pd.DataFrame({"time": times[within], "photometry": signal[within]}),
            units=pd.DataFrame({"region": region}, index=["photometry"]),
            events=simulated.declared_events,
            metadata={**simulated.metadata, "sensor": asdict(self)},
        )

    @classmethod
    def fit(
        cls,
        simulated: Recording,
        recorded: Recording,
        window: tuple[float, float],
        *,
        event: str = "onset",
        bin: float = 0.1,
        region: str = "VTA",
    ) -> Self:
        """The sensor that best turns a replay's firing into the recorded signal, by least squares.

        Args:
            simulated: a replay of `recorded`.
            recorded: a recording of signals. The mean of its channels is fitted.
            window: the seconds around `event` to fit, in bins of `bin` seconds.
            event: what the window counts from.
            bin: in seconds.
            region: the simulated cells that the sensor follows.
        """
        cells = _cells(simulated, region)
        require_type("Sensor.fit", recorded, Recording)
        if len(simulated.trials) != len(recorded.trials) or not (
            len(recorded.units) and recorded.is_signal.all()
        ):
            raise NeuroplanError(
                "Sensor.fit takes a replay, and then the recording of signals that was replayed"
            )
        observed = recorded.psth(event, window, bin).mean("unit")
        per_bin = max(round(bin / _STEP), 1)
        step, lead_in = bin / per_bin, int(np.ceil(_LEAD_IN / bin))
        span = window[0] - lead_in * bin, window[0] + observed.sizes["time"] * bin + step / 2
        firing = cells.pool_rates(event, span, step).mean("pool").to_numpy() / _resting_rate(simulated)
        known = np.isfinite(observed.to_numpy())
        if not known.any():
            raise NeuroplanError(f"Sensor.fit: nothing was recorded in the window {window} around {event!r}")

        def solved(logs: Floats) -> tuple[Self, Floats]:
            shape = dict(zip(_FITTED, np.exp(logs).tolist(), strict=True))
            signal = cls(**shape)._signal(firing, step).reshape(len(firing), -1, per_bin).mean(axis=2)
            design = np.column_stack([signal[:, lead_in:][known], np.ones(known.sum())])
            gain, baseline = scale = np.linalg.lstsq(design, observed.to_numpy()[known])[0]
            return cls(
                **shape, gain=float(gain), baseline=float(baseline)
            ), design @ scale - observed.to_numpy()[known]

        def residuals(logs: Floats) -> Floats:
            return solved(logs)[1]

        least, most = np.log(list(_FITTED.values())).T
        start = np.log([getattr(cls, name) for name in _FITTED])
        best = least_squares(residuals, start, bounds=(least + 1e-6, most - 1e-6), ftol=1e-5)
        return solved(best.x)[0]

    def _signal(self, firing: Floats, step: float = _STEP) -> Floats:
        """From (trial, time) firing as 1 at rest. Outside a trial the cells are taken to rest."""
        excess = np.nan_to_num(firing - 1)
        for tau in (self.decay, self.rise):
            kept = np.exp(-step / tau)
            excess = lfilter([1 - kept], [1, -kept], excess)
        return np.asarray(self.baseline + self.gain * excess / (1 + (1 + excess) / self.half_saturation))


def _cells(simulated: Recording, region: str) -> Recording:
    require_type("a sensor", simulated, Recording)
    if simulated.rates is None:
        raise NeuroplanError("a sensor reads a simulation's pool rates, so run it with a `bin` in `Record`")
    return simulated.select(region=region)


def _resting_rate(simulated: Recording) -> float:
    """In hertz, as the circuit was built: a lesion that lasts all trial must lower the signal."""
    circuit = simulated.metadata.get("circuit", {})
    settings = circuit.get("dopamine") or circuit.get("rival")
    if not settings:
        raise NeuroplanError("a sensor needs a simulation of a circuit that has dopamine cells")
    return float(settings["rest_rate"])
