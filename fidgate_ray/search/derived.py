"""Resolves `tune.sample_from` entries, which may read one another."""

from collections.abc import Mapping
from typing import Any

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.template import Node
from fidgate_ray.records.trial import Point
from fidgate_ray.search.axes import DerivedAxis

PENDING = object()


class _NotYet(BaseException):
    """Not an Exception, so that the user's own handlers let it through."""


class _ConfigView(dict[Any, Any]):
    """Answers both of Tune's spellings: `config["a"]` and `spec.config.a`."""

    def __getitem__(self, key: Any) -> Any:
        if key == "config" and key not in self:
            return self
        value = super().__getitem__(key)
        if value is PENDING:
            raise _NotYet
        return _ConfigView(value) if type(value) is dict else value

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __getattr__(self, key: str) -> Any:
        if key in self or key == "config":
            return self[key]
        raise AttributeError(key)


def resolve(template: Node, axes: Mapping[int, DerivedAxis], entries: list[Any]) -> Point:
    waiting = [index for index in axes if entries[index] is PENDING]
    while waiting:
        for index in waiting:
            axis = axes[index]
            arguments = [_ConfigView(template.build(tuple(entries)))] * axis.takes_config
            try:
                entries[index] = axis.function(*arguments)
            except _NotYet:
                continue
            except Exception as error:
                raise UsageError(f"sample_from for {axis.name} raised {error!r}.") from error
        still = [index for index in waiting if entries[index] is PENDING]
        if still == waiting:
            names = " and ".join(axes[index].name for index in still)
            raise UsageError(f"sample_from for {names} reads itself in a circle. Break the circle.")
        waiting = still
    return tuple(entries)
