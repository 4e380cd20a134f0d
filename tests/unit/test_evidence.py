import json

import numpy as np
import pytest

from tests.helpers import fold_table, regime_table, replay

LUCK = "cannot be told from luck"


def summary(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("seed", range(10))
def test_noise_is_called_luck_and_signal_is_not(seed):
    noise = replay(np.random.default_rng(seed).normal(size=(300, 8)))
    assert noise.gate.verdict == "open"
    assert LUCK in summary(noise)
    signal = replay(fold_table(seed, 300, 8, noise=1))
    assert LUCK not in summary(signal)
    assert signal.evidence.signal.agreement > 0.5 > signal.evidence.signal.overfit_probability


def test_on_noise_the_winner_is_below_the_median_half_of_the_time():
    results = [
        replay(np.random.default_rng(seed).normal(size=(40, 10)), policy="full")
        for seed in range(60)
    ]
    assert np.mean([r.evidence.signal.overfit_probability for r in results]) == pytest.approx(
        0.5, abs=0.08
    )


def test_a_late_winner_shows_in_the_calibration_and_nothing_is_called_a_guarantee():
    table = fold_table(rows=60, noise=0.1)
    table[3] = [-9] * 5 + [9] * 4
    result = replay(table, "curve")
    assert result.evidence.survival.best_rank == [result.gate.size] * 5 + [1] * 4
    assert "rank of the sample's best" in summary(result)
    assert summary(result).count("guarantee") == summary(result).count("no guarantee")


def test_the_chance_of_a_lost_winner_tracks_the_truth():
    tables = [regime_table("biased", seed) for seed in range(100)]
    for options in ({}, {"risk": 0.4}):
        results = [replay(table, "curve", **options) for table in tables]
        lost = np.mean(
            [r.best_score < t[:, -1].max() for r, t in zip(results, tables, strict=True)]
        )
        estimated = np.mean([result.evidence.chance_best_pruned for result in results])
        assert lost / 3 <= estimated <= 3 * lost + 0.03


@pytest.mark.parametrize("kind", ["folds", "curve", "fidelities"])
def test_the_summary_fits_a_screen_and_the_json_is_strict(kind):
    result = replay(fold_table(folds=140), kind)
    lines = str(result).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["spent"] == result.spent
