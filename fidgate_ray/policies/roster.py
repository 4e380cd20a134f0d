"""The trials of a run: who exists, who waits for a worker, and who has changed."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence

from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.trial import COMPLETE, FAILED, PAUSED, PRUNED, RUNNING, Point, Trial

Christen = Callable[[int, Point], Trial]
"""Makes the new trial for an id and a point."""


class Roster:
    """Resuming is running again: enrolling an id gives back its stored trial, work included.

    A trial that has ended is kept only while a policy or the store still holds it.
    """

    def __init__(
        self, ladder: Ladder, budgets: Sequence[int], christen: Christen, stored: Iterable[Trial]
    ) -> None:
        self.ladder = ladder
        self.budget = budgets[-1]
        self.enrolled = 0
        self.known = {trial.id: trial for trial in stored}
        self.changed: dict[int, Trial] = {}
        self.waiting: deque[Trial] = deque()
        self.away: dict[int, Trial] = {}  # Waiting, or with a worker.
        self.counts: Counter[str] = Counter()
        self.leader: Trial | None = None
        self.first_failure: Trial | None = None
        self._budgets = budgets
        self._christen = christen
        for trial in self.known.values():
            self._count(trial)

    @property
    def room(self) -> int:
        """How many more may join a batch. No batch straddles an extension of the run."""
        return next((b - self.enrolled for b in self._budgets if b > self.enrolled), 0)

    def enrol(self, searcher: Searcher) -> Trial | None:
        if self.enrolled >= self.budget:
            return None
        trial = self.known.get(self.enrolled)
        point = searcher.ask(self.enrolled, trial.point if trial else None)
        if point is None:
            return None
        if trial:
            del self.known[trial.id]
        else:
            trial = self.changed[self.enrolled] = self._christen(self.enrolled, point)
        self.enrolled += 1
        return trial

    def unenrol(self, trials: Sequence[Trial]) -> None:
        """Put back the latest trials, for the next phase to enrol."""
        self.known.update((trial.id, trial) for trial in trials)
        self.enrolled -= len(trials)

    def send(self, trial: Trial, until: int) -> bool:
        """Have a trial evaluated up to a rung, reviving it if pruned. False if it has no need."""
        is_there = len(trial.curve) >= until and until < self.ladder.rungs
        if trial.id not in self.away:
            if is_there or trial.status in (COMPLETE, FAILED):
                return False
            if trial.status != RUNNING:
                self.counts[trial.status] -= 1
                if not self.ladder.pauses_freely:
                    trial.spent += self.ladder.cost_to(len(trial.curve))
                trial.reason, trial.floor, trial.status = "", None, RUNNING
                self.changed[trial.id] = trial
            self.away[trial.id] = trial
            self.waiting.append(trial)
        trial.until = until
        return True

    def receive(self, trial: Trial) -> bool:
        """Note a worker's progress. True once the trial has gone as far as it was sent."""
        self.changed[trial.id] = trial
        if trial.status == PAUSED and len(trial.curve) < trial.until:
            # It was sent further while the worker had it.
            trial.status = RUNNING
            self.waiting.append(trial)
        if trial.status == RUNNING:
            return False
        del self.away[trial.id]
        self._count(trial)
        return True

    def prune(self, trial: Trial, rule: str, floor: float) -> None:
        """Stop a trial that no worker has."""
        self.counts[trial.status] -= trial.status != RUNNING
        trial.prune(rule, floor)
        self.counts[PRUNED] += 1
        self.changed[trial.id] = trial

    def _count(self, trial: Trial) -> None:
        self.counts[trial.status] += trial.status != RUNNING
        if trial.status == FAILED:
            self.first_failure = self.first_failure or trial
        elif trial.status == COMPLETE and (
            self.leader is None or trial.curve[-1] > self.leader.curve[-1]
        ):
            self.leader = trial
