"""Long-lived Ray actors: dealing out trials, taking in reports, and surviving deaths."""

import math
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import ActorUnavailableError, OutOfMemoryError, RayError, RayTaskError

from fidgate_ray.backends import runtime
from fidgate_ray.backends.backend import SLICE_S, Backend
from fidgate_ray.backends.crew import Call, Crew, Hand
from fidgate_ray.backends.pace import Pace
from fidgate_ray.backends.staffing import Staffing, is_alive
from fidgate_ray.backends.worker import Briefing, Order, Report
from fidgate_ray.objectives.objective import Objective
from fidgate_ray.objectives.runner import failure, next_rung
from fidgate_ray.records.collector import rare_collections
from fidgate_ray.records.cutoffs import MEASURE_EVERY_RUNG, Cutoffs
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.resources import Resources
from fidgate_ray.records.trial import RUNNING, Trial, packed

ATTEMPTS = 3
_POLL_S = 0.1
_TIMEOUT_GRACE_S = 0.5


@dataclass(frozen=True)
class PoolOptions:
    resources: Resources
    workers: int | None = None
    timeout_s: float | None = None
    batching: bool = True


def pickled(objective: Objective, data: Any) -> bytes:
    """The objective for the workers. Whatever cannot travel is refused here, before Ray starts."""
    name = "data"
    try:
        ray.cloudpickle.dumps(data, protocol=5, buffer_callback=lambda buffer: None)
        name = "The objective, or something that it or the space refers to,"
        return bytes(ray.cloudpickle.dumps(objective))
    except Exception as error:
        raise UsageError(
            f"{name} cannot be pickled for the workers: {error}. Open connections, locks and "
            "files inside the objective, or run in this process with workers=0."
        ) from error


