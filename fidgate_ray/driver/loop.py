"""The one loop behind every run and replay: take trials, have them evaluated, save."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from fidgate_ray.backends.backend import Backend
from fidgate_ray.driver.resume import Request
from fidgate_ray.policies.plan import Plan
from fidgate_ray.records.errors import ObjectiveError, StoreError
from fidgate_ray.records.progress import Phase, Progress, State
from fidgate_ray.records.settings import MAX_SAMPLES
from fidgate_ray.records.trial import COMPLETE, ENDED, FAILED, Trial
from fidgate_ray.store.writer import Store

SAVE_EVERY_S = 0.25
# A run stops if this many of its first trials all fail: fewer once workers are dying of them.
_HOPELESS_FAILURES = 50
_HOPELESS_CRASHES = 5
_MANY_DEATHS = 10

Watcher = Callable[[Progress], None]


class Terminated(KeyboardInterrupt):
    """SIGTERM, which is how Ray Jobs and most schedulers stop a program."""


class Loop:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        request: Request,
        sign: float,
        earlier_seconds: float,
        watch: Watcher | None,
    ) -> None:
        self._plan, self._roster, self._store = plan, plan.roster, store
        self._request, self._sign, self._watch = request, sign, watch
        self._earlier_seconds = earlier_seconds
        self._backend = Backend()
        self._started = time.monotonic()
        self._deadline = math.inf
        self._failed_ids = {t.id for t in self._roster.known.values() if t.status == FAILED}
        self._first_done: tuple[float, int] | None = None  # When the search began, for its pace.

    def run(self, start_backend: Callable[[], Backend]) -> None:
        """Whatever ends the run, the work that was done is saved and the workers are let go."""
        try:
            state = self._work(start_backend)
        except BaseException:
            with suppress(StoreError):
                self._save("interrupted", "done")
            raise
        self._save(state, "done")
        if state == "failed" and (first := self._roster.first_failure):
            tried = self._roster.counts[FAILED]
            raise self._error(first, f"Every configuration failed ({tried} were tried). The first")

    def _work(self, start_backend: Callable[[], Backend]) -> State:
        plan, roster = self._plan, self._roster
        if plan.has_work():
            self._save("running", "starting")
            with closing(start_backend()) as backend, _sigterm_raises():
                self._backend, self._started = backend, time.monotonic()
                self._deadline = self._started + (self._request.time_budget_s or math.inf)
                if state := self._exchange_until_done():
                    return state
        if roster.counts[FAILED] and not roster.counts[COMPLETE]:
            return "failed"
        return "finished" if plan.searches else "calibrated"

    def _exchange_until_done(self) -> State | None:
        plan, roster, backend = self._plan, self._roster, self._backend
        next_save = self._started + SAVE_EVERY_S
        while roster.away or plan.has_work():
            now = time.monotonic()
            if now >= self._deadline:
                return "out_of_time"
            if now >= next_save:
                self._save("running", self._phase())
                next_save = time.monotonic() + SAVE_EVERY_S
            for trial in backend.exchange(plan.take(backend.wanted()), plan.cutoffs()):
                plan.observe(trial)
                if trial.status == FAILED:
                    self._note_failure(trial)
            if roster.leader is None and self._is_hopeless():
                return "failed"
        return None

    def _note_failure(self, trial: Trial) -> None:
        if self._request.fail_fast and trial.trace:
            raise self._error(trial, "A configuration failed")
        if self._roster.leader is None:
            self._failed_ids.add(trial.id)

    def _error(self, trial: Trial, why: str) -> ObjectiveError:
        error = ObjectiveError(f"{why}: {trial.reason}\n{trial.trace}".rstrip())
        if trial.trace or not self._backend.deaths:
            error.trial = trial
        return error

    def _is_hopeless(self) -> bool:
        # Failures come back sooner than successes, so only an unbroken run from the start counts.
        crashing = self._backend.deaths >= _MANY_DEATHS
        return self._failed_ids.issuperset(
            range(_HOPELESS_CRASHES if crashing else _HOPELESS_FAILURES)
        )

    def _phase(self) -> Phase:
        if not self._backend.workers:
            return "waiting for workers"
        return "searching" if self._plan.gate else "calibrating"

    def _save(self, state: State, phase: Phase) -> None:
        roster, gate = self._roster, self._plan.gate
        if state != "running":
            # An interruption can come between a score and the news of it.
            roster.changed |= roster.away
        seconds = self._earlier_seconds + time.monotonic() - self._started
        facts: dict[str, Any] = {"progress": {"state": state, "phase": phase, "seconds": seconds}}
        if gate:
            facts["gate"] = gate.to_dict()
        self._store.save(facts, roster.changed.values())
        roster.changed = {}
        if self._watch:
            self._watch(self._progress(phase))

    def _progress(self, phase: Phase) -> Progress:
        roster, now = self._roster, time.monotonic()
        total = roster.budget if self._plan.searches and roster.budget < MAX_SAMPLES else None
        done = sum(roster.counts[status] for status in ENDED)
        left = self._deadline - now
        if phase == "searching":
            since, done_then = self._first_done = self._first_done or (now, done)
            if total and done > done_then:
                left = min(left, (total - done) * (now - since) / (done - done_then))
        best = self._sign * roster.leader.curve[-1] if roster.leader else None
        seconds_left = max(0.0, left) if left < math.inf else None
        return Progress(phase, dict(roster.counts), total, best, seconds_left)


@contextmanager
def _sigterm_raises() -> Iterator[None]:
    """Entered after Ray has started, because `ray.init` replaces the handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def terminate(*_: object) -> None:
        raise Terminated

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
