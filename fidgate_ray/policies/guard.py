"""The guard: the least score with which a trial could still catch a rival."""

from collections.abc import Sequence

import numpy as np

from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder


class Guard:
    def __init__(self, gate: Gate, ladder: Ladder, risk: float) -> None:
        self._rungs = gate.pruning_rungs
        self._best: list[Sequence[float]] = []

    def learn(self, curve: Sequence[float]) -> None:
        """Take in a finished trial."""
        self._best = sorted([*self._best, curve], key=lambda each: -each[-1])[:12]

    def cutoffs(self, rival: Sequence[float]) -> Cutoffs:
        """Floors below which a trial cannot plausibly catch the finished curve `rival`."""
        watched = frozenset(self._rungs)
        if len(self._best) < 12:
            return Cutoffs(watched=watched)
        curves = np.array(self._best)
        gains = curves[:, -1:] - curves
        floors = (rival[-1] - gains.mean(axis=0) - 3.5 * gains.std(axis=0)).tolist()
        return Cutoffs({rung: floors[rung - 1] for rung in self._rungs}, "guard", watched)
