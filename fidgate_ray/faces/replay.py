"""The same search as a live run, over a table of recorded scores."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from fidgate_ray.driver.problem import Problem
from fidgate_ray.driver.resume import Request
from fidgate_ray.driver.run import run
from fidgate_ray.objectives.objective import Objective, checked_aggregate, climb
from fidgate_ray.objectives.synthetic import read_row
from fidgate_ray.records.errors import UsageError, one_of, whole_number
from fidgate_ray.records.settings import MAX_SAMPLES, MAX_WORKERS, SearchOptions, Settings
from fidgate_ray.records.trial import SIGNS
from fidgate_ray.results.result import Result
from fidgate_ray.search.space import Space
from fidgate_ray.stats.rho import Matrix

KINDS = {"folds": "folds", "curve": "steps", "fidelities": "fidelities"}
TABLE_KINDS = {rungs: kind for kind, rungs in KINDS.items()}


def replay(
    scores: Any,
    *,
    kind: str,
    mode: str,
    shuffle: bool = True,
    workers: int = 1,
    costs: Sequence[float] | float | None = None,
    aggregate: Any = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Search a table with a row for each configuration and a column for each rung.

    With `kind="folds"` a cell is one fold's score. With "curve" it is the score at that step,
    and with "fidelities" that of an independent call. A cell that is not finite fails its trial.

    >>> replay([[5, 0, 0], [4, -9, -9]], kind="folds", mode="max").best_config
    {'row': 0}
    """
    table = _checked_table(scores)
    rows, rungs = table.shape
    # A table file holds its kind as a 0-d array.
    keyword = KINDS[one_of("kind", str(kind), KINDS)]
    sign = SIGNS[one_of("mode", mode, SIGNS)]
    settings = Settings.checked(options)
    if settings.is_steered:
        raise UsageError("A table has rows and no parameters to steer by. Leave search out.")
    ladder, items = climb(costs=costs, **{keyword: rungs if keyword == "steps" else range(rungs)})
    space = Space({"row": range(rows)})
    function = read_row if keyword == "steps" else _read_cell
    combine = checked_aggregate(aggregate, ladder.kind)
    objective = Objective(function, space.template, ladder, sign, items, combine, seeded=False)
    order = np.random.default_rng(settings.seed).permutation(rows) if shuffle else np.arange(rows)
    problem = Problem("replay", mode, objective, table, space, list(zip(order.tolist())))
    return run(problem, Request(options), max(1, whole_number("workers", workers, 0, MAX_WORKERS)))


def curves_of(table: Matrix, kind: str) -> Matrix:
    """The score at each rung: for folds, the mean so far."""
    return table.cumsum(axis=1) / np.arange(1, table.shape[1] + 1) if kind == "folds" else table


def _read_cell(config: dict[str, Any], column: int, data: Matrix) -> float:
    return data.item(config["row"], column)


def _checked_table(scores: Any) -> Matrix:
    try:
        table = np.asarray(scores, dtype=float)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"scores must be a table of numbers, with rows of one length: {error}"
        ) from None
    if table.ndim != 2 or not table.size:
        raise UsageError(
            "scores needs a row for each configuration and a column for each rung; "
            f"got shape {table.shape}."
        )
    whole_number("The number of rows", len(table), 1, MAX_SAMPLES)
    return table
