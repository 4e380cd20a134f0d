"""The Python face: describe what to tune, then calibrate and search."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from fidgate_ray.backends.local import Local
from fidgate_ray.backends.pool import PoolOptions
from fidgate_ray.driver.problem import Problem
from fidgate_ray.driver.resume import Request
from fidgate_ray.driver.run import run
from fidgate_ray.faces.progress import watching
from fidgate_ray.objectives.objective import Objective, check_signature, checked_aggregate, climb
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.errors import ObjectiveError, UsageError, number, one_of, whole_number
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.labels import label
from fidgate_ray.records.places import RUNS_FOLDER, new_run_name
from fidgate_ray.records.resources import checked_resources
from fidgate_ray.records.settings import MAX_WORKERS, GateOptions, SearchOptions, checked_options
from fidgate_ray.records.template import Slot, config_seed
from fidgate_ray.records.trial import FAILED, RUNNING, SIGNS, Trial
from fidgate_ray.results.result import Result
from fidgate_ray.search.space import Space


class RunOptions(TypedDict, total=False):
    """How a run is carried out. Any of these may change when it resumes."""

    workers: int | None
    run_dir: str | os.PathLike[str] | None
    timeout_s: float | None
    time_budget_s: float | None
    batching: bool
    progress: bool
    assume_unchanged: bool


class CalibrateOptions(GateOptions, RunOptions, total=False): ...


class TuneOptions(SearchOptions, RunOptions, total=False): ...


class Study:
    """An objective, the space to search, and the rungs on which a trial can be stopped.

    Give exactly one of `folds` (the objective is `f(config, fold)`), `steps` (a generator
    `f(config)`) and `fidelities` (`f(config, fidelity)`). With `data`, the objective takes it as
    one more argument. `mode` is "max" or "min".

    >>> from ray import tune
    >>> study = Study(lambda config, fold: -abs(config["x"] - 3), {"x": tune.randint(0, 9)},
    ...               folds=4, mode="max")
    >>> study.evaluate({"x": 5})
    -2.0
    """

    def __init__(
        self,
        objective: Callable[..., Any],
        space: Any,
        *,
        mode: str,
        folds: int | Iterable[Any] | None = None,
        steps: int | None = None,
        fidelities: Iterable[Any] | None = None,
        costs: Sequence[float] | float | None = None,
        aggregate: str | Callable[[list[float]], Any] | None = None,
        data: Any = None,
        resources: dict[str, float] | None = None,
        name: str | None = None,
    ) -> None:
        sign = SIGNS[one_of("mode", mode, SIGNS)]
        ladder, items = climb(folds, steps, fidelities, costs)
        check_signature(objective, ladder.kind, data is not None)
        parsed = Space(space)
        combine = checked_aggregate(aggregate, ladder.kind)
        self.resources = checked_resources(resources)
        self.problem = Problem(
            name or getattr(objective, "__name__", "study").strip("<>"),
            mode,
            Objective(objective, parsed.template, ladder, sign, items, combine),
            data,
            parsed,
        )

    def tune(self, num_samples: int | None = None, **options: Unpack[TuneOptions]) -> Result:  # type: ignore[misc]
        """Calibrate, unless `run_dir` already holds a calibration, and then search.

        docs/reference.md lists the options. On a resume, those left out keep their stored values.
        """
        return self.run({"num_samples": num_samples, **options})

    def calibrate(self, **options: Unpack[CalibrateOptions]) -> Gate:
        """Measure rho at each rung. `tune` with the same `run_dir` goes on from here.

        `num_samples` is the size of the search to come, against which more calibration is weighed.
        """
        return self.run(dict(options), calibrate_only=True).gate

    def evaluate(self, config: Any, *, seed: int = 0) -> float:
        """One configuration's full score, computed here and seeded as a run with `seed` does."""
        objective = replace(self.problem.objective, template=Slot(0))
        trial = Trial(0, (config,), config_seed(label(config), seed), until=objective.ladder.rungs)
        with closing(Local(objective, self.problem.data)) as backend:
            new = [trial]
            while trial.status == RUNNING:
                backend.exchange(new, Cutoffs(watched=frozenset()))
                new = []
        if trial.status == FAILED:
            raise ObjectiveError(f"{trial.reason}\n{trial.trace}".rstrip())
        return objective.sign * trial.curve[-1]

    def run(self, options: dict[str, Any], *, calibrate_only: bool = False) -> Result:
        """What `tune` and `calibrate` share, for callers that hold their options in a dict."""
        given = {name: value for name, value in options.items() if value is not None}
        how = {name: given.pop(name) for name in RunOptions.__annotations__ if name in given}
        checked_options(given, also=RunOptions.__annotations__)
        for name in {"timeout_s", "time_budget_s"} & set(how):
            how[name] = number(name, how[name], 0)
        request = Request(
            given, calibrate_only, how.get("time_budget_s"), how.get("assume_unchanged", False)
        )
        workers = self._workers(how)
        run_dir = os.fspath(
            how.get("run_dir") or Path.cwd() / RUNS_FOLDER / new_run_name(self.problem.name)
        )
        with watching(how.get("progress", True)) as watch:
            return run(self.problem, request, workers, run_dir, watch)

    def _workers(self, how: dict[str, Any]) -> PoolOptions | int:
        count = (
            whole_number("workers", how["workers"], 0, MAX_WORKERS) if "workers" in how else None
        )
        if count != 0:
            return PoolOptions(
                self.resources, count, how.get("timeout_s"), how.get("batching", True)
            )
        if "timeout_s" in how:
            raise UsageError(
                "timeout_s needs a worker process to end, and workers=0 has none. "
                "Use workers=1, or leave timeout_s out."
            )
        return 1
