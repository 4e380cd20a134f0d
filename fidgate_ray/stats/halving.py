"""The successive halving rule, for one race or for a stack of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def survivors(scores: NDArray[Any], eta: float) -> NDArray[np.intp]:
    """Positions of the best 1/eta along the last axis, best first: rounded down, at least one."""
    keep = max(1, int(scores.shape[-1] / eta))
    return np.argsort(-scores, axis=-1, kind="stable")[..., :keep]


def race_rungs(start: int, full: int, eta: float, step: int | None = None) -> list[int]:
    """The rungs at which a race ranks its runners, growing by `step` or else by `eta`."""
    rungs = [start]
    while rungs[-1] < full:
        rungs.append(min(full, rungs[-1] + step if step else math.ceil(rungs[-1] * eta)))
    return rungs


def hyperband_brackets(full: int, eta: float) -> list[tuple[int, list[int]]]:
    """The size and the rungs of each bracket, from the most aggressive to plain random search."""
    deepest = int(math.log(full) / math.log(eta) + 1e-9)
    return [
        (
            math.ceil((deepest + 1) * eta**depth / (depth + 1)),
            sorted({max(1, round(full / eta**cuts)) for cuts in range(depth + 1)}),
        )
        for depth in range(deepest, -1, -1)
    ]
