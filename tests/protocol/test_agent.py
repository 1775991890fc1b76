"""The manual's model of a user's own does what the manual says, and a long trial can be stopped."""

import re
import threading
from pathlib import Path

import pytest

import neuroplan as npl
from neuroplan.engines.messages import Messages
from neuroplan.protocol import batch, runner


def test_the_manuals_race_chooses_and_works_with_everything(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/your-own-model.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    made = {"__name__": "__manual__"}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), made)
    trials = made["run"].trials
    clear = trials[(2.2 * trials.offer_a - trials.offer_b).abs() > 1]
    assert ((clear.outcome == "A") == (2.2 * clear.offer_a > clear.offer_b)).mean() > 0.9
    assert (made["stimulated"].trials.choice == "left").mean() > 0.8
    assert made["table"].rt_mean.nunique() == 2
    assert (made["replayed"].trials.model_choice == trials.choice)[clear.index].mean() > 0.9
    assert made["scores"].reset_index().query("model == 'circuit'").score.item() > 0.5


def test_a_long_trial_stops_soon_after_the_run_is_given_up(monkeypatch):
    started, epochs = threading.Event(), []

    class Slow(Messages):
        def advance(self, state, epoch):
            epochs.append(int(epoch.until[0]))
            started.set()
            return super().advance(state, epoch)

    def interrupted(futures):
        started.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "as_completed", interrupted)
    monkeypatch.setattr(batch, "_WORK_PER_EPOCH", 1e4)
    circuit = npl.planning_circuit(npl.tasks.two_lever())
    with pytest.raises(KeyboardInterrupt):
        npl.simulate(circuit, 1, engine=Slow, threshold=None, iterations=100_000, record=npl.Record(bin=None))
    assert max(epochs) < 50_000


def test_a_run_that_outgrows_the_memory_allowed_is_refused(monkeypatch):
    monkeypatch.setattr(runner, "usable_memory", lambda: 1000)
    with pytest.raises(npl.NeuroplanError, match="GB of memory is free"):
        npl.simulate(npl.planning_circuit(npl.tasks.two_lever()), 1)
