"""Real tuning problems on data that scikit-learn and skfolio ship: the examples, and more."""

import warnings
from itertools import pairwise

import numpy as np
from ray import tune
from skfolio.datasets import load_factors_dataset, load_sp500_dataset, load_sp500_index
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import fidgate_ray as fg
from experiments.examples import backtest, cross_validation, training


def net_sharpe(held, returns, window):
    """`held` is decided at each close, and earns the next day's return."""
    held = held.shift().fillna(0)
    daily = (held * returns - 0.0005 * held.diff().abs()).sum(axis=1).iloc[slice(*window)]
    return daily.mean() / daily.std() * np.sqrt(252) if daily.std() else 0.0


def breakout(config, window, prices):
    high, low = prices.rolling(config["enter"]).max(), prices.rolling(config["leave"]).min()
    side = (prices >= high) * 1.0 - (prices <= low)
    held = side.where(side != 0).ffill().clip(lower=-config["short"])
    return net_sharpe(held, prices.pct_change(), window)


def rotation(config, window, prices):
    start = max(0, window[0] - 300)
    prices = prices.iloc[start : window[1]]
    ranks = prices.pct_change(config["days"]).shift(config["skip"]).rank(axis=1, pct=True)
    chosen = (ranks if config["winners"] else 1 - ranks) >= config["quantile"]
    held = (chosen * 1.0).ewm(span=config["smooth"]).mean()
    held = held.sub(config["hedge"] * held.mean(axis=1), axis=0)
    return net_sharpe(held, prices.pct_change(), (window[0] - start, window[1] - start))


def walk_forward(function, space, prices, count):
    edges = np.linspace(300, len(prices), count + 1).astype(int).tolist()
    return fg.Study(function, space, folds=list(pairwise(edges)), mode="max", data=prices)


def cross_validated(model, space, features, target, count):
    def score(config, split):
        train, test = split
        fitted = model(**config).fit(features[train], target[train])
        return fitted.score(features[test], target[test])

    splits = KFold(count, shuffle=True, random_state=0).split(features)
    return fg.Study(score, space, folds=splits, mode="max")


def boosting(config, data):
    train, held_out, target, truth = data
    model = GradientBoostingRegressor(**config, n_estimators=0, warm_start=True, random_state=0)
    while True:
        model.n_estimators += 5
        yield model.fit(train, target).score(held_out, truth)


def regressor(config, data):
    train, held_out, target, truth = data
    model = MLPRegressor(**config, random_state=0)
    while True:
        yield model.partial_fit(train, target).score(held_out, truth)


def descent(config, data):
    train, held_out, labels, truth = data
    model = SGDClassifier("log_loss", **config, random_state=0)
    while True:
        model.partial_fit(train, labels, classes=range(10))
        with warnings.catch_warnings(action="ignore"):
            yield log_loss(truth, model.predict_proba(held_out))


def on_a_subset(config, rows, data):
    train, held_out, labels, truth = data
    return SVC(**config).fit(train[:rows], labels[:rows]).score(held_out, truth)


def studies():
    """Each problem by name. The prefix tells the kind of rung."""
    digits = training.data
    diabetes = [scale(each) for each in datasets.load_diabetes(return_X_y=True)]
    cancer, diagnosis = datasets.load_breast_cancer(return_X_y=True)
    friedman = [scale(each) for each in datasets.make_friedman1(700, noise=1, random_state=0)]
    rotations = {
        "days": tune.lograndint(2, 250),
        "skip": [0, 1, 5, 20],
        "winners": [True, False],
        "quantile": tune.uniform(0.5, 0.8),
        "smooth": tune.lograndint(1, 60),
        "hedge": [0, 0.5, 1],
    }
    breakouts = {
        "enter": tune.lograndint(3, 250),
        "leave": tune.lograndint(3, 250),
        "short": [0, 0.5, 1],
    }
    trees = {
        "n_estimators": [8],
        "max_depth": tune.randint(1, 12),
        "max_features": tune.uniform(0.05, 1),
        "min_samples_leaf": tune.lograndint(1, 60),
    }
    neighbours = {
        "n_neighbors": tune.lograndint(1, 200),
        "weights": ["uniform", "distance"],
        "p": [1, 2],
        "algorithm": ["brute"],
    }
    ridge = {
        "alpha": tune.loguniform(1e-3, 1e2),
        "gamma": tune.loguniform(1e-4, 1),
        "kernel": ["rbf", "laplacian"],
    }
    boosters = {
        "learning_rate": tune.loguniform(0.01, 1),
        "max_depth": tune.randint(1, 6),
        "subsample": tune.uniform(0.3, 1),
        "min_samples_leaf": tune.lograndint(1, 50),
        "max_features": tune.uniform(0.2, 1),
    }
    networks = {
        "hidden_layer_sizes": [(8,), (32,), (32, 32)],
        "activation": ["relu", "tanh"],
        "learning_rate_init": tune.loguniform(1e-4, 1e-1),
        "alpha": tune.loguniform(1e-5, 10),
        "batch_size": [32, 128],
    }
    descents = {
        "learning_rate": ["constant", "invscaling"],
        "eta0": tune.loguniform(1e-3, 3),
        "alpha": tune.loguniform(1e-7, 1e-1),
        "average": [False, True],
    }
    split_friedman = train_test_split(*friedman, random_state=0)
    sizes = [50, 100, 200, 400, 800, 1347]
    kernels = cross_validation.space | {"gamma": tune.loguniform(1e-4, 3)}
    return {
        "backtest-crossover": backtest.study,
        "backtest-breakout": walk_forward(breakout, breakouts, load_sp500_index(), 12),
        "backtest-rotation": walk_forward(rotation, rotations, load_sp500_dataset(), 16),
        "backtest-factors": walk_forward(rotation, rotations, load_factors_dataset(), 8),
        "cv-svc": cross_validation.study,
        "cv-trees": cross_validated(ExtraTreesClassifier, trees, cancer, diagnosis, 10),
        "cv-neighbours": cross_validated(
            KNeighborsClassifier, neighbours, scale(cancer), diagnosis, 10
        ),
        "cv-ridge": cross_validated(KernelRidge, ridge, *diabetes, 10),
        "epochs-classifier": training.study,
        "epochs-boosting": fg.Study(boosting, boosters, steps=20, mode="max", data=split_friedman),
        "epochs-regressor": fg.Study(
            regressor, networks, steps=30, mode="max", data=split_friedman
        ),
        "epochs-descent": fg.Study(descent, descents, steps=12, mode="min", data=digits),
        "rows-svc": fg.Study(
            on_a_subset, kernels, fidelities=sizes, costs=sizes, mode="max", data=digits
        ),
    }
