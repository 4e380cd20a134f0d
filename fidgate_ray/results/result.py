"""What a run found, read from its store whether the run is live, finished or replayed."""

import os
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fidgate_ray.records.gate import Gate
from fidgate_ray.records.labels import jsonable
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.places import without_secrets
from fidgate_ray.records.progress import State
from fidgate_ray.records.settings import Settings
from fidgate_ray.records.template import from_json
from fidgate_ray.records.trial import SIGNS, Trial
from fidgate_ray.results.evidence import Evidence, gather
from fidgate_ray.results.summary import summary
from fidgate_ray.stats.rho import Matrix
from fidgate_ray.store import database
from fidgate_ray.store.mirror import read_run
from fidgate_ray.store.snapshot import Snapshot

if TYPE_CHECKING:
    import pandas as pd

_WINNER = "status = 'complete' ORDER BY score DESC, id LIMIT 1"


class Result:
    """The winner, the gate's verdict and the bill.

    `best_config` and `best_score` are None if no configuration has been evaluated in full.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        run_dir: str | None,
        live_config: Callable[[Trial], Any] | None = None,
    ) -> None:
        facts, totals = snapshot.facts, database.tally(snapshot.connection)
        study = facts["study"]
        self.snapshot, self.run_dir = snapshot, run_dir
        self.name: str = study["name"]
        self.mode: str = study["mode"]
        self.ladder = Ladder(
            study["kind"], study["rungs"], study["costs"] and tuple(study["costs"])
        )
        self.settings = Settings(**facts["settings"])
        self.state: State = facts["progress"]["state"]
        self.seconds: float = facts["progress"]["seconds"]
        self.counts: dict[str, int] = totals["counts"]
        self.spent = _plain(totals["spent"])
        self.full_cost = _plain(sum(self.counts.values()) * self.ladder.full_cost)
        undecided = replace(
            Gate.off(self.ladder, self.settings.threshold, prune=False), verdict="pending"
        )
        self.gate = Gate.from_dict(facts["gate"]) if facts["gate"] else undecided
        self.best_config: Any = None
        self.best_score: float | None = None
        for winner in snapshot.trials(_WINNER):
            stored_config = from_json(study["template"]).build(winner.point)
            self.best_config = live_config(winner) if live_config else stored_config
            self.best_score = SIGNS[self.mode] * winner.curve[-1]

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """One row for each trial that was started, with the winner first."""
        from fidgate_ray.results.table import trial_table

        return trial_table(self.snapshot, self.ladder, self.gate)

    @property
    def scores(self) -> Matrix:
        """What the objective returned: a row for each trial in order of id, NaN where unpaid."""
        return self.snapshot.matrix("returned")

    @cached_property
    def evidence(self) -> Evidence:
        return gather(self.snapshot, self.ladder, self.gate, self.settings)

    def to_dict(self) -> dict[str, Any]:
        """As strict JSON data."""
        return {
            "best_config": jsonable(self.best_config),
            "best_score": self.best_score,
            "gate": self.gate.to_dict(),
            "spent": self.spent,
            "full_cost": self.full_cost,
            "state": self.state,
            "counts": self.counts,
            "evidence": asdict(self.evidence),
            "mode": self.mode,
            "settings": asdict(self.settings),
            "seconds": self.seconds,
            "run_dir": self.run_dir,
        }

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `trials` so that a spreadsheet shows its text and runs none of it."""
        from fidgate_ray.results.table import write_csv

        write_csv(self.trials, path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no network."""
        from fidgate_ray.results.report.page import write_page

        write_page(self, path)

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        from fidgate_ray.results.report.page import notebook_view

        return notebook_view(self)


def load(run_dir: str | os.PathLike[str]) -> Result:
    """Read a run from a directory or a storage URI, also while it is being written."""
    location = os.fspath(run_dir)
    return Result(read_run(location), without_secrets(location))


def _plain(cost: float) -> float:
    return int(cost) if cost % 1 == 0 else cost
