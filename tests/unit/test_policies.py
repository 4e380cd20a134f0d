"""One contract for every policy, and then what is particular to each."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray.tune.schedulers import ASHAScheduler

import fidgate_ray as fg
from fidgate_ray.policies.asha import FastASHA
from fidgate_ray.stats.halving import hyperband_brackets
from tests.helpers import POLICIES, decisions, depths, fold_table, replay, running_means

GATED = ["guarded", "gated", "halving", "hyperband"]
seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("policy", POLICIES)
@given(
    seed=seeds, rows=st.integers(1, 90), folds=st.integers(1, 10), workers=st.sampled_from([1, 5])
)
def test_contract(policy, seed, rows, folds, workers):
    table = fold_table(seed, rows, folds)
    result = replay(table, policy=policy, workers=workers)
    trials, gate = result.trials, result.gate
    assert sorted(trials["config/row"]) == list(range(rows))
    assert set(trials.status) <= {"complete", "pruned"}
    assert (trials.status[0], trials.rung[0]) == ("complete", folds)
    assert result.best_config == {"row": trials["config/row"][0]}
    assert result.best_score == pytest.approx(
        table[trials["config/row"][trials.rung == folds]].mean(axis=1).max()
    )
    assert (result.spent, result.full_cost) == (trials.rung.sum(), table.size)
    pruned = trials[trials.status == "pruned"]
    assert set(pruned.rung) <= set(gate.pruning_rungs)
    assert all("needed" in reason for reason in pruned.reason)
    assert not pruned.calibration.any()
    if policy in GATED:
        assert all(gate.rho[rung - 1] >= 0.5 for rung in pruned.rung)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("kind", ["folds", "curve", "fidelities"])
def test_a_policy_sees_only_cells_that_it_paid_for(policy, kind):
    table = fold_table()
    result = replay(table, kind, policy=policy)
    altered = np.where(np.isnan(result.scores), 1e6, table)
    assert decisions(replay(altered, kind, policy=policy)).equals(decisions(result))


@pytest.mark.parametrize("policy", GATED)
def test_nothing_is_pruned_where_rho_dips(policy):
    table = running_means(fold_table(noise=0.2))
    table[:, 2] = np.random.default_rng(1).normal(size=len(table))
    result = replay(table, "curve", policy=policy)
    assert result.gate.rung == 1
    assert 3 not in depths(result)
    assert result.counts["pruned"]


@pytest.mark.parametrize("policy", GATED)
def test_a_hopeless_row_gets_exactly_the_gated_rungs(policy):
    table = fold_table(noise=0.1, folds=12)
    table[:, :3] = 0
    table[-1, 3:] = -50
    result = replay(table, policy=policy, num_samples=200)
    assert np.isnan(result.gate.rho[:3]).all()
    assert (result.gate.rung, result.gate.multiplier) == (4, 4)
    assert depths(result)[-1] == 4 or policy == "hyperband"
    assert depths(result).min() == 4


@pytest.mark.parametrize("policy", POLICIES)
def test_a_failed_trial_bends_no_cutoff(policy):
    table = fold_table(rows=120)
    tempting, poor = table.copy(), table.copy()
    tempting[5], poor[5] = 100, -100
    tempting[5, -1] = poor[5, -1] = np.nan
    if policy == "asha":
        tempting[0], poor[0], tempting[5], poor[5] = tempting[5], poor[5], table[5], table[5]
    first, second = replay(tempting, policy=policy), replay(poor, policy=policy)
    assert first.counts["failed"] == 1
    assert first.best_score < 50
    assert (depths(first) == depths(second)).all()


def test_a_partial_score_never_heads_the_table():
    result = replay([[5, 0, 0], [4, -9, -9]], policy="asha")
    assert result.best_score == pytest.approx(5 / 3)
    assert result.trials[["status", "rung"]].values.tolist() == [["complete", 3], ["pruned", 1]]


@given(
    seed=seeds,
    rungs=st.integers(2, 30),
    grace=st.integers(1, 2),
    eta=st.sampled_from([2, 2.5, 3, 4]),
    decimals=st.sampled_from([0, 1, 9]),
)
def test_our_asha_decides_as_the_stock_one(seed, rungs, grace, eta, decimals):
    table = fold_table(seed, 60, rungs).round(decimals)
    arguments = dict(metric="s", mode="max", max_t=rungs, grace_period=grace, reduction_factor=eta)  # noqa: C408

    def stops(scheduler):
        for row, curve in enumerate(table):
            trial = SimpleNamespace(trial_id=str(row))
            scheduler.on_trial_add(None, trial)
            reports = ({"training_iteration": r, "s": s} for r, s in enumerate(curve, start=1))
            yield next(
                r["training_iteration"]
                for r in reports
                if scheduler.on_trial_result(None, trial, r) == "STOP"
            )

    stock = list(stops(ASHAScheduler(**arguments)))
    assert list(stops(FastASHA(**arguments))) == stock
    if grace == 1:
        assert depths(replay(table, "curve", policy="asha", eta=eta)).tolist() == stock


def test_a_hundred_books_take_3920_minutes():
    result = replay(
        fold_table(rows=100, folds=6), policy="halving", gate=False, eta=2, step=1, costs=20
    )
    assert (result.spent, result.full_cost) == (3920, 12_000)


def test_halving_repeats_over_fresh_batches():
    result = replay(
        fold_table(rows=300, folds=6),
        policy="halving",
        gate=False,
        eta=2,
        step=1,
        costs=20,
        batch=100,
    )
    assert result.spent == 3 * 3920


def test_a_paused_generator_is_billed_for_its_repeated_steps():
    result = replay(fold_table(rows=9), "curve", policy="halving", gate=False)
    assert result.spent == 9 * 1 + 3 * 3 + 1 * 9


def test_hyperband_has_the_papers_brackets():
    assert [(size, rungs[0]) for size, rungs in hyperband_brackets(81, 3)] == [
        (81, 1),
        (34, 3),
        (15, 9),
        (8, 27),
        (5, 81),
    ]


def test_hyperband_leaves_out_brackets_below_the_gate():
    table = fold_table(rows=200, folds=27, noise=0.1)
    table[:, :3] = 0
    assert set(depths(replay(table, policy="hyperband"))) == {9, 27}


def test_a_grid_sorted_worst_to_best_is_as_cheap_as_a_shuffled_one():
    table = fold_table(rows=600)
    ordered = replay(table[table.mean(axis=1).argsort()], shuffle=True)
    assert ordered.spent < 1.3 * replay(table, shuffle=True).spent < 0.6 * table.size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "best"}, "policy must be one of"),
        ({"eta": 1}, "eta must be"),
        ({"risk": 2}, "risk must be"),
        ({"treshold": 0.4}, "Did you mean threshold"),
        ({"step": 2}, "has none to shape"),
        ({"search": "hill"}, "no parameters to steer by"),
        ({"kind": "epochs"}, "kind must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fg.UsageError, match=message):
        replay(fold_table(), **options)
