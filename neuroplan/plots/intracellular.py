"""One neuron from the inside: its branch currents, its membrane voltage and its spikes."""

from textwrap import fill

from matplotlib.figure import Figure

from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.recording.recording import Recording

from .activity import time_label
from .style import GREY, INK, SMALL_SIZE, new_figure, plain, region_colour, style_axes

_SPIKE_HEIGHT = 1.8


def membrane(recording: Recording, neuron: str | None = None, trial: int = 0, event: str = "onset") -> Figure:
    """A panel for each of a neuron's branches, above its voltage, on one trial.

    Args:
        recording: a run of the `network` engine with `Record(voltages=...)`.
        neuron: one of those neurons, such as "chosen value #0". By default the first.
        trial: the row of the table of trials.
        event: the event from which time is counted.
    """
    if "site" not in recording.units:
        raise NeuroplanError(
            'this recording has no voltages; simulate with engine="network" and Record(voltages=...)'
        )
    channels = recording.units.dropna(subset="site")
    neuron = neuron or channels.neuron.iloc[0]
    neuron = f"{neuron} #0" if neuron in set(channels.pool) else neuron
    require_name("neuron with a recorded voltage", neuron, channels.neuron.unique())
    require_count("trial", trial, least=0, most=len(recording.trials) - 1)
    start, stop, zero = (recording.event_times(each)[trial] for each in ("start", "stop", event))
    voltage, *branches = channels[channels.neuron == neuron].itertuples()

    figure = new_figure(6.5, 1.6 + 0.75 * len(branches))
    axes = figure.subplots(len(branches) + 1, sharex=True, height_ratios=[*(1 for _ in branches), 1.8])
    for ax, channel in zip(axes, [*branches, voltage], strict=True):
        times, values = recording.signals[str(channel.Index)]
        shown = (times >= start) & (times < stop)
        colour = INK if channel is voltage else region_colour(channel.region)
        ax.plot(times[shown] - zero, values[shown], color=colour, linewidth=0.6)
        style_axes(ax, y=str(channel.site).capitalize())
    for ax, channel in zip(axes, branches, strict=False):
        heard = plain(fill(str(channel.hears), 32, max_lines=4))
        ax.text(1.01, 0.5, heard, transform=ax.transAxes, fontsize=SMALL_SIZE, va="center")
    spikes = recording.spikes(neuron)
    axes[-1].vlines(
        spikes[(spikes >= start) & (spikes < stop)] - zero, 1, _SPIKE_HEIGHT, color=INK, linewidth=0.6
    )
    axes[-1].axhline(1, color=GREY, linewidth=0.5, linestyle=":")
    style_axes(axes[-1], time_label(event), "Voltage\n(threshold = 1)")
    style_axes(axes[0], title=neuron)
    return figure
