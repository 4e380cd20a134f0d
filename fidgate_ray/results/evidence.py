"""How far a result can be trusted, worked out from its stored scores."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from fidgate_ray.policies.finishers import FEWEST, KEPT, Finishers
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import Settings
from fidgate_ray.records.trial import COMPLETE, PRUNED, SIGNS
from fidgate_ray.stats.ranks import ranks
from fidgate_ray.stats.rho import Matrix
from fidgate_ray.stats.signal import Signal, fold_signal
from fidgate_ray.store.snapshot import Snapshot

_LARGEST_SAMPLE = 2000
_FEWEST_FOR_SIGNAL = 8
_TOP_K = 3
_TAIL_FREEDOM = 20


@dataclass(frozen=True)
class Survival:
    """How the sample's best fared at each rung, had only its top `kept` gone on."""

    top_k: int
    kept: int
    best_rank: list[float]
    hit_rate: list[float]


@dataclass(frozen=True)
class Evidence:
    survival: Survival | None = None
    signal: Signal | None = None
    chance_best_pruned: float | None = 0.0


def sample_of(gate: Gate) -> str:
    """Selects the calibration's finishers."""
    return f"status = '{COMPLETE}' AND id < {gate.examined} LIMIT {_LARGEST_SAMPLE}"


def gather(snapshot: Snapshot, ladder: Ladder, gate: Gate, settings: Settings) -> Evidence:
    ((count,),) = snapshot.select("count(*)")
    # A random search that pruned nothing is a fair sample, too.
    is_fair = not gate.pruning_rungs and not settings.is_steered
    sample = sample_of(replace(gate, examined=count) if is_fair else gate)
    folds = None
    if ladder.kind == "folds":
        folds = SIGNS[snapshot.facts["study"]["mode"]] * snapshot.matrix("returned", sample)
    curves = snapshot.matrix("curve", sample_of(gate))
    chance = _chance_best_pruned(snapshot, ladder, gate, count, settings)
    return replace(of_sample(curves, folds, settings.eta), chance_best_pruned=chance)


def of_sample(curves: Matrix, folds: Matrix | None, eta: float) -> Evidence:
    survival = signal = None
    if len(curves) >= _TOP_K:
        kept = max(1, int(len(curves) / eta))
        best = np.argsort(-curves[:, -1], kind="stable")[: min(_TOP_K, kept)]
        # Ties with the cutoff go on, and a rung with no score stops no one.
        places = ranks(-np.nan_to_num(curves), ties="min")[best]
        survival = Survival(
            len(best), kept, places[0].tolist(), (places <= kept).mean(axis=0).tolist()
        )
    if (
        folds is not None
        and len(folds) >= _FEWEST_FOR_SIGNAL
        and folds.shape[1] > 1
        and np.ptp(folds, axis=0).any()
    ):
        signal = fold_signal(folds[:_LARGEST_SAMPLE])
    return Evidence(survival, signal)


def _chance_best_pruned(
    snapshot: Snapshot, ladder: Ladder, gate: Gate, count: int, settings: Settings
) -> float | None:
    """That a would-be winner, like the best finishers, scores no more at some rung
    than a trial that was pruned there."""
    best_at_each_rung = f"SELECT id, max(score) FROM trials WHERE status = '{PRUNED}' GROUP BY rung"
    closest = f"id IN (SELECT id FROM ({best_at_each_rung}))"
    pruned = list(snapshot.trials(closest))
    if not pruned:
        return 0.0
    best = snapshot.matrix("curve", f"status = '{COMPLETE}' ORDER BY score DESC, id LIMIT {KEPT}")
    finishers = Finishers(ladder, steered=settings.is_steered)
    for curve in [*snapshot.matrix("curve", sample_of(gate)).tolist(), *best.tolist()]:
        finishers.add(curve)
    if finishers.distinct < FEWEST:
        return None
    intercept, slope, spread = finishers.forecast(count)
    last = [len(trial.curve) - 1 for trial in pruned]
    standing = finishers.standing(snapshot.matrix("curve", closest))[range(len(last)), last]
    with np.errstate(all="ignore"):
        excess = (standing - (intercept + slope * best[0, -1])[last]) / np.maximum(
            spread[last], 1e-300
        )
    hazards = np.sort(np.nan_to_num(stdtr(_TAIL_FREEDOM, excess)))[::-1]
    # Looks at neighbouring rungs mostly agree, so each further one adds less.
    return max(1e-4, float(1 - np.prod(1 - hazards / np.arange(1, len(hazards) + 1))))
