"""The policies that wait for a whole batch: halving, Hyperband, and the local searches' races."""

import itertools
import math
from collections.abc import Generator, Iterator, Sequence

import numpy as np

from fidgate_ray.policies.guard import Guard
from fidgate_ray.policies.roster import Roster
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.settings import SEARCHES, Settings
from fidgate_ray.records.trial import COMPLETE, ENDED, FAILED, PAUSED, Trial
from fidgate_ray.stats.halving import hyperband_brackets, race_rungs, survivors

LARGEST_SINGLE_RACE = 100_000
REPEATED_RACE = 81
_NO_FLOORS = Cutoffs(watched=frozenset())


class Races:
    """The schedule is a generator that yields whenever it has to wait for workers.

    It reads no score beyond the rung that it asked for. So on resume it runs again from the top,
    makes the same decisions, and waits only where a score is not stored yet.
    """

    def __init__(
        self,
        roster: Roster,
        searcher: Searcher,
        gate: Gate,
        settings: Settings,
        calibration: Sequence[Trial],
    ) -> None:
        self._roster, self._searcher, self._gate, self._settings = roster, searcher, gate, settings
        self._full = roster.ladder.rungs
        guarded = settings.policy == "guarded"
        self._guard = Guard(gate, roster.ladder, settings) if guarded else None
        self._cutoffs = _NO_FLOORS
        self._learn(calibration)
        for trial in calibration:
            searcher.tell(trial)
        self._schedule = self._run()
        next(self._schedule, None)

    def supply(self, wanted: int) -> None:
        """Everything that can run is waiting already."""

    def observe(self, trial: Trial) -> None:
        if not self._roster.away:
            next(self._schedule, None)

    def cutoffs(self) -> Cutoffs:
        return self._cutoffs

    def _run(self) -> Iterator[None]:
        for size, rungs in self._brackets():
            enrolments = (self._roster.enrol(self._searcher) for _ in range(size))
            trials = [trial for trial in itertools.takewhile(bool, enrolments) if trial]
            if not trials:
                return
            dropped = trials
            finishers: list[Trial] = []
            # If all who went on failed, they must not have cost the others their chance.
            while dropped and not finishers:
                finishers, dropped = yield from self._race(dropped, rungs)
            self._learn(finishers)
            yield from self._second_chance(dropped, finishers)
            # Left over only if a Tune searcher batched differently before a resume.
            yield from self._reach([t for t in trials if t.status not in ENDED], self._full)
            for trial in trials:
                self._searcher.tell(trial)

    def _brackets(self) -> Iterator[tuple[int, list[int]]]:
        """Each race's size, and the rungs at which it drops trials: only those that passed."""
        settings, passed = self._settings, set(self._gate.pruning_rungs)
        if settings.policy == "hyperband":
            brackets = hyperband_brackets(self._full, settings.eta)
            plans = [plan for plan in brackets if plan[1][0] >= self._gate.rung]
        else:
            plans = [(0, race_rungs(self._gate.rung, self._full, settings.eta, settings.step))]
        for size, rungs in itertools.cycle(plans):
            room = self._roster.room
            one_race = room <= LARGEST_SINGLE_RACE and settings.search in SEARCHES
            size = size or settings.batch or (room if one_race else REPEATED_RACE)
            yield min(size, room), [rung for rung in rungs if rung in passed]

    def _race(
        self, living: list[Trial], rungs: list[int]
    ) -> Generator[None, None, tuple[list[Trial], list[Trial]]]:
        """Returns those who finished, and those who were dropped on the way."""
        dropped = []
        for rung in rungs:
            yield from self._reach(living, rung)
            living = [trial for trial in living if len(trial.curve) >= rung]
            ranked = [trial for trial in living if not math.isnan(trial.curve[rung - 1])]
            if not ranked:
                continue
            scores = np.array([trial.curve[rung - 1] for trial in ranked])
            kept = survivors(scores, self._settings.eta)
            losers = [ranked[index] for index in np.delete(np.arange(len(ranked)), kept)]
            for trial in losers:
                if trial.status == PAUSED and len(trial.curve) == rung:
                    self._roster.prune(trial, "halving", float(scores[kept[-1]]))
            dropped += losers
            lost = set(losers)
            living = [trial for trial in living if trial not in lost]
        yield from self._reach(living, self._full)
        return [trial for trial in living if trial.status == COMPLETE], dropped

    def _second_chance(self, dropped: list[Trial], finishers: list[Trial]) -> Iterator[None]:
        """The guard's veto: a dropped trial goes on for as long as it could catch the rival."""
        rival = self._searcher.rival(finishers)
        if self._guard is None or rival is None:
            return
        cutoffs = self._cutoffs = self._guard.cutoffs(rival.curve[-1], {})
        hopeful = [t for t in dropped if t.status != FAILED and cutoffs.missed(t.curve) is None]
        yield from self._reach(hopeful, self._full)
        self._cutoffs = _NO_FLOORS
        self._learn(dropped)

    def _reach(self, trials: list[Trial], rung: int) -> Iterator[None]:
        if sum(self._roster.send(trial, rung) for trial in trials):
            yield

    def _learn(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            if self._guard and trial.status != FAILED:
                self._guard.learn(trial.curve, finished=trial.status == COMPLETE)
