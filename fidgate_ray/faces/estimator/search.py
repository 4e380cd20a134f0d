"""`RandomizedSearchCV` and `GridSearchCV`, stopping hopeless candidates between folds."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _warn_or_raise_about_fit_failures
from sklearn.utils import indexable
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_method_params

from fidgate_ray.backends.pool import PoolOptions
from fidgate_ray.driver.resume import Request
from fidgate_ray.driver.run import run
from fidgate_ray.faces.estimator.cv_results import formatted
from fidgate_ray.faces.estimator.fits import Fits, score_candidate
from fidgate_ray.faces.progress import watching
from fidgate_ray.faces.study import Study
from fidgate_ray.records.errors import ObjectiveError
from fidgate_ray.records.trial import COMPLETE, Trial
from fidgate_ray.results.result import Result

_OURS = ("policy", "threshold", "eta", "risk", "calibration")


class GatedSearchCV(BaseSearchCV):  # type: ignore[misc]
    """Takes the arguments of `RandomizedSearchCV`, and draws the same candidates.

    `n_iter=None` tries a whole grid, as `GridSearchCV` does. `policy="full"` turns pruning off.
    `n_jobs` other than None or 1 runs on Ray actors. After `fit`, `result_` holds the gate, the
    bill and the evidence; its configurations are positions in `cv_results_`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "param_distributions": [dict, list],
        "n_iter": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
        "run_dir": [str, os.PathLike, None],
        **dict.fromkeys(_OURS, "no_validation"),
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int | None = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        policy: str = "guarded",
        threshold: float | None = None,
        eta: float | None = None,
        risk: float | None = None,
        calibration: int | None = None,
        run_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state
        self.policy = policy
        self.threshold = threshold
        self.eta = eta
        self.risk = risk
        self.calibration = calibration
        self.run_dir = run_dir

    @_fit_context(prefer_skip_nested_validation=False)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        scorers, metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **routed.splitter.split))
        self.n_splits_ = len(splits)
        arguments = {
            "X": X,
            "y": y,
            "scorer": scorers,
            "fit_params": routed.estimator.fit,
            "score_params": routed.scorer.score,
            "return_train_score": self.return_train_score,
            "error_score": self.error_score,
            "verbose": self.verbose,
        }
        deciding = self.refit if isinstance(self.refit, str) else None
        candidates = self._candidates()
        fits = Fits(clone(self.estimator), candidates, splits, arguments, deciding, get_config())
        self.result_ = self._search(fits)
        self.gate_ = self.result_.gate
        trials = sorted(self.result_.snapshot.trials(), key=lambda trial: trial.point)
        self.cv_results_ = results = formatted(self, candidates, trials)
        self.scorer_ = getattr(scorers, "_scorers", scorers)
        scores = next(
            t.details[0]["test_scores"] for t in trials if t.status == COMPLETE and t.details
        )
        self.multimetric_ = isinstance(scores, dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(scores)
            metric = self.refit
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            self._refit(fits)
        return self

    def _candidates(self) -> list[dict[str, Any]]:
        space = self.param_distributions
        if self.n_iter is None:
            return list(ParameterGrid(space))
        return list(ParameterSampler(space, self.n_iter, random_state=self.random_state))

    def _search(self, fits: Fits) -> Result:
        options = {name: getattr(self, name) for name in _OURS}
        options["seed"] = self.random_state if isinstance(self.random_state, Integral) else 0
        several = isinstance(self.scoring, Mapping | list | tuple | set) and len(self.scoring) > 1
        if several and fits.metric is None:
            # No one metric decides, so a candidate that is hopeless on one may be wanted.
            options["policy"] = "full"
        space = {"candidate": range(len(fits.candidates))}
        study = Study(score_candidate, space, folds=len(fits.splits), mode="max", data=fits)
        count = effective_n_jobs(self.n_jobs)
        workers = 1 if count == 1 else PoolOptions({}, None if self.n_jobs == -1 else count)
        request = Request(options, fail_fast=self.error_score == "raise")
        run_dir = None if self.run_dir is None else os.fspath(self.run_dir)
        try:
            with watching(self.verbose > 0) as watch:
                return run(study.problem, request, workers, run_dir, watch)
        except ObjectiveError as error:
            self._fail_as_sklearn_does(fits, error.trial)
            raise

    def _fail_as_sklearn_does(self, fits: Fits, trial: Trial | None) -> None:
        """Repeats the failure here, so that the estimator's own exception comes out."""
        if trial is None:
            return
        (candidate,) = trial.point
        outcome = fits.run(candidate, min(len(trial.curve), len(fits.splits) - 1))
        _warn_or_raise_about_fit_failures([outcome], self.error_score)
        # Only the scoring failed. If the data is at fault, a fit on all of it says how.
        fits.on_all_data(candidate)

    def _refit(self, fits: Fits) -> None:
        start = time.time()
        self.best_estimator_ = best = fits.on_all_data(self.best_index_)
        self.refit_time_ = time.time() - start
        with suppress(AttributeError):
            self.feature_names_in_ = best.feature_names_in_
