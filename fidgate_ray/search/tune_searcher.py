"""Puts any Ray Tune `Searcher` behind our searcher interface."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from ray import tune
from ray.tune.search import Searcher as RaySearcher
from ray.tune.utils.util import flatten_dict, unflatten_dict

from fidgate_ray.records.errors import UsageError
from fidgate_ray.records.labels import PLAIN
from fidgate_ray.records.searcher import Searcher
from fidgate_ray.records.trial import COMPLETE, FAILED, PRUNED, SIGNS, Point, Trial
from fidgate_ray.search.axes import ChoiceAxis, NumberAxis
from fidgate_ray.search.space import Space

_REPEATS_ALLOWED = 5


class TuneSearcher(Searcher):
    """A pruned trial is told as pruned, with no final score, so it is never taken for a full one.

    The searcher sees an object among choices as its position, and a distribution that Tune lacks
    as a quantile between 0 and 1.
    """

    def __init__(self, searcher: Any, space: Space, mode: str, random: Iterator[Point]) -> None:
        if not isinstance(searcher, RaySearcher):
            raise UsageError(f"search must be a name or a Ray Tune Searcher; got {searcher!r}.")
        if searcher.mode not in (None, mode):
            raise UsageError(
                f"The searcher has mode={searcher.mode!r} and the study mode={mode!r}. "
                "Leave the searcher's mode out."
            )
        self._searcher, self._space, self._random = searcher, space, random
        self._sign = SIGNS[mode]
        self._metric = searcher.metric or "score"
        self._rng = np.random.default_rng(0)
        self._suggested: dict[int, str] = {}
        self._visited: dict[Point, Trial | None] = {}
        self._takes_history = True
        self._finished = False
        self._repeats = 0
        domains = unflatten_dict({a.name: _domain(a) for a in space.free.values()})
        searcher.set_search_properties(self._metric, mode, domains)

    def ask(self, trial_id: int, known: Point | None) -> Point | None:
        point = known if known is not None else self._suggest(trial_id)
        if point is not None:
            self._visited.setdefault(self._space.key(point), None)
        return point

    def tell(self, trial: Trial) -> None:
        self._visited[self._space.key(trial.point)] = trial
        if trial.id in self._suggested:
            self._report(self._suggested.pop(trial.id), trial)
        elif self._takes_history:
            self._add_to_history(trial)

    def _suggest(self, trial_id: int) -> Point | None:
        for _ in range(_REPEATS_ALLOWED):
            name = f"{trial_id}-{self._repeats}"
            suggestion = None if self._finished else self._searcher.suggest(name)
            self._finished = self._finished or suggestion == RaySearcher.FINISHED
            if suggestion is None or self._finished:
                return None
            point = self._point(flatten_dict(suggestion))
            if point not in self._visited:
                self._suggested[trial_id] = name
                return point
            self._repeats += 1
            self._report(name, self._visited[point])
        return next((point for point in self._random if point not in self._visited), None)

    def _report(self, name: str, trial: Trial | None) -> None:
        results = [
            {self._metric: self._sign * score, "training_iteration": rung}
            for rung, score in enumerate(trial.curve if trial else [], start=1)
            if not math.isnan(score)
        ]
        for result in results:
            self._searcher.on_trial_result(name, result)
        status = trial.status if trial else FAILED
        final = results[-1] if status == COMPLETE else None
        self._searcher.on_trial_complete(name, final, error=status == FAILED)

    def _add_to_history(self, trial: Trial) -> None:
        if trial.status == FAILED:
            return
        # Position i is iteration i + 1 in `_report`; the leading NaN keeps the two in line.
        scores = [math.nan, *(self._sign * score for score in trial.curve)]
        point = self._space.key(trial.point)
        parameters = {
            axis.name: _shown(axis, axis.draw(self._rng, 1)[0] if point[i] is None else point[i])
            for i, axis in self._space.free.items()
        }
        pruned = trial.status == PRUNED
        try:
            self._searcher.add_evaluated_point(
                parameters,
                None if pruned else scores[-1],
                pruned=pruned,
                intermediate_values=scores,
            )
        except (NotImplementedError, TypeError, ValueError) as error:
            self._takes_history = False
            warnings.warn(
                f"{type(self._searcher).__name__} cannot take earlier results ({error!r}), so it "
                "starts without the calibration and any stored trials. They can still win.",
                stacklevel=2,
            )

    def _point(self, suggestion: dict[str, Any]) -> Point:
        entries: list[Any] = [None] * len(self._space.axes)
        for index, axis in self._space.free.items():
            try:
                entries[index] = _entry(axis, suggestion[axis.name])
            except (KeyError, ValueError):
                raise UsageError(
                    f"The searcher suggested {suggestion}, which has no value from the study's "
                    f"space for {axis.name}. Build the searcher without a space of its own."
                ) from None
        return self._space.mended(entries, self._rng)


def _options(axis: ChoiceAxis) -> list[Any]:
    plain = all(type(option) in PLAIN for option in axis.options)
    return list(axis.options if plain else axis.values)


def _domain(axis: ChoiceAxis | NumberAxis) -> Any:
    if isinstance(axis, ChoiceAxis):
        return tune.choice(_options(axis))
    return axis.domain or tune.uniform(0, 1)


def _shown(axis: ChoiceAxis | NumberAxis, entry: Any) -> Any:
    if isinstance(axis, ChoiceAxis):
        return _options(axis)[entry]
    return entry if axis.domain else axis.quantile_of(entry)


def _entry(axis: ChoiceAxis | NumberAxis, shown: Any) -> Any:
    if isinstance(axis, ChoiceAxis):
        return _options(axis).index(shown)
    if not axis.domain:
        return axis.at_quantile(shown)
    return round(shown / axis.step) * axis.step if axis.step else float(shown)
