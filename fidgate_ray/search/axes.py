"""One dimension of a space: how to draw from it, list it and move along it."""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from ray.tune.search.sample import Domain, Integer, Quantized

from fidgate_ray.records.labels import label

_MOST_LISTED = 1_000_000
_QUANTILES = np.linspace(0, 1, 4096)
Rng = np.random.Generator


@dataclass(eq=False)
class ChoiceAxis:
    """Its entries are positions among the options."""

    name: str
    options: Sequence[Any]
    is_grid: bool = False

    @property
    def values(self) -> Sequence[int]:
        return range(len(self.options))

    def draw(self, rng: Rng, count: int) -> list[Any]:
        return list(rng.integers(len(self.options), size=count).tolist())

    def nudge(self, position: int, rng: Rng, scale: float) -> int:
        """A near number if the options are numbers; otherwise any other option."""
        count = len(self.options)
        if count == 1:
            return position
        if not self._by_size:
            return (position + int(rng.integers(1, count))) % count
        rank = self._by_size.index(position)
        return self._by_size[_other_rank(rank, rank + rng.normal(0, scale * count), count)]

    @cached_property
    def _by_size(self) -> list[int]:
        numeric = all(type(label(option)) in (int, float) for option in self.options)
        return sorted(self.values, key=self.options.__getitem__) if numeric else []


@dataclass(eq=False)
class NumberAxis:
    """Its entries are the numbers themselves."""

    name: str
    description: str
    sample: Callable[[Rng, int], Any]
    values: Sequence[Any] | None = None  # In ascending order, if they are few enough to list.
    step: float | None = None
    domain: Any = None  # The Tune domain, if a Tune searcher can take it as it is.

    def draw(self, rng: Rng, count: int) -> list[Any]:
        return list(np.atleast_1d(self.sample(rng, count)).tolist())

    def quantile_of(self, value: float) -> float:
        return float(np.interp(value, self._sorted_sample, _QUANTILES))

    def at_quantile(self, quantile: float) -> Any:
        value = float(np.interp(quantile, _QUANTILES, self._sorted_sample))
        if self.values is not None:
            above = bisect.bisect_left(self.values, value)
            return min(self.values[max(0, above - 1) : above + 1], key=lambda v: abs(v - value))
        return round(value / self.step) * self.step if self.step else value

    def nudge(self, value: Any, rng: Rng, scale: float) -> Any:
        """Moves in quantiles, so one rule serves linear, log and any other distribution."""
        shift = rng.normal(0, scale)
        moved = self.at_quantile(self.quantile_of(value) + shift)
        if moved != value or self.values is None or len(self.values) == 1:
            return moved
        rank = bisect.bisect_left(self.values, value)
        return self.values[_other_rank(rank, rank + math.copysign(1, shift), len(self.values))]

    @cached_property
    def _sorted_sample(self) -> Any:
        return np.sort(self.draw(np.random.default_rng(0), len(_QUANTILES)))


@dataclass(eq=False)
class DerivedAxis:
    """A `sample_from`: its entry is whatever the function makes of the rest of the config."""

    name: str
    function: Callable[..., Any]
    takes_config: bool


Axis = ChoiceAxis | NumberAxis | DerivedAxis


def _other_rank(rank: int, target: float, count: int) -> int:
    direction = 1 if target > rank else -1
    if not 0 <= rank + direction < count:
        direction = -direction
    return min(max(rank + direction * max(1, round(abs(target - rank))), 0), count - 1)


def from_range(name: str, values: range) -> NumberAxis:
    def sample(rng: Rng, count: int) -> Any:
        return values.start + values.step * rng.integers(len(values), size=count)

    return NumberAxis(name, repr(values), sample, values if values.step > 0 else values[::-1])


def from_tune(name: str, domain: Domain) -> NumberAxis:
    sampler, step = domain.get_sampler(), None
    if isinstance(sampler, Quantized):
        sampler, step = sampler.sampler, sampler.q
    lower, upper = getattr(domain, "lower", -math.inf), getattr(domain, "upper", math.inf)
    bounded = math.isfinite(lower) and math.isfinite(upper)
    values: Sequence[Any] | None = None
    if isinstance(domain, Integer):
        step = int(step or 1)
        # Tune includes the upper bound only when it is quantised.
        values = range(math.ceil(lower / step) * step, int(upper) + (step > 1), step)
    elif step:
        step = float(step)
        if bounded and (upper - lower) / step <= _MOST_LISTED:
            values = [k * step for k in range(round(lower / step), round(upper / step) + 1)]
    description = f"{type(domain).__name__} {sampler}({lower}, {upper})"
    description += f" {vars(sampler)}" * bool(vars(sampler)) + f" by {step}" * bool(step)

    def sample(rng: Rng, count: int) -> Any:
        return domain.sample(size=count, random_state=rng)

    return NumberAxis(name, description, sample, values, step, domain if bounded else None)


def from_scipy(name: str, distribution: Any) -> NumberAxis:
    def sample(rng: Rng, count: int) -> Any:
        if hasattr(distribution, "rvs"):
            return distribution.rvs(size=count, random_state=rng)
        return distribution.sample(count, rng=rng)

    family = getattr(distribution, "dist", distribution)
    description = repr(label(distribution))
    if family is not distribution:
        description = f"{family.name}{label(distribution.args)} {label(distribution.kwds)}"
    axis = NumberAxis(name, description, sample)
    if hasattr(family, "xk"):
        axis.values = family.xk[family.pk > 0].tolist()
        axis.description = f"{axis.values} with weights {family.pk.tolist()}"
    elif isinstance(axis.draw(np.random.default_rng(0), 2)[0], int):
        axis.step = 1
        low, high = distribution.support() if hasattr(distribution, "support") else (0, math.inf)
        if math.isfinite(high - low):
            axis.values = range(int(low), int(high) + 1)
    return axis
