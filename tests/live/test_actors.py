"""Real Ray actors, on the embedded cluster."""

import gc
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
from ray import cloudpickle

import fidgate_ray as fg
from tests import helpers
from tests.helpers import UNIT, decisions, eventually, fold_table, here, table_study

pytestmark = pytest.mark.usefixtures("shared_ray")
cloudpickle.register_pickle_by_value(helpers)
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def is_first_time(name):
    return not Path(name).exists() and not Path(name).touch()


def test_a_live_run_with_one_worker_and_no_batching_decides_as_its_replay():
    table = fold_table(rows=120)
    live = table_study(table).tune(workers=1, batching=False)
    order = live.trials.sort_values("trial")["config/row"]
    replayed = fg.replay(table[order], kind="folds", mode="max", shuffle=False)
    assert live.counts["pruned"] > 50
    assert (
        decisions(live)
        .drop(columns="config/row")
        .equals(decisions(replayed).drop(columns="config/row"))
    )


@pytest.mark.parametrize(
    "options", [{}, {"policy": "halving"}, {"policy": "hyperband"}, {"search": "genetic"}]
)
def test_batched_workers_find_the_best_and_score_each_fold_once(options):
    table = fold_table(rows=400, noise=0.2)

    def objective(config, fold, data):
        with open("calls", "a") as log:
            print(config["row"], fold, file=log)
        return data[config["row"], fold]

    result = fg.Study(objective, {"row": range(400)}, folds=9, mode="max", data=table).tune(
        **options
    )
    calls = Path("calls").read_text().splitlines()
    assert len(calls) == len(set(calls)) == result.spent < 0.65 * table.size
    assert result.best_config == {"row": table.mean(axis=1).argmax()}


def test_the_gate_is_the_same_on_one_worker_and_on_four():
    def objective(config, fold):
        time.sleep(os.urandom(1)[0] / 50_000)
        return config["x"] + 0.3 * np.random.normal()

    study = fg.Study(objective, UNIT, folds=5, mode="max")
    one, four = here(study, 300), study.tune(300, workers=4)
    assert one.gate == four.gate
    assert (one.scores[: one.gate.size] == four.scores[: one.gate.size]).all()


def test_a_generator_stays_on_its_actor_and_is_closed():
    def train(config):
        try:
            for _ in range(99):
                time.sleep(0.004)
                yield config["x"] + 0.02 * np.random.normal()
        finally:
            with open("closed", "a") as log:
                print(config["x"], file=log)

    result = fg.Study(train, UNIT, steps=9, mode="max").tune(80)
    assert len(Path("closed").read_text().split()) == 80
    assert result.spent == result.trials.rung.sum() < 500


def test_data_is_shared_threads_are_limited_and_everything_is_released():
    def objective(config, fold, data):
        assert not data.flags.writeable and os.environ["OMP_NUM_THREADS"] == "2"
        assert ray.get_runtime_context().get_assigned_resources() == {"CPU": 2}
        assert not {"ray.tune", "sklearn"} & set(sys.modules)
        return os.getpid()

    study = fg.Study(
        objective, {}, folds=2, mode="max", data=np.ones(5_000_000), resources={"cpu": 2}
    )
    pid = int(study.tune().best_score)
    assert eventually(
        lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"
    )
    assert eventually(lambda: not ray.util.list_named_actors(all_namespaces=True))


def test_the_garbage_collector_is_left_as_it_was_even_after_an_error():
    before = gc.get_threshold()
    with pytest.raises(fg.ObjectiveError):
        fg.Study(lambda c, f: None, UNIT, folds=2, mode="max").tune(3)
    assert gc.get_threshold() == before


def test_a_dying_worker_is_retried_and_a_killer_fails_alone():
    def objective(config, fold):
        if config["n"] == 150 and fold == 2 and is_first_time("died"):
            os.kill(os.getpid(), signal.SIGKILL)
        if config["n"] == 77 and fold == 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        return config["n"]

    result = fg.Study(objective, {"n": range(200)}, folds=3, mode="max").tune(policy="full")
    assert Path("died").exists()
    assert result.counts == {"complete": 199, "failed": 1}
    assert result.spent == 199 * 3 + 1
    assert "{'n': 77} failed at fold 1 (rung 2): its worker died" in result.trials.reason.iloc[-1]


def test_a_hang_and_an_exhausted_memory_fail_only_their_trials():
    def objective(config, fold):
        if config["n"] == 1:
            time.sleep(600)
        if config["n"] == 2:
            np.ones(2**50)
        return config["n"]

    result = fg.Study(objective, {"n": range(30)}, folds=2, mode="max").tune(
        policy="full", timeout_s=1
    )
    reasons = result.trials.set_index("config/n").reason
    assert result.counts == {"complete": 28, "failed": 2}
    assert "timeout_s=1" in reasons[1]
    assert "MemoryError" in reasons[2]


def test_a_time_budget_ends_a_long_evaluation():
    result = fg.Study(lambda c, f: time.sleep(600), UNIT, folds=2, mode="max").tune(time_budget_s=1)
    assert (result.state, result.best_config) == ("out_of_time", None)


def test_resources_that_can_never_be_met_are_an_error():
    with pytest.raises(fg.ClusterError, match=r"needs 1 CPU and 2 tpu, but no node"):
        fg.Study(lambda c, f: 0, {}, folds=2, mode="max", resources={"tpu": 2}).tune()


def test_an_objective_that_a_worker_cannot_load_is_an_error():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_only_the_driver_has",)

    with pytest.raises(fg.ObjectiveError, match="a_module_that_only_the_driver_has"):
        fg.Study(lambda c, f: 0, {"a": Unloadable()}, folds=2, mode="max").tune()
