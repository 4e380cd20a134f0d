"""A whole search: the calibration, then the policy behind the gate that it gave."""

import numpy as np

from fidgate_ray.policies.asynchronous import Asynchronous
from fidgate_ray.policies.calibration import first_look, judge
from fidgate_ray.policies.races import Races
from fidgate_ray.policies.roster import Roster
from fidgate_ray.records.cutoffs import MEASURE_EVERY_RUNG, Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.settings import SEARCHES, Settings
from fidgate_ray.records.trial import COMPLETE, Trial


class Plan:
    """The calibration is judged only on whole prefixes of the seeded order.

    That makes the gate the same at any worker count. Without a `searcher`, the plan ends there.
    """

    def __init__(
        self,
        roster: Roster,
        settings: Settings,
        sampler: Searcher,
        searcher: Searcher | None,
        gate: Gate | None,
    ) -> None:
        self.roster = roster
        self.gate: Gate | None = None
        self._settings, self._sampler, self._searcher = settings, sampler, searcher
        self._policy: Asynchronous | Races | None = None
        self._sample: list[Trial] = []  # The calibration so far, then the scouts.
        self._look = 0
        self._unfinished = 0
        if gate is None and not settings.calibrates:
            gate = Gate.off(roster.ladder, settings.threshold, prune=settings.policy != "full")
        self._stored_gate = gate
        self._grow(gate.examined if gate else first_look(settings))

    @property
    def searches(self) -> bool:
        return self._searcher is not None

    def has_work(self) -> bool:
        if self._policy:
            self._policy.supply(1)
        return bool(self.roster.away)

    def demand(self) -> int:
        """The most workers that the rest of the run could keep busy."""
        roster = self.roster
        if not self.searches:
            return self._look
        return len(roster.away) + roster.budget - roster.enrolled

    def take(self, wanted: int) -> list[Trial]:
        """Up to `wanted` trials for the workers."""
        waiting = self.roster.waiting
        if self._policy:
            self._policy.supply(wanted)
        elif self.gate is None and self._searcher and not self._settings.synchronous:
            self._scout(wanted)
        return [waiting.popleft() for _ in range(min(wanted, len(waiting)))]

    def observe(self, trial: Trial) -> None:
        """Hear of a trial that a worker has touched."""
        if not self.roster.receive(trial):
            return
        if self._policy:
            self._policy.observe(trial)
        elif trial.id < self._look:
            self._unfinished -= 1
            self._grow(self._look)

    def cutoffs(self) -> Cutoffs:
        return self._policy.cutoffs() if self._policy else MEASURE_EVERY_RUNG

    def _grow(self, size: int) -> None:
        """Calibrate on the first `size` trials, and judge as often as no worker is needed."""
        roster = self.roster
        while True:
            while len(self._sample) < size and (trial := roster.enrol(self._sampler)):
                self._sample.append(trial)
            for trial in self._sample[self._look : size]:
                self._unfinished += roster.send(trial, roster.ladder.rungs)
            self._look = min(size, len(self._sample))
            if self._unfinished:
                return
            exhausted = self._look < size
            verdict = self._stored_gate or self._judge(self._look if exhausted else roster.budget)
            if isinstance(verdict, Gate):
                return self._open(verdict)
            size = verdict

    def _judge(self, budget: int) -> Gate | int:
        ladder = self.roster.ladder
        finished = [t.curve for t in self._sample[: self._look] if t.status == COMPLETE]
        curves = np.array(finished).reshape(-1, ladder.rungs)
        return judge(curves, self._look, budget, ladder, self._settings)

    def _scout(self, wanted: int) -> None:
        """Keep spare workers busy on later trials while the verdict is pending.

        Rung 1 is needed whatever the verdict, so scouts pause there if that is free. They do not
        under a Tune searcher, whose budget many quick random scouts would use up.
        """
        roster = self.roster
        pause = roster.ladder.pauses_freely and self._settings.search in SEARCHES
        while len(roster.waiting) < wanted and (trial := roster.enrol(self._sampler)):
            self._sample.append(trial)
            roster.send(trial, 1 if pause else roster.ladder.rungs)

    def _open(self, gate: Gate) -> None:
        self.gate = gate
        calibration, scouts = self._sample[: self._look], self._sample[self._look :]
        self.roster.unenrol(scouts)
        self._sample = []
        if self._searcher:
            policy = Races if self._settings.synchronous else Asynchronous
            self._policy = policy(self.roster, self._searcher, gate, self._settings, calibration)
