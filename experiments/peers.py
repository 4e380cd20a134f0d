"""Other tuners' pruning rules, run by their own code over a table, one trial after another.

Each returns the winning row among those it finished, and the number of cells it paid for.
"""

import warnings
from types import SimpleNamespace

import numpy as np
import optuna
from ray.tune.schedulers import ASHAScheduler

ETA = 3
optuna.logging.set_verbosity(optuna.logging.ERROR)


def outcome(table, depths):
    depths, rungs = np.array(depths), table.scores.shape[1]
    winner = np.where(depths == rungs, table.curves[:, -1], -np.inf).argmax()
    return winner, np.cumsum(table.costs or np.ones(rungs))[depths - 1].sum()


def stock_asha(table):
    rungs = table.scores.shape[1]
    scheduler = ASHAScheduler(metric="score", mode="max", max_t=rungs, reduction_factor=ETA)
    depths = []
    for row, curve in enumerate(table.curves.tolist()):
        trial = SimpleNamespace(trial_id=str(row))
        scheduler.on_trial_add(None, trial)
        for rung, score in enumerate(curve, start=1):
            result = {"training_iteration": rung, "score": score}
            if scheduler.on_trial_result(None, trial, result) == scheduler.STOP:
                break
        depths.append(rung)
    return outcome(table, depths)


def with_optuna(table, pruner, reported):
    study = optuna.create_study(
        direction="maximize",
        pruner=pruner,
        sampler=optuna.samplers.RandomSampler(0),
        study_name="peer",
    )
    depths = []
    for scores, final in zip(reported.tolist(), table.curves[:, -1], strict=True):
        trial = study.ask()
        for rung, score in enumerate(scores, start=1):
            trial.report(score, rung)
            if rung < len(scores) and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, final)
        depths.append(rung)
    return outcome(table, depths)


def optuna_wilcoxon(table):
    if table.kind != "folds":
        return None
    with warnings.catch_warnings(action="ignore"):
        return with_optuna(table, optuna.pruners.WilcoxonPruner(), table.scores)


def optuna_halving(table):
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=ETA)
    return with_optuna(table, pruner, table.curves)


def optuna_hyperband(table):
    pruner = optuna.pruners.HyperbandPruner(1, table.scores.shape[1], reduction_factor=ETA)
    return with_optuna(table, pruner, table.curves)


def optuna_median(table):
    return with_optuna(table, optuna.pruners.MedianPruner(), table.curves)


def top_3_after_one_step(table):
    depths = np.ones(len(table.scores), int)
    depths[np.argsort(-table.scores[:, 0])[:3]] = table.scores.shape[1]
    return outcome(table, depths)


PEERS = {
    "Ray ASHA": stock_asha,
    "Optuna Wilcoxon": optuna_wilcoxon,
    "Optuna halving": optuna_halving,
    "Optuna Hyperband": optuna_hyperband,
    "Optuna median": optuna_median,
    "top 3 after one step": top_3_after_one_step,
}
