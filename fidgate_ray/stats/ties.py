"""Means that are equal on paper can differ in their last digits. That must decide nothing."""

import numpy as np

from fidgate_ray.stats.rho import Matrix

_ROUNDING = 1e-13


def levels(scores: Matrix) -> Matrix:
    """Each score's place among the distinct scores of its column, from 0 for the lowest."""
    order = np.argsort(scores, axis=0)
    places = np.empty(scores.shape)
    steps = _gaps(np.take_along_axis(scores, order, axis=0)) > 0
    np.put_along_axis(places, order, steps.cumsum(axis=0), axis=0)
    return np.where(np.isnan(scores), np.nan, places)


def resolution(scores: Matrix) -> Matrix:
    """The smallest real gap between two scores of each column. Infinite if all are the same."""
    gaps = _gaps(np.sort(scores, axis=0))
    return np.asarray(gaps.min(axis=0, where=gaps > 0, initial=np.inf))


def _gaps(ascending: Matrix) -> Matrix:
    size = np.nan_to_num(np.abs(ascending))
    tolerance = _ROUNDING * np.maximum(size, np.sort(size, axis=0)[len(size) * 3 // 4])
    gaps = np.diff(ascending, axis=0, prepend=ascending[:1])
    return np.where(gaps > tolerance, gaps, 0)
