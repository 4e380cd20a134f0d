"""One fit of one candidate on one split, as a worker runs it."""

from dataclasses import dataclass
from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score

from fidgate_ray.records.trial import Scored


@dataclass(frozen=True)
class Fits:
    """Everything that is the same for every fit. The cluster holds it once."""

    estimator: Any
    candidates: list[dict[str, Any]]
    splits: list[tuple[Any, Any]]
    arguments: dict[str, Any]  # For scikit-learn's own `_fit_and_score`.
    metric: Any  # The one that decides, if there are several.
    sklearn_config: dict[str, Any]

    def run(self, candidate: int, split: int) -> dict[str, Any]:
        train, test = self.splits[split]
        with config_context(**self.sklearn_config):
            outcome: dict[str, Any] = _fit_and_score(
                clone(self.estimator),
                train=train,
                test=test,
                parameters=self.candidates[candidate],
                return_times=True,
                **self.arguments,
            )
        return outcome

    def on_all_data(self, candidate: int) -> Any:
        model = clone(self.estimator).set_params(**clone(self.candidates[candidate], safe=False))
        features, target = self.arguments["X"], self.arguments["y"]
        data = [features] if target is None else [features, target]
        model.fit(*data, **self.arguments["fit_params"])
        return model


def score_candidate(config: dict[str, int], fold: int, data: Fits) -> Scored:
    outcome = data.run(config["candidate"], fold)
    for name in {"test_scores", "train_scores"} & set(outcome):
        scores = outcome[name]
        is_several = isinstance(scores, dict)
        outcome[name] = {k: float(v) for k, v in scores.items()} if is_several else float(scores)
    scores = outcome["test_scores"]
    if isinstance(scores, dict):
        scores = scores[data.metric] if data.metric in scores else next(iter(scores.values()))
    return Scored(scores, outcome)
