"""Where a running search stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from fidgate_ray.records.trial import ENDED

State = Literal["running", "finished", "calibrated", "out_of_time", "interrupted", "failed"]
Phase = Literal["starting", "waiting for workers", "calibrating", "searching", "done"]


@dataclass(frozen=True)
class Progress:
    phase: Phase
    counts: Mapping[str, int]
    total: int | None  # None if only the clock, or the calibration's verdict, ends the run.
    best_score: float | None
    seconds_left: float | None

    @property
    def done(self) -> int:
        return sum(self.counts.get(status, 0) for status in ENDED)
