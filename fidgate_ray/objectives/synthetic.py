"""Built-in regimes whose truth is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CONFIGURATIONS = 400
RUNGS = 8
_SLOW_SHARE = 0.2


@dataclass(frozen=True)
class Regime:
    """A fold reads a true N(0, 1) score plus an error. A rung is the mean of its folds, except
    the last, which is the true score."""

    noise: float
    bias: float = 0.0  # The spread of an error that all of a configuration's folds share.
    handicap: float = 0.0  # How far behind the slow starters begin. They have caught up by the end.
    correlation: float = 0.0  # Between the errors of neighbouring folds.
    tail_freedom: float | None = None  # Errors follow Student's t with these degrees of freedom.

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Curves of shape (..., configurations, rungs)."""
        *each, rungs = shape
        truth = rng.standard_normal((*each, 1))
        freedom = self.tail_freedom
        errors = rng.standard_t(freedom, shape) if freedom else rng.standard_normal(shape)
        for fold in range(1, rungs) if self.correlation else ():
            errors[..., fold] *= np.sqrt(1 - self.correlation**2)
            errors[..., fold] += self.correlation * errors[..., fold - 1]
        curves = np.cumsum(errors, axis=-1, out=errors)
        curves *= self.noise / np.arange(1, rungs + 1)
        curves += truth
        if self.bias:
            curves += self.bias * rng.standard_normal(truth.shape)
        if self.handicap:
            is_slow = rng.random(truth.shape) < _SLOW_SHARE
            curves -= is_slow * np.linspace(self.handicap, 0, rungs)
        curves[..., -1:] = truth
        return curves


PUBLISHED_REGIMES = {"good": Regime(1), "moderate": Regime(3), "degraded": Regime(6)}
REGIMES = PUBLISHED_REGIMES | {
    "biased": Regime(1, bias=0.8),
    "slow": Regime(0.5, handicap=2.5),
    "correlated": Regime(1.5, correlation=0.8),
    "heavy": Regime(1, tail_freedom=2),
}


def read_row(config: dict[str, Any], data: NDArray[np.float64]) -> Iterator[float]:
    """A table's row as a step generator."""
    yield from data[config["row"]].tolist()
