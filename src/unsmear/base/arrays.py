"""Array type aliases, and quantiles without NumPy's overhead, which small fits would feel."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def quantile(values: Floats, level: float | Floats) -> Floats:
    """Along the last axis."""
    ordered, place = np.sort(values), np.multiply(level, values.shape[-1] - 1)
    below = ordered[..., np.floor(place).astype(int)]
    return np.asarray(below + place % 1 * (ordered[..., np.ceil(place).astype(int)] - below))


def median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[values.size // 2] + ordered[(values.size - 1) // 2]) / 2
