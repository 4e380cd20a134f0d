import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fidgate_ray.policies.guard import Guard
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import Settings
from tests.helpers import depths, fold_table, regime_table, replay


def found_and_cost(tables, kind="curve", **options):
    outcomes = []
    for table in tables:
        result = replay(table, kind, **options)
        finals = table.mean(axis=1) if kind == "folds" else table[:, -1]
        outcomes.append(
            (np.isclose(result.best_score, finals.max()), result.spent / result.full_cost)
        )
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize(
    ("regime", "most_cost"), [("good", 0.4), ("moderate", 0.87), ("biased", 0.6)]
)
def test_the_best_is_found_at_a_fraction_of_the_cost(regime, most_cost):
    found, cost = found_and_cost(regime_table(regime, seed) for seed in range(80))
    assert found >= 0.97
    assert cost <= most_cost


def test_it_keeps_the_slow_starters_that_the_plain_gate_loses():
    tables = [regime_table("slow", seed) for seed in range(60)]
    assert found_and_cost(tables)[0] >= 0.9 > found_and_cost(tables, policy="gated")[0]


def test_risk_trades_cost_against_safety():
    table = fold_table(rows=500)
    assert replay(table, risk=0.2).spent < replay(table).spent < replay(table, risk=0.0001).spent


@given(
    seed=st.integers(0, 10_000),
    scale=st.sampled_from([1e-6, 0.37, 1e7]),
    shift=st.sampled_from([0, -3.1, 100]),
    kind=st.sampled_from(["folds", "curve"]),
    decimals=st.sampled_from([0, 1, 12]),
)
def test_units_and_direction_change_no_decision(seed, scale, shift, kind, decimals):
    table = fold_table(seed, rows=150).round(decimals)
    changed = replay(-scale * (table + shift), kind, mode="min")
    assert (depths(changed) == depths(replay(table, kind))).all()


@pytest.mark.parametrize("outlier", [-1e300, -1e9, 1e9])
@pytest.mark.parametrize("rung", [0, 3])
def test_one_wild_score_does_not_make_it_reckless(outlier, rung):
    tables = [regime_table("good", seed) for seed in range(15)]
    for table in tables:
        table[table[:20, -1].argmax(), rung] = outlier
    assert found_and_cost(tables)[0] >= 14 / 15


def test_many_ties_do_not_make_it_reckless():
    tables = [np.minimum(fold_table(seed, 300, noise=0.6), 2.5).round() for seed in range(40)]
    assert found_and_cost(tables, "folds")[0] >= 0.97


def test_one_bad_epoch_is_not_a_stop():
    table = fold_table(rows=200, folds=20, noise=0.05)
    table[-1] = 5
    table[-1, 9] = -5
    assert replay(table, "curve").best_config == {"row": 199}


def test_a_dial_skips_the_fidelities_that_cannot_pay_for_themselves():
    result = replay(fold_table(folds=4, noise=0.1), "fidelities", costs=[1, 4, 15, 16])
    assert np.isnan(result.scores[result.gate.examined :, 2]).all()
    assert result.full_cost == 200 * 16 > 2 * result.spent


def test_one_notch_below_a_rung_on_which_the_best_all_tie_is_not_a_stop():
    table = fold_table(rows=300, folds=4, noise=0.1)
    table[:, 0] = np.minimum(table[:, 0].round(), 0)
    table[-1] = [-1, 9, 9, 9]
    assert replay(table, "curve").best_config == {"row": 299}


def test_rungs_on_a_smaller_scale_than_the_last_prune_as_well():
    table = fold_table(rows=400, noise=0.05)
    assert replay(table * np.arange(1, 10) ** 2, "curve").spent < 0.3 * table.size


def test_near_copies_of_the_leader_do_not_narrow_a_steered_searchs_margin():
    sample = fold_table(rows=20, folds=4)
    gate = replay(sample, "curve").gate
    guard = Guard(gate, Ladder("fidelities", 4), Settings(search="hill"))
    for curve in [*sample, *(5 + 0.001 * fold_table(rows=100, folds=4))]:
        guard.learn(curve.tolist(), finished=True)
    better_half = sample[np.argsort(-sample[:, -1])[:10]]
    spread = np.std(better_half[:, 0] - better_half[:, -1], ddof=1)
    assert guard.cutoffs(5, {}).floors[1] < 5 - 2.5 * spread
