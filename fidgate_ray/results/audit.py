"""What an audit of recorded results found."""

import os
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fidgate_ray.records.gate import Gate
from fidgate_ray.results import wording
from fidgate_ray.results.evidence import Evidence, of_sample
from fidgate_ray.results.result import Result
from fidgate_ray.results.summary import aligned, gate_section, section
from fidgate_ray.stats.rho import Matrix

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outcome:
    """One policy's means over shuffled replays."""

    found: float
    regret: float
    cost: float  # As a share of a full scan.


@dataclass(frozen=True, repr=False)
class Audit:
    gate: Gate  # Measured on every complete row.
    curves: Matrix
    folds: Matrix | None
    outcomes: dict[str, Outcome]
    shuffles: int
    failed: int
    stopped: int  # Rows that were pruned or cut short before they were recorded.
    levels: list[Any] | None
    is_cv_results: bool
    notes: list[str]
    example: Result  # The first guarded replay.
    example_parameters: "pd.DataFrame"  # A row for each of its trials.

    @cached_property
    def evidence(self) -> Evidence:
        return of_sample(self.curves, self.folds, self.example.settings.eta)

    @property
    def verdict(self) -> str:
        plain, guarded = self.outcomes["asha"], self.outcomes["guarded"]
        return (
            f"Plain ASHA would have found the best in {plain.found:.0%} of {self.shuffles} "
            f"shuffles, at {plain.cost:.0%} of the cost; the guarded default in "
            f"{guarded.found:.0%}, at {guarded.cost:.0%}."
        )

    @property
    def caveats(self) -> list[str]:
        caveats = []
        if self.failed:
            caveats.append(f"{wording.counted(self.failed, 'failed row')} left out.")
        if self.stopped:
            caveats.append(
                f"{wording.counted(self.stopped, 'row')} stopped early and left out. If they were "
                "pruned, the rest are a biased sample: it lacks the very slow starters that early "
                "stopping loses, so these figures can mislead either way."
            )
        if (replayed := len(self.example_parameters)) < self.gate.size:
            caveats.append(
                f"Each replay used a random {replayed:,} of the {self.gate.size:,} rows."
            )
        if self.levels and self.levels != list(range(1, len(self.levels) + 1)):
            caveats.append(
                f"Rungs count from 1: rung {self.gate.rung} is the file's "
                f"{self.levels[self.gate.rung - 1]!r}."
            )
        return caveats + self.notes

    @property
    def settings(self) -> list[str]:
        """Lines to paste."""
        ladder, mode = self.example.ladder, self.example.mode
        policy = "guarded" if self.gate.verdict == "open" else "full"
        choice = f'policy="{policy}"'
        if self.is_cv_results:
            return [f"fg.GatedSearchCV(estimator, space, n_iter=n, cv={ladder.rungs}, {choice})"]
        levels = self.levels or []
        is_steps = ladder.kind == "steps"
        last = levels[-1] if is_steps and ladder.costs and levels else ladder.rungs
        rungs = "[...]" if ladder.kind == "fidelities" else last
        study = f'fg.Study(objective, space, {ladder.kind}={rungs}, mode="{mode}")'
        lines = [f"{study}.tune(n, {choice})"]
        if is_steps and policy == "guarded":
            first = levels[self.gate.rung - 1] if ladder.costs and levels else self.gate.rung
            lines.append(f"fg.GatedASHAScheduler(max_t={last}, grace_period={first})  # in a Tuner")
        return lines

    @property
    def outcome_rows(self) -> list[list[str]]:
        rows = [
            [n, f"{o.found:.0%}", f"{o.regret:.3g}", f"{o.cost:.0%}"]
            for n, o in self.outcomes.items()
        ]
        return [["policy", "found the best", "mean regret", "cost"], *rows]

    def to_dict(self) -> dict[str, Any]:
        return {
            "gate": self.gate.to_dict(),
            "policies": {name: asdict(outcome) for name, outcome in self.outcomes.items()},
            "evidence": asdict(self.evidence),
            "mode": self.example.mode,
            "rows": self.gate.size,
            "failed": self.failed,
            "stopped_early": self.stopped,
            "biased": bool(self.stopped),
            "notes": self.caveats,
            "settings": self.settings,
        }

    def report(self, path: str | os.PathLike[str]) -> None:
        from fidgate_ray.results.report.page import write_page

        write_page(self.example, path, self)

    def __repr__(self) -> str:
        lines = [
            *section("Audit", self.verdict),
            *aligned(self.outcome_rows),
            *gate_section(self.gate, self.example.ladder, self.evidence),
            *section("Signal", wording.luck(self.evidence)),
            *(line for caveat in self.caveats for line in section("Note", caveat)),
            *(f"{'Use':8}{line}" for line in self.settings),
        ]
        return "\n".join(lines)
