"""What a Tune trial has reported. It is kept in Tune's own state, so `Tuner.restore` has it."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from fidgate_ray.records.trial import RUNNING, Status

_ATTRIBUTE = "fidgate"
_MOST_RUNGS = 200


class History(TypedDict, total=False):
    arrival: int
    status: Status
    times: list[float]
    scores: list[float]  # Higher is better.
    floor: float
    reason: str
    search: dict[str, Any]  # On the first trial only: the settings, and then the gate.


def stored_history(trial: Any) -> History | None:
    return getattr(getattr(trial, "run_metadata", None), _ATTRIBUTE, None)


def new_history(trial: Any, arrival: int) -> History:
    history = History(arrival=arrival, status=RUNNING, times=[], scores=[], reason="")
    if hasattr(trial, "run_metadata"):
        setattr(trial.run_metadata, _ATTRIBUTE, history)
    return history


def have_saved(trial: Any) -> None:
    """Tune saves a trial's state from a cache."""
    if hasattr(trial, "run_metadata"):
        trial.run_metadata.invalidate_cache()


def rung_times(finished: Sequence[History]) -> list[float]:
    """The times at which unpruned trials reported. The last is where they really end."""
    times = np.unique([time for history in finished for time in history["times"]])
    spaced = np.linspace(0, len(times) - 1, min(len(times), _MOST_RUNGS)).round().astype(int)
    return list(times[spaced].tolist())


def curve_of(history: History, rungs: Sequence[float], *, finished: bool) -> list[float]:
    """Its latest score at each rung that it reached. A finished trial keeps its last score."""
    times, scores = history["times"], history["scores"]
    if not times:
        return []
    reached = len(rungs) if finished else bisect_right(rungs, times[-1])
    curve = [scores[max(0, bisect_right(times, time) - 1)] for time in rungs[:reached]]
    return [*curve[:-1], scores[-1]] if curve else []
