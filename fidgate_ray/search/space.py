"""A search space: its size, its points, and the configurations that they stand for."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.labels import Opaque, label
from fidgate_ray.records.seeding import globals_preserved, seed_globals
from fidgate_ray.records.template import (
    Constant,
    Fields,
    Node,
    Pick,
    Series,
    Slot,
    config_seed,
    from_json,
    to_json,
)
from fidgate_ray.records.trial import Point
from fidgate_ray.search.axes import DerivedAxis, NumberAxis, Rng
from fidgate_ray.search.derived import PENDING, resolve
from fidgate_ray.search.parsing import parse

_RANDOMNESS_PROBES = 32


class Space:
    """Points leave `sample_from` entries as None until `finish` fills them in."""

    def __init__(self, given: Any) -> None:
        self.template, self.axes = parse(given)
        self.derived = {i: a for i, a in enumerate(self.axes) if isinstance(a, DerivedAxis)}
        self.free = {i: a for i, a in enumerate(self.axes) if not isinstance(a, DerivedAxis)}
        self._labelled = from_json(to_json(self.template))
        self._conditions = list(_conditions(self.template, ()))
        self.combinations = self._count(self.template)

    @cached_property
    def size(self) -> float:
        """How many different configurations there are."""
        if self.derived:
            for index, point in enumerate(self.draw(np.random.default_rng(0), _RANDOMNESS_PROBES)):
                first, second = (self.finish(point, 2 * index + turn) for turn in (0, 1))
                if label(first) != label(second):
                    return math.inf
        return self.combinations

    @property
    def draws_never_repeat(self) -> bool:
        """Whether every point has a continuous entry, so that none need be remembered."""
        conditional = {index for index, _ in self._conditions}
        return any(
            isinstance(axis, NumberAxis) and axis.values is None and not axis.step
            for index, axis in self.free.items()
            if index not in conditional
        )

    def describe(self) -> dict[str, str]:
        """A line of text for each parameter, to name what a resume changed."""
        return dict(self._describe(self._labelled, ""))

    def objects(self) -> list[Any]:
        """What a description shows only in part: objects, and `sample_from` functions."""
        return [*_objects(self.template), *(axis.function for axis in self.derived.values())]

    def draw(self, rng: Rng, count: int) -> list[Point]:
        columns = [
            self.free[index].draw(rng, count) if index in self.free else [None] * count
            for index in range(len(self.axes))
        ]
        points = list(zip(*columns, strict=True)) if columns else [()] * count
        return [self.mended(point, rng) for point in points] if self._conditions else points

    def mended(self, entries: Sequence[Any], rng: Rng) -> Point:
        """Blank the axes of options that were not picked, and draw those that are missing."""
        point = list(entries)
        for index, picks in self._conditions:
            if any(point[axis] != position for axis, position in picks):
                point[index] = None
            elif point[index] is None and index in self.free:
                point[index] = self.free[index].draw(rng, 1)[0]
        return tuple(point)

    def key(self, point: Point) -> Point:
        """The point without its derived entries, which may be unhashable."""
        if not self.derived:
            return point
        return tuple(None if i in self.derived else entry for i, entry in enumerate(point))

    def finish(self, point: Point, seed: int) -> Point:
        if not self.derived:
            return point
        entries = [PENDING if i in self.derived else entry for i, entry in enumerate(point)]
        blanked = list(self.mended(entries, np.random.default_rng(seed)))
        with globals_preserved():
            seed_globals(seed)
            return resolve(self.template, self.derived, blanked)

    def seed_of(self, point: Point, run_seed: int) -> int:
        return config_seed(self._labelled.build(label(point) if self.derived else point), run_seed)

    def every_point(self) -> Iterator[Point]:
        """Each combination of a finite space, once."""
        if not self._conditions:
            listed = [
                self.free[i].values if i in self.free else [None] for i in range(len(self.axes))
            ]
            yield from itertools.product(*listed)  # type: ignore[arg-type]
            return
        for entries in self._assignments(self.template):
            yield tuple(entries.get(index) for index in range(len(self.axes)))

    def check_listable(self, why: str) -> None:
        if endless := [axis.name for axis in self.free.values() if axis.values is None]:
            raise UsageError(
                f"{why}, but {', '.join(endless)} can take endlessly many values. "
                "List the values, or use search='random'."
            )

    def _count(self, node: Node) -> float:
        if isinstance(node, Pick):
            return sum(map(self._count, node.options))
        if isinstance(node, Slot) and node.axis in self.free:
            values = self.free[node.axis].values
            return math.inf if values is None else len(values)
        return math.prod(map(self._count, _children(node)))

    def _assignments(self, node: Node) -> Iterator[dict[int, Any]]:
        if isinstance(node, Pick):
            for position, option in enumerate(node.options):
                yield from ({node.axis: position} | rest for rest in self._assignments(option))
        elif isinstance(node, Slot) and node.axis in self.free:
            yield from ({node.axis: value} for value in self.free[node.axis].values or ())
        else:
            for parts in itertools.product(*map(self._assignments, _children(node))):
                yield {axis: entry for part in parts for axis, entry in part.items()}

    def _describe(self, node: Node, name: str) -> Iterator[tuple[str, str]]:
        if isinstance(node, Fields) and node.items:
            for key, item in node.items:
                yield from self._describe(item, f"{name}/{key}" if name else str(key))
        else:
            yield name, self._text(node)

    def _text(self, node: Node) -> str:
        match node:
            case Constant(value):
                return repr(value)
            case Slot(axis):
                return str(getattr(self.axes[axis], "description", "sample_from"))
            case Pick(_, options):
                return f"[{', '.join(map(self._text, options))}]"
            case Series(items, _):
                return f"({', '.join(map(self._text, items))})"
            case Fields(pairs):
                return "{" + ", ".join(f"{key}: {self._text(item)}" for key, item in pairs) + "}"


def _children(node: Node) -> Sequence[Node]:
    if isinstance(node, Fields):
        return [item for _, item in node.items]
    return node.items if isinstance(node, Series) else ()


def _objects(node: Node) -> Iterator[Any]:
    if isinstance(node, Constant) and isinstance(label(node.value), Opaque):
        yield node.value
    for child in node.options if isinstance(node, Pick) else _children(node):
        yield from _objects(child)


def _conditions(
    node: Node, picks: tuple[tuple[int, int], ...]
) -> Iterator[tuple[int, tuple[tuple[int, int], ...]]]:
    """Each axis that exists only under some picks, parents first."""
    if isinstance(node, Slot | Pick) and picks:
        yield node.axis, picks
    if isinstance(node, Pick):
        for position, option in enumerate(node.options):
            yield from _conditions(option, (*picks, (node.axis, position)))
    for child in _children(node):
        yield from _conditions(child, picks)
