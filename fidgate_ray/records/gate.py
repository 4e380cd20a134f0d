"""The calibration's verdict."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from fidgate_ray.records.ladder import Ladder

Verdict = Literal["open", "closed", "flat", "too_few", "off", "pending"]
_MEASURES = ("rho", "low", "high")


@dataclass(frozen=True)
class Gate:
    """Which rungs rank configurations as the full evaluation does. Lists hold one entry a rung."""

    verdict: Verdict
    rung: int  # The first rung that passed; the full rung if none below it did.
    rho: list[float]  # NaN where undefined or not measured.
    low: list[float]
    high: list[float]
    passed: list[bool]
    threshold: float
    multiplier: float  # The cost of reaching `rung`, in units of rung 1.
    examined: int = 0  # Trials with a lower id are the calibration.
    size: int = 0  # How many of them finished.

    @classmethod
    def off(cls, ladder: Ladder, threshold: float, *, prune: bool) -> "Gate":
        """No calibration: either every rung may prune, or none."""
        unknown = [math.nan] * ladder.rungs
        rung = 1 if prune else ladder.rungs
        passed = [prune] * ladder.rungs
        multiplier = ladder.cost_to(rung) / ladder.cost_to(1)
        return cls("off", rung, unknown, unknown, unknown, passed, threshold, multiplier)

    @property
    def pruning_rungs(self) -> list[int]:
        return [rung for rung in range(self.rung, len(self.passed)) if self.passed[rung - 1]]

    def __str__(self) -> str:
        rows = zip(self.rho, self.low, self.high, self.passed, strict=True)
        lines = [
            f"rung {rung}: rho {rho:.2f} ({low:.2f} to {high:.2f}){', passes' * passed}"
            for rung, (rho, low, high, passed) in enumerate(rows, start=1)
        ]
        verdict = (
            f"The gate is {self.verdict.replace('_', ' ')}, on {self.size} configurations: each "
            f"trial runs to rung {self.rung}, at {self.multiplier:.3g} times the cost of rung 1."
        )
        return "\n".join([verdict, *lines])

    def scheduler(self, *, reduction_factor: float = 3, **arguments: Any) -> Any:
        """A stock `ASHAScheduler`, unguarded, that decides only at rungs which passed."""
        from ray.tune.schedulers import ASHAScheduler

        full = len(self.passed)

        def is_safe(milestone: float) -> bool:
            return milestone >= full or (
                self.passed[math.ceil(milestone) - 1] and is_safe(milestone * reduction_factor)
            )

        return ASHAScheduler(
            max_t=full,
            grace_period=next(filter(is_safe, range(self.rung, full + 1))),
            reduction_factor=reduction_factor,
            **arguments,
        )

    def to_dict(self) -> dict[str, Any]:
        """For JSON, which has null and no NaN."""
        facts = vars(self) | {"passed": list(self.passed)}
        for name in _MEASURES:
            facts[name] = [None if math.isnan(value) else value for value in facts[name]]
        return facts

    @classmethod
    def from_dict(cls, facts: dict[str, Any]) -> "Gate":
        measures: dict[str, Any] = {
            name: [math.nan if value is None else value for value in facts[name]]
            for name in _MEASURES
        }
        return cls(**(facts | measures))
