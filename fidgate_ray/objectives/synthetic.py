"""Built-in regimes whose truth is known."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fidgate_ray.records.errors import one_of
from fidgate_ray.stats.rho import Matrix

CONFIGURATIONS = 400
RUNGS = 8
NOISE = {"good": 1.0, "moderate": 3.0, "degraded": 6.0}


def draw_curves(
    rng: np.random.Generator, configurations: int, rungs: int, noise: float, bias: float = 0.0
) -> Matrix:
    """A rung is the mean of its noisy, biased folds, but the last rung is the true score."""
    truth = rng.standard_normal((configurations, 1))
    errors = noise * rng.standard_normal((configurations, rungs))
    curves = truth + errors.cumsum(axis=1) / np.arange(1, rungs + 1)
    if bias:
        curves += bias * rng.standard_normal((configurations, 1))
    curves[:, -1:] = truth
    return curves


def regime_table(name: str, seed: int = 0, configurations: int = CONFIGURATIONS) -> Matrix:
    noise = NOISE[one_of("The synthetic regime", name, NOISE)]
    return draw_curves(np.random.default_rng(seed), configurations, RUNGS, noise)


def read_row(config: dict[str, Any], data: Matrix) -> Iterator[float]:
    """A table's row as a step generator."""
    yield from data[config["row"]].tolist()
