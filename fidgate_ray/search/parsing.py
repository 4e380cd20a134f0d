"""Reads a user's space into a template and its axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from ray.tune.search.sample import Categorical, Domain, Function

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.labels import PLAIN
from fidgate_ray.records.template import Constant, Fields, Node, Pick, Series, Slot
from fidgate_ray.search.axes import (
    Axis,
    ChoiceAxis,
    DerivedAxis,
    NumberAxis,
    from_range,
    from_scipy,
    from_tune,
)


def parse(space: Any) -> tuple[Node, list[Axis]]:
    if not isinstance(space, Mapping | Categorical):
        raise UsageError(
            f"space must be a dict such as {{'depth': tune.randint(1, 9)}}; got {space!r:.80}."
        )
    axes: list[Axis] = []
    return _node(space, "", axes, literal=False), axes


def _node(value: Any, name: str, axes: list[Axis], *, literal: bool) -> Node:
    """Inside an option (`literal`) a list is a value, as in [[64, 64], [128]], not a choice."""
    if isinstance(value, Mapping) and set(value) == {"grid_search"}:
        return _pick(value["grid_search"], name, axes, is_grid=True)
    if isinstance(value, Categorical):
        return _pick(value.categories, name, axes, is_grid=value.is_grid())
    if isinstance(value, Function):
        axes.append(DerivedAxis(name, value.func, value.pass_config))
        return Slot(len(axes) - 1)
    if _is_distribution(value) or (isinstance(value, range) and not literal):
        axes.append(_number_axis(value, name))
        return Slot(len(axes) - 1)
    if type(value) is dict or (isinstance(value, Mapping) and not literal):
        fields = [
            (key, _node(item, f"{name}/{key}" if name else str(key), axes, literal=literal))
            for key, item in value.items()
        ]
        return Fields(tuple(fields))
    if type(value) is tuple or (type(value) is list and literal):
        items = [_node(item, f"{name}/{i}", axes, literal=True) for i, item in enumerate(value)]
        return Series(tuple(items), type(value) is tuple)
    if literal:
        return Constant(
            value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
        )
    if isinstance(value, set):
        raise UsageError(f"{name} is a set, which has no order to seed. Make it a list.")
    if isinstance(value, list) or (isinstance(value, np.ndarray | pd.Index) and value.ndim == 1):
        if any(_is_distribution(item) for item in value):
            raise UsageError(
                f"{name} is a list of distributions. Write a tuple to draw from each of them, "
                "or tune.choice([...]) to draw from one."
            )
        return _pick(value, name, axes, is_grid=False)
    return Constant(value)


def _is_distribution(value: Any) -> bool:
    return isinstance(value, Domain) or hasattr(value, "rvs") or hasattr(value, "icdf")


def _pick(given: Any, name: str, axes: list[Axis], *, is_grid: bool) -> Pick:
    # A value that is listed twice is still one configuration.
    distinct = {
        (type(option), option) if type(option) in PLAIN else position: option
        for position, option in enumerate(given.tolist() if hasattr(given, "tolist") else given)
    }
    options = list(distinct.values())
    if not options:
        raise UsageError(f"{name} has nothing to choose from. For an empty list, write [[]].")
    axes.append(ChoiceAxis(name or "option", options, is_grid))
    axis = len(axes) - 1
    nodes = [_node(option, f"{name}#{i}", axes, literal=True) for i, option in enumerate(options)]
    return Pick(axis, tuple(nodes))


def _number_axis(value: Any, name: str) -> NumberAxis:
    try:
        if isinstance(value, range):
            axis = from_range(name, value)
        else:
            axis = from_tune(name, value) if isinstance(value, Domain) else from_scipy(name, value)
        if getattr(value, "lower", 0) > getattr(value, "upper", 0):
            raise ValueError("its lower bound is above its upper bound")
        if not np.isfinite(axis.draw(np.random.default_rng(0), 2)).all():
            raise ValueError("it gives values that are not finite")
    except (ValueError, TypeError, AssertionError, OverflowError) as error:
        raise UsageError(f"Cannot draw from {name}: {error}. Check its bounds.") from error
    return axis
