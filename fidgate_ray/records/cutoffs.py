"""What a policy sends to the workers, so that a stop costs no round trip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice


def recent_from(rung: int) -> int:
    """Where the later half of a curve of this length starts."""
    return rung // 2


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """A trial whose score is below its rung's floor is stopped by `rule`."""

    floors: Mapping[int, float] = field(default_factory=dict)
    rule: str = ""
    watched: frozenset[int] | None = None
    """The rungs whose scores the policy uses, or None for all. A dial skips the others."""
    lenient: bool = False
    """Whether any score in the later half of the curve may meet the floor, so a dip is no stop."""

    def missed(self, curve: Sequence[float]) -> float | None:
        """The floor that the curve fell below at its last rung, if there is one."""
        floor = self.floors.get(len(curve))
        if floor is None or not curve[-1] < floor:
            return None
        if not self.lenient:
            return floor
        latest_first = islice(reversed(curve), len(curve) - recent_from(len(curve)))
        return None if any(score >= floor for score in latest_first) else floor


MEASURE_EVERY_RUNG = Cutoffs()
