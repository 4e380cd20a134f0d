"""Evaluates a queue of trials. Ray actors, this process and replays all run this code."""

import math
import traceback
from collections import deque
from collections.abc import Iterator
from functools import reduce
from operator import add
from time import perf_counter
from typing import Any

from fidgate_ray.objectives.objective import BadScore, Objective, as_score, with_data
from fidgate_ray.records.cutoffs import Cutoffs
from fidgate_ray.records.labels import label
from fidgate_ray.records.seeding import seed_globals
from fidgate_ray.records.trial import COMPLETE, PAUSED, RUNNING, Scored, Trial

_CATCHING_UP = object()
_EXHAUSTED = object()


class Runner:
    """Takes the trial at the head of `queue` as far as it may go, then the next.

    Only one trial is under way at a time, so at most one generator holds a model in memory.
    """

    def __init__(self, objective: Objective, data: Any, timeout_s: float | None = None) -> None:
        self.queue: deque[Trial] = deque()
        self.evaluations = 0
        self._objective = objective
        self._ladder = objective.ladder
        self._call = with_data(objective.function, objective.function, data)
        self._timeout_s = timeout_s or math.inf
        self._under_way: Trial | None = None
        self._generator: Iterator[Any] | None = None
        self._yielded = 0
        self._total = 0.0  # Of the values of the trial under way.

    def work(self, cutoffs: Cutoffs, slice_s: float) -> list[Trial]:
        """Work until the queue is empty or an evaluation ends after `slice_s`.

        Returns the trials that were touched. The last of them may still be running.
        """
        now = perf_counter()
        deadline = now + slice_s
        touched = []
        while self.queue:
            trial = self.queue[0]
            touched.append(trial)
            if trial is not self._under_way:
                # Not `sum`, which rounds otherwise than adding one fold at a time does.
                self._under_way, self._total = trial, reduce(add, trial.values, 0.0)
                self._decide(trial, cutoffs)
            late = False
            while trial.status == RUNNING and not late:
                now = self._evaluate(trial, cutoffs, now)
                late = now >= deadline
            if trial.status != RUNNING:
                self.queue.popleft()
                self.put_down()
            if late:
                break
        return touched

    def drop_unstarted(self) -> None:
        self.queue = deque([self._under_way] if self._under_way else [])

    def put_down(self) -> None:
        """Leave the trial under way, running its generator's `finally` block."""
        trial, generator = self._under_way, self._generator
        self._under_way = self._generator = None
        if trial is not None and generator is not None and hasattr(generator, "close"):
            try:
                generator.close()
            except Exception:
                # The scores that it gave still stand.
                trial.trace = trial.trace or traceback.format_exc()

    def _decide(self, trial: Trial, cutoffs: Cutoffs) -> None:
        rung = len(trial.curve)
        if rung == self._ladder.rungs:
            trial.status = COMPLETE
        elif (floor := cutoffs.missed(trial.curve)) is not None:
            trial.prune(cutoffs.rule, floor)
        elif rung >= trial.until:
            trial.status = PAUSED

    def _evaluate(self, trial: Trial, cutoffs: Cutoffs, start: float) -> float:
        """One call or one step. Returns the time at which it ended."""
        reached = len(trial.curve)
        rung = next_rung(self._objective, trial, cutoffs)
        self.evaluations += 1
        try:
            value = self._step(trial) if self._ladder.kind == "steps" else self._at(trial, rung)
            if perf_counter() - start > self._timeout_s:
                raise BadScore(f"it ran past timeout_s={self._timeout_s:g}")
            if value is _CATCHING_UP:
                rung = reached
            elif value is _EXHAUSTED:
                rung = reached
                self._hold_last_score(trial)
            else:
                self._record(trial, rung, value)
            if len(trial.curve) > reached:
                self._decide(trial, cutoffs)
        except BadScore as error:
            trial.fail(failure(self._objective, trial, rung, str(error)))
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            trial.fail(failure(self._objective, trial, rung, cause), traceback.format_exc())
        costs = self._ladder.costs
        trial.spent += costs[rung - 1] if costs and rung > reached else rung - reached
        end = perf_counter()
        trial.seconds += end - start
        return end

    def _at(self, trial: Trial, rung: int) -> Any:
        objective = self._objective
        if objective.seeded:
            seed_globals(trial.seed + rung - 1)
        # Built afresh for each call, because objectives pop and overwrite keys.
        return self._call(objective.template.build(trial.point), objective.items[rung - 1])

    def _step(self, trial: Trial) -> Any:
        if self._generator is None:
            if self._objective.seeded:
                seed_globals(trial.seed)
            steps = self._call(self._objective.template.build(trial.point))
            if not hasattr(steps, "__next__"):
                raise BadScore(
                    "with steps= the objective must yield its scores, but it returned "
                    f"{steps!r:.80}"
                )
            self._generator, self._yielded = steps, 0
        value = next(self._generator, _EXHAUSTED)
        self._yielded += 1
        is_repeat = self._yielded <= len(trial.curve) and value is not _EXHAUSTED
        return _CATCHING_UP if is_repeat else value

    def _hold_last_score(self, trial: Trial) -> None:
        """A generator that ends early has finished training: its last score is its final one."""
        if not trial.curve:
            raise BadScore("the generator ended without yielding a score")
        missing = self._ladder.rungs - len(trial.curve)
        trial.values += [trial.values[-1]] * missing
        trial.curve += [trial.curve[-1]] * missing

    def _record(self, trial: Trial, rung: int, value: Any) -> None:
        skipped = [math.nan] * (rung - 1 - len(trial.curve))
        if type(value) is Scored:
            trial.details = trial.details or []
            trial.details.append(value.details)
            value = value.score
        score = as_score(value)
        trial.values += [*skipped, score]
        if self._ladder.kind == "folds":
            self._total += score
            score = self._aggregate(trial.values)
        # The curve grows last: a value counts only once the curve has its rung.
        trial.curve += [*skipped, self._objective.sign * score]

    def _aggregate(self, values: list[float]) -> float:
        aggregate = self._objective.aggregate
        try:
            return as_score(aggregate(list(values)) if aggregate else self._total / len(values))
        except (BadScore, ArithmeticError, ValueError) as error:
            # A ratio to the spread, say, has no value on one fold.
            if len(values) < self._ladder.rungs:
                return math.nan
            raise BadScore(f"the folds have no finite aggregate ({error})") from error


def next_rung(objective: Objective, trial: Trial, cutoffs: Cutoffs) -> int:
    """A dial's calls are independent, so it skips those that no decision would use."""
    rung = len(trial.curve) + 1
    if objective.ladder.kind == "fidelities" and cutoffs.watched is not None:
        while rung < trial.until and rung not in cutoffs.watched:
            rung += 1
    return rung


def failure(objective: Objective, trial: Trial, rung: int, cause: str) -> str:
    """Names the configuration, the evaluation (as the objective knows it) and the cause."""
    item = objective.items[rung - 1]
    where = {
        "folds": f"fold {item if isinstance(item, int | str) else rung - 1}",
        "steps": f"step {rung}",
        "fidelities": f"fidelity {label(item)!r:.40}",
    }[objective.ladder.kind]
    config = label(objective.template.build(trial.point))
    return f"{config!r:.500} failed at {where} (rung {rung}): {cause:.2000}"
