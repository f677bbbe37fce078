"""Small tools. `exp2` and `log` vectorise, which Numba's own do not, and are good to 1e-10."""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine

_LN2 = math.log(2.0)
_EXP2_SERIES = tuple(_LN2**k / math.factorial(k) for k in range(9, -1, -1))
_LOG_SERIES = tuple(2.0 / k for k in range(11, 0, -2))
_BITS_OF_SQRT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@routine
def exp2(power: float) -> float:
    """2 ** power, for power <= 0."""
    power = max(power, -200.0)
    whole = np.floor(power + 0.5)
    rest = power - whole
    odd, even, square = 0.0, 0.0, rest * rest  # two short chains run side by side
    for k in range(0, len(_EXP2_SERIES), 2):
        odd, even = odd * square + _EXP2_SERIES[k], even * square + _EXP2_SERIES[k + 1]
    series = odd * rest + even
    return float(series * np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64))


@routine
def log(value: float) -> float:
    """ln(value), for a positive, normal number."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _BITS_OF_SQRT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = 0.0
    for k in range(len(_LOG_SERIES)):
        series = series * ratio * ratio + _LOG_SERIES[k]
    return float(series * ratio + _LN2 * np.int32(exponent))


@routine
def log_normal(value: float, sd: float) -> float:
    """ln of the density at `value` of a normal distribution around zero."""
    return -0.5 * (value / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi))


@routine
def pick(rng: np.random.Generator, choices: int) -> int:
    return int(rng.random() * choices)


@routine
def accepts(rng: np.random.Generator, log_ratio: float) -> bool:
    """The Metropolis-Hastings decision. NaN is refused."""
    return log_ratio >= 0.0 or rng.random() < math.exp(log_ratio)


@routine
def total(values: Floats) -> float:
    result = 0.0
    for i in range(values.size):
        result += values[i]
    return result


@routine
def dot(one: Floats, other: Floats) -> float:
    result = 0.0
    for i in range(one.size):
        result += one[i] * other[i]
    return result


@routine
def copy(source: Floats, target: Floats) -> None:
    for i in range(source.size):
        target[i] = source[i]
