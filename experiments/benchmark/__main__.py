"""Runs fidgate_ray and its peers side by side, and prints ratios with their spread.

    python -m experiments.benchmark                  # everything: about 75 minutes on 2 cores
    python -m experiments.benchmark empty sleeping   # some groups

Ours always runs with the store on and the default policy.
"""

import os
import statistics
from collections import defaultdict
from contextlib import chdir
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from ray import cloudpickle

from experiments.benchmark import end_to_end, interfaces, throughput, workloads

GROUPS = {
    "empty": throughput.empty_folds,
    "sleeping": throughput.sleeping_folds,
    "wide": throughput.many_workers,
    "live": throughput.live_against_replay,
    "scale": interfaces.scale,
    "faces": interfaces.faces,
    "regimes": interfaces.regime_study,
    "backtest": end_to_end.backtest,
    "sklearn": end_to_end.search_cv,
}


def main(groups: Annotated[list[str] | None, typer.Argument()] = None, repeats: int = 3):
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    for module in (workloads, end_to_end, end_to_end.example):
        cloudpickle.register_pickle_by_value(module)
    for group in groups or GROUPS:
        figures = defaultdict(list)
        with TemporaryDirectory() as scratch, chdir(scratch):
            for _ in range(repeats):
                for name, value in GROUPS[group]():
                    figures[name].append(value)
                    print(f"{name}: {value:.4g}", flush=True)
        print(f"\n== {group}: median of {repeats} (least to most)")
        for name, values in figures.items():
            spread = f"({min(values):.4g} to {max(values):.4g})" * (repeats > 1)
            print(f"== {name:72} {statistics.median(values):9.4g}  {spread}", flush=True)


if __name__ == "__main__":
    typer.run(main)
