"""What a policy sends to the workers, so that a stop costs no round trip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """A trial whose score is below its rung's floor is stopped by `rule`."""

    floors: Mapping[int, float] = field(default_factory=dict)
    rule: str = ""
    watched: frozenset[int] | None = None
    """The rungs whose scores the policy uses, or None for all. A dial skips the others."""

    def missed(self, curve: Sequence[float]) -> float | None:
        """The floor that the curve's last score fell below, if there is one."""
        floor = self.floors.get(len(curve))
        return floor if floor is not None and curve[-1] < floor else None


MEASURE_EVERY_RUNG = Cutoffs()
