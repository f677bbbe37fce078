"""Statistics of draws that every fit takes. In NumPy, they would outlast a small fit."""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel
from unsmear.kernels.lines.elementary import dot


@kernel
def split_rhat(values: Floats) -> float:
    """Of (runs, draws). NaN marks draws that are missing."""
    length = values.shape[1] // 2
    means, halves, within, square = np.zeros(2 * len(values)), 0, 0.0, 0.0
    for k in range(means.size):
        half = values[k // 2][values.shape[1] - (k % 2 + 1) * length :][:length]
        present, total, spread = 0, 0.0, 0.0
        for value in half:
            if not math.isnan(value):
                present, total = present + 1, total + value
        if present < 2:
            continue
        mean = means[halves] = total / present
        for value in half:
            if not math.isnan(value):
                spread += (value - mean) ** 2
        halves, within, square = halves + 1, within + spread / (present - 1), square + mean**2
    if halves < 2 or within <= 1e-24 * square:  # a fixed value, but for rounding
        return 1.0
    centre, between = means.sum() / halves, 0.0
    for k in range(halves):
        between += (means[k] - centre) ** 2 / (halves - 1)
    return math.sqrt(1 + between * halves / within)


@kernel
def ljung_box(residuals: Floats, lags: int) -> Floats:
    """The statistic of each row, on sums of two residuals.

    Smoothed noise leaves a ripple from point to point, which no line would feel.
    """
    statistics, size = np.zeros(len(residuals)), residuals.shape[1] // 2
    pairs = np.zeros(size)
    for row in range(len(residuals)):
        for i in range(size):
            pairs[i] = residuals[row, 2 * i] + residuals[row, 2 * i + 1]
        power = max(dot(pairs, pairs), 1e-300)
        for lag in range(1, lags + 1):
            correlation = dot(pairs[lag:], pairs) / power
            statistics[row] += size * (size + 2) / (size - lag) * correlation**2
    return statistics
