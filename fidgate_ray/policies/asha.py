"""Ray Tune's ASHA, with a running percentile in place of one over the whole rung."""

import heapq
import math
from collections.abc import Sequence
from typing import Any

from ray.tune.schedulers import ASHAScheduler
from ray.tune.schedulers.async_hyperband import _Bracket


class RungScores:
    """Keeps NumPy's linearly interpolated percentile, in logarithmic time a score.

    Scores that are not finite are left out: in the stock bracket they end all pruning.
    """

    def __init__(self, eta: float) -> None:
        self.cutoff: float | None = None
        self._quantile = (1 - 1 / eta) * 100 / 100  # Rounded as the stock percentile rounds it.
        self._lower: list[float] = []  # Negated, so that its largest score is on top.
        self._upper: list[float] = []
        self._trial_ids: set[str] = set()

    def add(self, score: float) -> None:
        if not math.isfinite(score):
            return
        lower, upper = self._lower, self._upper
        position = (len(lower) + len(upper)) * self._quantile
        heapq.heappush(upper, -heapq.heappushpop(lower, -score))
        if len(lower) <= position:
            heapq.heappush(lower, -heapq.heappop(upper))
        below, share = -lower[0], position % 1
        above = upper[0] if upper else below
        gap = above - below
        self.cutoff = below + gap * share if share < 0.5 else above - gap * (1 - share)

    def __contains__(self, trial_id: str) -> bool:
        return trial_id in self._trial_ids

    def __setitem__(self, trial_id: str, score: float) -> None:
        self._trial_ids.add(trial_id)
        self.add(score)


class _FastBracket(_Bracket):  # type: ignore[misc]
    def __init__(self, stock: _Bracket) -> None:
        self.__dict__.update(stock.__dict__)
        self._rungs = [(milestone, RungScores(stock.rf)) for milestone, _ in stock._rungs]

    def cutoff(self, recorded: RungScores) -> float | None:
        return recorded.cutoff


class FastASHA(ASHAScheduler):  # type: ignore[misc]
    """Decides as the stock scheduler does, and shows its cutoffs so that workers can carry them."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._brackets: list[Any] = [_FastBracket(bracket) for bracket in self._brackets]
        self._by_rung: dict[int, RungScores] = {
            math.ceil(milestone): scores
            for milestone, scores in self._brackets[0]._rungs
            if math.ceil(milestone) < self._max_t
        }

    @property
    def rungs(self) -> list[int]:
        return sorted(self._by_rung)

    def file(self, curve: Sequence[float]) -> None:
        """Enter a trial's scores (higher is better) at each of its rungs."""
        for rung, scores in self._by_rung.items():
            if rung <= len(curve):
                scores.add(curve[rung - 1])

    def cutoffs(self) -> dict[int, float]:
        """A trial is stopped if its score at a rung is below the cutoff there."""
        return {r: each.cutoff for r, each in self._by_rung.items() if each.cutoff is not None}
