"""Shares the draws out, and turns their sums into means with standard errors."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

import numpy as np

from fidgate_ray.faces.regimes.shards import TOP, Case, Shard, Sums, added, measure, race_cost
from fidgate_ray.stats.rho import first_passing

_CELLS_A_SHARD = 160_000  # Small enough to stay in the processor's cache.
_WORK_A_TASK = 5_000_000  # Cells, about 0.2 s: beside that, a Ray task's own cost is small.
_WORTH_A_CLUSTER = 200_000_000  # Below this, Ray's start-up costs more than it saves.
_REPLAY_WEIGHT = 50

Task = list[Shard]


def summarise_draws(
    cases: Sequence[Case],
    draws: int,
    seed: int,
    workers: int | None,
    advance: Callable[[int], None],
) -> dict[Case, dict[str, Any]]:
    """Shards are seeded by position and added in order, so no worker count changes a digit."""
    is_small = draws * sum(map(_work_a_draw, cases)) < _WORTH_A_CLUSTER
    is_local = workers == 0 or (workers is None and is_small)
    tasks = (task for case in cases for task in _tasks(case, draws, seed))
    measured = ((task, measure(task)) for task in tasks) if is_local else _on_ray(tasks, workers)
    totals: dict[Case, Sums] = {case: {} for case in cases}
    for task, sums in measured:
        totals[task[0].case] = added(totals[task[0].case], sums)
        advance(sum(shard.draws for shard in task))
    return {case: _summary(case, sums, draws) for case, sums in totals.items()}


def _work_a_draw(case: Case) -> int:
    return case.configurations * case.rungs * (1 + _REPLAY_WEIGHT * len(case.policies))


def _tasks(case: Case, draws: int, seed: int) -> Iterator[Task]:
    size = max(1, _CELLS_A_SHARD // (case.configurations * case.rungs))
    shards = (
        Shard(case, seed, position, min(size, draws - first))
        for position, first in enumerate(range(0, draws, size))
    )
    while task := list(islice(shards, max(1, _WORK_A_TASK // (size * _work_a_draw(case))))):
        yield task


def _on_ray(tasks: Iterator[Task], workers: int | None) -> Iterator[tuple[Task, Sums]]:
    import ray

    from fidgate_ray.backends import runtime

    runtime.connect()
    remote_measure = ray.remote(measure)
    pending: deque[tuple[Task, Any]] = deque()
    most = workers or 4 * max(1, int(ray.cluster_resources().get("CPU", 1)))
    for task in tasks:
        if len(pending) >= most:
            oldest, reply = pending.popleft()
            yield oldest, ray.get(reply)
        pending.append((task, remote_measure.remote(task)))
    yield from ((task, ray.get(reply)) for task, reply in pending)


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

    rung = first_passing(mean["rho"] >= case.threshold)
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
