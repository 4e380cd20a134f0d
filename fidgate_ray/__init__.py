"""Hyperparameter tuning on Ray that measures whether early stopping is safe before it prunes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fidgate_ray.faces.audit.replays import audit as audit
    from fidgate_ray.faces.cluster.client import Cluster as Cluster
    from fidgate_ray.faces.estimator.search import GatedSearchCV as GatedSearchCV
    from fidgate_ray.faces.replay import replay as replay
    from fidgate_ray.faces.study import Study as Study
    from fidgate_ray.faces.tuner.outcome import best_result as best_result
    from fidgate_ray.faces.tuner.scheduler import GatedASHAScheduler as GatedASHAScheduler
    from fidgate_ray.records.errors import ClusterError as ClusterError
    from fidgate_ray.records.errors import FidgateError as FidgateError
    from fidgate_ray.records.errors import ObjectiveError as ObjectiveError
    from fidgate_ray.records.errors import StoreError as StoreError
    from fidgate_ray.records.errors import UsageError as UsageError
    from fidgate_ray.records.gate import Gate as Gate
    from fidgate_ray.results.result import Result as Result
    from fidgate_ray.results.result import load as load

__version__ = "0.1.0"

# Names load on first use, so that workers and --help import neither Ray Tune nor scikit-learn.
_HOMES = {
    "Cluster": "faces.cluster.client",
    "ClusterError": "records.errors",
    "FidgateError": "records.errors",
    "Gate": "records.gate",
    "GatedASHAScheduler": "faces.tuner.scheduler",
    "GatedSearchCV": "faces.estimator.search",
    "ObjectiveError": "records.errors",
    "Result": "results.result",
    "StoreError": "records.errors",
    "Study": "faces.study",
    "UsageError": "records.errors",
    "audit": "faces.audit.replays",
    "best_result": "faces.tuner.outcome",
    "load": "results.result",
    "replay": "faces.replay",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
