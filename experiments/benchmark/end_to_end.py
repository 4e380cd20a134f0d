"""Real searches from start to finish, Ray's start-up included."""

import os
import time
import warnings

import numpy as np
import optuna
import ray
from joblib import Parallel, delayed
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from ray import tune
from scipy.stats import loguniform, randint, uniform
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    HalvingRandomSearchCV,
    KFold,
    ParameterSampler,
    RandomizedSearchCV,
    cross_val_score,
)
from sklearn.svm import SVC

import fidgate_ray as fg
from experiments.benchmark.throughput import stock_tuner
from experiments.examples import backtest as example

CV = KFold(10, shuffle=True, random_state=0)
TASKS = {
    "SVC on digits": (
        SVC(),
        {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-6, 1e-2)},
        datasets.load_digits,
        360,
    ),
    "forest on breast cancer": (
        RandomForestClassifier(40, random_state=0),
        {
            "max_depth": randint(1, 12),
            "max_features": uniform(0.05, 0.95),
            "min_samples_leaf": randint(1, 40),
        },
        datasets.load_breast_cancer,
        330,
    ),
    "boosting on diabetes": (
        GradientBoostingRegressor(n_estimators=60, random_state=0),
        {
            "learning_rate": loguniform(0.005, 1),
            "max_depth": randint(1, 8),
            "subsample": uniform(0.3, 0.7),
            "min_samples_leaf": randint(1, 40),
        },
        datasets.load_diabetes,
        440,
    ),
}


def from_cold(function, *arguments, **keywords):
    ray.shutdown()
    start = time.perf_counter()
    outcome = function(*arguments, **keywords)
    return time.perf_counter() - start, outcome


def backtest(count=1000):
    seconds, ours = from_cold(example.study.tune, count, progress=False)
    full_seconds, full = from_cold(example.study.tune, count, policy="full", progress=False)
    prices = example.study.problem.data
    tuner_seconds, _ = from_cold(
        stock_tuner,
        lambda config, window: example.sharpe(config, window, prices),
        {k: tune.choice(v) if isinstance(v, list) else v for k, v in example.space.items()},
        example.windows,
        count,
    )
    yield "backtest: s", seconds
    yield "backtest: share of the folds", ours.spent / ours.full_cost
    yield "backtest: times as fast as a full scan", full_seconds / seconds
    yield "backtest: times as fast as a stock ASHA Tuner", tuner_seconds / seconds
    yield "backtest: has the full scan's winner", ours.best_config == full.best_config


def shared_study(journal):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        study_name="peer",
        storage=JournalStorage(JournalFileBackend(journal)),
        direction="maximize",
        pruner=optuna.pruners.WilcoxonPruner(),
        load_if_exists=True,
    )


def wilcoxon_worker(journal, model, candidates, features, target):
    warnings.simplefilter("ignore")
    splits, study = list(CV.split(features)), shared_study(journal)

    def objective(trial):
        if trial.number >= len(candidates):
            study.stop()
            raise optuna.TrialPruned
        candidate, scores = clone(model).set_params(**candidates[trial.number]), []
        for fold, (train, test) in enumerate(splits):
            candidate.fit(features[train], target[train])
            scores.append(candidate.score(features[test], target[test]))
            trial.report(scores[-1], fold)
            if len(scores) < len(splits) and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(scores)

    study.optimize(objective)


def wilcoxon(model, space, count, *data):
    """In two processes, since Optuna's own `n_jobs` is threads."""
    candidates = list(ParameterSampler(space, count, random_state=0))
    journal = os.path.abspath(f"journal-{os.urandom(4).hex()}")
    study = shared_study(journal)
    Parallel(2)([delayed(wilcoxon_worker)(journal, model, candidates, *data)] * 2)
    return candidates[study.best_trial.number]


def best_params(search, *data):
    return search.fit(*data).best_params_


def search_cv():
    warnings.simplefilter("ignore")
    for task, (model, space, load, count) in TASKS.items():
        data = load(return_X_y=True)
        shared = {"cv": CV, "n_jobs": 2, "random_state": 0}
        searches = {
            "RandomizedSearchCV": RandomizedSearchCV(model, space, n_iter=count, **shared),
            "GatedSearchCV": fg.GatedSearchCV(model, space, n_iter=count, **shared),
            "HalvingRandomSearchCV": HalvingRandomSearchCV(
                model, space, n_candidates=count, min_resources="exhaust", **shared
            ),
        }
        runs = {name: from_cold(best_params, search, *data) for name, search in searches.items()}
        runs["Optuna Wilcoxon"] = from_cold(wilcoxon, model, space, count, *data)
        full_seconds = runs["RandomizedSearchCV"][0]
        yield f"{task}: RandomizedSearchCV, s", full_seconds
        ours = searches["GatedSearchCV"].result_
        yield f"{task}: GatedSearchCV, share of the fits", ours.spent / ours.full_cost
        for name, (seconds, params) in runs.items():
            winner = clone(model).set_params(**params)
            yield f"{task}: {name}, times as fast", full_seconds / seconds
            yield f"{task}: {name}, winner's score", cross_val_score(winner, *data, cv=CV).mean()
