"""A block of seeded draws, measured all at once. It returns sums, so memory does not grow."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fidgate_ray.objectives.synthetic import Regime
from fidgate_ray.stats.halving import race_rungs, survivors
from fidgate_ray.stats.rho import Matrix, rho_of_ranks

TOP = (1, 5, 20)
Sums = dict[str, Matrix]
"""For each measure, its sum over the draws stacked on the sum of its squares."""


@dataclass(frozen=True)
class Case:
    """One regime under one set of rules."""

    regime: Regime
    configurations: int
    rungs: int
    eta: float
    threshold: float
    policies: tuple[str, ...] = ()  # Those to replay on each draw, through the real driver.


class Shard(NamedTuple):
    case: Case
    seed: int
    position: int
    draws: int


def measure(shards: Iterable[Shard]) -> Sums:
    return reduce(added, map(_measured, shards))


def added(first: Sums, second: Sums) -> Sums:
    return {name: first.get(name, 0) + each for name, each in second.items()}


def _measured(shard: Shard) -> Sums:
    case, draws = shard.case, shard.draws
    rng = np.random.default_rng([shard.seed, shard.position])
    curves = case.regime.draw(rng, (draws, case.configurations, case.rungs))
    measures: dict[str, Any] = {
        policy: [_replayed(table, policy, case) for table in curves] for policy in case.policies
    }
    truth, ranks = curves[..., -1].copy(), _ranks(curves)
    del curves  # Its memory is reused below. Fresh pages would cost a third of the time.
    each, best = np.arange(draws), truth.argmax(axis=1)
    places = case.configurations - ranks[each, :, best]
    winners = np.column_stack([_race(ranks, start, case.eta) for start in range(1, case.rungs + 1)])
    regrets = truth[each, best, None] - np.take_along_axis(truth, winners, axis=1)
    measures |= {
        "rho": rho_of_ranks(ranks),
        "regret": regrets,  # A column for each rung at which halving could start.
        "found": regrets == 0,
        "random": truth[each, best] - truth[:, 0],
        **{f"top_{k}": places <= k for k in TOP},
    }
    values = {name: np.asarray(measured, dtype=float) for name, measured in measures.items()}
    return {name: np.stack([v.sum(axis=0), (v * v).sum(axis=0)]) for name, v in values.items()}


def race_cost(case: Case, start: int) -> float:
    """Halving's share of a full scan's cost, which is the same in every draw."""
    living, reached, cost = np.zeros(case.configurations), 0, 0
    for rung in race_rungs(start, case.rungs, case.eta):
        cost += len(living) * (rung - reached)
        living, reached = living[survivors(living, case.eta)], rung
    return cost / (case.configurations * case.rungs)


def _ranks(curves: Matrix) -> NDArray[Any]:
    """Draws x rungs x configurations, from 0 for the worst.

    The draws have no ties, and small integers sort quickest.
    """
    draws, count, rungs = curves.shape
    ranks = np.empty((draws, rungs, count), np.min_scalar_type(-count - 1))
    ascending = np.arange(count, dtype=ranks.dtype)
    for rung in range(rungs):
        np.put_along_axis(ranks[:, rung], np.argsort(curves[..., rung]), ascending, axis=-1)
    return ranks


def _race(ranks: NDArray[Any], start: int, eta: float) -> NDArray[np.intp]:
    """Each draw's winner under synchronous halving."""
    first, *later = race_rungs(start, ranks.shape[1], eta)
    living = survivors(ranks[:, first - 1], eta)
    for rung in later:
        kept = survivors(np.take_along_axis(ranks[:, rung - 1], living, axis=1), eta)
        living = np.take_along_axis(living, kept, axis=1)
    return living[:, 0]


def _replayed(table: Matrix, policy: str, case: Case) -> list[float]:
    """Regret, whether the best was found, and cost with the calibration counted."""
    # Imported here because it loads Ray Tune, which the published tables do not need.
    from fidgate_ray.faces.replay import replay

    result = replay(
        table, kind="curve", mode="max", policy=policy, eta=case.eta, threshold=case.threshold
    )
    regret = table[:, -1].max() - result.best_score
    return [regret, regret == 0, result.spent / result.full_cost]
