import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import NeuroplanError, plots, stats
from tests.stats.synthetic import juice_trials


@pytest.fixture
def ax():
    return plots.new_figure().subplots()


def test_a_figure_shows_in_a_notebook_without_pyplot():
    code = (
        "import sys; from neuroplan import plots; figure = plots.new_figure(); figure.subplots();"
        "print(figure._repr_png_()[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["b'PNG'", "False"]


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_are_saved_in_the_format_of_their_suffix(ax, tmp_path, suffix, start):
    path = plots.save_figure(ax.figure, tmp_path / f"figure.{suffix}")
    assert path.read_bytes().startswith(start)
    with pytest.raises(NeuroplanError, match="already exists"):
        plots.save_figure(ax.figure, path)
    with pytest.raises(NeuroplanError, match="unknown figure format"):
        plots.save_figure(ax.figure, tmp_path / "figure.doc")


def test_a_raster_puts_each_spike_in_its_row(ax):
    plots.raster(ax, [[0.1, 0.2], [], [0.3]], event="outcome_time")
    ticks = ax.lines[0].get_xydata().reshape(-1, 3, 2)
    assert np.nanmean(ticks, axis=1) == pytest.approx(np.array([[0.1, 0], [0.2, 0], [0.3, 2]]))
    assert ax.get_xlabel() == "Time from outcome (s)"


def test_the_overview_draws_only_its_own_trials_spikes():
    run = npl.simulate(npl.planning_circuit(npl.tasks.two_lever()), 3, seed=0, record=1)
    drawn = sum(len(line.get_xdata()) // 3 for line in plots.overview(run, trial=1).axes[0].lines)
    start, stop = run.trials.loc[1, ["start_time", "stop_time"]]
    assert drawn == ((run.spike_times >= start) & (run.spike_times < stop)).sum() > 0


def test_a_choice_curve_leaves_out_forced_choices(ax):
    trials = juice_trials(np.random.default_rng(0))
    plots.choice_curve(ax, stats.juice_choice_curve(trials), stats.fit_juice_choices(trials))
    ratios = ax.containers[0][0].get_xdata()
    assert (min(ratios), max(ratios)) == pytest.approx((1 / 3, 6))


@pytest.mark.parametrize("times", [[0.3, 0.4, np.nan], [np.nan] * 3])
def test_response_times_count_the_undecided(ax, times):
    trials = pd.DataFrame(
        {"rt": times, "choice": pd.Series(["$5 or $x^", "b", None]).where(np.isfinite(times))}
    )
    plots.response_times(ax, trials).figure.canvas.draw()
    assert ax.get_legend().get_texts()[-1].get_text() == f"undecided ({np.isnan(times).sum()})"


def test_the_labels_of_vector_figures_can_be_edited(tmp_path):
    figure = npl.plots.new_figure()
    figure.subplots().set_xlabel("Time from cue")
    assert ">Time from cue</text>" in npl.plots.save_figure(figure, tmp_path / "a.svg").read_text()
    pdf = npl.plots.save_figure(figure, tmp_path / "a.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf and b"/Type3" not in pdf


def test_no_text_of_a_large_circuits_diagram_lies_on_another():
    ax = plots.new_figure(8, 5.5).subplots()
    plots.circuit_diagram(
        ax, npl.planning_circuit(npl.tasks.two_step(), perception=True)
    ).figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) >= 9
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
