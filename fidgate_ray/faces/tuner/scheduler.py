"""A drop-in for `ASHAScheduler`: the same calibration, gate and guard, inside a `Tuner`."""

import math
import random
from bisect import bisect_left, bisect_right
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from ray.tune.schedulers import ASHAScheduler

from fidgate_ray.faces.tuner.history import (
    History,
    curve_of,
    have_saved,
    new_history,
    rung_times,
    stored_history,
)
from fidgate_ray.policies.asynchronous import StopRule
from fidgate_ray.policies.calibration import first_look, judge
from fidgate_ray.records.errors import UsageError, number, one_of
from fidgate_ray.records.gate import Gate
from fidgate_ray.records.ladder import Ladder
from fidgate_ray.records.settings import MAX_SAMPLES, Settings
from fidgate_ray.records.trial import COMPLETE, FAILED, PRUNED, RUNNING, Status


class GatedASHAScheduler(ASHAScheduler):  # type: ignore[misc]
    """Lets a sample of trials run to their end, then prunes from the gated rung, guarded.

    It takes the arguments of `ASHAScheduler`, with `grace_period` as a floor. Pass the Tuner's
    results to `fidgate_ray.best_result` for the fully evaluated winner and the gate's report.
    """

    def __init__(
        self,
        time_attr: str = "training_iteration",
        metric: str | None = None,
        mode: str | None = None,
        max_t: float = 100,
        grace_period: float = 1,
        reduction_factor: float = 4,
        brackets: int = 1,
        stop_last_trials: bool = True,
        *,
        policy: str = "guarded",
        threshold: float | None = None,
        calibration: int | None = None,
        risk: float | None = None,
        seed: int | None = None,
    ) -> None:
        if brackets != 1:
            raise UsageError(
                f"brackets={brackets!r} cannot be honoured: brackets hedge between first rungs, "
                "and the gate measures which one is safe. Leave brackets out."
            )
        self._settings = Settings.checked(
            {
                "policy": one_of("policy", policy, ("guarded", "gated")),
                "eta": number("reduction_factor", reduction_factor, 1),
                "threshold": threshold,
                "calibration": calibration,
                "risk": risk,
                "seed": seed,
            }
        )
        if number("grace_period", grace_period, 0) > number("max_t", max_t, 0):
            raise UsageError(f"grace_period must be at most max_t={max_t}; got {grace_period}.")
        mode = mode and one_of("mode", mode, ("max", "min"))
        super().__init__(
            time_attr, metric, mode, max_t, grace_period, reduction_factor, 1, stop_last_trials
        )
        self.gate: Gate | None = None
        self._grace_period = grace_period
        self._histories: dict[str, History] = {}
        self._first_trial: Any = None
        self._budget = MAX_SAMPLES
        self._look = first_look(self._settings)
        self._rungs: list[float] = []
        self._rule: StopRule | None = None
        self._is_restored = False

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        if not self._metric or not self._metric_op:
            raise UsageError("Give metric= and mode=, to GatedASHAScheduler or to TuneConfig.")
        search = getattr(tune_controller, "search_alg", None)
        self._budget = min(MAX_SAMPLES, getattr(search, "total_samples", None) or MAX_SAMPLES)
        if searcher := getattr(search, "searcher", None):
            self._settings = replace(self._settings, search=f"tune:{type(searcher).__name__}")
        if history := self._histories.get(trial.trial_id) or stored_history(trial):
            self._is_restored |= trial.trial_id not in self._histories
        else:
            history = new_history(trial, len(self._histories))
            if not self._histories:
                _shuffle_grid(search, self._settings.seed)
                history["search"] = {
                    "settings": asdict(self._settings),
                    "metric": self._metric,
                    "mode": self._mode,
                    "time_attr": self._time_attr,
                }
        self._histories[trial.trial_id] = history
        if "search" in history:
            self._first_trial = trial

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> Any:
        history = self._histories[trial.trial_id]
        if not self._record(history, result):
            return self.CONTINUE
        time, times = result[self._time_attr], history["times"]
        if time >= self._max_t and self._stop_last_trials:
            self._finish(trial)
            return self.STOP
        if self._rule and times and times[-1] == time:
            rung, cutoffs = bisect_right(self._rungs, time), self._rule.cutoffs()
            is_new_rung = len(times) == 1 or times[-2] < self._rungs[rung - 1]
            # The whole curve is worth building only when the latest score is too low.
            if is_new_rung and history["scores"][-1] < cutoffs.floors.get(rung, -math.inf):
                floor = cutoffs.missed(curve_of(history, self._rungs, finished=False))
                if floor is not None:
                    history["floor"] = floor
                    self._end(trial, PRUNED, cutoffs.rule)
                    return self.STOP
        return self.CONTINUE

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> None:
        history = self._histories[trial.trial_id]
        if history["status"] == RUNNING:
            self._record(history, result)
            self._finish(trial)

    def on_trial_error(self, tune_controller: Any, trial: Any) -> None:
        self._end(trial, FAILED, "the trainable raised an error")

    def on_trial_remove(self, tune_controller: Any, trial: Any) -> None:
        if self._histories[trial.trial_id]["status"] == RUNNING:
            self._end(trial, FAILED, "Tune removed it before its end")

    def debug_string(self) -> str:
        if self.gate is None:
            return "Using GatedASHAScheduler: calibrating"
        return f"Using GatedASHAScheduler: gate {self.gate.verdict} at rung {self.gate.rung}"

    def _record(self, history: History, result: dict[str, Any]) -> bool:
        if self._is_restored:
            self._restore()
        time, score = result.get(self._time_attr), result.get(self._metric)
        if time is None or self._metric not in result:
            return False
        times, scores = history["times"], history["scores"]
        if times and time <= times[-1]:
            # A trial that Tune retries or restores goes back to its checkpoint.
            repeated = bisect_left(times, time)
            del times[repeated:], scores[repeated:]
        history["status"], history["reason"] = RUNNING, ""
        if score is not None and math.isfinite(score):
            times.append(float(time))
            scores.append(self._metric_op * float(score))
        else:
            history["reason"] = f"its last {self._metric} was {score}"
        return True

    def _finish(self, trial: Any) -> None:
        history = self._histories[trial.trial_id]
        fault = history["reason"] if history["times"] else f"it reported no finite {self._metric}"
        self._end(trial, FAILED if fault else COMPLETE, fault)

    def _end(self, trial: Any, status: Status, reason: str) -> None:
        history = self._histories[trial.trial_id]
        history["status"], history["reason"] = status, reason
        have_saved(trial)
        if self._rule:
            self._learn(self._rule, history)
        else:
            self._calibrate()

    def _calibrate(self) -> None:
        """Judged on the trials that arrived first: those that end first are no fair sample."""
        histories = sorted(self._histories.values(), key=lambda history: history["arrival"])
        while self.gate is None:
            look = min(self._look, self._budget)
            if len(histories) < look or any(h["status"] == RUNNING for h in histories[:look]):
                return
            finished = [history for history in histories[:look] if history["status"] == COMPLETE]
            rungs = rung_times(finished) or [self._max_t]
            curves = np.array([curve_of(history, rungs, finished=True) for history in finished])
            ladder = Ladder("steps", len(rungs))
            verdict = judge(
                curves.reshape(-1, len(rungs)), look, self._budget, ladder, self._settings
            )
            if isinstance(verdict, Gate):
                self._open(verdict, rungs)
            else:
                self._look = verdict

    def _restore(self) -> None:
        self._is_restored = False
        search = self._histories[self._first_trial.trial_id]["search"] if self._first_trial else {}
        if "gate" in search:
            self._open(Gate.from_dict(search["gate"]), search["rungs"])
        else:
            self._calibrate()

    def _open(self, gate: Gate, rungs: list[float]) -> None:
        allowed = [
            ok and time >= self._grace_period for ok, time in zip(gate.passed, rungs, strict=True)
        ]
        ladder = Ladder("steps", len(rungs))
        first = allowed.index(True) + 1 if any(allowed) else ladder.rungs
        self.gate, self._rungs = gate, rungs
        self._rule = StopRule(replace(gate, rung=first, passed=allowed), ladder, self._settings)
        for history in sorted(self._histories.values(), key=lambda history: history["arrival"]):
            self._learn(self._rule, history)
        if self._first_trial:
            search = self._histories[self._first_trial.trial_id]["search"]
            search |= {"gate": gate.to_dict(), "rungs": rungs}
            have_saved(self._first_trial)

    def _learn(self, rule: StopRule, history: History) -> None:
        if history["status"] in (COMPLETE, PRUNED):
            finished = history["status"] == COMPLETE
            rule.learn(curve_of(history, self._rungs, finished=finished), finished=finished)


def _shuffle_grid(search: Any, seed: int) -> None:
    """Tune deals a grid in order, so its first trials would be one corner of the space."""
    for iterator in getattr(search, "_iterators", ()):
        if iterator.lazy_eval:
            raise UsageError(
                "This grid_search has over a million points, too many to put in random order for "
                "the calibration. Use tune.choice and num_samples, or fidgate_ray.Study."
            )
        if iterator.variants:
            random.Random(seed).shuffle(iterator.variants.iterable)
