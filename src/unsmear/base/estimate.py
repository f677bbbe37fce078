"""A quantity with its uncertainty."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, quantile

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
        low, value, high = quantile(np.ravel(draws), np.array(_LOW_MIDDLE_HIGH))
        return cls(float(value), float(np.std(draws)), float(low), float(high))
