"""The keywords of a search, checked before any work."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypedDict

from fidgate_ray.records.errors import UsageError, number, one_of, whole_number

MAX_SAMPLES = 10_000_000
MAX_WORKERS = 10_000
MIN_CALIBRATION = 3
POLICIES = ("guarded", "gated", "asha", "halving", "hyperband", "full")
SEARCHES = ("random", "grid", "hill", "genetic")
LOCAL_SEARCHES = ("hill", "genetic")


class GateOptions(TypedDict, total=False):
    num_samples: int | None
    threshold: float | None
    calibration: int | None
    seed: int | None


class SearchOptions(GateOptions, total=False):
    policy: str | None
    gate: bool | None
    search: Any
    eta: float | None
    risk: float | None
    step: int | None
    batch: int | None


@dataclass(frozen=True)
class Settings:
    """Everything that shapes decisions. A run stores these, and a resume is held to them."""

    num_samples: int | None = None
    policy: str = "guarded"
    gate: bool = True
    search: str = "random"  # One of SEARCHES, or "tune:" and the class of a Tune searcher.
    threshold: float = 0.5
    eta: float = 3
    calibration: int | None = None
    seed: int = 0
    risk: float = 0.01
    step: int | None = None
    batch: int | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Settings":
        settings = cls(**checked_options(given))
        settings._check_pairings()
        return settings

    @property
    def calibrates(self) -> bool:
        return self.gate and self.policy not in ("asha", "full")

    @property
    def is_steered(self) -> bool:
        """Whether earlier results choose the next configurations."""
        return self.search not in ("random", "grid")

    @property
    def synchronous(self) -> bool:
        return self.policy in ("halving", "hyperband") or self.search in LOCAL_SEARCHES

    def _check_pairings(self) -> None:
        if self.search in LOCAL_SEARCHES and self.policy in ("asha", "hyperband"):
            raise UsageError(
                f"search={self.search!r} races each batch by halving, so policy={self.policy!r} "
                "has no part to play. Use 'guarded', 'halving' or 'full'."
            )
        for name, value in (("step", self.step), ("batch", self.batch)):
            if value is not None and (self.policy == "hyperband" or not self.synchronous):
                raise UsageError(
                    f"{name} shapes a halving race, and policy={self.policy!r} has none to shape. "
                    f"Use policy='halving' or search='hill' or 'genetic', or leave {name} out."
                )


def checked_options(given: Mapping[str, Any], also: Iterable[str] = ()) -> dict[str, Any]:
    """The options that were given a value, each checked on its own."""
    known = [each.name for each in fields(Settings)] + list(also)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise UsageError(f"There is no option {name!r}. {hint}")
    return {name: _checked(name, value) for name, value in given.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    match name:
        case "num_samples" | "step":
            return whole_number(name, value, 1, MAX_SAMPLES)
        case "batch":
            return whole_number(name, value, 2, MAX_SAMPLES)
        case "calibration":
            return whole_number(name, value, MIN_CALIBRATION, MAX_SAMPLES)
        case "seed":
            return whole_number(name, value, 0)
        case "policy":
            return one_of(name, value, POLICIES)
        case "eta":
            return number(name, value, 1)
        case "risk":
            return number(name, value, 0, 0.5)
        case "threshold":
            return 1.0 if value == 1 and value is not True else number(name, value, -1, 1)
        case "gate" if not isinstance(value, bool):
            raise UsageError(f"gate must be True or False; got {value!r}.")
        case "search" if hasattr(value, "suggest") and not isinstance(value, type):
            return f"tune:{type(value).__name__}"
        case "search" if not str(value).startswith("tune:"):
            return one_of("search (unless it is a Ray Tune Searcher)", value, SEARCHES)
    return value
