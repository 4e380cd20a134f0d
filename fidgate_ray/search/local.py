"""Hill climbing and genetic search. Both propose a batch, then wait for all of it to end.

Only finished trials steer them, so a partial score is never set against a full one.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from fidgate_ray.records.searcher import Searcher, final_score
from fidgate_ray.records.trial import COMPLETE, Point, Trial
from fidgate_ray.search.space import Space

DEFAULT_BATCH = 27
_ATTEMPTS_A_POINT = 10


class _Batched(Searcher):
    def __init__(self, space: Space, random: Iterator[Point], seed: int, batch: int | None) -> None:
        self._space = space
        self._random = random
        self._rng = np.random.default_rng([seed, 1])
        self._batch = batch or DEFAULT_BATCH
        self._visited: set[Point] = set()
        self._queue: deque[Point] = deque()
        self._awaited: set[int] = set()
        self._finishers: list[Trial] = []  # Since the last batch was planned.

    def ask(self, trial_id: int, known: Point | None) -> Point | None:
        if not self._queue and not self._awaited:
            finishers, self._finishers = self._finishers, []
            self._queue.extend(self._plan(finishers) or self._fresh_random())
        if not self._queue:
            return None
        self._awaited.add(trial_id)
        return self._queue.popleft()

    def tell(self, trial: Trial) -> None:
        self._visited.add(self._space.key(trial.point))
        self._awaited.discard(trial.id)
        if trial.status == COMPLETE:
            self._finishers.append(trial)

    def _plan(self, finishers: list[Trial]) -> list[Point]:
        """The next batch, or nothing to ask for a random one."""
        raise NotImplementedError

    def _unvisited(self, candidates: Iterator[Point]) -> list[Point]:
        batch: list[Point] = []
        for point in candidates:
            if point not in self._visited:
                self._visited.add(point)
                batch.append(point)
            if len(batch) == self._batch:
                break
        return batch

    def _fresh_random(self) -> list[Point]:
        points = zip(self._random, range(len(self._visited) + self._batch), strict=False)
        return self._unvisited(point for point, _ in points)

    def _bred(self, make: Callable[[], Point]) -> list[Point]:
        return self._unvisited(make() for _ in range(self._batch * _ATTEMPTS_A_POINT))

    def _mutated(self, point: Point, scale: float, *, at_least_one: bool) -> Point:
        """Moves about one axis, and sometimes several."""
        entries = list(point)
        active = [index for index in self._space.free if entries[index] is not None]
        moves = self._rng.random(len(active)) * len(active) < 1
        if at_least_one and active:
            moves[self._rng.integers(len(active))] = True
        for index in np.compress(moves, active).tolist():
            entries[index] = self._space.free[index].nudge(entries[index], self._rng, scale)
        return self._space.mended(entries, self._rng)


class HillClimbing(_Batched):
    """Moves to the best neighbour, looks closer when none is better, and then restarts."""

    _SCALES = (0.2, 0.07, 0.02)
    _incumbent: Trial | None = None
    _misses = 0

    def rival(self, finishers: list[Trial]) -> Trial | None:
        # Not the run's leader: after a restart, the climb begins far below it.
        return super().rival([*([self._incumbent] if self._incumbent else []), *finishers])

    def _plan(self, finishers: list[Trial]) -> list[Point]:
        best = self.rival(finishers)
        self._misses = self._misses + 1 if best is self._incumbent else max(0, self._misses - 1)
        self._incumbent = best
        if best and self._misses < len(self._SCALES):
            centre, scale = self._space.key(best.point), self._SCALES[self._misses]
            if batch := self._bred(lambda: self._mutated(centre, scale, at_least_one=True)):
                return batch
        self._incumbent, self._misses = None, 0
        return []


class Genetic(_Batched):
    """Breeds from the best finishers so far, by uniform crossover and mutation."""

    _PARENTS = 8
    _SCALE = 0.1
    _parents: tuple[Trial, ...] = ()
    _has_population = False

    def rival(self, finishers: list[Trial]) -> Trial | None:
        # A child matters if it would join the better half of the parents.
        best = self._fittest([*self._finishers, *finishers])[: self._PARENTS // 2]
        return best[-1] if best else None

    def _fittest(self, finishers: list[Trial]) -> tuple[Trial, ...]:
        ranked = sorted([*self._parents, *finishers], key=final_score, reverse=True)
        return tuple(ranked[: self._PARENTS])

    def _plan(self, finishers: list[Trial]) -> list[Point]:
        self._parents = self._fittest(finishers)
        if not self._has_population or len(self._parents) < 2:
            self._has_population = True
            return []
        return self._bred(self._child)

    def _child(self) -> Point:
        # The parents are in order, so the lower of two positions wins a tournament.
        positions = self._rng.integers(len(self._parents), size=(2, 2)).min(axis=1)
        mother, father = (self._space.key(self._parents[i].point) for i in positions)
        genes = [m if self._rng.random() < 0.5 else f for m, f in zip(mother, father, strict=True)]
        return self._mutated(self._space.mended(genes, self._rng), self._SCALE, at_least_one=False)
