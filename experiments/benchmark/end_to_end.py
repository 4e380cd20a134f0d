"""Real searches from start to finish, Ray's start-up included."""

import time
import warnings

import numpy as np
import optuna
import ray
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
        200,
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
        380,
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
    print(ours, full, sep="\n\n")
    prices = example.study.problem.data
    tuner_seconds, _ = from_cold(
        stock_tuner,
        lambda config, window: example.sharpe(config, window, prices),
        {k: tune.choice(v) if isinstance(v, list) else v for k, v in example.space.items()},
        example.windows,
        count,
    )
    yield "backtest: s", seconds
    yield "backtest: times as fast as a full scan", full_seconds / seconds
    yield "backtest: times as fast as a stock ASHA Tuner", tuner_seconds / seconds
    yield "backtest: has the full scan's winner", ours.best_config == full.best_config


def wilcoxon(model, space, count, features, target):
    candidates = list(ParameterSampler(space, count, random_state=0))
    splits = list(CV.split(features))

    def objective(trial):
        scores = []
        for fold, (train, test) in enumerate(splits):
            fitted = (
                clone(model)
                .set_params(**candidates[trial.number])
                .fit(features[train], target[train])
            )
            scores.append(fitted.score(features[test], target[test]))
            trial.report(scores[-1], fold)
            if len(scores) < len(splits) and trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(scores)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.WilcoxonPruner())
    study.optimize(objective, n_trials=count, n_jobs=2)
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
        for name, (seconds, params) in runs.items():
            yield f"{task}: {name}, times as fast", full_seconds / seconds
            yield (
                f"{task}: {name}, winner's score",
                cross_val_score(clone(model).set_params(**params), *data, cv=CV).mean(),
            )