class Pool(Backend):
    """Quick work keeps two calls with each actor, so that it never waits for the driver.

    When an actor dies, any trial of its current call may be the cause. Those suspects then run
    alone, one evaluation a call, so that only the guilty one fails.
    """

    def __init__(
        self,
        objective: Objective,
        payload: bytes,
        data: Any,
        options: PoolOptions,
        demand: Callable[[], int],
    ) -> None:
        # Read first: Ray may unpack a job's working directory afresh when a driver connects.
        paths, directory = [os.path.abspath(path) for path in sys.path], os.getcwd()
        runtime.connect()
        staffing = Staffing(options.resources, options.workers)
        briefing = Briefing(
            ray.put(payload), ray.put(data), paths, directory, staffing.threads, options.timeout_s
        )
        self._crew = Crew(staffing, briefing, demand)
        self._objective = objective
        self._timeout_s = options.timeout_s or math.inf
        self._pace = Pace(batching=options.batching)
        self._cutoffs = MEASURE_EVERY_RUNG
        self._backlog: deque[Trial] = deque()
        self._accused: deque[Trial] = deque()  # Suspects that wait for an idle actor.
        self._suspects: set[Trial] = set()
        self._strikes: Counter[tuple[int, int]] = Counter()
        self._cleanup = ExitStack()
        self._cleanup.enter_context(rare_collections())

    def wanted(self) -> int:
        places = len(self._openings())
        return max(0, places * self._pace.batch(self.workers or 1) - len(self._backlog))

    def exchange(self, trials: list[Trial], cutoffs: Cutoffs) -> Iterable[Trial]:
        self._backlog += trials
        self._cutoffs = cutoffs
        self._crew.review()
        self._deal()
        changed = self._collect()
        self.workers = len(self._crew.ready)
        return changed

    def close(self) -> None:
        with self._cleanup:
            self._crew.disband()

    def _is_pipelined(self, hand: Hand) -> bool:
        if not self._pace.is_quick or (hand.calls and not hand.calls[0].slice_s):
            return False
        return hand.under_way not in self._suspects

    def _openings(self) -> list[Hand]:
        """A hand for each call that could take new trials, the idle ones first."""
        if self._accused:
            return []
        hands = [hand for hand in self._crew.ready if not hand.leaving]
        idle = [hand for hand in hands if hand.is_idle]
        return idle + [hand for hand in hands if len(hand.calls) < 2 and self._is_pipelined(hand)]

    def _deal(self) -> None:
        for hand in self._crew.ready:
            if self._accused and hand.is_idle and not hand.leaving:
                self._call(hand, [self._accused.popleft()], 0.0)
        backlog, openings = self._backlog, self._openings()
        batch = self._pace.batch(self.workers or 1)
        for dealt, hand in enumerate(openings):
            size = min(batch, math.ceil(len(backlog) / (len(openings) - dealt)))
            if size:
                trials = [backlog.popleft() for _ in range(size)]
                self._call(hand, trials, SLICE_S * self._pace.is_quick)
        for hand in self._crew.ready:
            depth = 2 if self._is_pipelined(hand) else 1
            while hand.under_way and len(hand.calls) < depth:
                self._call(hand, [], SLICE_S * (depth > 1))

    def _call(self, hand: Hand, trials: list[Trial], slice_s: float) -> None:
        if not hand.calls:
            hand.since = time.monotonic()
        reply = hand.actor.work.remote(Order([*map(packed, trials)], self._cutoffs, slice_s))
        hand.calls.append(Call(reply, trials, slice_s))

    def _collect(self) -> Iterable[Trial]:
        crew = self._crew
        busy = {hand.calls[0].reply: hand for hand in crew.ready if hand.calls}
        replies = [*busy, *crew.starting]
        if not replies:
            time.sleep(_POLL_S)
        arrived, others = ray.wait(replies, timeout=_POLL_S)
        if arrived and len(others) > 1:
            arrived += ray.wait(others, num_returns=len(others), timeout=0)[0]
        changed: list[Trial] = []
        for reply in arrived:
            if reply in busy:
                changed += self._hear(busy.pop(reply))
            else:
                crew.welcome(reply)
        for hand in busy.values():
            allowed_s = hand.calls[0].slice_s + self._timeout_s + _TIMEOUT_GRACE_S
            is_late = time.monotonic() - hand.since > allowed_s
            if is_late and not ray.wait([hand.calls[0].reply], timeout=0)[0]:
                changed += self._lose(hand, f"it ran past timeout_s={self._timeout_s:g}", 1)
        return changed

    def _hear(self, hand: Hand) -> list[Trial]:
        try:
            report: Report = ray.get(hand.calls[0].reply)
        except RayError as error:
            return self._lose(hand, _cause(error, hand.node), ATTEMPTS)
        held = {trial.id: trial for trial in _at_stake(hand)}
        hand.calls.popleft()
        hand.since = time.monotonic()
        touched = [held.pop(trial_id) for trial_id in report.outcomes]
        for trial in touched:
            trial.absorb(report.outcomes[trial.id])
        hand.under_way = touched[-1] if touched and touched[-1].status == RUNNING else None
        ended = touched[:-1] if hand.under_way else touched
        self._suspects.difference_update(ended)
        self._backlog.extendleft(reversed(held.values()))
        self._pace.record(report.seconds, report.evaluations, len(ended))
        return touched

    def _lose(self, hand: Hand, cause: str | None, attempts: int) -> list[Trial]:
        """Retry a lost actor's trials. Returns the one that has used up its attempts, if any."""
        self._crew.dismiss(hand)
        at_stake = _at_stake(hand)
        was_alone = not hand.calls.popleft().slice_s
        innocent = [trial for call in hand.calls for trial in call.trials]
        self._backlog.extendleft(reversed(innocent))
        if cause is None:
            for trial in reversed(at_stake):
                (self._accused if trial in self._suspects else self._backlog).appendleft(trial)
            return []
        self.deaths += 1
        if was_alone:
            (trial,) = at_stake
            rung = next_rung(self._objective, trial, self._cutoffs)
            self._strikes[trial.id, rung] += 1
            if self._strikes[trial.id, rung] >= attempts:
                self._suspects.discard(trial)
                trial.fail(failure(self._objective, trial, rung, cause))
                return [trial]
        self._suspects.update(at_stake)
        self._accused += at_stake
        return []


def _at_stake(hand: Hand) -> list[Trial]:
    """The trials that the current call can touch."""
    return [*filter(None, [hand.under_way]), *hand.calls[0].trials]


def _cause(error: RayError, node: str) -> str | None:
    """Why the actor died, or None if its node went and no trial is to blame."""
    if isinstance(error, ActorUnavailableError) or not is_alive(node):
        return None
    if isinstance(error, OutOfMemoryError):
        return f"its worker ran out of memory, {ATTEMPTS} times"
    if isinstance(error, RayTaskError):
        return f"its worker raised {error.cause!r}, {ATTEMPTS} times"
    return f"its worker died (a crash, an exit or a kill), {ATTEMPTS} times"
