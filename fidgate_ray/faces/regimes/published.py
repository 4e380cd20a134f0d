"""The figures published for the three regimes: means of 400 draws of 400 configurations."""

from fidgate_ray.faces.regimes.shards import Case
from fidgate_ray.objectives.synthetic import CONFIGURATIONS, PUBLISHED_REGIMES, RUNGS

DRAWS = 400
CASES = {
    name: Case(each, CONFIGURATIONS, RUNGS, 3, 0.5) for name, each in PUBLISHED_REGIMES.items()
}
# By their place in a regime's summary, for good, moderate and degraded.
_FIGURES = {
    "rho/0": (0.687, 0.299, 0.153),
    "rho/3": (None, 0.531, None),
    "rho/6": (None, None, 0.383),
    "top/1/rate/0": (0.18, None, 0.0025),
    "top/20/rate/0": (0.745, None, 0.145),
    "naive/regret": (0.0025, 0.203, 0.409),
    "naive/found": (0.988, 0.508, 0.270),
    "random/regret": (3.023, 3.023, 3.023),
    "collapse/ratio": (0.001, 0.067, 0.135),
    "gated/rung": (1, 4, 8),
    "gated/multiplier": (1, 4, 8),
    "gated/regret": (0.0025, 0.022, 0),
    "gated/found": (0.988, 0.908, 1),
}


def of_regime(name: str) -> dict[str, float]:
    column = list(CASES).index(name)
    return {path: value for path, row in _FIGURES.items() if (value := row[column]) is not None}
