"""Recorded results in one form, whatever file they came from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fidgate_ray.stats.rho import Matrix


@dataclass(frozen=True)
class Hints:
    """What the user says about a file that does not say it itself."""

    metric: str | None = None
    id_column: str | None = None
    rung_column: str | None = None


@dataclass
class Recorded:
    """`scores` has NaN where nothing was recorded, and infinity where an evaluation failed."""

    scores: Matrix
    parameters: pd.DataFrame
    levels: list[Any] | None = None  # What the file calls each rung.
    kind: str | None = None
    mode: str | None = None
    costs: list[float] | None = None
    is_cv_results: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def complete(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.scores).all(axis=1))

    @property
    def stopped(self) -> NDArray[np.bool_]:
        """Rows that have scores up to some rung, and nothing after it."""
        blank = np.isnan(self.scores)
        ends_blank = (blank == np.logical_or.accumulate(blank, axis=1)).all(axis=1) & blank[:, -1]
        return np.asarray(ends_blank & ~blank[:, 0] & ~np.isinf(self.scores).any(axis=1))
