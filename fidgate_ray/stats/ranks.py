"""Ranks of real scores, which tie. By pandas, since `scipy.stats` takes long to import."""

from typing import Literal

import numpy as np
import pandas as pd

from fidgate_ray.stats.rho import Matrix, rho_of_ranks


def ranks(scores: Matrix, ties: Literal["average", "min"] = "average") -> Matrix:
    """Each score's rank within its column, from 1 for the lowest. NaN stays NaN."""
    return np.asarray(pd.DataFrame(scores).rank(method=ties))


def rho_by_rung(curves: Matrix) -> Matrix:
    """For curves of shape (configurations, rungs). NaN where a rung is constant."""
    return rho_of_ranks(ranks(curves).T)
