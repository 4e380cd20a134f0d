"""Where the best finishers stood at each rung, and so where a would-be winner would stand."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fidgate_ray.records.cutoffs import recent_from
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.stats.rho import Matrix
from fidgate_ray.stats.ties import levels, resolution

KEPT = 120
FEWEST = 4
_REACH = 0.8  # Weights fall by e over this many places, times the root of the trials seen.
_LONGEST_REACH = KEPT / 5
_BASELINE_TRIALS = 20
_BASELINE_SHARE = 0.55
_STEERED_BASELINE_SHARE = 1.0  # Such a search fills the top with near copies of one trial.
_SLOPE_ERRORS = 3


class Forecast(NamedTuple):
    """A trial that ends on `final` stands at intercept + slope * final, give or take `spread`.

    Each has an entry for each rung, which is NaN where too little is known.
    """

    intercept: Matrix
    slope: Matrix
    spread: Matrix


class Finishers:
    """A would-be winner resembles the best finishers, so they weigh most.

    As a search homes in, they also resemble one another more and more. So the spread never falls
    below a share of what the first, unselected finishers showed.
    """

    def __init__(self, ladder: Ladder, *, steered: bool) -> None:
        self.distinct = 0
        self._share = _STEERED_BASELINE_SHARE if steered else _BASELINE_SHARE
        self._ladder = ladder
        self._standings: dict[tuple[float, ...], Matrix] = {}  # By curve: a repeat adds nothing.
        self._entry_score = -math.inf
        self._baseline: list[Matrix] = []
        self._least_spread: Matrix | None = None
        self._notch: Matrix = np.zeros(ladder.rungs)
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
        if curve[-1] < self._entry_score or (key := tuple(curve)) in self._standings:
            return False
        self._standings[key] = self.standing(np.array(curve))
        self.distinct += 1
        if self.distinct <= _BASELINE_TRIALS:
            self._baseline.append(self._standings[key])
            self._least_spread = None
        if len(self._standings) > KEPT:
            worst = min(reversed(self._standings), key=lambda each: each[-1])
            self._entry_score = worst[-1]
            del self._standings[worst]
        return True

    def forecast(self, seen: int) -> Forecast:
        if self.distinct < FEWEST:
            return Forecast(*np.full((3, self._ladder.rungs), np.nan))
        if self._least_spread is None:
            better_half = _best_first(self._baseline)[: max(FEWEST, len(self._baseline) // 2)]
            spread = _fit(better_half, np.ones(len(better_half))).spread
            # Coarse scores tie, and then hide their spread.
            self._notch = resolution(np.array(self._baseline))
            self._least_spread = np.fmax(self._share * spread, self._notch / 2)
        standings = _best_first(list(self._standings.values()))
        reach = min(_LONGEST_REACH, _REACH * math.sqrt(max(seen, _BASELINE_TRIALS)))
        line = _fit(standings, np.exp(-np.arange(len(standings)) / reach))
        return line._replace(spread=np.maximum(line.spread, self._least_spread))

    def highest_floor(self) -> Matrix:
        """A rung's scores may have a ceiling, so one notch below the best yet is never a stop."""
        best = np.fmax.reduce(list(self._standings.values()), initial=-np.inf)
        return np.asarray(best - 1.5 * self._notch)


def _best_first(standings: list[Matrix]) -> Matrix:
    table = np.array(standings)
    return table[np.argsort(-levels(table[:, -1]), kind="stable")]


def _fit(standings: Matrix, row_weights: Matrix) -> Forecast:
    """The slope is 1, so that all gain alike, unless a rung's scale is clearly smaller."""
    known = ~np.isnan(standings)
    with np.errstate(all="ignore"):
        weights = row_weights[:, None] * known / (row_weights @ known)

        def mean(values: Matrix) -> Matrix:
            return np.asarray((weights * values).sum(axis=0))

        early, final = np.where(known, standings, 0), standings[:, -1:]
        early_mean, final_mean = mean(early), mean(final)
        early, final = early - early_mean, final - final_mean
        count, final_variance = 1 / mean(weights), mean(final**2)
        fitted = mean(early * final) / final_variance
        error = np.sqrt(mean((early - fitted * final) ** 2) / final_variance / (count - 2))
        slope = np.nan_to_num(fitted + _SLOPE_ERRORS * error, nan=1).clip(0, 1)
        spread = np.sqrt(mean((early - slope * final) ** 2) * count / (count - 1))
        return Forecast(early_mean - slope * final_mean, slope, spread)
