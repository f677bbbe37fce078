"""The peer of the line benchmarks: least squares with lmfit, adding lines while the BIC falls.

It starts from a matched filter and from splitting each line. Its curve is either built from lmfit's
own models, as its manual teaches, or is one vectorised residual, written by hand for speed.
"""

import lmfit
import numpy as np
from lmfit.lineshapes import gaussian
from scipy.ndimage import gaussian_filter1d

FWHM_PER_SD = np.sqrt(8 * np.log(2))
_NAMES = ("centre", "area", "sd")


def lmfit_lines(y, degree, most, multiplet=((0, 1),), by_hand=True):
    """Gaussian lines on a polynomial, with x counting points from 0.

    Returns each line's 68% intervals of position, height, area and FWHM, in order of position.
    """
    half = y.size / 2
    points = np.arange(y.size)
    x = points / half - 1
    offsets, ratios = np.transpose(multiplet)
    powers = np.vander(x, degree + 1, increasing=True)

    def residual(parameters):
        values = np.array([parameter.value for parameter in parameters.values()])
        centre, area, sd = values[degree + 1 :].reshape(-1, 3).T[..., None, None]
        scores = (x - centre - offsets[:, None] / half) / sd
        flux = ratios @ (area / (sd * np.sqrt(2 * np.pi)) * np.exp(-0.5 * scores**2)).sum(axis=0)
        return y - powers @ values[: degree + 1] - flux

    def fitted(starts):
        parameters = lmfit.Parameters()
        for power in range(degree + 1):
            parameters.add(f"c{power}", np.median(y) * (power == 0))
        for k, (centre, area, sd) in enumerate(starts):
            parameters.add(f"l{k}_centre", centre, min=-1, max=1)
            parameters.add(f"l{k}_area", area, min=0)
            parameters.add(f"l{k}_sd", sd, min=0.005, max=0.35)
        if by_hand:
            return lmfit.minimize(residual, parameters, max_nfev=2000)
        return _composite(degree, len(starts), offsets / half, ratios).fit(
            y, parameters, x=x, max_nfev=2000
        )

    best, lines = fitted([]), []
    while len(lines) < most:
        smooth = gaussian_filter1d(best.residual, 2)
        members = [np.interp(points + offset, points, smooth, 0, 0) for offset in offsets]
        height = ratios @ members / (ratios @ ratios)
        tries = [[*lines, (x[height.argmax()], 0.08 * height.max(), 0.03)]]
        for k, (centre, area, sd) in enumerate(lines):
            halves = [(centre + side * 0.6 * sd, area / 2, 0.8 * sd) for side in (-1, 1)]
            tries.append([*lines[:k], *halves, *lines[k + 1 :]])
        result = min(map(fitted, tries), key=lambda result: result.bic)
        if result.bic >= best.bic:
            break
        best = result
        lines = [[best.params[f"l{k}_{n}"].value for n in _NAMES] for k in range(len(lines) + 1)]
    return sorted(_intervals(best, k, half, ratios.sum()) for k in range(len(lines)))


def _composite(degree, lines, offsets, ratios):
    """One model for each line, however many members it has."""

    def line(x, centre, area, sd):
        members = zip(offsets, ratios, strict=True)
        return sum(gaussian(x, ratio * area, centre + offset, sd) for offset, ratio in members)

    polynomial = lmfit.models.PolynomialModel(degree)
    return sum((lmfit.Model(line, prefix=f"l{k}_") for k in range(lines)), polynomial)


def _intervals(result, k, half, members):
    centre, area, sd = (result.params[f"l{k}_{name}"] for name in _NAMES)
    errors = [parameter.stderr or 0 for parameter in (centre, area, sd)]
    height = area.value / (sd.value * np.sqrt(2 * np.pi))
    by_area, by_sd = errors[1] / (area.value or np.inf), errors[2] / sd.value
    correlation = (area.correl or {}).get(sd.name, 0)
    spread = np.sqrt(abs(by_area**2 + by_sd**2 - 2 * correlation * by_area * by_sd))
    estimates = [
        (half * (centre.value + 1), half * errors[0]),
        (height, height * spread),
        (half * members * area.value, half * members * errors[1]),
        (half * FWHM_PER_SD * sd.value, half * FWHM_PER_SD * errors[2]),
    ]
    return [(value - error, value + error) for value, error in estimates]
