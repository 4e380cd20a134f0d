"""The shape of a configuration, which turns a point into a fresh dict.

A template holds no Ray Tune object, so workers can use it; its stored form holds no code.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fidgate_ray.records.labels import decode, encode
from fidgate_ray.records.trial import Point


@dataclass(frozen=True, slots=True)
class Constant:
    value: Any

    def build(self, point: Point) -> Any:
        return self.value


@dataclass(frozen=True, slots=True)
class Slot:
    """The point's own entry on an axis."""

    axis: int

    def build(self, point: Point) -> Any:
        return point[self.axis]


@dataclass(frozen=True, slots=True)
class Pick:
    """The option whose position the point gives."""

    axis: int
    options: tuple["Node", ...]

    def build(self, point: Point) -> Any:
        return self.options[point[self.axis]].build(point)


@dataclass(frozen=True, slots=True)
class Series:
    items: tuple["Node", ...]
    is_tuple: bool

    def build(self, point: Point) -> Any:
        items = [item.build(point) for item in self.items]
        return tuple(items) if self.is_tuple else items


@dataclass(frozen=True, slots=True)
class Fields:
    items: tuple[tuple[Any, "Node"], ...]

    def build(self, point: Point) -> Any:
        return {key: item.build(point) for key, item in self.items}


Node = Constant | Slot | Pick | Series | Fields


def to_json(node: Node) -> Any:
    match node:
        case Constant(value):
            return {"constant": encode(value)}
        case Slot(axis):
            return {"slot": axis}
        case Pick(axis, options):
            return {"pick": axis, "options": [to_json(option) for option in options]}
        case Series(items, is_tuple):
            return {"series": [to_json(item) for item in items], "is_tuple": is_tuple}
        case Fields(pairs):
            return {"fields": [[encode(key), to_json(item)] for key, item in pairs]}


def from_json(stored: Any) -> Node:
    match stored:
        case {"slot": axis}:
            return Slot(axis)
        case {"pick": axis, "options": options}:
            return Pick(axis, tuple(map(from_json, options)))
        case {"series": items, "is_tuple": is_tuple}:
            return Series(tuple(map(from_json, items)), is_tuple)
        case {"fields": pairs}:
            return Fields(tuple((decode(key), from_json(item)) for key, item in pairs))
    return Constant(decode(stored["constant"]))


def flatten(config: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested names joined by slashes, as Ray Tune writes them."""
    for key, value in config.items():
        if type(value) is dict and value:
            yield from flatten(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", value


def config_seed(labelled_config: Any, run_seed: int) -> int:
    """Depends on the configuration alone, so it scores the same under any policy or search."""
    return zlib.crc32(repr((run_seed, labelled_config)).encode()) >> 1
