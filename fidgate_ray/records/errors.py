"""The errors that users are meant to read, and the checks that raise them."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from fidgate_ray.records.trial import Trial


class FidgateError(Exception):
    """An error whose message names its cause and its remedy."""


class UsageError(FidgateError, ValueError):
    """An argument or an input file is wrong. No work was done."""


class ObjectiveError(FidgateError, RuntimeError):
    """The objective cannot produce a score."""

    trial: Trial | None = None  # The first that failed, unless trying it again could crash.


class StoreError(FidgateError, RuntimeError):
    """A run directory cannot be read or written."""


class ClusterError(FidgateError, RuntimeError):
    """Ray cannot be reached, or cannot supply what the study needs."""


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
    raise UsageError(f"{name} must be a whole number {span}; got {value!r}.")


def number(name: str, value: object, above: float, below: float = math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and above < float(value) < below:
        return float(value)
    span = f"above {above:g}" + ("" if below == math.inf else f" and below {below:g}")
    raise UsageError(f"{name} must be a finite number {span}; got {value!r}.")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise UsageError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
