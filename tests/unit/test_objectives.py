import doctest
import random
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fidgate_ray as fg
from fidgate_ray.faces import replay, study
from tests.helpers import UNIT, here, noisy_study


@pytest.mark.parametrize("module", [replay, study])
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    "bad", [float("nan"), float("inf"), -float("inf"), None, "0.5", [1, 2], KeyError("boom")]
)
def test_a_bad_score_fails_its_trial_alone(bad):
    def objective(config, fold):
        if config["n"] == 99 and fold == 2:
            if isinstance(bad, Exception):
                raise bad
            return bad
        return config["n"] + np.random.normal()

    result = here(fg.Study(objective, {"n": range(100)}, folds=5, mode="max"))
    last = result.trials.iloc[-1]
    assert last.status == "failed"
    assert "{'n': 99} failed at fold 2" in last.reason
    assert ("boom" if isinstance(bad, Exception) else repr(bad)) in last.reason
    assert result.best_config["n"] < 99
    assert result.counts["pruned"] > 40


@pytest.mark.parametrize("wrap", [np.float32, np.int64, np.array, lambda x: np.array([[x]])])
def test_numpy_scores_are_accepted(wrap):
    assert (
        here(fg.Study(lambda c, f: wrap(c["n"]), {"n": [1, 2]}, folds=2, mode="min")).best_score
        == 1
    )


def test_if_all_fail_the_run_stops_early_and_can_be_mended():
    calls = []
    broken = fg.Study(lambda c, f: calls.append(c) or 1 / 0, UNIT, folds=3, mode="max")
    with pytest.raises(fg.ObjectiveError, match=r"(?s)Traceback.*ZeroDivisionError"):
        here(broken, 10_000, run_dir="run")
    assert len(calls) == 50
    assert here(noisy_study(), 30, run_dir="run").counts.get("failed") is None


def test_every_configuration_meets_the_folds_once_and_in_order():
    met = {}

    def objective(config, fold):
        met.setdefault(config["x"], []).append(fold)
        return config["x"] + 0.1 * np.random.normal()

    result = here(fg.Study(objective, UNIT, folds=iter("abcde"), mode="max"), 100)
    assert all(folds == list("abcde")[: len(folds)] for folds in met.values())
    assert sum(map(len, met.values())) == result.spent < 500


@pytest.mark.parametrize("policy", ["guarded", "halving"])
def test_generators_are_closed_and_billed_for_each_step(policy):
    events = Counter()

    def train(config):
        events["opened"] += 1
        try:
            while True:
                events["steps"] += 1
                yield config["x"] + 0.05 * np.random.normal()
        finally:
            events["closed"] += 1

    result = here(fg.Study(train, UNIT, steps=9, mode="max"), 100, policy=policy)
    assert events["opened"] == events["closed"]
    assert events["steps"] == result.spent < 900


def test_a_generator_that_ends_early_keeps_its_last_score():
    result = here(fg.Study(lambda c: iter(range(c["n"])), {"n": [0, 3]}, steps=9, mode="max"))
    assert result.best_score == 2
    assert result.trials.spent.tolist() == [3, 0]
    assert "without yielding" in result.trials.reason[1]


def test_a_full_scan_of_a_dial_calls_only_the_top_fidelity():
    dial = fg.Study(
        lambda c, rows: c["x"] * rows, UNIT, fidelities=[1, 4, 16], costs=[1, 4, 16], mode="max"
    )
    full, guarded = here(dial, 200, policy="full"), here(dial, 200)
    assert full.spent == full.full_cost == 3200 > 2 * guarded.spent
    assert full.best_config == guarded.best_config


@pytest.mark.parametrize(
    ("aggregate", "score"), [("median", 2), ("min", 1), (lambda v: 1 / float(np.ptp(v)), 1 / 8)]
)
def test_aggregates(aggregate, score):
    assert (
        here(
            fg.Study(lambda c, f: f, {}, folds=[1, 2, 9], aggregate=aggregate, mode="max")
        ).best_score
        == score
    )


def test_global_generators_are_seeded_and_then_left_as_they_were():
    drawing = fg.Study(lambda c, f: random.random() + np.random.random(), UNIT, folds=4, mode="max")
    np.random.seed(5)
    result = here(drawing, 40, seed=7)
    assert np.random.random() == np.random.RandomState(5).random()
    assert drawing.evaluate(result.best_config, seed=7) == result.best_score
    assert len(np.unique(result.scores[0])) == 4


def test_a_time_budget_names_no_partial_winner_and_resumes():
    slow = fg.Study(lambda c, f: time.sleep(0.11) or c["x"], UNIT, folds=4, mode="max")
    result = here(slow, 2, time_budget_s=0.05, run_dir="run")
    assert (result.best_config, result.best_score) == (None, None)
    assert "time budget ran out" in str(result) and "no winner" in str(result)
    assert here(slow, run_dir="run").counts == {"complete": 2}


@pytest.mark.parametrize(
    ("objective", "keywords", "message"),
    [
        (lambda c, f: 0, {}, "exactly one of"),
        (lambda c, f: 0, {"folds": 3, "steps": 3}, "exactly one of"),
        (lambda c: 0, {"folds": 3}, r"called as f\(config, fold\)"),
        (lambda c, f: 0, {"folds": 3, "data": 1}, r"f\(config, fold, data\)"),
        (lambda c, f: 0, {"folds": 3, "mode": "up"}, "mode must be"),
        (lambda c, f: 0, {"folds": 10**6}, "10,000"),
        (lambda c, f: 0, {"fidelities": [1, 2], "costs": [1]}, "one entry for each"),
        (lambda c, f: 0, {"folds": 3, "resources": {"cpu": -1}}, "resources"),
    ],
)
def test_a_bad_study_is_refused(objective, keywords, message):
    with pytest.raises(fg.UsageError, match=message):
        fg.Study(objective, UNIT, **{"mode": "max"} | keywords)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "num_samples"),
        ({"num_samples": 10**9}, "10,000,000"),
        ({"num_samples": 9, "workers": -1}, "workers"),
        ({"num_samples": 9, "workers": 0, "timeout_s": 1}, "timeout_s needs a worker"),
        ({"num_samples": 9, "search": "grid"}, "endlessly many"),
        ({"num_samples": 9, "search": "hill", "policy": "hyperband"}, "no part to play"),
        ({"num_samples": 9, "worker": 2}, "Did you mean workers"),
    ],
)
def test_bad_options_leave_nothing_behind(options, message):
    with pytest.raises(fg.UsageError, match=message):
        noisy_study().tune(run_dir="run", **options)
    assert not Path("run").exists()


def test_an_objective_that_cannot_be_pickled_is_refused_before_any_work():
    lock = threading.Lock()
    with pytest.raises(fg.UsageError, match="cannot be pickled"):
        fg.Study(lambda c, f: lock.locked(), UNIT, folds=2, mode="max").tune(5)
    assert not list(Path().iterdir())
