"""The rungs of an objective, and what each costs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

Kind = Literal["folds", "steps", "fidelities"]

MAX_RUNGS = 10_000
_NOUNS = {"folds": "fold", "steps": "step", "fidelities": "fidelity level"}


@dataclass(frozen=True)
class Ladder:
    """Rungs count from 1. Without `costs`, a trial is billed the rung that it reached."""

    kind: Kind
    rungs: int
    costs: tuple[float, ...] | None = None

    @property
    def noun(self) -> str:
        return _NOUNS[self.kind]

    @property
    def pauses_freely(self) -> bool:
        """A generator that was closed has to repeat its steps; the other kinds lose nothing."""
        return self.kind != "steps"

    @property
    def full_cost(self) -> float:
        """What one configuration costs in a full scan, which calls only a dial's top fidelity."""
        if self.kind == "fidelities" and self.costs:
            return self.costs[-1]
        return self.cost_to(self.rungs)

    def cost_to(self, rung: int) -> float:
        """The cost of every evaluation up to and including `rung`."""
        return self._running_costs[rung] if self.costs else rung

    @cached_property
    def _running_costs(self) -> list[float]:
        return list(accumulate(self.costs or (), initial=0.0))
