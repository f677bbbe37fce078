"""Line shapes that the sampler reads from a table."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.lines.priors import as_numbers

# Offsets in FWHM, dense at the peak and out to infinity: evenly spaced in u / (1 + |u|).
_SQUEEZED = np.linspace(-1, 1, 2049).clip(-1 + 1e-9, 1 - 1e-9)
_OFFSETS = _SQUEEZED / (1 - np.abs(_SQUEEZED))
_VOIGT_ROWS = 65


@dataclass(frozen=True, init=False)
class Profile:
    """A tabulated line shape, zero outside `x`. Only its form counts: lines scale it both ways.

    A line's position is midway between its half maxima.
    """

    x: tuple[float, ...]
    y: tuple[float, ...]

    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        xs, ys = as_numbers("A profile's x", x), as_numbers("A profile's y", y)
        if xs.ndim != 1 or xs.shape != ys.shape or xs.size < 3:
            raise InputError("A profile needs x and y of one length, with 3 points or more.")
        xs, ys = np.sort(xs), ys[np.argsort(xs)]
        if ys.max() <= 0 or max(ys[0], ys[-1]) >= ys.max() / 2:
            raise InputError("A profile must rise to a peak and fall below half of it both ways.")
        object.__setattr__(self, "x", tuple(xs.tolist()))
        object.__setattr__(self, "y", tuple(ys.tolist()))


def profile_table(profile: Profile) -> tuple[Floats, float]:
    """The one-row table of a profile, and how far it reaches in FWHM."""
    x, y = np.array(profile.x), np.array(profile.y) / max(profile.y)
    first, last = np.flatnonzero(y >= 0.5)[[0, -1]]
    low, high = (
        np.interp(0.5, y[pair], x[pair]) for pair in ([first - 1, first], [last + 1, last])
    )
    offsets = (x - (low + high) / 2) / (high - low)
    row = np.append(np.interp(_OFFSETS, offsets, y, left=0, right=0), np.trapezoid(y, offsets))
    return row[None], 1.1 * float(np.abs(offsets).max())


@cache
def voigt_table() -> Floats:
    """Voigt profiles of unit height and FWHM, by the Lorentzian's share of the two widths."""
    from scipy.special import voigt_profile

    share = np.linspace(0, 1, _VOIGT_ROWS)[:, None]
    sigma, gamma = (1 - share) / np.sqrt(8 * np.log(2)), share / 2
    peak = voigt_profile(0, sigma, gamma)
    half_width = np.full_like(share, 0.45)
    for _ in range(60):  # the slope at half maximum varies so little that this converges
        half_width += half_width * (voigt_profile(half_width, sigma, gamma) / peak - 0.5)
    heights = voigt_profile(2 * half_width * _OFFSETS, sigma, gamma) / peak
    return np.hstack([heights, 1 / (2 * half_width * peak)])
