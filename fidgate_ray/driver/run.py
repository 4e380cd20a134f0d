"""Puts a run together: its store, its plan and its backend."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from fidgate_ray.backends.backend import Backend
from fidgate_ray.backends.local import Local
from fidgate_ray.backends.pool import Pool, PoolOptions, pickled
from fidgate_ray.driver.loop import Loop, Terminated, Watcher
from fidgate_ray.driver.problem import Problem
from fidgate_ray.driver.resume import Request, Start, check_same_study, fresh_start, resumed_start
from fidgate_ray.policies.plan import Plan
from fidgate_ray.policies.roster import Roster
from fidgate_ray.records.collector import rare_collections
from fidgate_ray.records.trial import COMPLETE, Trial
from fidgate_ray.results.result import Result
from fidgate_ray.search.sampling import InOrder
from fidgate_ray.store.snapshot import Snapshot
from fidgate_ray.store.writer import Store


def run(
    problem: Problem,
    request: Request,
    workers: PoolOptions | int,
    run_dir: str | None = None,
    watch: Watcher | None = None,
) -> Result:
    """`workers` describes Ray actors, or counts workers inside this process."""
    objective = problem.objective
    payload = b"" if isinstance(workers, int) else pickled(objective, problem.data)
    digests = problem.digests() if run_dir else {}
    with Store(run_dir) as store:
        earlier = store.earlier()
        if earlier and earlier.facts["progress"]["state"] == "failed":
            earlier = None  # Nothing finished, so a mended study has nothing to mix with.
        if earlier:
            check_same_study(earlier, problem.facts(), digests, request)
            start = resumed_start(request, problem.space.size, earlier)
            if _is_done(earlier, start):
                return Result(earlier, store.name, partial(_config, problem, start.settings.seed))
        else:
            start = fresh_start(request, problem.space.size)
        with rare_collections():
            plan = _plan(problem, request, start, earlier)
        store.begin(_facts(problem, start, digests), afresh=earlier is None)
        del earlier
        start_backend: Callable[[], Backend]
        if isinstance(workers, int):
            start_backend = partial(Local, objective, problem.data, workers)
        else:
            start_backend = partial(Pool, objective, payload, problem.data, workers, plan.demand)
        loop = Loop(plan, store, request, objective.sign, start.progress.get("seconds", 0.0), watch)
        try:
            loop.run(start_backend)
        except Terminated:
            raise SystemExit(143) from None
        except KeyboardInterrupt as interrupt:
            if store.name:
                interrupt.add_note(f"The work so far is saved. To resume, use run_dir {store.name}")
            raise
        finally:
            if digests and isinstance(workers, int):
                _forget_what_the_run_changed(store, digests, problem)
        return Result(store.snapshot(), store.name, partial(_config, problem, start.settings.seed))


def _is_done(earlier: Snapshot, start: Start) -> bool:
    facts = earlier.facts
    return bool(facts["progress"]["state"] == "finished" and facts["budgets"] == start.budgets)


def _plan(problem: Problem, request: Request, start: Start, earlier: Snapshot | None) -> Plan:
    settings = start.settings
    stored = list(earlier.trials()) if earlier else []
    for trial in stored if problem.space.derived else ():
        if trial.status != COMPLETE:
            # What `sample_from` gave may be an object, of which only the repr was stored.
            trial.point = problem.finished(trial.id, trial.point, settings.seed)
    new_trial = partial(problem.new_trial, seed=settings.seed)
    roster = Roster(problem.objective.ladder, start.budgets, new_trial, stored)
    searcher = None
    if not request.calibrate_only:
        searcher = problem.searcher(settings, request.options.get("search"))
    return Plan(roster, settings, InOrder(problem.points(settings.seed)), searcher, start.gate)


def _facts(problem: Problem, start: Start, digests: dict[str, str]) -> dict[str, Any]:
    return {
        "study": problem.facts(),
        "digests": digests,
        "settings": asdict(start.settings),
        "budgets": start.budgets,
        "searched": start.searched,
        "gate": start.gate and start.gate.to_dict(),
        "progress": {"seconds": 0.0, **start.progress, "state": "running", "phase": "starting"},
    }


def _forget_what_the_run_changed(store: Store, before: dict[str, str], problem: Problem) -> None:
    """An objective in this process may fill a cache or a log. That does not make it another."""
    after = problem.digests()
    if after != before:
        kept = {name: each if after.get(name) == each else None for name, each in before.items()}
        store.save({"digests": kept}, [])


def _config(problem: Problem, seed: int, trial: Trial) -> Any:
    return problem.space.template.build(problem.finished(trial.id, trial.point, seed))
