"""Measures the gate on recorded results, and replays each policy over them."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fidgate_ray.faces.audit.recorded import Hints, Recorded
from fidgate_ray.faces.audit.sources import read_recorded
from fidgate_ray.faces.replay import KINDS, curves_of, replay
from fidgate_ray.policies.calibration import judge
from fidgate_ray.records.errors import UsageError, one_of, whole_number
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.settings import MIN_CALIBRATION, Settings
from fidgate_ray.records.trial import SIGNS
from fidgate_ray.results.audit import Audit, Outcome
from fidgate_ray.stats.rho import Matrix

POLICIES = ("guarded", "gated", "asha", "halving", "hyperband")
_MOST_CELLS_A_REPLAY = 50_000


def audit(
    source: str | os.PathLike[str],
    *,
    mode: str | None = None,
    kind: str | None = None,
    metric: str | None = None,
    id_column: str | None = None,
    rung_column: str | None = None,
    shuffles: int = 20,
    threshold: float | None = None,
    eta: float | None = None,
    risk: float | None = None,
    seed: int = 0,
) -> Audit:
    """Would early stopping have been safe on these results, and what would it have saved?"""
    options: dict[str, Any] = {"threshold": threshold, "eta": eta, "risk": risk}
    settings = Settings.checked(options | {"seed": seed})
    whole_number("shuffles", shuffles, 1, 10_000)
    recorded = read_recorded(os.fspath(source), Hints(metric, id_column, rung_column))
    mode, kind = _stated(recorded, mode and mode.lower(), kind and kind.lower())
    rows = _usable_rows(recorded)
    table = recorded.scores[rows]
    curves = curves_of(SIGNS[mode] * table, kind)
    options |= {"kind": kind, "mode": mode, "costs": _costs(recorded, kind), "shuffle": False}
    size = min(len(table), max(500, _MOST_CELLS_A_REPLAY // table.shape[1]))
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(len(table))[:size] for _ in range(shuffles)]
    example = replay(table[orders[0]], **options)
    gate = judge(
        curves, len(table), len(table), example.ladder, replace(settings, calibration=len(table))
    )
    assert isinstance(gate, Gate)
    stopped = int(recorded.stopped.sum())
    return Audit(
        gate=gate,
        curves=curves,
        folds=SIGNS[mode] * table if kind == "folds" else None,
        outcomes={
            policy: _outcome(table, curves[:, -1], orders, options | {"policy": policy})
            for policy in POLICIES
        },
        shuffles=shuffles,
        failed=len(recorded.scores) - len(table) - stopped,
        stopped=stopped,
        levels=recorded.levels,
        is_cv_results=recorded.is_cv_results,
        notes=recorded.notes,
        example=example,
        example_parameters=recorded.parameters.iloc[rows[orders[0]]].reset_index(drop=True),
    )


def _stated(recorded: Recorded, mode: str | None, kind: str | None) -> tuple[str, str]:
    if mode and recorded.mode and one_of("mode", mode, SIGNS) != recorded.mode:
        raise UsageError(f"These results say that mode is {recorded.mode}. Leave --mode out.")
    mode, kind = mode or recorded.mode, kind or recorded.kind
    missing = []
    if not mode:
        missing.append("whether higher or lower is better (give --mode max or --mode min)")
    if not kind:
        missing.append("whether its scores are folds or epochs (give --kind folds or --kind curve)")
    if missing:
        raise UsageError(f"The file does not say {', nor '.join(missing)}.")
    return one_of("mode", mode, SIGNS), one_of("kind", kind, KINDS)


def _usable_rows(recorded: Recorded) -> Any:
    """The complete rows, in an order that does not depend on the file's."""
    total, rungs = recorded.scores.shape
    if empty := np.flatnonzero(np.isnan(recorded.scores).all(axis=0)).tolist():
        raise UsageError(
            f"No configuration has a score at rung {empty[0] + 1} of {rungs}. Fill that column, "
            "or remove it."
        )
    rows = np.flatnonzero(recorded.complete)
    if len(rows) < MIN_CALIBRATION or rungs < 2:
        raise UsageError(
            f"Only {len(rows)} of {total} configurations have a score at all {rungs} rungs. "
            f"An audit needs at least {MIN_CALIBRATION}, and two rungs. Record a sample with no "
            "early stopping."
        )
    return rows[np.lexsort(recorded.scores[rows].T)]


def _costs(recorded: Recorded, kind: str) -> list[float] | None:
    """Epochs that were recorded at uneven intervals cost what lies between them."""
    levels = recorded.levels or []
    if (
        kind == "folds"
        or not levels
        or not all(isinstance(n, int | float) and n > 0 for n in levels)
    ):
        return recorded.costs
    return levels if kind == "fidelities" else list(np.diff(levels, prepend=0).tolist())


def _outcome(table: Matrix, finals: Matrix, orders: list[Any], options: dict[str, Any]) -> Outcome:
    regrets, costs = [], []
    for order in orders:
        result = replay(table[order], **options)
        regrets.append(finals[order].max() - finals[order[result.best_config["row"]]])
        costs.append(result.spent / result.full_cost)
    found = np.isclose(regrets, 0, rtol=0, atol=1e-12 * abs(finals.max()))
    return Outcome(float(found.mean()), float(np.mean(regrets)), float(np.mean(costs)))
