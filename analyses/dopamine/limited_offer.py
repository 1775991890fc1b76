"""Friston et al. 2014, Figure 3 a–d: a high offer comes on step 11 and is taken. Also a withdrawn offer."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean, slopes
from analyses.framework.games import BIN, GAME_LEVELS, Seen, units

_HIGH, _WITHDRAWN = 10, 4
_LUCKY = (["low"] * _HIGH + ["high"] + ["took high"] * 5, ["stay"] * _HIGH + ["shift"] + ["stay"] * 5)
_UNLUCKY = (["low"] * _WITHDRAWN + ["none"] * 2, ["stay"] * (_WITHDRAWN + 1))
_RECORD = npl.Record(neurons=15, bin=BIN, labels=["state", "policy", "precision"])
_STEPS = np.arange(1, 17)


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=5, levels=GAME_LEVELS)


def _at_level(bench: Bench, *axes: Axes) -> Iterator[Claim]:
    game = npl.tasks.limited_offer()
    lucky = Seen.of(bench, game, bench.trials(160, 120), *_LUCKY, record=_RECORD)
    unlucky = Seen.of(bench, game, bench.trials(160, 120), *_UNLUCKY)
    states, shifts = _beliefs(lucky, "state", "states"), _beliefs(lucky, "policy", "policy_probabilities")
    _draw(bench, game, lucky, unlucky, states.mean("trial"), shifts.mean("trial"), *axes)

    shown = xr.DataArray([game.states.index(state) for state in _LUCKY[0]], dims="step")
    yield bench.claim("a: belief in the state shown", mean(states[:, :, shown].mean("step")), above=0.95)
    lead = shifts[:, 0] @ xr.DataArray(_STEPS - 1, dims="which")
    paper = "three or four"
    yield bench.claim(
        "b: steps until it expects to accept, at first", mean(lead), above=2.5, below=4, paper=paper
    )
    yield bench.claim(
        "b: the same, on step 10",
        mean(shifts[:, 9] @ xr.DataArray(_STEPS - 10, dims="which")),
        above=2.5,
        below=4,
        paper=paper,
        known_failure="By the paper's own equations the lead shrinks as a withdrawal grows more likely.",
    )
    rise = mean(shifts[:, 9, 9] - shifts[:, 0, 0])
    yield bench.claim("b: rise in p(accept now), steps 1 to 10", rise, above=0, paper="increases with time")
    yield bench.claim("b: p(accept) at the high offer", mean(shifts[:, _HIGH, _HIGH]), above=0.95)

    precision = lucky.precision
    if not bench.settings.quick or not bench.level.spikes:
        waiting = precision[:, :_HIGH]
        (decline,) = slopes(waiting.values.ravel(), np.tile(_STEPS[:_HIGH], len(waiting)))
        yield bench.claim(
            "c: precision's slope before the high offer", decline, below=0, paper="declines gently"
        )
    after = precision[:, _HIGH:].min("step") / precision[:, :_HIGH].mean("step")
    yield bench.claim(
        "c: least precision after it, over before", mean(after), above=2, paper="rises, stays high"
    )
    yield bench.claim("d: response to the high offer", lucky.response(_HIGH), above=0, paper="a burst")
    taken = lucky.response(_HIGH + 1) / lucky.response(_HIGH).value
    yield bench.claim("d: response to taking it, over that", taken, above=-0.2, below=0.2, paper="smaller")
    yield bench.claim("Response to a withdrawal", unlucky.response(_WITHDRAWN), below=0, paper="a dip")
    if lucky.recording is not None:
        allowed = 5 if bench.level.spikes else 2
        text = f"Worst step's precision against infer (%), {allowed}% allowed"
        yield bench.claim(text, _worst_error(lucky, unlucky), above=-allowed, below=allowed)
        overshoot = lucky.rate(_HIGH, 0.05, 0.25) / lucky.rate(_HIGH, 0.5, 1)
        yield bench.claim(
            "d: the burst over the tonic rate after it", mean(overshoot), above=1.2, paper="phasic"
        )


def _beliefs(seen: Seen, label: str, exact: str) -> xr.DataArray:
    """(trial, step, which): the share of each pool with this label, over the second half of each step."""
    if seen.recording is None:
        return xr.DataArray(seen.exact[exact].values[None], dims=("trial", "step", "which"))
    rates = seen.recording.pool_rates("onset", (0, len(_STEPS)), 0.5)
    late = rates.values[:, 1::2, rates.get_index("pool").str.startswith(label)]
    return xr.DataArray(late / late.sum(axis=-1, keepdims=True), dims=("trial", "step", "which"))


def _worst_error(*histories: Seen) -> Estimate:
    errors = [
        mean(step) for seen in histories for step in (100 * (seen.precision / seen.exact.precision - 1)).T
    ]
    return max(errors, key=lambda error: max(error.high, -error.low))


def _draw(
    bench: Bench,
    game: npl.Game,
    lucky: Seen,
    unlucky: Seen,
    states: xr.DataArray,
    shifts: xr.DataArray,
    *axes: Axes,
) -> None:
    a, b, c, d, withdrawal = axes
    a.pcolormesh(_STEPS, np.arange(len(game.states)), states.T, cmap="Greys", vmin=0, vmax=1)
    a.set_yticks(range(len(game.states)), game.states)
    panels.label(a, "Step", "a  Expected state")
    for step in range(_HIGH):
        name = None if step else "on steps 1–10"
        b.plot(_STEPS[step:], shifts[step, step:], ":", color=panels.COLOURS[0], linewidth=0.9, label=name)
    b.plot(_STEPS, shifts[-1], color=panels.COLOURS[1], label="at the end")
    panels.label(b, "Step of acceptance", "b  Probability", panels.PROBABILITY, "Beliefs")
    c.plot(_STEPS, lucky.exact.precision, color=panels.COLOURS[-1], linewidth=1, label="infer")
    precision = {step: mean(each) for step, each in zip(_STEPS, lucky.precision.T, strict=True)}
    panels.points(c, precision, "this level", linestyle="none")
    panels.label(c, "Step", "c  Precision", (0, 7))
    unit, y = units(bench)
    panels.traces(d, {"_": lucky.around(0, 0, len(_STEPS))}, unit, f"d  {y}", limits=None)
    panels.traces(
        withdrawal, {"_": unlucky.around(_WITHDRAWN, 1, 2)}, f"{unit} from withdrawal", y, limits=None
    )
