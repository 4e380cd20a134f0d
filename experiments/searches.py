"""Each search at one budget: against random search, and against itself with no pruning.

    python -m experiments.searches --seeds 4 --first-seed 4

"best" is the best full score among the trials that the cost of BUDGET full evaluations paid for.
"safe" is how often none of those that were pruned would have beaten it.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import pandas as pd
import typer
from ray.tune.search.optuna import OptunaSearch
from threadpoolctl import threadpool_limits

from experiments.problems import studies
from fidgate_ray.records.trial import PRUNED
from fidgate_ray.search.local import DEFAULT_BATCH

PROBLEMS = ("backtest-factors", "backtest-breakout", "cv-ridge", "epochs-descent")
SEARCHES = ("random", "hill", "genetic", "tpe")
problem_named = cache(studies)


def one_run(problem, search, policy, seed, budget):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = problem_named()[problem]
    searcher = OptunaSearch(seed=seed) if search == "tpe" else search
    sign, ladder = study.problem.objective.sign, study.problem.objective.ladder
    with TemporaryDirectory() as run_dir:
        count = budget if policy == "full" else 3 * budget
        result = study.tune(
            count,
            search=searcher,
            policy=policy,
            seed=seed,
            workers=0,
            run_dir=run_dir,
            progress=False,
        )
    trials = list(result.snapshot.trials())
    afforded = np.searchsorted(
        np.cumsum([t.spent for t in trials]), budget * ladder.full_cost, "right"
    )
    best = max(t.curve[-1] for t in trials[:afforded] if t.status == "complete")
    # Finishing the pruned trials shows whether one of them would have won.
    configs = [
        study.problem.space.template.build(t.point) for t in trials[:afforded] if t.status == PRUNED
    ]
    missed = max((sign * study.evaluate(config, seed=seed) for config in configs), default=-np.inf)
    # The budget may cut through a race, whose losers were judged against all of its runners.
    rivals = trials[: afforded + DEFAULT_BATCH * result.settings.synchronous]
    is_safe = missed <= max(t.curve[-1] for t in rivals if t.status == "complete")
    return problem, search, policy, sign * best, afforded, is_safe


def main(seeds: int = 4, first_seed: int = 0, budget: int = 100):
    plans = [
        (problem, search, policy, seed, budget)
        for problem in PROBLEMS
        for search in SEARCHES
        for policy in ("guarded", "full")
        for seed in range(first_seed, first_seed + seeds)
    ]
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        rows = list(pool.map(one_run, *zip(*plans, strict=True)))
    runs = pd.DataFrame(rows, columns=["problem", "search", "policy", "best", "tried", "safe"])
    groups = runs.groupby(["problem", "search", "policy"], sort=False)
    table = groups.agg(
        best=("best", "mean"), error=("best", "sem"), tried=("tried", "mean"), safe=("safe", "mean")
    )
    print(table.round(4).to_string())


if __name__ == "__main__":
    typer.run(main)
