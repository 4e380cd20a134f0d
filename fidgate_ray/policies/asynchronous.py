"""The policies that never wait: guarded, gated, asha and full."""

import math
from collections.abc import Sequence

from fidgate_ray.policies.asha import FastASHA
from fidgate_ray.policies.guard import Guard
from fidgate_ray.policies.roster import Roster
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.settings import Settings
from fidgate_ray.records.trial import COMPLETE, ENDED, FAILED, Trial


class StopRule:
    """Gate, ASHA and guard in one. It hears only of trials that ended without failing."""

    def __init__(self, gate: Gate, ladder: Ladder, settings: Settings) -> None:
        self._asha = FastASHA(
            max_t=ladder.rungs, grace_period=gate.rung, reduction_factor=settings.eta
        )
        self._guard = Guard(gate, ladder, settings) if settings.policy == "guarded" else None
        self._watched = frozenset(gate.pruning_rungs) & frozenset(self._asha.rungs)
        self._best = -math.inf
        self._cutoffs: Cutoffs | None = None

    def learn(self, curve: Sequence[float], *, finished: bool) -> None:
        self._cutoffs = None
        self._asha.file(curve)
        if self._guard:
            self._guard.learn(curve, finished=finished)
        if finished:
            self._best = max(self._best, curve[-1])

    def cutoffs(self) -> Cutoffs:
        if self._cutoffs is None:
            proposed = {r: floor for r, floor in self._asha.cutoffs().items() if r in self._watched}
            if self._guard:
                self._cutoffs = self._guard.cutoffs(self._best, proposed)
            else:
                self._cutoffs = Cutoffs(proposed, "asha", self._watched)
        return self._cutoffs


class Asynchronous:
    """Sends every trial to the full rung; workers stop it on the way if it misses a cutoff."""

    def __init__(
        self,
        roster: Roster,
        searcher: Searcher,
        gate: Gate,
        settings: Settings,
        calibration: Sequence[Trial],
    ) -> None:
        self._roster = roster
        self._searcher = searcher
        self._rule = StopRule(gate, roster.ladder, settings)
        for trial in calibration:
            self.observe(trial)
        # Stored trials come first, so that the rungs are whole before anything is decided.
        while roster.known and self._enrol():
            pass

    def supply(self, wanted: int) -> None:
        """Try to have `wanted` trials waiting for a worker."""
        while len(self._roster.waiting) < wanted and self._enrol():
            pass

    def observe(self, trial: Trial) -> None:
        if trial.status != FAILED:
            self._rule.learn(trial.curve, finished=trial.status == COMPLETE)
        self._searcher.tell(trial)

    def cutoffs(self) -> Cutoffs:
        return self._rule.cutoffs()

    def _enrol(self) -> bool:
        trial = self._roster.enrol(self._searcher)
        if trial is None:
            return False
        if trial.status in ENDED and trial.id not in self._roster.away:
            self.observe(trial)
        else:
            self._roster.send(trial, self._roster.ladder.rungs)
        return True
