"""How large the calibration grows, and what it concludes."""

import numpy as np

from fidgate_ray.records.gate import Gate, Verdict
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import MIN_CALIBRATION, Settings
from fidgate_ray.stats.rho import Matrix, rho_by_rung, rho_interval

FIRST_LOOK = 24


def first_look(settings: Settings) -> int:
    """How many trials end before the first judgement."""
    return settings.calibration or FIRST_LOOK


def judge(
    curves: Matrix, examined: int, budget: int, ladder: Ladder, settings: Settings
) -> Gate | int:
    """The gate, or else the number of trials at which to judge again.

    `curves` are those of the first `examined` trials that finished. Once `examined` reaches
    `budget`, the answer must be a gate.
    """
    size = len(curves)
    if size < MIN_CALIBRATION and examined < budget:
        return examined * 2
    rho = rho_by_rung(curves) if size >= MIN_CALIBRATION else np.full(ladder.rungs, np.nan)
    low, high = rho_interval(rho, size)
    too_few = examined < first_look(settings) or size < MIN_CALIBRATION
    passed = (rho >= settings.threshold) & (not too_few)
    rung = int(np.argmax(passed)) + 1 if passed.any() else ladder.rungs
    verdict: Verdict = "open" if rung < ladder.rungs else "closed"
    if too_few:
        verdict = "too_few"
    elif np.isnan(rho[-1]):
        verdict = "flat"
    multiplier = ladder.cost_to(rung) / ladder.cost_to(1)
    lists = (each.tolist() for each in (rho, low, high, passed))
    return Gate(verdict, rung, *lists, settings.threshold, multiplier, examined, size)  # type: ignore
