"""GatedASHAScheduler in real Tuners, and driven directly where a Tuner would only add time."""

import inspect
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ray import cloudpickle, tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

import fidgate_ray as fg
from tests.helpers import depths, fold_table, replay, running_means

cloudpickle.register_pickle_by_value(sys.modules[__name__])
# These trials are so quick that one actor could run them all before a second has started.
ONE_AT_A_TIME = {"max_concurrent_trials": 1}


def fit(trainable, space, scheduler, **config):
    tuning = tune.TuneConfig(
        scheduler=scheduler, reuse_actors=True, metric="loss", mode="min", **config
    )
    running = tune.RunConfig(name="tuned", storage_path=str(Path.cwd()), verbose=0)
    return tune.Tuner(trainable, param_space=space, tune_config=tuning, run_config=running).fit()


def train(config):
    """Loss rises with each step, so a pruned trial's last score beats every finisher's."""
    for step in range(1, 7):
        tune.report(
            {"loss": step + config["x"] / 100 + 0.002 * np.random.default_rng(step).random()}
        )


def driven(scheduler, curves, times=None):
    """The number of reports that each trial gets to make."""
    for row, curve in enumerate(curves):
        trial = SimpleNamespace(trial_id=str(row))
        scheduler.on_trial_add(None, trial)
        for count, score in enumerate(curve, start=1):
            result = {"training_iteration": times[row][count - 1] if times else count, "s": score}
            if scheduler.on_trial_result(None, trial, result) == "STOP":
                break
        scheduler.on_trial_complete(None, trial, result)
        yield count


def test_it_takes_the_stock_arguments_and_refuses_brackets():
    stock = [(p.name, p.default) for p in inspect.signature(ASHAScheduler).parameters.values()]
    ours = [
        (p.name, p.default) for p in inspect.signature(fg.GatedASHAScheduler).parameters.values()
    ]
    assert ours[: len(stock)] == stock
    with pytest.raises(fg.UsageError, match="brackets=3"):
        fg.GatedASHAScheduler(brackets=3)


def test_it_decides_as_a_replay_although_trials_end_before_max_t():
    curves = running_means(fold_table())
    scheduler = fg.GatedASHAScheduler(metric="s", mode="max", reduction_factor=3, calibration=30)
    assert (
        list(driven(scheduler, curves)) == depths(replay(curves, "curve", calibration=30)).tolist()
    )


def test_grace_period_is_a_floor():
    scheduler = fg.GatedASHAScheduler(
        metric="s", mode="max", max_t=9, grace_period=4, calibration=30
    )
    assert min(driven(scheduler, running_means(fold_table()))) == 4


def test_trials_that_skip_steps_or_report_no_number_do_not_cost_the_winner():
    curves = running_means(fold_table(noise=0.2))
    curves[::7, 1] = np.nan
    times = [np.arange(1, 10) * 2 - row % 2 for row in range(len(curves))]
    reports = list(
        driven(fg.GatedASHAScheduler(metric="s", mode="max", calibration=30), curves, times)
    )
    assert reports[curves[:, -1].argmax()] == 9 > 2 * np.mean(reports)


def test_a_sorted_grid_is_sampled_and_the_winner_is_a_finisher(shared_ray):
    grid = {"x": tune.grid_search(range(60, 0, -1))}
    results = fit(train, grid, fg.GatedASHAScheduler(), **ONE_AT_A_TIME)
    winner, report = fg.best_result(results)
    assert results.get_best_result().metrics["training_iteration"] < 6
    assert (winner.config, winner.metrics["training_iteration"]) == ({"x": 1}, 6)
    assert report.trials[report.trials.calibration]["config/x"].min() < 20
    assert report.spent < 0.75 * report.full_cost
    assert "trusted from step 1 of 6" in str(report)
    report.report("page.html")

    found = fg.audit("tuned", mode="min")
    assert (found.gate.size, found.stopped) == (report.counts["complete"], report.counts["pruned"])


def test_a_class_trainable_with_optuna_its_own_clock_and_failures(shared_ray):
    class Model(tune.Trainable):
        def step(self):
            if self.config["x"] > 0.93:
                raise ValueError("diverged")
            last = 3 if self.config["x"] > 0.8 else 5
            loss = self.config["x"] + 1 / (self.iteration + 1)
            return {
                "loss": loss,
                "samples": 100 * (self.iteration + 1),
                "done": self.iteration == last,
            }

        def save_checkpoint(self, checkpoint_dir):
            return None

        def reset_config(self, new_config):
            return True

    scheduler = fg.GatedASHAScheduler(time_attr="samples", max_t=10_000, calibration=10, risk=0.2)
    search = OptunaSearch(seed=0)
    results = fit(
        Model,
        {"x": tune.uniform(0, 1)},
        scheduler,
        search_alg=search,
        num_samples=30,
        max_concurrent_trials=2,
    )
    winner, report = fg.best_result(results)
    assert report.counts["failed"] == results.num_errors > 0
    assert report.counts["pruned"] > 0
    assert "step 1 is samples=100" in str(report)
    assert winner.config["x"] == min(result.config["x"] for result in results)


def test_a_restored_tuner_keeps_its_gate(shared_ray):
    class Interrupt(tune.Callback):
        def on_trial_complete(self, iteration, trials, trial, **info):
            if len(trials) > 30 and trials[24].is_finished() and not Path(marker).exists():
                Path(marker).touch()
                signal.raise_signal(signal.SIGINT)

    marker = str(Path("interrupted").resolve())
    scheduler = fg.GatedASHAScheduler(metric="loss", mode="min")
    tune.Tuner(
        train,
        param_space={"x": tune.grid_search(range(50))},
        tune_config=tune.TuneConfig(scheduler=scheduler, reuse_actors=True, **ONE_AT_A_TIME),
        run_config=tune.RunConfig(
            name="tuned", storage_path=str(Path.cwd()), verbose=0, callbacks=[Interrupt()]
        ),
    ).fit()
    assert scheduler.gate
    winner, report = fg.best_result(tune.Tuner.restore(str(Path("tuned").resolve()), train).fit())
    assert report.gate == scheduler.gate
    assert sorted(report.trials["config/x"]) == list(range(50))
    assert winner.config == {"x": 0}
    assert (report.trials[report.trials.trial > 35].status == "pruned").mean() > 0.6
