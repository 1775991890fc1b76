from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from neuroplan import compare, plots
from tests.stats.synthetic import bump, pooled, spiking, timed

NAME = "=<script>alert(1)</script>$x^$"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.links = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def test_the_report_stands_alone_and_names_stay_text(tmp_path):
    rng = np.random.default_rng(0)
    trials = timed({NAME: rng.integers(3, size=120)})
    rates = bump(trials[[NAME] * 3].to_numpy())
    recorded = spiking(rng, trials, rates, NAME, NAME)
    recorded = replace(recorded, units=recorded.units.rename(index=lambda unit: NAME + unit))
    result = compare(
        pooled(trials, rates), recorded, region={NAME: "OFC"}, types=NAME, rivals={NAME: NAME}, splits=2
    )
    page = Page(
        plots.save_report(result, tmp_path / "report.html", figures="svg").read_text(encoding="utf-8")
    )
    assert [path.name for path in tmp_path.glob("*.svg")] == ["comparison-__script_alert_1___script__x__.svg"]
    assert "script" not in page.tags
    assert page.text.count(NAME) >= 3
    assert f"{result.scores.score[0]:.2f}" in page.text
    assert [link[:5] for link in page.links] == ["data:"]
    result.save(tmp_path)
    assert (tmp_path / "scores.csv").read_text().splitlines()[1].startswith(f"'{NAME},")


def test_dopamine_is_shown_in_both_phases():
    rng = np.random.default_rng(1)
    trials = timed({"cued": rng.random(200) < 0.5, "reward": rng.choice([1.0, 4.0, 9.0], 200)})
    error = (np.sqrt(trials.reward) - 2 * trials.cued).to_numpy()[:, None]
    rates = bump(error, 1.8, baseline=10, gain=4)[:, :, [0] * 10]
    trials["outcome_time"] = trials.onset_time + 1.5
    result = compare(pooled(trials, rates, region="VTA"), spiking(rng, trials, rates, region="VTA"), splits=2)
    changes = result.phases.set_index(["phase", "source", "type"]).sort_index().change
    assert changes["detection", "simulated"].to_numpy() == pytest.approx(0, abs=1e-6)
    assert changes["value", "recorded"].corr(changes["value", "simulated"]) > 0.95
    assert "temporal difference" in set(result.phase_scores.model)
    titles = {ax.get_title("left") for ax in plots.comparison(result).axes}
    assert {"Detection, 0 to 0.2 s", "Value, 0.2 to 0.6 s", "Simulated, cued", "Recorded, not cued"} <= titles
