"""Spearman's rho between each rung and the full one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]


def rho_of_ranks(ranks: NDArray[Any]) -> Matrix:
    """For ranks of shape (..., rungs, configurations)."""
    centred = ranks - ranks.mean(axis=-1, keepdims=True)
    spread = np.vecdot(centred, centred)
    with np.errstate(invalid="ignore"):
        rho: Matrix = np.vecdot(centred, centred[..., -1:, :]) / np.sqrt(spread * spread[..., -1:])
    return np.clip(rho, -1, 1)


def first_passing(passed: NDArray[np.bool_]) -> int:
    """The first rung below the full one that passed, or else the full one."""
    return 1 + int(np.argmax(np.append(passed[:-1], True)))


def rho_interval(rho: Matrix, size: int, z: float = 1.96) -> tuple[Matrix, Matrix]:
    """Fisher's interval with the variance of Bonett and Wright."""
    with np.errstate(divide="ignore"):
        centre = np.arctanh(rho)
    half = z * np.sqrt((1 + rho**2 / 2) / max(size - 3, 1e-9))
    return np.tanh(centre - half), np.tanh(centre + half)
