"""Errors from the scatter between independent runs. Arrays are (runs, sweeps, ...)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats

_BATCHES = 4


def batch_means(values: NDArray[Any]) -> Floats:
    """(runs, 4, ...): the means of four stretches of each run."""
    return np.stack([part.mean(axis=1) for part in np.array_split(values, _BATCHES, axis=1)], 1)


def standard_error(values: NDArray[Any]) -> Floats:
    """The error of the mean over all runs and sweeps.

    A few runs may agree by luck, and a run that stops on their agreement would make the most of
    it. So the error is never taken below that from batches within the runs.
    """
    batches, runs = batch_means(values), len(values)
    between_runs = batches.mean(axis=1).var(axis=0, ddof=1) / runs
    between_batches = batches.var(axis=(0, 1), ddof=1) / (runs * _BATCHES)
    return np.asarray(np.sqrt(np.maximum(between_runs, between_batches)))


def scale_reduction(values: Floats) -> float:
    """Split R-hat. NaN marks draws that are missing."""
    halves = values[:, values.shape[1] % 2 :].reshape(2 * len(values), -1)
    present = ~np.isnan(halves)
    enough = present.sum(axis=1) > 1
    halves, present = halves[enough], present[enough]
    if len(halves) < 2:
        return 1.0
    means = halves.mean(axis=1, where=present)
    within = halves.var(axis=1, ddof=1, where=present).mean()
    if within <= 1e-24 * np.mean(means**2):  # a fixed value, but for rounding
        return 1.0
    return float(np.sqrt(1 + means.var(ddof=1) / within))
