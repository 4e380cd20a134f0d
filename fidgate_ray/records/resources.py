"""What one trial needs, under Ray's own names."""

import math
from collections.abc import Mapping
from typing import Any

from fidgate_ray.records.errors import UsageError, number

Resources = dict[str, float]
_BUILT_IN = {
    **dict.fromkeys(("cpu", "cpus", "num_cpus"), "CPU"),
    **dict.fromkeys(("gpu", "gpus", "num_gpus"), "GPU"),
    "memory": "memory",
}


def checked_resources(given: Any) -> Resources:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(f"resources must be a dict such as {{'cpu': 2, 'gpu': 1}}; got {given!r}.")
    named = {_BUILT_IN.get(str(name).lower(), str(name)): each for name, each in given.items()}
    checked = {
        name: 0.0 if amount == 0 else number(f"resources[{name!r}]", amount, 0)
        for name, amount in named.items()
    }
    for name, amount in checked.items():
        if amount > 1 and amount % 1:
            raise UsageError(f"Above 1, Ray takes only whole amounts of {name}; got {amount:g}.")
    return checked


def fitting(needs: Resources, node: Mapping[str, float]) -> int:
    """How many workers a node can hold. One that needs no CPU is counted as needing one."""
    needs = {name: amount for name, amount in needs.items() if amount} or {"CPU": 1}
    return min(math.floor(node.get(name, 0) / amount + 1e-9) for name, amount in needs.items())
