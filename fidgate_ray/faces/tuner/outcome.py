"""The fully evaluated winner of a `Tuner` run, and the gate's report."""

from dataclasses import asdict
from typing import Any, NamedTuple

from fidgate_ray.faces.tuner.history import History, curve_of, rung_times, stored_history
from fidgate_ray.records.errors import ObjectiveError, UsageError
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.template import Slot, to_json
from fidgate_ray.records.trial import COMPLETE, SIGNS, Trial
from fidgate_ray.results.result import Result
from fidgate_ray.store.writer import Store


class BestResult(NamedTuple):
    winner: Any  # Ray's own `Result`, with its config, metrics and checkpoint.
    report: Result


def best_result(results: Any) -> BestResult:
    """Use in place of `results.get_best_result()`, which can name a trial that was pruned."""
    tune_trials = results._experiment_analysis.trials
    histories = {index: h for index, t in enumerate(tune_trials) if (h := stored_history(t))}
    search = next((h["search"] for h in histories.values() if "search" in h), None)
    if search is None:
        raise UsageError("These results come from a Tuner that did not use GatedASHAScheduler.")
    finished = {index: h for index, h in histories.items() if h["status"] == COMPLETE}
    if not finished:
        raise ObjectiveError("No trial ran to its end, so there is no winner. See results.errors.")
    rungs = search.get("rungs") or rung_times(list(finished.values()))
    ladder = Ladder("steps", len(rungs))
    sign = SIGNS[search["mode"]]
    trials = [_trial(h, tune_trials[index].config, rungs, sign) for index, h in histories.items()]
    is_over = all(trial.status != "running" for trial in trials)
    study = {"name": search["metric"], "mode": search["mode"], "template": to_json(Slot(0))}
    facts = {
        "study": asdict(ladder) | study | {"clock": [search["time_attr"], rungs]},
        "settings": search["settings"],
        "gate": search.get("gate"),
        "progress": {"state": "finished" if is_over else "interrupted", "seconds": 0.0},
    }
    with Store(None) as store:
        store.begin(facts, afresh=True)
        store.save({}, trials)
        report = Result(store.snapshot(), None)
    best = max(finished, key=lambda i: (finished[i]["scores"][-1], -finished[i]["arrival"]))
    report.best_config = results[best].config
    return BestResult(results[best], report)


def _trial(history: History, config: Any, rungs: list[float], sign: float) -> Trial:
    curve = curve_of(history, rungs, finished=history["status"] == COMPLETE)
    return Trial(
        history["arrival"],
        (config,),
        values=[sign * score for score in curve],
        curve=curve,
        spent=len(curve_of(history, rungs, finished=False)),
        reason=history["reason"],
        floor=history.get("floor"),
        status=history["status"],
    )
