"""A quantity with its uncertainty."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, quantiles

_LOW_MIDDLE_HIGH = (0.158655, 0.5, 0.841345)


@dataclass(frozen=True)
class Estimate:
    """The median, the standard deviation and the central 68% interval of a quantity."""

    value: float
    sd: float
    low: float
    high: float

    @classmethod
    def from_draws(cls, draws: Floats) -> Self:
        low, value, high = quantiles(draws, *_LOW_MIDDLE_HIGH)
        offsets = np.subtract(draws, draws.sum(dtype=np.float64) / draws.size).ravel()
        return cls(value, math.sqrt(np.square(offsets).sum() / draws.size), low, high)
