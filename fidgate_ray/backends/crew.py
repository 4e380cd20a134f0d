"""The actors of one study: hiring them, and letting them go."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from fidgate_ray.backends.staffing import Staffing
from fidgate_ray.backends.worker import Briefing, Worker
from fidgate_ray.records.errors import ClusterError, ObjectiveError
from fidgate_ray.records.trial import Trial

_REVIEW_EVERY_S = 1.0
_TURN_S = 30.0
_FALSE_STARTS = 10
_RemoteWorker = ray.remote(Worker)


@dataclass(eq=False)
class Call:
    reply: Any
    trials: list[Trial]
    slice_s: float


@dataclass(eq=False)
class Hand:
    """The driver's view of one actor, which runs its calls in order."""

    actor: Any
    node: str = ""
    calls: deque[Call] = field(default_factory=deque)
    under_way: Trial | None = None
    since: float = 0.0  # When the first of `calls` began, at the latest.
    hired: float = 0.0
    leaving: bool = False

    @property
    def is_idle(self) -> bool:
        return not self.calls and self.under_way is None


class Crew:
    def __init__(self, staffing: Staffing, briefing: Briefing, demand: Callable[[], int]) -> None:
        self.ready: list[Hand] = []
        self.starting: dict[Any, Hand] = {}  # By the reply to `prepare`.
        self._staffing, self._briefing, self._demand = staffing, briefing, demand
        self._next_review = 0.0
        self._false_starts = 0

    def review(self) -> None:
        """Match the number of actors to the quota. One that must go finishes its trial first."""
        for hand in [hand for hand in self.ready if hand.leaving and hand.is_idle]:
            self.dismiss(hand)
        now = time.monotonic()
        if now < self._next_review:
            return
        self._next_review = now + _REVIEW_EVERY_S
        share, extra, crowded = self._staffing.quota(self._demand())
        for place, hand in enumerate(sorted(self.ready, key=lambda hand: hand.is_idle)):
            hand.leaving = place >= share or (crowded and now - hand.hired > _TURN_S)
        wanted = share + extra * (len(self.ready) == share) - len(self.ready)
        while len(self.starting) > max(0, wanted):
            ray.kill(self.starting.popitem()[1].actor)
        while len(self.starting) < wanted:
            actor = _RemoteWorker.options(**self._staffing.actor_options()).remote()
            self.starting[actor.prepare.remote(self._briefing)] = Hand(actor)

    def welcome(self, reply: Any) -> None:
        hand = self.starting.pop(reply)
        try:
            hand.node, hand.hired = ray.get(reply), time.monotonic()
        except RayError as error:
            self.dismiss(hand)
            self._false_starts += 1
            if isinstance(error, RayTaskError) and not isinstance(error.cause, RayError):
                raise ObjectiveError(
                    f"A worker could not load the objective or its data: {error.cause!r}. Every "
                    "node needs the modules that they import; `fidgate submit` sends them."
                ) from error
            if self._false_starts >= _FALSE_STARTS + len(self.starting) and not self.ready:
                raise ClusterError(
                    f"Workers keep dying as they start. Ray says: {error}\nEvery node needs "
                    "fidgate_ray installed, and enough memory for the objective and its data."
                ) from error
        else:
            self._false_starts = 0
            self.ready.append(hand)

    def dismiss(self, hand: Hand) -> None:
        ray.kill(hand.actor)
        if hand in self.ready:
            self.ready.remove(hand)
        self._next_review = 0.0

    def disband(self) -> None:
        if ray.is_initialized():
            for hand in [*self.ready, *self.starting.values()]:
                ray.kill(hand.actor)
        self.ready, self.starting = [], {}
