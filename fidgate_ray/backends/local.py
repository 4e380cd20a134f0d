"""Workers inside this process: one for a debugger, or many in lockstep for a replay."""

from contextlib import ExitStack
from typing import Any

from fidgate_ray.backends.backend import SLICE_S, Backend
from fidgate_ray.objectives.objective import Objective
from fidgate_ray.objectives.runner import Runner
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.seeding import globals_preserved
from fidgate_ray.records.trial import Trial


class Local(Backend):
    """Each worker takes one trial at a time. Several take turns, one evaluation each."""

    def __init__(self, objective: Objective, data: Any, workers: int = 1) -> None:
        self.workers = workers
        self._runners = [Runner(objective, data) for _ in range(workers)]
        self._idle = self._runners[::-1]
        self._slice_s = SLICE_S if workers == 1 else 0.0
        self._cleanup = ExitStack()
        if objective.seeded:
            self._cleanup.enter_context(globals_preserved())

    def wanted(self) -> int:
        return len(self._idle)

    def exchange(self, trials: list[Trial], cutoffs: Cutoffs) -> list[Trial]:
        for trial in trials:
            self._idle.pop().queue.append(trial)
        touched = []
        for runner in self._runners:
            if runner.queue:
                touched += runner.work(cutoffs, self._slice_s)
                if not runner.queue:
                    self._idle.append(runner)
        return touched

    def close(self) -> None:
        for runner in self._runners:
            runner.put_down()
        self._cleanup.close()
