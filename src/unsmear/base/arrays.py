"""Array type aliases."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def quantile(values: Floats, level: float | Floats) -> Floats:
    """`np.quantile` along the last axis, without its overhead, which small fits would feel."""
    ordered, place = np.sort(values), np.multiply(level, values.shape[-1] - 1)
    below = ordered[..., np.floor(place).astype(int)]
    return np.asarray(below + place % 1 * (ordered[..., np.ceil(place).astype(int)] - below))
