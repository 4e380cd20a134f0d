import itertools
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ray import tune

import fidgate_ray as fg
from fidgate_ray.driver.resume import Request
from fidgate_ray.driver.run import run
from fidgate_ray.objectives.fingerprint import digest
from tests.helpers import POLICIES, UNIT, decisions, here, noisy_study

PAIRINGS = [(policy, "random") for policy in POLICIES] + [
    ("guarded", "hill"),
    ("guarded", "genetic"),
    ("halving", "hill"),
]


class Interruptible:
    """Its state is no part of its pickle, as if each run were a new process."""

    def __init__(self, stop_every=None):
        self.calls, self.ticks, self.stop_every = Counter(), itertools.count(1), stop_every

    def __reduce__(self):
        return Interruptible, ()

    def __call__(self, config, fold):
        if self.stop_every and next(self.ticks) % self.stop_every == 0:
            raise KeyboardInterrupt
        self.calls[config["x"], fold] += 1
        return config["x"] + 0.1 * np.random.normal()


@pytest.mark.parametrize(("policy", "search"), PAIRINGS)
def test_a_run_resumes_from_every_prefix(policy, search):
    options = {"policy": policy, "search": search, "calibration": 8}
    options |= {"batch": 9} if search != "random" else {}
    whole = here(fg.Study(Interruptible(), UNIT, folds=4, mode="max"), 40, **options)
    objective = Interruptible(stop_every=2)
    study, resumed = fg.Study(objective, UNIT, folds=4, mode="max"), None
    while resumed is None:
        try:
            resumed = here(study, 40, run_dir="run", **options)
        except KeyboardInterrupt:
            assert fg.load("run").spent == len(objective.calls)
    assert set(objective.calls.values()) == {1}
    assert resumed.gate.to_dict() == whole.gate.to_dict()
    pd.testing.assert_frame_equal(decisions(resumed), decisions(whole))


@pytest.mark.parametrize(("policy", "search"), PAIRINGS)
def test_whatever_a_killed_driver_of_five_workers_had_saved_resumes(policy, search, monkeypatch):
    def keep_a_copy(progress):
        shutil.copytree("run", f"copy-{len(copies)}")
        copies.append(f"copy-{len(copies)}")

    objective, copies = Interruptible(), []
    study = fg.Study(objective, UNIT, folds=4, mode="max")
    options = {"num_samples": 40, "policy": policy, "search": search, "calibration": 8}
    with monkeypatch.context() as patch:
        patch.setattr("fidgate_ray.driver.loop.SAVE_EVERY_S", 0)
        whole = run(study.problem, Request(options), 5, "run", keep_a_copy)
    assert len(copies) > 15
    for copy in copies:
        objective.calls.clear()
        recorded = fg.load(copy).spent
        resumed = here(study, run_dir=copy)
        assert resumed.gate.to_dict() == whole.gate.to_dict()
        assert resumed.spent == recorded + objective.calls.total() == resumed.trials.rung.sum()
        assert set(resumed.trials.status) <= {"complete", "pruned"} and len(resumed.trials) == 40
        if resumed.settings.synchronous:
            assert decisions(resumed).equals(decisions(whole))


def test_tune_goes_on_from_a_calibration():
    objective = Interruptible()
    study = fg.Study(objective, UNIT, folds=6, mode="max")
    gate = study.calibrate(workers=0, run_dir="run")
    assert len(objective.calls) == 6 * gate.size
    result = here(study, 150, run_dir="run", policy="gated")
    assert result.gate == gate
    assert objective.calls.total() == len(objective.calls) == result.spent


@pytest.mark.parametrize(("policy", "search"), PAIRINGS)
def test_a_finished_run_can_be_extended(policy, search):
    objective = Interruptible()
    study = fg.Study(objective, UNIT, folds=6, mode="max")
    first = here(study, 100, run_dir="run", policy=policy, search=search)
    second = here(study, 160, run_dir="run")
    assert decisions(second)[:100].equals(decisions(first))
    assert objective.calls.total() == len(objective.calls) == second.spent
    assert len(second.trials) == 160


def test_a_run_too_small_to_calibrate_gets_its_gate_when_extended():
    here(noisy_study(), 5, run_dir="run")
    assert here(noisy_study(), 100, run_dir="run").gate.verdict == "open"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"space": {"x": tune.uniform(0, 2)}}, {}, "the space's x was"),
        ({"space": UNIT | {"y": [1]}}, {}, "y was absent"),
        ({"folds": 7}, {}, "6 folds, now 7"),
        ({"folds": list("abcdef")}, {}, "the folds changed"),
        ({"mode": "min"}, {}, "mode was 'max'"),
        ({"aggregate": "median"}, {}, "the aggregate changed"),
        ({}, {"seed": 1}, "seed was 0"),
        ({}, {"policy": "full"}, "policy was 'guarded'"),
    ],
)
def test_a_changed_study_is_refused_and_the_run_is_untouched(change, options, message):
    here(noisy_study(), 30, run_dir="run")
    before = Path("run/run.sqlite").read_bytes()
    with pytest.raises(fg.UsageError, match=message):
        here(noisy_study(**change), 60, run_dir="run", **options)
    assert Path("run/run.sqlite").read_bytes() == before


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("item", [str, lambda n: {"text": [n, None]}, lambda n: (np.ones(2), n)])
def test_a_digest_sees_one_changed_record_and_no_changed_folder(count, item):
    records = [item(n) for n in range(count)]
    assert digest(records) == digest([item(n) for n in range(count)])
    assert digest(records) != digest([*records[:-1], item(-1)])
    assert digest([*records, "/laptop/a.png"]) == digest([*records, "/cluster/a.png"])


def test_changed_data_code_or_constants_do_not_mix_with_old_scores():
    def study(data, weight=1):
        return fg.Study(
            lambda c, f, data: weight * c["x"] * data.a[f],
            UNIT,
            folds=2,
            mode="max",
            data=pd.DataFrame({"a": data}),
        )

    here(study([1, 2]), 5, run_dir="run")
    here(study([1, 2]), 6, run_dir="run")
    other = fg.Study(
        lambda c, f, data: 0, UNIT, folds=2, mode="max", data=pd.DataFrame({"a": [1, 2]})
    )
    for changed, message in [
        (study([1, 3]), "the data"),
        (study([1, 2], 2), "`weight`"),
        (other, "code"),
    ]:
        with pytest.raises(fg.UsageError, match=message):
            here(changed, 7, run_dir="run")
    assert len(here(other, 7, run_dir="run", assume_unchanged=True).trials) == 7
