"""How the cost grows with size, and how quick each way in is."""

import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
from ray import cloudpickle
from ray.tune.schedulers import ASHAScheduler
from scipy.stats import spearmanr

import fidgate_ray as fg
from experiments.benchmark import workloads
from experiments.benchmark.throughput import SPACE
from experiments.benchmark.workloads import FOLDS, Workload, score


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def command(*words):
    python = [sys.executable, *(words if words[0] == "-c" else ["-m", "fidgate_ray", *words])]
    return timed(subprocess.run, python, check=True, capture_output=True)


def at_size(count):
    cloudpickle.register_pickle_by_value(workloads)
    workload = Workload()
    study = fg.Study(workload, SPACE, folds=FOLDS, mode="max")
    result = study.tune(count, workers=2, progress=False)
    seconds = workload.seconds_since_the_first_call()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    shares = {}
    if count == 100_000:
        result.report("warm.html")  # Loads the plotting library.
        shares = {
            "fg.load": timed(fg.load, result.run_dir),
            "fg.load and its table of trials": timed(lambda: fg.load(result.run_dir).trials),
            "resume, and one more trial": timed(
                study.tune, count + 1, run_dir=result.run_dir, workers=0, progress=False
            ),
            "report": timed(result.report, "page.html"),
        }
    return seconds, peak_mb, {name: each / seconds for name, each in shares.items()}


def scale():
    before = None
    for count in (10_000, 100_000, 1_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds, peak_mb, shares = fresh.submit(at_size, count).result()
        yield f"{count:,} configurations: s", seconds
        if before:
            yield f"{count:,} configurations: times the size before", seconds / before
        yield from ((f"{name}: share of the run's time", each) for name, each in shares.items())
        before = seconds
    yield f"{count:,} configurations: driver's peak, MB", peak_mb


def seconds_a_result(scheduler, count):
    results, start = 0, time.perf_counter()
    for row, x in enumerate(np.random.default_rng(0).random(count).tolist()):
        trial = SimpleNamespace(trial_id=str(row))
        scheduler.on_trial_add(None, trial)
        for rung in range(1, FOLDS + 1):
            results += 1
            result = {"training_iteration": rung, "score": score(x, rung)}
            if scheduler.on_trial_result(None, trial, result) == "STOP":
                break
        scheduler.on_trial_complete(None, trial, result)
    return (time.perf_counter() - start) / results


def faces():
    for count in (200, 3000):
        arguments = {"metric": "score", "mode": "max", "max_t": FOLDS}
        stock = seconds_a_result(ASHAScheduler(**arguments), count)
        gated = seconds_a_result(fg.GatedASHAScheduler(**arguments), count)
        yield f"GatedASHAScheduler, {count:,} trials: time a result, against stock", gated / stock
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100_000, 1)) + rng.normal(size=(100_000, 20))
    yield (
        "fg.replay of 500 x 12, ms",
        1000 * timed(fg.replay, table[:500, :12], kind="folds", mode="max"),
    )
    pd.DataFrame(table[:100, :5]).add_prefix("fold").to_csv("small.csv")
    pd.DataFrame(table).add_prefix("fold").to_csv("large.csv")
    command("tune", "synthetic:good", "--workers", "0", "--run-dir", "run")
    importing = command("-c", "import ray.tune")
    yield "fidgate --help: against import ray.tune", command("--help") / importing
    yield "fidgate status: against import ray.tune", command("status", "run") / importing
    yield (
        "fidgate audit, 100 x 5: against import ray.tune",
        command("audit", "small.csv", "--mode", "max") / importing,
    )
    yield "fidgate audit, 100,000 x 20: s", command("audit", "large.csv", "--mode", "max")


def plain_draw(rng, noise, gated_rung):
    """One draw of the regime study, as it would first be written."""
    truth = rng.standard_normal(400)
    folds = truth[:, None] + noise * rng.standard_normal((400, 8))
    curves = folds.cumsum(axis=1) / np.arange(1, 9)
    curves[:, -1] = truth
    regrets = []
    for rung in (1, gated_rung):
        living = np.arange(400)
        while rung < 8:
            living = living[np.argsort(-curves[living, rung - 1])[: max(1, len(living) // 3)]]
            rung *= 3
        regrets.append(truth.max() - truth[living].max())
    return spearmanr(curves).statistic[-1], regrets


def regime_study():
    rng = np.random.default_rng(0)
    loop = timed(lambda: [plain_draw(rng, *each) for each in [(1, 1), (3, 4), (6, 8)] * 500]) / 500
    yield "fidgate replay, the published tables: s", command("replay")
    yield (
        "100,000 draws of each, end to end: times a plain loop",
        100_000 * loop / command("replay", "--draws", "100000"),
    )
    yield (
        "one draw of 1,000,000 configurations, each regime: s",
        command("replay", "--draws", "1", "--configurations", "1000000"),
    )
