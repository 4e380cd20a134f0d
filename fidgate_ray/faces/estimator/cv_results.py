"""A run's trials in the form of scikit-learn's `cv_results_`."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.model_selection._validation import _warn_or_raise_about_fit_failures

from fidgate_ray.records.trial import FAILED, Trial


def _fit_outcomes(trials: list[Trial], splits: int, error_score: Any) -> list[dict[str, Any]]:
    """One outcome for each candidate and split, with NaN where no fit was made."""
    made = [outcome for trial in trials for outcome in trial.details or ()]
    lost = [
        {"fit_error": t.trace or t.reason} for t in trials if t.status == FAILED and not t.details
    ]
    _warn_or_raise_about_fit_failures(made + lost, error_score)
    # A failed fit cannot name the metrics that a scoring function would have returned.
    model = next(outcome for outcome in made if outcome["fit_error"] is None)
    blank = dict.fromkeys(model, math.nan)
    outcomes = [
        dict(outcome)
        for trial in trials
        for outcome in [*(trial.details or ()), *[blank] * splits][:splits]
    ]
    for name, scores in model.items():
        for outcome in outcomes if isinstance(scores, dict) else ():
            if not isinstance(outcome[name], dict):
                outcome[name] = dict.fromkeys(scores, outcome[name])
    return outcomes


def formatted(search: Any, candidates: list[Any], trials: list[Trial]) -> dict[str, Any]:
    """A pruned candidate has no mean score, so it ranks behind all that were evaluated in full."""
    splits = search.n_splits_
    outcomes = _fit_outcomes(trials, splits, search.error_score)
    more: dict[str, list[Any]] = {
        "status": [t.status for t in trials],
        "n_splits_run": [len(t.curve) for t in trials],
    }
    with warnings.catch_warnings():
        if FAILED not in more["status"]:
            warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
        results: dict[str, Any] = search._format_results(candidates, splits, outcomes, more)
        warnings.simplefilter("ignore", RuntimeWarning)
        for name in ("fit_time", "score_time"):
            seconds = np.reshape([outcome[name] for outcome in outcomes], (-1, splits))
            results[f"mean_{name}"] = np.nanmean(seconds, axis=1)
            results[f"std_{name}"] = np.nanstd(seconds, axis=1)
    return results
