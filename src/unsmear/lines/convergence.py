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
    halves = [half[~np.isnan(half)] for run in values for half in np.array_split(run, 2)]
    halves = [half for half in halves if half.size > 1]
    within = np.mean([half.var(ddof=1) for half in halves]) if len(halves) > 1 else 0.0
    if within <= 1e-24 * np.nanmean(values**2):  # a fixed value, but for rounding
        return 1.0
    return float(np.sqrt(1 + np.var([half.mean() for half in halves], ddof=1) / within))
