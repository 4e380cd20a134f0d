"""One configuration and how far it has come."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Final, Literal

Point = tuple[Any, ...]
"""One entry for each axis of the space: a number, a choice's position, or None if inactive."""

Packed = tuple[Any, ...]
Status = Literal["running", "paused", "complete", "pruned", "failed"]
RUNNING: Final = "running"
PAUSED: Final = "paused"
COMPLETE: Final = "complete"
PRUNED: Final = "pruned"
FAILED: Final = "failed"
ENDED: Final = frozenset({COMPLETE, PRUNED, FAILED})

SIGNS: Final = {"max": 1.0, "min": -1.0}


@dataclass(slots=True, eq=False)
class Trial:
    """`values` are what the objective returned; `curve` is the score at each rung.

    The curve is negated under mode="min", so that higher is better for every policy. It is NaN
    at a rung that has no score: a fidelity that was skipped, or an undefined aggregate.
    """

    id: int
    point: Point
    seed: int = 0
    values: list[float] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)
    spent: float = 0.0
    seconds: float = 0.0
    reason: str = ""  # The rule that pruned it, or the cause of its failure.
    floor: float | None = None  # The score that it needed, if it was pruned.
    trace: str = ""
    details: list[Any] | None = None  # What the objective attached to each value.
    status: Status = RUNNING
    until: int = 0  # The rung at which a worker hands it back.

    def outcome(self) -> Packed:
        """What a worker can change in its copy, for the driver's trial to `absorb`."""
        scores = self.values, self.curve, self.details, self.spent, self.seconds
        return *scores, self.reason, self.floor, self.trace, self.status

    def absorb(self, outcome: Packed) -> None:
        self.values, self.curve, self.details, self.spent, self.seconds = outcome[:5]
        self.reason, self.floor, self.trace, self.status = outcome[5:]

    def prune(self, rule: str, floor: float) -> None:
        self.reason, self.floor, self.status = rule, floor, PRUNED

    def fail(self, reason: str, trace: str = "") -> None:
        self.reason, self.trace, self.status = reason, trace, FAILED


# Trials cross to workers in bulk, and plain tuples pickle several times quicker than objects.
packed = attrgetter(*(each.name for each in fields(Trial)))


@dataclass(frozen=True)
class Scored:
    """A score with JSON data that is stored beside it, such as other metrics."""

    score: float
    details: Any
