"""Running statistics of a spectrum. In NumPy, their many small steps would outlast a small fit."""

import math

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel, routine


@kernel
def join_quantiles(ordered: Floats, level: float, middles: Floats, out: Floats) -> None:
    """Straight lines through the quantile of each sorted row, at its middle; flat beyond."""
    place = level * (ordered.shape[1] - 1)
    below, above = int(place), math.ceil(place)
    i, before, last = 0, 0.0, 0.0
    for row in range(middles.size):
        value = ordered[row, below] + (place - below) * (ordered[row, above] - ordered[row, below])
        slope = (value - last) / (middles[row] - before) if row else 0.0
        before, last = middles[row], value
        while i < before:
            out[i] = value + slope * (i - before)
            i += 1
    for rest in range(i, out.size):
        out[rest] = last


@routine
def _accumulate(y: Floats, sums: Floats) -> None:
    for i in range(y.size):
        sums[i + 1] = sums[i] + (y[i] - y[y.size // 2])


@routine
def _fill_peakiness(sums: Floats, box: int, out: Floats) -> None:
    scale, second, third, last = (6 * box) ** -0.5, sums[box:], sums[2 * box :], sums[3 * box :]
    for i in range(last.size):
        out[i] = scale * (3 * (third[i] - second[i]) - (last[i] - sums[i]))


@kernel
def peakiness(y: Floats, box: int) -> Floats:
    """How far each box of an odd number of points stands above its two neighbours.

    White noise keeps its standard deviation. Zero where the boxes do not fit.
    """
    sums, response = np.zeros(y.size + 1), np.zeros(y.size)
    _accumulate(y, sums)
    _fill_peakiness(sums, box, response[3 * box // 2 :])
    return response


@kernel
def highest_peaks(y: Floats, noise: Floats, boxes: Ints, sign: float) -> tuple[Floats, Ints]:
    """For each box, the `peakiness` over the noise that goes furthest, and its point.

    It has this `sign`, or with 0 either.
    """
    sums, response = np.zeros(y.size + 1), np.zeros(y.size)
    highest, places = np.zeros(boxes.size), np.zeros(boxes.size, np.int64)
    _accumulate(y, sums)
    for k in range(boxes.size):
        _fill_peakiness(sums, boxes[k], response)
        best, local = 0.0, noise[3 * boxes[k] // 2 :]
        for i in range(sums.size - 3 * boxes[k]):
            if (sign * response[i] if sign else abs(response[i])) > best * local[i]:
                highest[k], places[k] = response[i] / local[i], i + 3 * boxes[k] // 2
                best = abs(highest[k])
    return highest, places
