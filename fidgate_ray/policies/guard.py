"""The guard: the least score with which a trial could still catch a rival."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from fidgate_ray.policies.finishers import Finishers
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import Settings

_LATE = 0.8  # Past this share of the cost, a stop saves too little for its risk.
_DIAL_OVERHEAD = 0.6  # A dial's cheap calls together cost at most this share of its top one.
_SECONDED = 0.25  # Spreads taken off the margin where ASHA proposes the stop.
_SLACK = 1e-7  # In spreads: a score that ties with ASHA's cutoff goes on, however it was rounded.


class Guard:
    """Stops a trial that stands far below where one that ends on the rival's score would stand.

    "Far" is a number of spreads, set by `risk`.
    """

    def __init__(self, gate: Gate, ladder: Ladder, settings: Settings) -> None:
        self._rungs = _worthwhile(gate.pruning_rungs, ladder)
        self._watched = frozenset(self._rungs)
        self._is_lenient = ladder.kind == "steps"
        # Looks at neighbouring rungs mostly agree, so each takes more than an equal share.
        self._risk_a_look = settings.risk / (3 * math.sqrt(len(self._rungs) or 1))
        self._finishers = Finishers(ladder, steered=settings.is_steered)
        self._seen = self._seen_at_last_change = 0
        self._rival: float | None = None  # Whose floors are in hand.
        self._floors: dict[int, float] = {}
        self._spreads: list[float] = []

    def learn(self, curve: Sequence[float], *, finished: bool) -> None:
        self._seen += 1
        if finished and self._finishers.add(curve):
            self._seen_at_last_change, self._rival = self._seen, None

    def cutoffs(self, rival: float, proposed: Mapping[int, float]) -> Cutoffs:
        """Floors for catching the full score `rival`. `proposed` holds ASHA's cutoffs."""
        if rival != self._rival:
            self._set_floors(rival)
        floors = dict(self._floors)
        for rung in proposed.keys() & floors.keys():
            floor, spread = floors[rung], self._spreads[rung - 1]
            seconded = min(proposed[rung] - _SLACK * spread, floor + _SECONDED * spread)
            floors[rung] = max(floor, seconded)
        return Cutoffs(floors, "guard", self._watched, self._is_lenient)

    def _set_floors(self, rival: float) -> None:
        intercept, slope, spread = self._finishers.forecast(self._seen_at_last_change)
        # Student's t widens the margin while there are few distinct finishers to learn from.
        margin = stdtrit(max(1, self._finishers.distinct**2 / 2), 1 - self._risk_a_look)
        needed = intercept + slope * rival - margin * spread
        floors = np.minimum(needed, self._finishers.highest_floor()).tolist()
        self._floors = {r: floors[r - 1] for r in self._rungs if math.isfinite(floors[r - 1])}
        self._rival, self._spreads = rival, spread.tolist()


def _worthwhile(rungs: list[int], ladder: Ladder) -> list[int]:
    if ladder.kind != "fidelities" or not ladder.costs:
        return [rung for rung in rungs if ladder.cost_to(rung - 1) < _LATE * ladder.full_cost]
    chosen, overhead = [], 0.0
    for rung in rungs:
        overhead += ladder.costs[rung - 1]
        if overhead <= _DIAL_OVERHEAD * ladder.full_cost:
            chosen.append(rung)
    return chosen
