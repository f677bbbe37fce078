"""Array type aliases, and quantiles without NumPy's overhead, which small fits would feel."""

import math

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]


def quantiles(values: Floats | Ints, *levels: float) -> list[float]:
    ordered, found = np.sort(values, axis=None), []
    for level in levels:
        place = level * (ordered.size - 1)
        below, above = ordered.item(math.floor(place)), ordered.item(math.ceil(place))
        found.append(below + place % 1 * (above - below))
    return found


def evenly(number: int, size: int) -> Ints:
    """Up to so many of `size` indices, evenly spread."""
    number = min(number, size)
    return np.arange(size // 2, number * size, size) // number


def median(values: Floats) -> float:
    return quantiles(values, 0.5)[0]
