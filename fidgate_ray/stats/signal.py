"""Whether folds agree with one another. They agree with their own mean even on pure noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from fidgate_ray.stats.ranks import ranks
from fidgate_ray.stats.rho import Matrix, rho_of_ranks

_SPLITS = 100
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Signal:
    agreement: float  # Mean rho between disjoint halves of the folds.
    overfit_probability: float  # That one half's winner is below the median in the other half.
    p_value: float  # Of so much agreement between single folds, were there only noise.
    detected: bool


def fold_signal(scores: Matrix) -> Signal:
    """For a matrix of configurations x folds, where higher is better."""
    count, folds = scores.shape
    rng = np.random.default_rng(0)
    in_first = rng.permuted(np.tile(np.arange(folds) < folds // 2, (_SPLITS, 1)), axis=1)
    sums = np.stack([in_first, ~in_first], axis=1) @ scores.T
    halves = ranks(sums.reshape(-1, count).T).T.reshape(sums.shape)
    winners_elsewhere = np.take_along_axis(
        halves[:, ::-1], halves.argmax(axis=-1, keepdims=True), -1
    )
    p_value = _friedman(scores)
    return Signal(
        agreement=float(np.nan_to_num(rho_of_ranks(halves)[:, 0]).mean()),
        overfit_probability=float((winners_elsewhere <= (count + 1) / 2).mean()),
        p_value=p_value,
        detected=p_value < _SIGNIFICANCE,
    )


def _friedman(scores: Matrix) -> float:
    """Friedman's test in its F form, which holds up with few folds."""
    count, folds = scores.shape
    centred = ranks(scores) - (count + 1) / 2
    between = folds * (centred.mean(axis=1) ** 2).sum()
    within = max((centred**2).sum() - between, 1e-12)
    freedom = count - 1
    return float(fdtrc(freedom, freedom * (folds - 1), between * (folds - 1) / within))
