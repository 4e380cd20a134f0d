"""The figures published for the three regimes: means of 400 draws of 400 configurations."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from fidgate_ray.faces.regimes.shards import Case
from fidgate_ray.objectives.synthetic import CONFIGURATIONS, PUBLISHED_REGIMES, RUNGS

DRAWS = 400
CASES = {
    name: Case(each, CONFIGURATIONS, RUNGS, 3, 0.5) for name, each in PUBLISHED_REGIMES.items()
}
Path = tuple[str | int, ...]
_FIGURES: dict[Path, tuple[float | None, ...]] = {
    ("rho", 0): (0.687, 0.299, 0.153),
    ("rho", 3): (None, 0.531, None),
    ("rho", 6): (None, None, 0.383),
    ("top", "1", "rate", 0): (0.18, None, 0.0025),
    ("top", "20", "rate", 0): (0.745, None, 0.145),
    ("naive", "regret"): (0.0025, 0.203, 0.409),
    ("naive", "found"): (0.988, 0.508, 0.270),
    ("random", "regret"): (3.023, 3.023, 3.023),
    ("collapse", "ratio"): (0.001, 0.067, 0.135),
    ("gated", "rung"): (1, 4, 8),
    ("gated", "multiplier"): (1, 4, 8),
    ("gated", "regret"): (0.0025, 0.022, 0),
    ("gated", "found"): (0.988, 0.908, 1),
}


class Figure(NamedTuple):
    value: float
    error: float  # Zero for an exact figure.
    published: float | None


def figure(summary: dict[str, Any], path: Path, regime: str | None = None) -> Figure:
    """`regime` names the published column, if the summary is of that very case."""
    last_name = max(index for index, key in enumerate(path) if isinstance(key, str))
    parent = _at(summary, path[:last_name])
    name, index = path[last_name], path[last_name + 1 :]
    value = _at(parent[name], index)
    error = _at(parent[f"{name}_se"], index) if f"{name}_se" in parent else 0.0
    return Figure(
        value, error, dict(zip(CASES, _FIGURES.get(path, ()), strict=False)).get(regime or "")
    )


def _at(nested: Any, path: Path) -> Any:
    return reduce(getitem, path, nested)


def published_figures(summary: dict[str, Any], regime: str) -> Iterator[tuple[Path, Figure]]:
    figures = ((path, figure(summary, path, regime)) for path in _FIGURES)
    return ((path, each) for path, each in figures if each.published is not None)
