"""Shares the draws out, and turns their sums into means with standard errors."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from fidgate_ray.faces.regimes.shards import TOP, Case, Sums, measure, race_cost
from fidgate_ray.records.errors import UsageError, number, whole_number
from fidgate_ray.records.ladder import MAX_RUNGS
from fidgate_ray.records.settings import MAX_SAMPLES, checked_options

MAX_CELLS = 100_000_000
POLICIES = ("asha", "gated", "guarded")
SWEEPS = {
    "noise": (0.5, 1, 1.5, 2, 3, 4, 6, 8),
    "bias": (0, 0.25, 0.5, 1, 1.5, 2, 3),
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "eta": (2, 3, 4, 6, 8),
}
_CELLS_A_SHARD = 160_000  # Small enough to stay in the processor's cache.
_WORTH_A_CLUSTER = 100_000_000  # Cells. Below this, Ray's start-up costs more than it saves.
_REPLAY_WEIGHT = 50

Shard = tuple[Case, int, int, int]


def checked(case: Case) -> Case:
    whole_number("configurations", case.configurations, 3, MAX_SAMPLES)
    whole_number("rungs", case.rungs, 2, MAX_RUNGS)
    checked_options({"eta": case.eta, "threshold": case.threshold})
    for name in ("noise", "bias"):
        if value := getattr(case.regime, name):
            number(name, value, 0)
    if case.configurations * case.rungs > MAX_CELLS:
        raise UsageError(
            f"A draw holds at most {MAX_CELLS:,} scores. Lower configurations or rungs."
        )
    return case


def sweep_cases(base: Case) -> dict[str, list[Case]]:
    """The base case with one thing changed at a time."""

    def changed(name: str, value: Any) -> Case:
        if hasattr(base.regime, name):
            return replace(base, regime=replace(base.regime, **{name: value}), policies=())
        return replace(base, policies=(), **{name: value})

    return {name: [changed(name, value) for value in values] for name, values in SWEEPS.items()}


def run_cases(
    cases: Sequence[Case],
    draws: int,
    seed: int,
    workers: int | None,
    advance: Callable[[int], None],
) -> dict[Case, dict[str, Any]]:
    """Shards are seeded by position and added in order, so no worker count changes a digit."""
    whole_number("draws", draws, 1)
    whole_number("seed", seed, 0)
    weights = [c.configurations * c.rungs * (1 + _REPLAY_WEIGHT * len(c.policies)) for c in cases]
    is_local = workers == 0 or (workers is None and draws * sum(weights) < _WORTH_A_CLUSTER)
    shards = (shard for case in cases for shard in _shards(checked(case), draws, seed))
    totals: dict[Case, Sums] = {}
    measured = (
        ((shard, measure(*shard)) for shard in shards) if is_local else _on_ray(shards, workers)
    )
    for (case, _, _, size), sums in measured:
        total = totals.setdefault(case, {})
        total |= {name: total.get(name, 0) + each for name, each in sums.items()}
        advance(size)
    return {case: _summary(case, sums, draws) for case, sums in totals.items()}


def _shards(case: Case, draws: int, seed: int) -> Iterator[Shard]:
    size = max(1, _CELLS_A_SHARD // (case.configurations * case.rungs))
    for shard, first in enumerate(range(0, draws, size)):
        yield case, seed, shard, min(size, draws - first)


def _on_ray(shards: Iterator[Shard], workers: int | None) -> Iterator[tuple[Shard, Sums]]:
    import ray

    from fidgate_ray.backends import runtime

    runtime.connect()
    task = ray.remote(measure)
    pending: deque[tuple[Shard, Any]] = deque()
    most = workers or 4 * max(1, int(ray.cluster_resources().get("CPU", 1)))
    for shard in shards:
        if len(pending) >= whole_number("workers", most, 1):
            oldest, reply = pending.popleft()
            yield oldest, ray.get(reply)
        pending.append((shard, task.remote(*shard)))
    yield from ((shard, ray.get(reply)) for shard, reply in pending)


def _summary(case: Case, sums: Sums, draws: int) -> dict[str, Any]:
    """Beside each mean `x` stands its standard error, `x_se`."""
    mean = {name: total / draws for name, (total, _) in sums.items()}
    error = {
        name: np.sqrt(np.maximum(0, squares / draws - mean[name] ** 2) / max(1, draws - 1))
        for name, (_, squares) in sums.items()
    }

    def figure(name: str, measure: str, index: Any = ()) -> dict[str, Any]:
        return {name: mean[measure][index].tolist(), f"{name}_se": error[measure][index].tolist()}

    def halving(start: int) -> dict[str, Any]:
        outcome = figure("regret", "regret", start - 1) | figure("found", "found", start - 1)
        return outcome | {"rung": start, "cost": race_cost(case, start)}

    rung = 1 + int(np.argmax([*(mean["rho"][:-1] >= case.threshold), True]))
    naive, random = halving(1), figure("regret", "random")
    collapse = naive["regret"] / (random["regret"] or 1)
    collapse_se = np.hypot(naive["regret_se"], collapse * random["regret_se"]) / (
        random["regret"] or 1
    )
    hits = {
        str(k): figure("rate", f"top_{k}") | {"chance": min(1, k / case.configurations)}
        for k in TOP
    }
    policies = {
        policy: figure("regret", policy, 0) | figure("found", policy, 1) | figure("cost", policy, 2)
        for policy in case.policies
    }
    return figure("rho", "rho") | {
        "top": hits,
        "naive": naive,
        "gated": halving(rung) | {"multiplier": rung},
        "random": random | {"found": 1 / case.configurations},
        "oracle": {"regret": 0.0, "found": 1.0},
        "collapse": {"ratio": collapse, "ratio_se": float(collapse_se)},
        "asynchronous": policies,
        "case": asdict(case) | {"draws": draws},
    }
