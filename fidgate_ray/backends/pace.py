"""How much work to send at once, from how long the work has taken."""

from fidgate_ray.backends.backend import SLICE_S

_LARGEST_BATCH = 512
_SLOW_EVALUATION_S = 0.5
_MEMORY = 0.8
# Trials in flight carry cutoffs that lag. They stay a small part of those that have ended.
_ENDED_PER_BATCHED = 8


class Pace:
    def __init__(self, *, batching: bool) -> None:
        self._batching = batching
        self._seconds = self._evaluations = self._trials = 0.0
        self._ended = 0

    def record(self, seconds: float, evaluations: int, ended: int) -> None:
        if evaluations:
            self._seconds = _MEMORY * self._seconds + seconds
            self._evaluations = _MEMORY * self._evaluations + evaluations
            self._trials = _MEMORY * self._trials + ended
            self._ended += ended

    @property
    def is_quick(self) -> bool:
        """Whether a round trip for each evaluation would be felt."""
        return self._batching and self._seconds < _SLOW_EVALUATION_S * self._evaluations

    def batch(self, workers: int) -> int:
        """Trials for one call: about half a slice of work."""
        if not self.is_quick:
            return 1
        fitting = int(SLICE_S / 2 * self._trials / max(self._seconds, 1e-9))
        return max(1, min(fitting, self._ended // (_ENDED_PER_BATCHED * workers), _LARGEST_BATCH))
