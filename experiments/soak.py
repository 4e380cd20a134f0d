"""20,000 configurations on three nodes, while workers, nodes and the driver are killed.

    python -m experiments.soak

It starts a Ray cluster of its own on this machine, and ends only processes that it started.
"""

import os
import random
import secrets
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# Ray reads these at import.
os.environ |= {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
}
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))

import numpy as np
import psutil
import typer

import fidgate_ray as fg
from experiments.loopback import loopback_cluster

FOLDS = 8
STUDY = """
import time
import numpy as np
import fidgate_ray as fg

def objective(config, fold, data):
    time.sleep(0.005)
    with open("calls", "a") as log:
        print(config["row"], fold, file=log)
    return data[config["row"], fold]

table = np.load("table.npy")
space = {"row": range(len(table))}
study = fg.Study(objective, space, folds=table.shape[1], mode="max", data=table)
"""


def stored_scores(folder):
    """A row for each trial in order of id, and each trial's row of the table."""
    result = fg.load(folder / "run")
    return result.scores, result.trials.sort_values("trial")["config/row"].to_numpy()


def our_workers():
    family = psutil.Process().children(recursive=True)
    with suppress(psutil.Error):
        return [process for process in family if "ray::Worker" in "".join(process.cmdline())]
    return []


def main(configurations: int = 20_000, kills: int = 36, seed: int = 0):
    rng, chance = np.random.default_rng(seed), random.Random(seed)
    table = rng.normal(size=(configurations, 1)) + rng.normal(size=(configurations, FOLDS))
    killed, lost, start = Counter(), 0, time.monotonic()
    with TemporaryDirectory() as scratch, loopback_cluster(nodes=3) as cluster:
        folder = Path(scratch)
        np.save(folder / "table.npy", table)
        (folder / "study.py").write_text(STUDY)

        def start_driver():
            command = [sys.executable, "-m", "fidgate_ray", "tune", "study.py", "--run-dir", "run"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            return subprocess.Popen(command, cwd=folder, env=cluster.environment, **quiet)

        driver, before = start_driver(), np.empty((0, FOLDS))
        victims = ["worker", "node", "worker", "driver"] * kills
        while driver.poll() is None and killed.total() < kills:
            time.sleep(chance.uniform(0.5, 3))
            if not (workers := our_workers()):
                continue
            victim = victims[killed.total()]
            if victim == "worker":
                with suppress(psutil.NoSuchProcess):
                    chance.choice(workers).kill()
            elif victim == "node":
                cluster.kill_node(chance.randrange(3))
                cluster.add_node()
            else:
                driver.kill()
                driver.wait()
                driver = start_driver()
            killed[victim] += 1
            now = fg.load(folder / "run").snapshot.matrix("returned", "TRUE")
            lost += int((~np.isnan(before) & (before != now[: len(before)])).sum())
            before = now
        status = driver.wait()
        result, (scores, rows) = fg.load(folder / "run"), stored_scores(folder)
        calls = len((folder / "calls").read_text().splitlines())
    recorded = ~np.isnan(scores)
    checks = {
        "the driver finished": status == 0 and result.state == "finished",
        "at least 30 kills": killed.total() >= 30,
        "each configuration has one record": sorted(rows) == list(range(configurations)),
        "no stored score was lost": lost == 0,
        "every stored score is the table's": (scores == table[rows])[recorded].all(),
        "no fold is billed twice": result.spent == recorded.sum(),
        "no trial was blamed": "failed" not in result.counts,
        "the full scan's winner": result.best_config == {"row": table.mean(axis=1).argmax()},
    }
    print(f"Killed {dict(killed)} in {time.monotonic() - start:.0f} s. {result.counts}")
    print(f"{result.spent:,} folds were recorded, and {calls - result.spent:,} more were repeated.")
    for name, holds in checks.items():
        print("ok    " if holds else "FAILED", name)
    raise typer.Exit(not all(checks.values()))


if __name__ == "__main__":
    typer.run(main)
