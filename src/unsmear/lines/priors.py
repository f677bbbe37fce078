"""How a prior on one number is stated, and the scales that place those left unstated."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError


@dataclass(frozen=True)
class LogUniform:
    """A prior under which every factor of ten from `low` to `high` is as likely."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 < self.low < self.high < math.inf:
            raise InputError(f"LogUniform needs 0 < low < high, not {self.low} and {self.high}.")


# A number is fixed, and a pair is uniform.
type Prior = float | tuple[float, float] | LogUniform


@dataclass(frozen=True, eq=False)
class Scales:
    """Rough figures that place the default priors.

    Attributes:
        lowest: The lowest y.
        y_range: The distance from the lowest y to the highest.
        fwhm: The width of the plainest peaks.
        noise: The typical noise that a line competes with, per point.
        local_noise: The same at each point.
        background: The running level of y at each point.
        is_quiet: Whether y looks like noise about that level, as a crowd of faint lines may too.
    """

    lowest: float
    y_range: float
    fwhm: float
    noise: float
    local_noise: Floats
    background: Floats
    is_quiet: bool


def as_numbers(name: str, values: Any) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers, not {values!r}.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite numbers, not {values!r}.")
    return numbers


def as_prior(name: str, value: Any) -> Prior:
    if isinstance(value, LogUniform):
        return value
    numbers = as_numbers(name, value).ravel().tolist()
    if len(numbers) == 1:
        return float(numbers[0])
    if len(numbers) != 2 or numbers[0] >= numbers[1]:
        raise InputError(f"{name} takes one number, or a low and a higher bound, not {value!r}.")
    return numbers[0], numbers[1]


def bounds(prior: Prior) -> tuple[float, float]:
    if isinstance(prior, LogUniform):
        return prior.low, prior.high
    return prior if isinstance(prior, tuple) else (prior, prior)


def quantiles(prior: Prior, levels: Floats) -> Floats:
    low, high = bounds(prior)
    if isinstance(prior, LogUniform):
        return low * (high / low) ** levels
    return low + (high - low) * levels
