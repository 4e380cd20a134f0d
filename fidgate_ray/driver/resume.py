"""Squares a call with what its run directory already holds."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.settings import MAX_SAMPLES, Settings, checked_options
from fidgate_ray.store.snapshot import Snapshot

ASSUMED_SAMPLES = 1000
"""The size of search that a calibration on its own weighs its cost against."""


@dataclass(frozen=True)
class Request:
    options: Mapping[str, Any]
    calibrate_only: bool = False
    time_budget_s: float | None = None
    assume_unchanged: bool = False
    fail_fast: bool = False  # Whether an exception in one trial ends the run.


@dataclass(frozen=True)
class Start:
    settings: Settings
    budgets: list[int]  # The number of samples at each extension of the run.
    gate: Gate | None = None
    progress: Mapping[str, Any] = field(default_factory=dict)
    searched: bool = False  # Whether `tune` has run, which locks the settings.


def fresh_start(request: Request, size: float) -> Start:
    settings = Settings.checked(request.options)
    budget = _budget(settings, request, size)
    if budget is None:
        raise UsageError(
            f"The space has {'endlessly many' if size == math.inf else f'{size:,}'} "
            "configurations. Say how many to try with num_samples= (--num-samples), or give "
            "time_budget_s= (--time-budget-s)."
        )
    return Start(settings, [budget], searched=not request.calibrate_only)


def resumed_start(request: Request, size: float, earlier: Snapshot) -> Start:
    """Options that are left out keep their stored values."""
    facts = earlier.facts
    stored, given = Settings(**facts["settings"]), checked_options(request.options)
    changed = [
        n for n, value in given.items() if n != "num_samples" and value != facts["settings"][n]
    ]
    if locked := [name for name in changed if facts["searched"] or name == "seed"]:
        differences = [
            f"{name} was {facts['settings'][name]!r}, now {given[name]!r}" for name in locked
        ]
        raise UsageError(
            f"Cannot resume: {'; '.join(differences)}. Leave {' and '.join(locked)} out, or use "
            "a new run_dir. The run is untouched."
        )
    settings = Settings.checked(asdict(stored) | given)
    if request.calibrate_only and not settings.calibrates:
        raise UsageError("This run_dir holds a search that has no calibration. Use a new one.")
    ((enrolled,),) = earlier.select("count(*)", "TRUE")
    if not enrolled and not facts["searched"]:
        return fresh_start(replace(request, options=asdict(settings)), size)
    budget = _budget(settings, request, size)
    if budget is None and not facts["searched"]:
        return fresh_start(request, size)
    # With no new budget, a run that had only a time limit finishes what it began.
    budget = max(budget or 1, enrolled)
    earlier_budgets = [each for each in facts["budgets"] if each < budget and facts["searched"]]
    gate = facts["gate"] and Gate.from_dict(facts["gate"])
    if gate and (
        not settings.calibrates
        or {"threshold", "calibration"} & set(changed)
        or (gate.verdict == "too_few" and budget > gate.examined)
    ):
        gate = None
    searched = facts["searched"] or not request.calibrate_only
    return Start(settings, [*earlier_budgets, budget], gate, facts["progress"], searched)


def _budget(settings: Settings, request: Request, size: float) -> int | None:
    if settings.num_samples or size <= MAX_SAMPLES:
        return int(min(settings.num_samples or size, size))
    if request.calibrate_only:
        return max(ASSUMED_SAMPLES, settings.calibration or 0)
    return MAX_SAMPLES if request.time_budget_s else None


def check_same_study(
    earlier: Snapshot, study: Mapping[str, Any], digests: Mapping[str, str], request: Request
) -> None:
    if differences := list(_differences(earlier.facts["study"], study)):
        raise UsageError(
            f"Cannot resume: {'; '.join(differences)}. Undo the change, or use a new run_dir. "
            "The run is untouched."
        )
    before = earlier.facts["digests"]
    changed = [name for name, now in digests.items() if before.get(name, now) not in (now, None)]
    changed += ["the objective"] * (("the objective" in before) != ("the objective" in digests))
    if changed and not request.assume_unchanged:
        raise UsageError(
            f"Cannot resume: {' and '.join(changed)} changed, so new scores may not be comparable "
            "with the stored ones. Use a new run_dir; or, if every score stays the same, pass "
            "assume_unchanged=True (--assume-unchanged). The run is untouched."
        )


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    if (before["kind"], before["rungs"]) != (now["kind"], now["rungs"]):
        yield f"it had {before['rungs']} {before['kind']}, now {now['rungs']} {now['kind']}"
    elif list(before["costs"] or ()) != list(now["costs"] or ()):
        yield f"costs were {before['costs']}, now {now['costs']}"
    if before["mode"] != now["mode"]:
        yield f"mode was {before['mode']!r}, now {now['mode']!r}"
    old, new = before["space"], now["space"]
    for name in old | new:
        if old.get(name) != new.get(name):
            was, has = old.get(name, "absent"), new.get(name, "absent")
            yield f"the space's {name} was {was:.200}, now {has:.200}"
    if old == new and list(old) != list(new):
        yield f"the space listed {', '.join(old)} in that order"
