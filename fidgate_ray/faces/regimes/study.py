"""Which cases the regime study measures, and how its findings are laid out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from fidgate_ray.faces.regimes import published
from fidgate_ray.faces.regimes.draws import summarise_draws
from fidgate_ray.faces.regimes.shards import Case
from fidgate_ray.objectives.synthetic import PUBLISHED_REGIMES, REGIMES, Regime
from fidgate_ray.records.errors import UsageError, number, one_of, whole_number
from fidgate_ray.records.ladder import MAX_RUNGS
from fidgate_ray.records.settings import MAX_SAMPLES, MAX_WORKERS, checked_options

MAX_CELLS = 100_000_000
POLICIES = ("asha", "gated", "guarded")
SWEEPS = {
    "noise": (0.5, 1, 1.5, 2, 3, 4, 6, 8),
    "bias": (0, 0.25, 0.5, 1, 1.5, 2, 3),
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "eta": (2, 3, 4, 6, 8),
}

Summaries = dict[str, dict[str, Any]]
Sweeps = dict[str, list[dict[str, Any]]]


def chosen_regimes(
    names: Sequence[str], noises: Sequence[float], bias: float | None
) -> dict[str, Regime]:
    regimes = {name: REGIMES[one_of("regime", name, REGIMES)] for name in names}
    regimes |= {f"noise {noise:g}": Regime(noise) for noise in noises}
    return {
        name: regime if bias is None else replace(regime, bias=bias)
        for name, regime in (regimes or PUBLISHED_REGIMES).items()
    }


class RegimeStudy:
    """Checks its arguments at once, and does its work in `run`."""

    def __init__(
        self,
        cases: Mapping[str, Case],
        *,
        draws: int,
        seed: int,
        workers: int | None,
        policies: bool,
        sweeps: bool,
    ) -> None:
        self._draws, self._seed = whole_number("draws", draws, 1), whole_number("seed", seed, 0)
        self._workers = workers and whole_number("workers", workers, 0, MAX_WORKERS)
        self._as_published = [n for n, case in cases.items() if case == published.CASES.get(n)]
        self._cases = {
            name: replace(_checked(case), policies=POLICIES if policies else ())
            for name, case in cases.items()
        }
        base = cases.get("moderate") or next(iter(cases.values()))
        self._swept = {
            name: {value: _changed(base, name, value) for value in values}
            for name, values in (SWEEPS.items() if sweeps else ())
        }
        swept = chain.from_iterable(line.values() for line in self._swept.values())
        self._distinct = list(dict.fromkeys([*self._cases.values(), *swept]))
        self.total_draws = draws * len(self._distinct)

    def run(self, advance: Callable[[int], None]) -> tuple[Summaries, Sweeps]:
        """`advance` is told of each number of draws that have been measured."""
        measured = summarise_draws(self._distinct, self._draws, self._seed, self._workers, advance)
        summaries = {name: dict(measured[case]) for name, case in self._cases.items()}
        for name in self._as_published:
            summaries[name]["published"] = published.of_regime(name)
        sweeps = {
            name: [measured[case] | {"value": value} for value, case in line.items()]
            for name, line in self._swept.items()
        }
        return summaries, sweeps


def _checked(case: Case) -> Case:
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


def _changed(case: Case, name: str, value: Any) -> Case:
    if hasattr(case.regime, name):
        return replace(case, regime=replace(case.regime, **{name: value}))
    return replace(case, **{name: value})
