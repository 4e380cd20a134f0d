import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RandomizedSearchCV,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import fidgate_ray as fg

X, Y = make_regression(150, 5, noise=20, random_state=0)
ALPHAS = {"alpha": loguniform(1e-2, 1e4)}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_it_finds_the_randomized_searchs_winner_with_fewer_fits_and_no_files(n_jobs):
    arguments = {"n_iter": 80, "cv": 6, "random_state": 0}
    ours = fg.GatedSearchCV(Ridge(), ALPHAS, n_jobs=n_jobs, **arguments).fit(X, Y)
    theirs = RandomizedSearchCV(Ridge(), ALPHAS, **arguments).fit(X, Y)
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert pickle.loads(pickle.dumps(ours)).predict(X) == pytest.approx(theirs.predict(X))
    results = pd.DataFrame(ours.cv_results_)
    assert results.rank_test_score.idxmin() == ours.best_index_
    assert results.n_splits_run.sum() == ours.result_.spent < 0.8 * 480
    assert results.mean_test_score[results.status == "pruned"].isna().all()
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("features", "cv", "params"),
    [
        (pd.DataFrame(X, columns=list("abcde")), TimeSeriesSplit(3), {}),
        (sparse.csr_matrix(X), GroupKFold(3), {"groups": np.arange(150) % 5}),
        (X, 3, {"model__sample_weight": np.arange(150.0)}),
    ],
)
def test_with_pruning_off_it_equals_grid_search(features, cv, params):
    pipeline = Pipeline([("scale", StandardScaler(with_mean=False)), ("model", Ridge())])
    grids = [
        {"model__alpha": [0.1, 10], "scale": ["passthrough"]},
        {"model": [DecisionTreeRegressor(random_state=0)], "model__max_depth": [1, 3]},
    ]
    arguments = {
        "cv": cv,
        "scoring": ["r2", "neg_max_error"],
        "refit": "r2",
        "return_train_score": True,
    }
    ours = fg.GatedSearchCV(pipeline, grids, n_iter=None, policy="full", **arguments).fit(
        features, Y, **params
    )
    theirs = GridSearchCV(pipeline, grids, **arguments).fit(features, Y, **params)
    for name, values in theirs.cv_results_.items():
        if "_test_" in name or "_train_" in name:
            assert ours.cv_results_[name] == pytest.approx(values), name
    assert ours.score(features, Y) == theirs.score(features, Y)


def test_the_refit_metric_is_the_one_that_prunes():
    scoring = {"perverse": lambda model, *_: model.alpha, "r2": "r2"}
    search = fg.GatedSearchCV(
        Ridge(), ALPHAS, n_iter=50, scoring=scoring, refit="r2", random_state=0
    )
    assert search.fit(X, Y).best_params_["alpha"] < 10
    assert "pruned" not in clone(search).set_params(refit=False).fit(X, Y).cv_results_["status"]


@pytest.mark.filterwarnings("ignore:One or more")
def test_error_score():
    search = fg.GatedSearchCV(Ridge(), {"alpha": [-1, 1]}, n_iter=None, cv=2)
    for error_score in (np.nan, -5):
        with pytest.warns(FitFailedWarning):
            search.set_params(error_score=error_score).fit(X, Y)
        assert search.cv_results_["mean_test_score"][0] == pytest.approx(error_score, nan_ok=True)
        assert search.best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match="The 'alpha' parameter"):
        search.set_params(error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="fits failed"):
        fg.GatedSearchCV(Ridge(), {"alpha": [-1]}, n_iter=1).fit(X, Y)


def test_nested_cross_validation():
    data = make_classification(90, random_state=0)
    arguments = (LogisticRegression(), {"fit_intercept": [True, False]})
    ours = cross_val_score(fg.GatedSearchCV(*arguments, n_iter=None, cv=2), *data, cv=3)
    assert ours == pytest.approx(cross_val_score(GridSearchCV(*arguments, cv=2), *data, cv=3))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "space"),
    [(Ridge(), {"alpha": [0.1, 1]}), (LogisticRegression(), {"tol": [1e-4, 1e-3]})],
)
@pytest.mark.parametrize("error_score", ["raise", np.nan])
def test_it_passes_the_checks_that_randomized_search_passes(model, space, error_score):
    def failed(search):
        estimator = search(model, space, n_iter=2, cv=2, random_state=0, error_score=error_score)
        outcomes = check_estimator(estimator, on_fail=None)
        return {
            each["check_name"]: each["exception"] for each in outcomes if each["status"] == "failed"
        }

    theirs = failed(RandomizedSearchCV)
    assert {name: why for name, why in failed(fg.GatedSearchCV).items() if name not in theirs} == {}
