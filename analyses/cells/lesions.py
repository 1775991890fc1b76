"""The lesion prediction: striatal action values need the OFC. And no decision is made without the DLPFC."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.cells import saccades
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import proportion, slopes
from analyses.framework.levels import CIRCUIT_LEVELS

_POINTS = 5


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=CIRCUIT_LEVELS)


def _at_level(bench: Bench, coding: Axes, behaviour: Axes) -> Iterator[Claim]:
    bench, ofc = bench.with_noise(), npl.Lesion("OFC")
    for name, lesions, ideal, paper in (("Intact", [], 1, "coded"), ("No OFC", [ofc], 0, "disrupted")):
        task = npl.tasks.saccade_choice(0.3, 0.9, _POINTS)
        course = bench.watch(
            task, 8, _POINTS**2 * bench.trials(6, 4), ["action value"], interventions=lesions
        )
        trials = saccades.with_left_unit(bench, course)
        panels.means(coding, trials.activity, trials.left, name)
        slope = slopes(trials.activity, trials.left)[0]
        text = f"{name}: slope of a striatal unit on its action's ρ"
        yield bench.claim(text, slope, above=ideal - 0.15, below=ideal + 0.15, paper=paper)
    panels.label(coding, "ρ(left)", "Striatal unit for left", panels.PROBABILITY)

    # The deadline forces a choice from any circuit whose premotor pools are active, however undecided.
    choices = {
        name: bench.decide(
            npl.tasks.two_lever(), count, interventions=lesions, deadline=bench.seconds(20)
        ).choice
        for name, lesions, count in (
            ("Intact", [], 60),
            ("No OFC", [ofc], 450),
            ("No DLPFC", [npl.Lesion("DLPFC")], 60),
        )
    }
    for outcome in ("left", "right", "none"):
        shares = {name: proportion(each.fillna("none") == outcome) for name, each in choices.items()}
        offset = 0.2 * (len(behaviour.containers) - 1)
        panels.points(
            behaviour,
            {index + offset: each for index, each in enumerate(shares.values())},
            outcome,
            linestyle="",
        )
    behaviour.set_xticks(range(len(choices)), list(choices))
    panels.label(behaviour, "", "Share of trials", panels.PROBABILITY, "Choice")
    intact, blind = (proportion(choices[name].dropna() == "left") for name in ("Intact", "No OFC"))
    yield bench.claim("Intact: share of the better lever", intact, above=0.75)
    yield bench.claim("No OFC: share of the better lever", blind, above=0.35, below=0.65)
    yield bench.claim(
        "No DLPFC: share of trials with a choice", proportion(choices["No DLPFC"].notna()), below=0.15
    )
