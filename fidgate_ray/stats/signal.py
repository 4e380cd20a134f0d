"""Whether folds agree with one another. They agree with their own mean even on pure noise."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import f as f_distribution
from scipy.stats import rankdata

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
    halves = rankdata(np.stack([in_first, ~in_first], axis=1) @ scores.T, axis=-1)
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
    ranks = rankdata(scores, axis=0) - (count + 1) / 2
    between = folds * (ranks.mean(axis=1) ** 2).sum()
    within = max((ranks**2).sum() - between, 1e-12)
    freedom = count - 1
    return float(f_distribution.sf(between * (folds - 1) / within, freedom, freedom * (folds - 1)))
