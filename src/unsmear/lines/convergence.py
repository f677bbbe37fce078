"""Errors from the scatter between independent runs. Arrays are (runs, sweeps, ...)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.kernels.lines.statistics import split_rhat

_BATCHES = 4


def batch_means(values: NDArray[Any], blocks: int = 1) -> Floats:
    """(runs, 4 x blocks, ...): the means of even stretches of each run."""
    batches = _BATCHES * blocks
    ends = np.arange(batches + 1) * values.shape[1] // batches
    sums = np.add.reduceat(values, ends[:-1], axis=1, dtype=np.float64)
    return np.asarray(sums / (ends[1:] - ends[:-1]).reshape(-1, *[1] * (values.ndim - 2)))


def standard_error(values: NDArray[Any]) -> Floats:
    """The error of the mean over all runs and sweeps.

    A few runs may agree by luck, and a run that stops on their agreement would make the most of
    it. So the error is never taken below that from batches within the runs.
    """
    batches, runs = batch_means(values), len(values)
    offsets = batches - batches.sum(axis=(0, 1)) / (runs * _BATCHES)
    between_runs = np.square(offsets.sum(axis=1)).sum(axis=0) / (_BATCHES * (runs - 1))
    between_batches = np.square(offsets).sum(axis=(0, 1)) / (runs * _BATCHES - 1)
    return np.asarray(np.sqrt(np.maximum(between_runs, between_batches) / (runs * _BATCHES)))


def scale_reduction(values: Floats) -> float:
    """Split R-hat. NaN marks draws that are missing."""
    return split_rhat(np.ascontiguousarray(values, np.float64))
