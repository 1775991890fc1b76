from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from neuroplan import NeuroplanError, Recording, tuning
from neuroplan.stats.cells.nulls import false_discovery_rates
from tests.stats.synthetic import bandit_trials, counted, drifting_rates, juice_trials, timed

VALUES = ["q_left", "q_right"]


@pytest.fixture(scope="module")
def behaviour():
    rng = np.random.default_rng(0)
    return [bandit_trials(rng) for _ in range(25)]


def sessions(behaviour, kind="walk", gain=0, cells=40):
    rng = np.random.default_rng(1)
    rates = [
        drifting_rates(rng, len(each), cells, kind) + gain * each[["q_left"]].to_numpy() for each in behaviour
    ]
    return [
        counted(rng, each, rate, f"s{i}") for i, (each, rate) in enumerate(zip(behaviour, rates, strict=True))
    ]


def by_default(recordings, many):
    return tuning(recordings, VALUES) if many else pd.concat(tuning(each, VALUES) for each in recordings)


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize("kind", ["walk", "wave", "jump", "trend"])
def test_drift_fools_a_t_test_but_not_the_default(behaviour, kind, many):
    recordings = sessions(behaviour, kind)
    table = by_default(recordings, many)
    assert set(table.null) == {"session" if many else "shift"}
    # Of 2,000 tests at a true 5%, 7% is four standard errors away.
    assert (table.p <= 0.05).mean() <= 0.07
    assert table.significant.mean() < 0.01
    assert (tuning(recordings, VALUES, null="t-test").p <= 0.05).mean() > 0.25


@pytest.mark.parametrize("many", [False, True])
def test_planted_cells_are_found_under_drift(behaviour, many):
    table = by_default(sessions(behaviour, gain=12), many)
    planted, other = (table[table.variable == name] for name in VALUES)
    assert (planted.p <= 0.05).mean() > 0.75
    assert abs(planted.slope.mean() - 12) < 4 * planted.slope.sem()
    assert (other.p <= 0.05).mean() < 0.05 + 4 * np.sqrt(0.05 * 0.95 / len(other))


def test_the_t_test_is_ordinary_least_squares_on_the_observed_trials(behaviour):
    recording = sessions(behaviour[:1], gain=5, cells=2)[0]
    counts = recording.binned.astype(float)
    counts[:100, :, 1] = np.nan
    row = tuning(replace(recording, binned=counts), "q_left", null="t-test").iloc[1]
    expected = stats.linregress(recording.trials.q_left[100:], counts[100:, 0, 1] / 0.5)
    assert (row.slope, row.r, row.p) == pytest.approx((expected.slope, expected.rvalue, expected.pvalue))
    assert row.trials == 200


def test_a_correlated_variable_gets_no_credit_when_the_true_one_competes():
    rng = np.random.default_rng(2)
    cause = rng.normal(size=300)
    trials = timed({"cause": cause, "proxy": cause + rng.normal(size=300)})
    recording = counted(rng, trials, np.tile(15 + 4 * cause[:, None], 200))
    assert tuning(recording, "proxy").significant.mean() > 0.9
    shares = tuning(recording, ["cause", "proxy"]).groupby("variable").significant.mean()
    assert shares["cause"] > 0.9
    assert shares["proxy"] < 0.02


def test_conditions_in_a_fixed_cycle_are_still_detected():
    rng = np.random.default_rng(3)
    trials = timed({"side": ["left", "right"] * 100})
    table = tuning(counted(rng, trials, np.tile([[5], [12]], (100, 20))), "side")
    assert table.significant.all()
    assert (table.slope > 0).all()
    assert set(table.null) == {"drift-model"}


def test_silent_units_are_not_tuned_and_clashing_names_are_told_apart():
    rng = np.random.default_rng(4)
    both = [counted(rng, juice_trials(rng), np.zeros((200, 1)), name) for name in ("mon", "tue")]
    table = tuning(both, "offer_a")
    assert table.unit.tolist() == ["mon/cell 0", "tue/cell 0"]
    assert table.p.tolist() == [1, 1]


def test_false_discovery_rates_match_scipy():
    p = np.random.default_rng(5).random(50) ** 3
    q = false_discovery_rates(np.append(p, np.nan))
    assert q[:-1] == pytest.approx(stats.false_discovery_control(p))
    assert np.isnan(q[-1])


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ("q left", {}, "did you mean 'q_left'"),
        ([*VALUES, "total"], {}, "follows from the others"),
        ("constant", {}, "in which constant vary"),
        (VALUES, {"null": "session"}, "needs 20 other sessions"),
        (VALUES, {"null": "shuffle"}, "unknown null"),
        ([], {}, "at least one"),
    ],
)
def test_bad_requests_are_refused(behaviour, variables, options, message):
    trials = behaviour[0].assign(total=lambda t: t.q_left + t.q_right, constant=0.1)
    with pytest.raises(NeuroplanError, match=message):
        tuning(sessions([trials], cells=2), variables, **options)


def test_one_rare_label_does_not_hide_tuning():
    rng = np.random.default_rng(0)
    starts, choice = 2.0 * np.arange(200), rng.choice(["left", "right"], 200).astype(object)
    spikes = [
        start + rng.random(rng.poisson(20 if each == "left" else 5))
        for start, each in zip(starts, choice, strict=True)
    ]
    choice[0] = "abort"
    trials = pd.DataFrame(
        {"start_time": starts, "stop_time": starts + 1, "onset_time": starts, "choice": choice}
    )
    table = tuning(
        Recording.from_tables(trials, {"cell": np.concatenate(spikes)}),
        ["choice"],
        event="onset",
        window=(0, 1),
    )
    assert table.significant[table.variable != "choice=abort"].tolist() == [True]
