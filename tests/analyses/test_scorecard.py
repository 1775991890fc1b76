import pandas as pd
import pytest

import neuroplan as npl
from analyses import Claim, Result, Settings, registry
from analyses.__main__ import main
from analyses.framework.claims import near
from analyses.framework.estimates import Estimate, exactly
from analyses.framework.levels import EXACT, SPIKING
from analyses.framework.scorecard import claims_markdown


@pytest.mark.parametrize(
    ("ours", "passed"),
    [
        (Estimate(0.5, 0.4, 0.6), True),
        (Estimate(0.5, -0.1, 0.6), False),
        (Estimate(0.5, 0.4, 1.1), False),
        (exactly(float("nan")), False),
    ],
)
def test_the_whole_interval_must_meet_the_criterion(ours, passed):
    assert Claim("a claim", EXACT, ours, above=0, below=1).passed is passed


def test_a_claim_that_could_not_fail_is_refused():
    with pytest.raises(ValueError, match="no criterion"):
        Claim("a claim", EXACT, exactly(1))


@pytest.mark.parametrize(
    ("paper", "criterion"),
    [
        ("0.82", {"above": 0}),
        ("recorded: −0.31", {"below": 0}),
        ("→ 1", {"above": 0.2}),
        ("2", {"above": 2.1, "below": 2.5}),
    ],
)
def test_a_row_that_shows_a_number_must_be_judged_against_it(paper, criterion):
    with pytest.raises(ValueError, match="does not test"):
        Claim("a claim", EXACT, exactly(1), paper=paper, **criterion)


def test_near_is_within_a_quarter():
    assert [Claim("a", EXACT, exactly(each), **near(-0.8)).passed for each in (-0.7, -1.1, -0.5)] == [
        True,
        False,
        False,
    ]


def test_seeds_and_labels_give_seeds_of_their_own():
    assert len({Settings(seed).seed_for(label) for seed in range(5) for label in "ab"}) == 10


@pytest.mark.parametrize(
    ("reason", "status", "verdict"),
    [("", 1, "✗ FAILS (1 of 2 seeds)"), ("too noisy", 0, "Known failure: too noisy")],
)
def test_a_failure_on_any_seed_fails_the_command_unless_it_is_known(
    reason, status, verdict, tmp_path, monkeypatch
):
    def run(name, settings):
        claim = Claim("a claim", SPIKING, exactly(settings.seed), below=0.5, known_failure=reason)
        return Result([claim], npl.plots.new_figure())

    monkeypatch.setattr(registry, "run", run)
    assert main(["effort", "--seeds", "0", "1", "--out", str(tmp_path)]) == status
    assert pd.read_csv(tmp_path / "scorecard.csv").passed.tolist() == [True, False]
    assert verdict in (tmp_path / "scorecard.md").read_text(encoding="utf-8")


def test_an_unknown_analysis_is_refused_before_anything_runs(tmp_path, capsys):
    assert main(["effort", "efort", "--out", str(tmp_path / "out")]) == 2
    assert "did you mean 'effort'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_analysis_passes_and_gives_the_papers_number():
    result = registry.run("binary_choice", Settings(quick=True, workers=1))
    assert result.table().passed.all()
    assert "0.571" in claims_markdown(result.table())


def test_the_wrong_task_fails_its_claims_at_every_level(monkeypatch):
    two_lever = npl.tasks.two_lever
    monkeypatch.setattr(npl.tasks, "two_lever", lambda left: two_lever())
    claims = registry.run("devaluation", Settings(quick=True, workers=1)).table()
    assert (claims.passed == claims.claim.str.startswith("Before")).all()
