import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from fidgate_ray.stats.ranks import rho_by_rung
from fidgate_ray.stats.rho import rho_interval
from tests.helpers import fold_table, regime_table, replay, running_means


@given(seed=st.integers(0, 10_000), size=st.integers(20, 80), decimals=st.integers(0, 3))
def test_a_fixed_calibration_gives_scipys_rho_and_the_plain_gate(seed, size, decimals):
    table = fold_table(seed, 100, 6, noise=2).round(decimals)
    curves = running_means(table)[:size]
    expected = [spearmanr(column, curves[:, -1]).statistic for column in curves.T]
    gate = replay(table, calibration=size).gate
    assert gate.rho == pytest.approx(expected)
    assert gate.rung == 1 + np.argmax(np.array(gate.rho) >= 0.5)
    assert gate.size == size


def test_the_interval_covers_the_true_rho():
    samples = fold_table(rows=40_000, folds=2, noise=0.8).reshape(1000, 40, 2)
    rho = np.array([rho_by_rung(sample)[0] for sample in samples])
    truth = 6 / np.pi * np.arcsin(1 / 1.64 / 2)
    low, high = rho_interval(rho, 40)
    assert 0.93 < np.mean((low < truth) & (truth < high)) < 0.98


@pytest.mark.parametrize(("regime", "rung"), [("good", 1), ("degraded", 8)])
def test_the_adaptive_gate_settles_on_the_true_rung(regime, rung):
    gates = [replay(regime_table(regime, seed), "curve").gate for seed in range(100)]
    assert np.mean([gate.rung == rung for gate in gates]) >= 0.9


def test_a_lucky_small_sample_does_not_open_the_gate():
    tables = (regime_table("degraded", seed) for seed in range(1000))
    lucky = [t for t in tables if rho_by_rung(t[:20])[:-1].max() >= 0.55][:40]
    assert np.mean([replay(table, "curve").gate.rung == 8 for table in lucky]) > 0.75


@pytest.mark.parametrize("kind", ["folds", "curve"])
def test_the_gate_is_the_same_at_any_worker_count(kind):
    table = fold_table(rows=400, noise=1.6)
    assert (
        replay(table, kind).gate
        == replay(table, kind, workers=3).gate
        == replay(table, kind, workers=64).gate
    )


def test_equal_scores_prune_nothing_and_say_so():
    result = replay(np.full((60, 5), 0.1))
    assert (result.gate.verdict, result.spent) == ("flat", 300)
    assert "all scored the same" in str(result)
    assert result.to_dict()["gate"]["rho"] == [None] * 5


def test_too_few_samples_are_a_full_scan_that_says_why():
    result = replay(fold_table(rows=10))
    assert result.spent == result.full_cost
    assert "too few configurations (10) for a calibration" in str(result)


def test_the_stock_scheduler_decides_only_at_rungs_that_passed():
    table = running_means(fold_table(noise=0.2))
    assert replay(table, "curve").gate.scheduler()._brackets[0]._rungs[-1][0] == 1
    table[:, 2] = np.random.default_rng(1).normal(size=len(table))
    assert replay(table, "curve").gate.scheduler()._brackets[0]._rungs[-1][0] == 2
