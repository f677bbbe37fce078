"""Errors from the scatter between independent runs. Arrays are (runs, sweeps, ...)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats

_BATCHES = 4


def batch_means(values: NDArray[Any], blocks: int = 1) -> Floats:
    """(runs, 4 x blocks, ...): the means of even stretches of each run."""
    batches = _BATCHES * blocks
    ends = np.arange(batches + 1) * values.shape[1] // batches
    sums = np.add.reduceat(values, ends[:-1], axis=1, dtype=np.float64)
    return np.asarray(sums / np.diff(ends).reshape(-1, *[1] * (values.ndim - 2)))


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
    sizes = present.sum(axis=1)
    if (sizes < 2).any():
        halves, present, sizes = (each[sizes > 1] for each in (halves, present, sizes))
    if sizes.size < 2:
        return 1.0
    means = halves.sum(axis=1, where=present) / sizes
    squares = np.square(halves - means[:, None]).sum(axis=1, where=present)
    within, offsets = squares @ (1 / (sizes - 1)) / sizes.size, means - means.sum() / sizes.size
    if within <= 1e-24 * means @ means / sizes.size:  # a fixed value, but for rounding
        return 1.0
    return math.sqrt(1 + offsets @ offsets / (sizes.size - 1) / within)
