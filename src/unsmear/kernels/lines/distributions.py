"""The densities and quantiles that priors are made of."""

import math

from unsmear.kernels.jit import routine
from unsmear.kernels.lines.elementary import log


@routine
def _student_cdf(t: float) -> float:
    """Student's t with two degrees of freedom: heavy tails, and all in closed form."""
    return 0.5 + 0.5 * t / math.sqrt(2.0 + t * t)


@routine
def student_density(value: float, scale: float, low: float, high: float) -> float:
    if not low <= value <= high:
        return 0.0
    spread = 2.0 + (value / scale) ** 2
    mass = _student_cdf(high / scale) - _student_cdf(low / scale)
    return 1.0 / (spread * math.sqrt(spread) * scale * mass)


@routine
def student_quantile(level: float, scale: float, low: float, high: float) -> float:
    level = (1.0 - level) * _student_cdf(low / scale) + level * _student_cdf(high / scale)
    return scale * (2.0 * level - 1.0) / math.sqrt(2.0 * level * (1.0 - level))


@routine
def range_density(value: float, low: float, high: float, is_log: bool) -> float:
    """A uniform or log-uniform density. A range of one value has density 1."""
    if not low <= value <= high:
        return 0.0
    if low == high:
        return 1.0
    return 1.0 / (value * log(high / low) if is_log else high - low)


@routine
def range_quantile(level: float, low: float, high: float, is_log: bool) -> float:
    return low * math.exp(level * log(high / low)) if is_log else low + level * (high - low)
