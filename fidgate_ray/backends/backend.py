"""What the driver asks of whoever evaluates."""

from collections.abc import Iterable

from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.trial import Trial

SLICE_S = 0.2
"""Workers report at least this often between evaluations, which bounds the work a crash loses."""


class Backend:
    workers = 0  # How many are ready to evaluate.
    deaths = 0

    def wanted(self) -> int:
        """How many more trials it can use now."""
        raise NotImplementedError

    def exchange(self, trials: list[Trial], cutoffs: Cutoffs) -> Iterable[Trial]:
        """Take on `trials`, work for a short while, and return each trial that changed."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
