"""How much the best finishers gained between each rung and the end."""

import math
from collections.abc import Sequence

import numpy as np

from fidgate_ray.records.cutoffs import recent_from
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.stats.rho import Matrix
from fidgate_ray.stats.ties import levels

KEPT = 120
FEWEST = 4
_REACH = 0.8  # Weights fall by e over this many places, times the root of the trials seen.
_LONGEST_REACH = KEPT / 5
_BASELINE_TRIALS = 20
_BASELINE_SHARE = 0.55


class Gains:
    """A would-be winner resembles the best finishers, so they weigh most.

    As a search homes in, they also resemble one another more and more. So the spread never falls
    below a share of what the first, unselected finishers showed.
    """

    def __init__(self, ladder: Ladder) -> None:
        self.distinct = 0
        self._ladder = ladder
        self._gains: dict[tuple[float, ...], Matrix] = {}  # By curve: a repeat adds nothing.
        self._entry_score = -math.inf
        self._baseline = np.zeros(ladder.rungs)
        bounds = [(recent_from(rung), rung) for rung in range(1, ladder.rungs)]
        self._windows = np.array(bounds, dtype=int).ravel()

    def standing(self, curves: Matrix) -> Matrix:
        """What the guard judges at each rung: for steps, the best of the later half so far."""
        if self._ladder.kind != "steps" or self._ladder.rungs == 1:
            return curves
        recent_best = np.maximum.reduceat(curves, self._windows, axis=-1)[..., ::2]
        return np.concatenate([recent_best, curves[..., -1:]], axis=-1)

    def add(self, curve: Sequence[float]) -> bool:
        """Take in a finished curve. False if it changes nothing."""
        if curve[-1] < self._entry_score or (key := tuple(curve)) in self._gains:
            return False
        self._gains[key] = curve[-1] - self.standing(np.array(curve))
        self.distinct += 1
        if FEWEST <= self.distinct <= _BASELINE_TRIALS:
            better_half = self._best_first()[: max(FEWEST, self.distinct // 2)]
            self._baseline = _BASELINE_SHARE * _mean_deviation(better_half)
        if len(self._gains) > KEPT:
            worst = min(reversed(self._gains), key=lambda each: each[-1])
            self._entry_score = worst[-1]
            del self._gains[worst]
        return True

    def forecast(self, seen: int) -> tuple[Matrix, Matrix]:
        """The mean and the spread of the gain at each rung. NaN where too little is known."""
        if self.distinct < FEWEST:
            return np.full(self._ladder.rungs, np.nan), np.full(self._ladder.rungs, np.nan)
        gains = self._best_first()
        reach = min(_LONGEST_REACH, _REACH * math.sqrt(max(seen, _BASELINE_TRIALS)))
        known = ~np.isnan(gains)
        weights = np.exp(-np.arange(len(gains)) / reach)[:, None] * known
        with np.errstate(all="ignore"):
            weights /= weights.sum(axis=0)
            gains = np.where(known, gains, 0)
            mean = (weights * gains).sum(axis=0)
            variance = (weights * (gains - mean) ** 2).sum(axis=0) / (1 - (weights**2).sum(axis=0))
            return mean, np.maximum(np.sqrt(variance), np.nan_to_num(self._baseline))

    def _best_first(self) -> Matrix:
        finals = np.array([curve[-1] for curve in self._gains])
        return np.array(list(self._gains.values()))[np.argsort(-levels(finals), kind="stable")]


def _mean_deviation(gains: Matrix) -> Matrix:
    """Scaled to match the standard deviation of a normal sample."""
    middle = np.sort(gains, axis=0)[(len(gains) - 1) // 2]
    return np.asarray(np.abs(gains - middle).mean(axis=0) * math.sqrt(math.pi / 2))
