"""An objective as a worker holds it."""

import inspect
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from fidgate_ray.records.errors import UsageError, number, one_of, whole_number
from fidgate_ray.records.ladder import MAX_RUNGS, Kind, Ladder
from fidgate_ray.records.template import Node

Aggregate = Callable[[list[float]], Any]
AGGREGATES: dict[str, Aggregate | None] = {
    "mean": None,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": math.fsum,
}


@dataclass(frozen=True)
class Objective:
    function: Callable[..., Any]
    template: Node
    ladder: Ladder
    sign: float
    items: Sequence[Any]  # The fold or fidelity that each rung passes to the function.
    aggregate: Aggregate | None = None  # None is the mean.
    seeded: bool = True


def climb(
    folds: Any = None, steps: Any = None, fidelities: Any = None, costs: Any = None
) -> tuple[Ladder, Sequence[Any]]:
    """The ladder and its items, from whichever of a Study's three keywords was given."""
    offered: dict[Kind, Any] = {"folds": folds, "steps": steps, "fidelities": fidelities}
    given = [kind for kind, value in offered.items() if value is not None]
    if len(given) != 1:
        raise UsageError(
            "Give exactly one of folds=, steps= and fidelities=; "
            f"got {' and '.join(given) or 'none'}."
        )
    kind = given[0]
    value = offered[kind]
    items: Sequence[Any]
    if kind == "steps" or (kind == "folds" and isinstance(value, Integral)):
        items = range(whole_number(kind, value, 1, MAX_RUNGS))
    elif isinstance(value, str | set | dict) or not hasattr(value, "__iter__"):
        hint = "a number or " if kind == "folds" else ""
        raise UsageError(
            f"{kind} must be {hint}a sequence with one item a rung, such as "
            f"{'list(splitter.split(X, y))' if hint else '[250, 1000, 4000]'}; got {value!r}."
        )
    else:
        items = [item for item, _ in zip(value, range(MAX_RUNGS + 1), strict=False)]
        whole_number(f"The number of {kind}", len(items), 1, MAX_RUNGS)
    return Ladder(kind, len(items), _checked_costs(costs, len(items))), items


def _checked_costs(costs: Any, rungs: int) -> tuple[float, ...] | None:
    if costs is None:
        return None
    listed = list(costs) if hasattr(costs, "__iter__") else [costs] * rungs
    if len(listed) != rungs:
        raise UsageError(f"costs needs one entry for each of the {rungs} rungs; got {len(listed)}.")
    return tuple(number("Each of costs", cost, 0) for cost in listed)


def checked_aggregate(aggregate: Any, kind: Kind) -> Aggregate | None:
    if aggregate is None:
        return None
    if kind != "folds":
        raise UsageError(f"aggregate combines folds, and this study has {kind}. Leave it out.")
    if callable(aggregate):
        return aggregate  # type: ignore[no-any-return]
    return AGGREGATES[one_of("aggregate (unless it is a function)", aggregate, AGGREGATES)]


def check_signature(function: Any, kind: Kind, has_data: bool) -> None:
    """Refuse an objective that cannot be called as its study will call it."""
    if not callable(function):
        raise UsageError(f"The objective must be a function; got {function!r}.")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError("The objective is async. Wrap it in a function that calls asyncio.run.")
    if kind != "steps" and inspect.isgeneratorfunction(function):
        raise UsageError(f"The objective is a generator, so give steps= in place of {kind}=.")
    names = ["config", *{"folds": ["fold"], "steps": [], "fidelities": ["fidelity"]}[kind]]
    signature = inspect.signature(function)
    try:
        with_data(signature.bind, function, "data" if has_data else None)(*names)
    except TypeError as error:
        wanted = ", ".join(names + ["data"] * has_data)
        raise UsageError(
            f"With {kind}={' and data=' * has_data}, the objective is called as f({wanted}), "
            f"but its arguments are {signature}: {error}."
        ) from None


def with_data(call: Callable[..., Any], function: Any, data: Any) -> Callable[..., Any]:
    """`call` with the data added: by name if `function` has that argument, or else last."""
    if data is None:
        return call
    parameter = inspect.signature(function).parameters.get("data")
    if parameter and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        return lambda *arguments: call(*arguments, data=data)
    return lambda *arguments: call(*arguments, data)


class BadScore(Exception):
    """The objective ran, and what it gave cannot be ranked."""


def as_score(value: Any) -> float:
    """A finite float, from a number or from an array or tensor with one element."""
    plain = value
    if not isinstance(value, float) and math.prod(getattr(value, "shape", (0,))) == 1:
        plain = value.item()
    if isinstance(plain, float | Real) and math.isfinite(plain):
        return float(plain)
    raise BadScore(f"the objective gave {value!r:.80}, which is not a finite number")
