"""Random and grid search: one seeded order that does not depend on how much of it is used."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.settings import MAX_SAMPLES
from fidgate_ray.records.trial import Point
from fidgate_ray.search.axes import ChoiceAxis, Rng
from fidgate_ray.search.space import Space

_CHUNK = 256
_FEWEST_FRESH = _CHUNK // 4


def seeded_points(space: Space, seed: int, *, repeats: bool) -> Iterator[Point]:
    """Draws by the space's own distributions; unless `repeats`, each combination once."""
    rng = np.random.default_rng(seed)
    chunks = _chunks(space, rng)
    if repeats or space.draws_never_repeat:
        yield from itertools.chain.from_iterable(chunks)
    seen: set[Point] = set()
    for chunk in chunks:
        fresh = [point for point in dict.fromkeys(chunk) if point not in seen]
        seen.update(fresh)
        yield from fresh
        if len(fresh) < _FEWEST_FRESH and space.combinations <= MAX_SAMPLES:
            # Drawing has become a slow way to find what is left.
            rest = [point for point in space.every_point() if point not in seen]
            yield from (rest[index] for index in rng.permutation(len(rest)))
            return
        if not fresh:
            return


def _chunks(space: Space, rng: Rng) -> Iterator[list[Point]]:
    """`grid_search` axes are dealt like cards: every cell comes up before any comes up again."""
    grid = {
        i: len(a.options) for i, a in space.free.items() if isinstance(a, ChoiceAxis) and a.is_grid
    }
    cells = (
        _dealt(list(grid.values()), rng) if 1 < math.prod(grid.values()) <= MAX_SAMPLES else None
    )
    while True:
        points = space.draw(rng, _CHUNK)
        if cells:
            for number, cell in zip(range(_CHUNK), cells, strict=False):
                entries = list(points[number])
                for axis, position in zip(grid, cell, strict=True):
                    entries[axis] = position
                points[number] = space.mended(entries, rng)
        yield points


def _dealt(shape: Sequence[int], rng: Rng) -> Iterator[list[int]]:
    while True:
        order = rng.permutation(math.prod(shape))
        for start in range(0, len(order), _CHUNK):
            yield from np.column_stack(
                np.unravel_index(order[start : start + _CHUNK], shape)
            ).tolist()


class InOrder(Searcher):
    """Gives trial i the i-th point of a fixed order. Ids may be skipped but must not go back."""

    def __init__(self, points: Iterator[Point]) -> None:
        self._points = points
        self._next_id = 0

    def ask(self, trial_id: int, known: Point | None) -> Point | None:
        if known is not None:
            return known
        skipped, self._next_id = trial_id - self._next_id, trial_id + 1
        return next(itertools.islice(self._points, skipped, None), None)
