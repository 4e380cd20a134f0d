"""How large the calibration grows, and what it concludes.

The evidence for a rung is n * (atanh(rho) - atanh(threshold)), as in Wald's sequential test: the
smaller the sample, the further rho has to lie from the threshold.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fidgate_ray.records.gate import Gate, Verdict
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import MIN_CALIBRATION, Settings
from fidgate_ray.stats.ranks import rho_by_rung
from fidgate_ray.stats.rho import Matrix, first_passing, rho_interval
from fidgate_ray.stats.ties import levels

FIRST_LOOK = 20
LARGEST = 1000
_GROWTH = 1.3
_SURE = 11.0  # The gate opens only if some rung has this much evidence.
_LIKELY = 1.0  # Then every rung with this much passes.
_RULED_OUT = -10.0
_RULED_OUT_FOR_GOOD = -20.0  # Closing the gate forgoes every saving, so it takes more.
_WORTH = 0.04  # The share of the remaining cost that an earlier gate could save, at best.
_STEERED_SHARE = 0.25  # Of the budget, for a search that needs the rest to steer with.


def first_look(settings: Settings) -> int:
    """How many trials end before the first judgement."""
    return settings.calibration or FIRST_LOOK


def judge(
    curves: Matrix, examined: int, budget: int, ladder: Ladder, settings: Settings
) -> Gate | int:
    """The gate, or else the number of trials at which to judge again.

    `curves` are those of the first `examined` trials that finished. Once `examined` reaches
    `budget`, the answer is a gate.
    """
    size, is_fixed = len(curves), settings.calibration is not None
    needed = MIN_CALIBRATION if is_fixed else FIRST_LOOK * 3 // 4
    next_look = int(examined * _GROWTH) + (examined < 4)
    if size < needed and examined < budget:
        return next_look
    rho = np.full(ladder.rungs, np.nan)
    if size >= MIN_CALIBRATION:
        rho = rho_by_rung(curves if is_fixed else levels(curves))
    if size < needed or examined < first_look(settings):
        return _gate("too_few", rho, np.zeros(ladder.rungs, bool), examined, size, ladder, settings)
    if is_fixed:
        passed = rho >= settings.threshold
    else:
        evidence = size * (_fisher(rho) - _fisher(settings.threshold))
        most = min(LARGEST, int(budget * _STEERED_SHARE) if settings.is_steered else budget)
        if examined < most and _pays(evidence, next_look - examined, budget - examined, ladder):
            return min(next_look, most)
        passed = (evidence >= _LIKELY) & (first_passing(evidence >= _SURE) < ladder.rungs)
    verdict: Verdict = "open" if first_passing(passed) < ladder.rungs else "closed"
    return _gate(
        "flat" if np.isnan(rho[-1]) else verdict, rho, passed, examined, size, ladder, settings
    )


def _pays(evidence: Matrix, more: int, remaining: int, ladder: Ladder) -> bool:
    """Whether the earlier gate that more trials might show is worth running them in full."""
    sure = first_passing(evidence >= _SURE)
    if sure < ladder.rungs:
        likely, possible = first_passing(evidence >= 0), first_passing(evidence >= _RULED_OUT)
    else:
        likely, possible = (
            sure,
            first_passing(~(evidence < _RULED_OUT_FOR_GOOD) & _could_vary(evidence)),
        )
    waste = ladder.cost_to(ladder.rungs) - min(ladder.cost_to(likely), ladder.full_cost)
    gain = (1 - ladder.cost_to(possible) / ladder.cost_to(sure)) * ladder.full_cost
    return more * waste < _WORTH * gain * remaining


def _could_vary(evidence: Matrix) -> NDArray[np.bool_]:
    """An undefined rho settles nothing while even the final scores are all the same."""
    return np.asarray(~np.isnan(evidence) | np.isnan(evidence[-1]))


def _fisher(rho: Any) -> Any:
    return np.arctanh(np.clip(rho, -0.9999, 0.9999))


def _gate(
    verdict: Verdict,
    rho: Matrix,
    passed: NDArray[np.bool_],
    examined: int,
    size: int,
    ladder: Ladder,
    settings: Settings,
) -> Gate:
    rung, (low, high) = first_passing(passed), rho_interval(rho, size)
    return Gate(
        verdict,
        rung,
        rho.tolist(),
        low.tolist(),
        high.tolist(),
        passed.tolist(),
        settings.threshold,
        multiplier=ladder.cost_to(rung) / ladder.cost_to(1),
        examined=examined,
        size=size,
    )
