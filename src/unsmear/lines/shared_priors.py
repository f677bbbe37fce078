"""The priors of the parameters that all lines share, as tables of quantiles."""

import numpy as np

from unsmear.base.arrays import Floats, median
from unsmear.kernels.lines import layout as at
from unsmear.lines.model import LineModel
from unsmear.lines.priors import LogUniform, Prior, Scales, quantiles

_LEVELS = np.linspace(0, 1, at.QUANTILES)


def fill_shared_quantiles(table: Floats, model: LineModel, scales: Scales, sigma: Floats) -> None:
    """`table` is (SHARED, QUANTILES), all zero. NOISE multiplies `sigma`, the stated errors.

    Many priors hold a share at exactly zero, so that a plain spectrum does not pay for what it
    does not show.
    """
    assert model.fwhm is not None and model.knots is not None
    table[at.NOISE] = table[at.BEND] = table[at.SPREAD] = 1.0
    if model.shape == "lorentzian":
        table[at.MIXING] = 1.0
    elif model.shape == "voigt":
        table[at.MIXING] = _LEVELS
    elif model.shape == "auto":
        table[at.MIXING] = np.interp(_LEVELS, [0.3, 0.9], [0, 1])
        table[at.TAIL] = _around_zero(-1.0, 1.0, at_zero=0.5)
        table[at.SKEW] = _around_zero(-0.5, 0.5, at_zero=0.85, power=2)
    if model.step:
        table[at.STEP] = _around_zero(-0.2, 0.2, at_zero=0.7, power=3)
    if model.opacity:
        table[at.OPACITY] = _mostly(0.0, 0.5, LogUniform(0.05, 10.0))
    for which in anomalies(model).values():
        table[which] = _around_zero(-0.4, 0.4, at_zero=0.7)
    table[at.WIDTH] = quantiles(model.fwhm, _LEVELS if model.widths != "free" else np.array(0.5))
    if model.widths == "pooled":
        table[at.SPREAD] = _mostly(0.003, 0.5, LogUniform(0.04, 0.6))
    # The better the data, the surer it is that no simple shape holds.
    exacting = scales.y_range / (scales.y_range + 300 * scales.noise)
    if model.wings:
        table[at.WING_RATE] = quantiles(LogUniform(0.5 * exacting, 3 * exacting), _LEVELS)
    if model.noise in ("auto", "white"):
        # Under "auto", the floor leaves false lines nothing to gain from predicting smooth noise.
        least = float((scales.local_noise / sigma).min()) * (
            0.25 if model.noise == "auto" else 0.003
        )
        most = max(scales.y_range, 3 * scales.noise) / median(sigma)
        table[at.NOISE] = quantiles(LogUniform(least, max(most, 10 * least)), _LEVELS)
    if model.noise == "auto":
        table[at.GROWTH] = _mostly(0.0, 0.5, LogUniform(3e-4, 1.0)) / scales.noise
        table[at.SHAPE_ERROR] = quantiles(
            LogUniform(0.015 * exacting, 0.04 * exacting**0.6), _LEVELS
        )
        table[at.LAG1] = _around_zero(-0.3, 0.95, at_zero=0.5)
        table[at.LAG2] = _around_zero(-0.9, 0.4, at_zero=0.7)
        table[at.LAG3] = _around_zero(-0.4, 0.8, at_zero=0.8)
    if model.baseline == "smooth":
        table[at.EDGE_TAIL] = np.interp(_LEVELS, [0.15, 0.25, 0.6, 0.85], [-1, 0, 0, 1])
        straight = 0.3 * scales.noise / min(model.knots, 40) ** 2.5
        table[at.BEND] = quantiles(LogUniform(straight, max(scales.y_range, scales.noise)), _LEVELS)


def anomalies(model: LineModel) -> dict[int, int]:
    """The shared parameter of each member whose ratio may be off: the strongest but the first."""
    by_strength = sorted(range(len(model.multiplet)), key=lambda k: -model.multiplet[k][1])
    free = sorted(by_strength[1 : 1 + at.ANOMALIES]) if model.anomalies else []
    return {member: which for which, member in enumerate(free, start=at.ANOMALY)}


def _mostly(value: float, share: float, otherwise: Prior) -> Floats:
    rest = quantiles(otherwise, np.maximum(_LEVELS - share, 0) / (1 - share))
    return np.where(share >= _LEVELS, value, rest)


def _around_zero(low: float, high: float, *, at_zero: float, power: int = 1) -> Floats:
    below = (1 - at_zero) * low / (low - high)
    signed = np.interp(_LEVELS, [0, below, below + at_zero, 1], [-1, 0, 0, 1])
    return np.asarray(np.abs(signed) ** power * np.where(signed < 0, low, high))
