"""The guard: the least score with which a trial could still catch a rival."""

import math
from collections.abc import Mapping, Sequence

from scipy.special import stdtrit

from fidgate_ray.policies.gains import Gains
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder

_LATE = 0.8  # Past this share of the cost, a stop saves too little for its risk.
_DIAL_OVERHEAD = 0.6  # A dial's cheap calls together cost at most this share of its top one.
_SECONDED = 0.25  # Spreads taken off the margin where ASHA proposes the stop.
_SLACK = 1e-7  # In spreads: a score that ties with ASHA's cutoff goes on, however it was rounded.


class Guard:
    """Stops a trial whose score, plus the usual gain, plus a margin, is short of the rival's.

    The margin is a number of spreads of that gain, set by `risk`.
    """

    def __init__(self, gate: Gate, ladder: Ladder, risk: float) -> None:
        self._rungs = _worthwhile(gate.pruning_rungs, ladder)
        self._watched = frozenset(self._rungs)
        self._is_lenient = ladder.kind == "steps"
        # Looks at neighbouring rungs mostly agree, so each takes more than an equal share.
        self._risk_a_look = risk / (3 * math.sqrt(len(self._rungs) or 1))
        self._gains = Gains(ladder)
        self._seen = 0
        self._allowances: dict[int, tuple[float, float]] | None = None

    def learn(self, curve: Sequence[float], *, finished: bool) -> None:
        self._seen += 1
        if finished and self._gains.add(curve):
            self._allowances = None

    def cutoffs(self, rival: float, proposed: Mapping[int, float]) -> Cutoffs:
        """Floors for catching the full score `rival`. `proposed` holds ASHA's cutoffs."""
        if self._allowances is None:
            self._allowances = self._forecast()
        allowances = self._allowances
        floors = {rung: rival - most for rung, (most, _) in allowances.items()}
        for rung in proposed.keys() & floors.keys():
            floor, spread = floors[rung], allowances[rung][1]
            seconded = min(proposed[rung] - _SLACK * spread, floor + _SECONDED * spread)
            floors[rung] = max(floor, seconded)
        return Cutoffs(floors, "guard", self._watched, self._is_lenient)

    def _forecast(self) -> dict[int, tuple[float, float]]:
        """For each rung, the most that a trial could plausibly gain, and the spread of gains."""
        mean, spread = self._gains.forecast(self._seen)
        # Student's t widens the margin while there are few distinct finishers to learn from.
        margin = stdtrit(max(1, self._gains.distinct**2 / 2), 1 - self._risk_a_look)
        most, spreads = (mean + margin * spread).tolist(), spread.tolist()
        return {r: (most[r - 1], spreads[r - 1]) for r in self._rungs if math.isfinite(most[r - 1])}


def _worthwhile(rungs: list[int], ladder: Ladder) -> list[int]:
    if ladder.kind != "fidelities" or not ladder.costs:
        return [rung for rung in rungs if ladder.cost_to(rung - 1) < _LATE * ladder.full_cost]
    chosen, overhead = [], 0.0
    for rung in rungs:
        overhead += ladder.costs[rung - 1]
        if overhead <= _DIAL_OVERHEAD * ladder.full_cost:
            chosen.append(rung)
    return chosen
