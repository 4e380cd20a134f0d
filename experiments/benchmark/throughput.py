"""Configurations and folds a second, on 2 workers and 8 folds."""

import time
from pathlib import Path

import numpy as np
import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.util import ActorPool

import fidgate_ray as fg
from experiments.benchmark.workloads import FOLDS, BareActor, Workload
from fidgate_ray.backends import runtime

SPACE = {"x": tune.uniform(0, 1)}


def ours(workload, count, workers=2):
    study = fg.Study(workload, SPACE, folds=FOLDS, mode="max")
    return study.tune(count, workers=workers, progress=False)


def stock_tuner(objective, space, folds, count):
    def trainable(config):
        total = 0
        for rung, fold in enumerate(folds, start=1):
            total += objective(config, fold)
            tune.report({"score": total / rung})

    runtime.connect()
    scheduler = ASHAScheduler(max_t=len(folds), reduction_factor=3)
    tuning = tune.TuneConfig(
        "max", "score", scheduler=scheduler, num_samples=count, reuse_actors=True
    )
    running = tune.RunConfig(
        storage_path=str(Path.cwd()), verbose=0, failure_config=tune.FailureConfig(fail_fast=True)
    )
    tuner = tune.Tuner(trainable, param_space=space, tune_config=tuning, run_config=running)
    assert not tuner.fit().errors


def optuna_in_memory(workload, count):
    def objective(trial):
        config, total = {"x": trial.suggest_float("x", 0, 1)}, 0
        for rung in range(1, FOLDS + 1):
            total += workload(config, rung - 1)
            trial.report(total / rung, rung)
            if trial.should_prune():
                raise optuna.TrialPruned
        return total / FOLDS

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3)
    study = optuna.create_study(
        direction="maximize", pruner=pruner, sampler=optuna.samplers.RandomSampler(0)
    )
    study.optimize(objective, n_trials=count)


def empty_folds():
    def rate(run, count):
        workload, start = Workload(), time.time()
        run(workload, count)
        seconds = workload.seconds_since_the_first_call()
        return count / seconds, time.time() - start - seconds

    tuner, _ = rate(lambda workload, count: stock_tuner(workload, SPACE, range(FOLDS), count), 300)
    yield "a Tuner, 300 configurations: a second", tuner
    for count, workers in ((10_000, 2), (3000, 2), (1000, 0)):
        mine, start_up = rate(lambda load, n, workers=workers: ours(load, n, workers), count)
        yield f"{count:,} configurations, workers={workers}: a second", mine
        yield f"{count:,} configurations, workers={workers}: start-up, s", start_up
        yield (
            f"{count:,} configurations, workers={workers}: times Optuna",
            mine / rate(optuna_in_memory, count)[0],
        )
        if count == 10_000:
            yield "10,000 configurations, workers=2: times a Tuner", mine / tuner


def bare_rate(workload, seconds=4):
    runtime.connect()
    actors = [ray.remote(num_cpus=1)(BareActor).remote(workload) for _ in range(2)]
    ray.get([actor.run.remote([]) for actor in actors])
    batch = max(1, round(0.1 / (FOLDS * workload.seconds)))
    batches = np.random.default_rng(0).random(
        (2 * round(seconds / (batch * FOLDS * workload.seconds)), batch)
    )
    list(ActorPool(actors).map_unordered(lambda actor, xs: actor.run.remote(xs), batches.tolist()))
    rate = workload.fold_rate()
    for actor in actors:
        ray.kill(actor)
    return rate


def sleeping_folds():
    for seconds, count in ((0.001, 3000), (0.01, 400), (0.1, 100)):
        ours(workload := Workload(seconds), count)
        yield (
            f"{seconds * 1000:g} ms folds: share of bare actors",
            workload.fold_rate() / bare_rate(Workload(seconds)),
        )
    workload = Workload(0.01)
    fg.Study(workload.steps, SPACE, steps=FOLDS, mode="max").tune(300, workers=2, progress=False)
    yield "10 ms steps: share of bare actors", workload.fold_rate() / bare_rate(Workload(0.01))
    ours(workload := Workload(0.02, uneven=True), 300)
    yield (
        "folds of 1 to 93 ms: share of bare actors",
        workload.fold_rate() / bare_rate(Workload(0.02, uneven=True), 8),
    )


def many_workers():
    ours(workload := Workload(0.1), 4000, workers=32)
    yield "32 workers, 100 ms folds: share of linear", workload.fold_rate() / 320
    # What one driver can feed follows from its processor time for each fold at that length.
    start = time.process_time()
    spent = ours(Workload(0.1), 600, workers=8).spent
    yield (
        "driver's processor time a fold, at 100 ms folds, ms",
        1000 * (time.process_time() - start) / spent,
    )
    start = time.process_time()
    spent = ours(Workload(1.0), 24, workers=8).spent
    yield (
        "driver's processor time a fold, at 1 s folds, ms",
        1000 * (time.process_time() - start) / spent,
    )


def live_against_replay(draws=30):
    """Folds that cost nothing get the largest batches, and so the oldest cutoffs."""
    outcomes = {"live": [], "replay": []}
    for rng in map(np.random.default_rng, range(draws)):
        table = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, FOLDS))
        shape = {"folds": FOLDS, "mode": "max", "data": table}
        study = fg.Study(lambda c, fold, data: data[c["row"], fold], {"row": range(1000)}, **shape)
        live = study.tune(workers=2, progress=False)
        order = live.trials.sort_values("trial")["config/row"]
        replayed = fg.replay(table[order], kind="folds", mode="max", shuffle=False)
        for name, result in (("live", live), ("replay", replayed)):
            is_best = np.isclose(result.best_score, table.mean(axis=1).max())
            outcomes[name].append((is_best, result.spent / result.full_cost))
    for name, (found, cost) in ((name, np.mean(rows, axis=0)) for name, rows in outcomes.items()):
        yield f"{draws} tables of 1,000 x 8, {name}: found", found
        yield f"{draws} tables of 1,000 x 8, {name}: cost", cost
