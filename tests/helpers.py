import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from ray import tune
from typer.testing import CliRunner

import fidgate_ray as fg
from fidgate_ray.faces.app import app
from fidgate_ray.objectives.synthetic import REGIMES

ROOT = Path(__file__).parents[1]
FIDGATE = [sys.executable, "-m", "fidgate_ray"]
POLICIES = ["guarded", "gated", "asha", "halving", "hyperband", "full"]
UNIT = {"x": tune.uniform(0, 1)}


def fold_table(seed=0, rows=200, folds=9, noise=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 1)) + noise * rng.normal(size=(rows, folds))


def regime_table(name, seed):
    return REGIMES[name].draw(np.random.default_rng(seed), (400, 8))


def running_means(table):
    return table.cumsum(axis=1) / np.arange(1, table.shape[1] + 1)


def replay(table, kind="folds", **options):
    return fg.replay(table, kind=kind, **{"mode": "max", "shuffle": False} | options)


def depths(result):
    """The rung that each row reached."""
    return result.trials.sort_values("config/row").rung.to_numpy()


def table_study(table, **keywords):
    space = {"row": range(len(table))}
    return fg.Study(
        lambda c, f, data: data[c["row"], f],
        space,
        folds=table.shape[1],
        mode="max",
        data=table,
        **keywords,
    )


def noisy_study(**keywords):
    keywords = {"space": UNIT, "folds": 6, "mode": "max"} | keywords
    return fg.Study(lambda config, fold: config["x"] + 0.1 * np.random.normal(), **keywords)


def here(study, *arguments, **options):
    return study.tune(*arguments, workers=0, progress=False, **options)


def decisions(result):
    return result.trials.drop(columns=["seconds", "seed"]).sort_values("trial", ignore_index=True)


def cli(*words):
    """Runs a command in this process, and returns its JSON."""
    outcome = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


def shell(*words, **keywords):
    return subprocess.run([*FIDGATE, *map(str, words)], capture_output=True, text=True, **keywords)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value


def spent_so_far(run_dir):
    try:
        return fg.load(run_dir).spent
    except fg.StoreError:
        return 0
