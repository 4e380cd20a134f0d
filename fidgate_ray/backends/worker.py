"""The code inside a Ray actor. It imports neither Ray Tune nor pandas."""

import os
import sys
from itertools import starmap
from time import perf_counter
from typing import Any, NamedTuple

import ray
from threadpoolctl import threadpool_limits

from fidgate_ray.objectives.runner import Runner
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.trial import Packed, Trial

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


class Briefing(NamedTuple):
    """What a worker needs to stand in for the driver's process."""

    objective: Any  # Object references, so that the cluster holds one copy.
    data: Any
    import_paths: list[str]
    directory: str
    threads: int
    timeout_s: float | None


class Order(NamedTuple):
    """One argument, because Ray serialises each on its own, and a bare list item by item."""

    trials: list[Packed]
    cutoffs: Cutoffs
    slice_s: float


class Report(NamedTuple):
    outcomes: dict[int, Packed]  # By id, for each trial that was touched, in order.
    evaluations: int
    seconds: float


class Worker:
    def prepare(self, briefing: Briefing) -> str:
        """Load the objective and the data. Returns the id of this worker's node."""
        sys.path += [path for path in briefing.import_paths if path not in sys.path]
        if os.path.isdir(briefing.directory):
            os.chdir(briefing.directory)
        # The variables reach libraries that load later; threadpoolctl, those that have loaded.
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(briefing.threads)))
        objective = ray.cloudpickle.loads(ray.get(briefing.objective))
        self._runner = Runner(objective, ray.get(briefing.data), briefing.timeout_s)
        threadpool_limits(briefing.threads)
        return str(ray.get_runtime_context().get_node_id())

    def work(self, order: Order) -> Report:
        """Go on with the trial under way, then with the order's. Those not reached are given up."""
        runner = self._runner
        before, start = runner.evaluations, perf_counter()
        runner.queue.extend(starmap(Trial, order.trials))
        outcomes = {t.id: t.outcome() for t in runner.work(order.cutoffs, order.slice_s)}
        runner.drop_unstarted()
        return Report(outcomes, runner.evaluations - before, perf_counter() - start)
