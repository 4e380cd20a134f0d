"""What is being tuned, whichever face described it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fidgate_ray.objectives.fingerprint import digest, objective_digests
from fidgate_ray.objectives.objective import Objective
from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.settings import Settings
from fidgate_ray.records.template import to_json
from fidgate_ray.records.trial import Point, Trial
from fidgate_ray.search.local import Genetic, HillClimbing
from fidgate_ray.search.sampling import InOrder, seeded_points
from fidgate_ray.search.space import Space
from fidgate_ray.search.tune_searcher import TuneSearcher


@dataclass(frozen=True)
class Problem:
    name: str
    mode: str
    objective: Objective
    data: Any
    space: Space
    order: Sequence[Point] | None = None  # Replaces the seeded order.

    def facts(self) -> dict[str, Any]:
        return asdict(self.objective.ladder) | {
            "name": self.name,
            "mode": self.mode,
            "template": to_json(self.space.template),
            "space": self.space.describe(),
            "aggregated": self.objective.aggregate is not None,
        }

    def digests(self) -> dict[str, str]:
        objective = self.objective
        return objective_digests(objective.function) | {
            "the data": digest(self.data),
            f"the {objective.ladder.kind}": digest(list(objective.items)),
            "the aggregate": digest(objective.aggregate),
            "an object or function in the space": digest(self.space.objects()),
        }

    def points(self, seed: int) -> Iterator[Point]:
        if self.order is not None:
            return iter(self.order)
        return seeded_points(self.space, seed, repeats=self.space.size > self.space.combinations)

    def new_trial(self, trial_id: int, point: Point, seed: int) -> Trial:
        point = self.finished(trial_id, point, seed)
        return Trial(trial_id, point, self.space.seed_of(point, seed))

    def finished(self, trial_id: int, point: Point, seed: int) -> Point:
        """The point with its `sample_from` entries, which come out the same each time."""
        return self.space.finish(point, seed * 1_000_003 + trial_id)

    def searcher(self, settings: Settings, given: Any) -> Searcher:
        points = self.points(settings.seed)
        if settings.search == "grid":
            self.space.check_listable("search='grid' tries every combination")
        if settings.search in ("random", "grid"):
            return InOrder(points)
        if settings.search in ("hill", "genetic"):
            local = HillClimbing if settings.search == "hill" else Genetic
            return local(self.space, points, settings.seed, settings.batch)
        if given is None or isinstance(given, str):
            raise UsageError(
                f"This run searches with {settings.search.removeprefix('tune:')}, which a run "
                "directory cannot hold. Pass a new one as search=; it is told the stored results."
            )
        return TuneSearcher(given, self.space, self.mode, points)
