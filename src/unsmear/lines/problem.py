"""Pack a spectrum and an explicit model into the arrays that the kernels read."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats, Ints, median
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem
from unsmear.lines.births import birth_promise
from unsmear.lines.defaults import SIGNS, faintest_strength
from unsmear.lines.model import SIZES, LineModel
from unsmear.lines.oddities import count_scale
from unsmear.lines.priors import LogUniform, Scales, bounds
from unsmear.lines.scales import running_quantile, spacing
from unsmear.lines.shapes import Profile, profile_table, voigt_table
from unsmear.lines.shared_priors import anomalies, fill_shared_quantiles
from unsmear.lines.spectrum import Spectrum

_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2, "cubic": 3}
_WIDTHS = {"shared": at.ONE_WIDTH, "pooled": at.POOLED_WIDTHS, "free": at.FREE_WIDTHS}
_LIKELIHOODS = {"auto": at.FLEXIBLE, "white": at.WHITE, "known": at.WHITE, "poisson": at.POISSON}

# In FWHM. A smooth baseline takes up what is cut from a tail; a polynomial cannot.
_REACH_OVER_SMOOTH, _REACH = 40.0, 300.0
_SWELL_WIDTH, _SWELL_HEIGHT, _SWELLS_PER_WIDTH = 4.0, 0.03, 0.06  # in typical FWHM and y range
_MARGIN = 2.0  # typical FWHM
_OUTSIDE_PER_END, _DIPS, _EDGES, _SPIKES_PER_POINT = 0.15, 0.01, 0.01, 3e-4


def build_problem(points: Spectrum, model: LineModel) -> Problem:
    """`points` and `model` come from `resolve`."""
    scales, x = model.scales, points.x
    assert scales is not None
    sigma = relative_errors(points, model)
    step = spacing(x)
    typical_step, spans = median(step), _spans(x, step, model, scales)
    points_per_fwhm = scales.fwhm / typical_step
    setup = np.zeros(1, at.SETUP)[0]
    fill_shared_quantiles(setup["quantiles"], model, scales, sigma)
    setup["span"], setup["margin"] = (spans[:, 1] - spans[:, 0]).sum(), _MARGIN * scales.fwhm
    setup["cells_per_x"] = 4 * x.size / (x[-1] - x[0])
    setup["points_per_fwhm"] = points_per_fwhm
    # Anything that lasts longer than the lines is the baseline's to describe.
    setup["longest_correlation"] = max(2 * points_per_fwhm, 8.0)
    setup["lowest"] = scales.lowest
    setup["strongest_member"] = max(ratio for _, ratio in model.multiplet)
    setup["summed_square_ratios"] = sum(ratio**2 for _, ratio in model.multiplet)
    setup["reach"] = _REACH_OVER_SMOOTH if model.baseline == "smooth" else _REACH
    assert model.level is not None
    level = (0.0, 0.0) if model.baseline == "none" else bounds(model.level)
    setup["level_low"], setup["level_high"] = level
    _set_part_priors(setup, model, scales, step, typical_step, len(spans))

    rows = np.empty((7, x.size))
    rows[at.X], rows[at.Y], rows[at.SPACING] = x, points.y, step
    rows[at.VARIANCE], rows[at.PRECISION] = sigma**2, sigma**-2
    rows[at.BACKGROUND] = scales.background
    rows[at.NOISINESS] = scales.local_noise / scales.noise * np.sqrt(step / typical_step)
    setup["likelihood"] = _LIKELIHOODS[model.noise]
    if model.noise == "poisson":
        scale = count_scale(points.y)
        assert scale is not None
        zero, unit = setup["lowest"], setup["y_per_count"] = scale
        counts, rates = (points.y - zero) / unit, (scales.background - zero) / unit
        rows[at.VARIANCE] = unit**2 * np.maximum(rates, min(counts.mean(), 0.7) + 1 / x.size)
        setup["log_normalisation"] = -sum(math.lgamma(count + 1) for count in counts)
    else:
        setup["log_normalisation"] = -0.5 * x.size * math.log(2 * math.pi)
        setup["log_normalisation"] -= 0 if model.noise == "auto" else np.log(sigma).sum()

    table = np.empty((0, 0))
    if isinstance(model.shape, Profile):
        table, setup["reach"] = profile_table(model.shape)
    elif model.shape == "voigt":
        table = voigt_table()
    basis, pieces = _baseline_basis(x, model if level[0] < level[1] else None)
    cells = x.searchsorted(x[0] + np.arange(4 * x.size + 2) / setup["cells_per_x"])
    promise = birth_promise(points, scales, spans, points_per_fwhm)
    hints, members = np.zeros(0, at.PART), np.zeros((len(model.multiplet), 3))
    members[:, :2] = model.multiplet
    for member, which in anomalies(model).items():
        members[member, 2] = which
    return Problem(setup, rows, cells, spans, promise, hints, members, table, basis, pieces)


def relative_errors(points: Spectrum, model: LineModel) -> Floats:
    if points.sigma is not None:
        return points.sigma
    if model.transmittance:  # even noise in the transmittance is uneven in the absorbance
        return 10 ** running_quantile(points.y, 3, 0.5)
    return np.ones(len(points))


def _set_part_priors(
    setup: Any, model: LineModel, scales: Scales, step: Floats, typical_step: float, spans: int
) -> None:
    assert model.size is not None and model.fwhm is not None and model.widths is not None
    measure, size = model.size
    setup["measure"], setup["sign"] = SIZES.index(measure), SIGNS[model.sign]
    for name, prior in (("size", size), ("fwhm", model.fwhm)):
        setup[f"{name}_low"], setup[f"{name}_high"] = bounds(prior)
        setup[f"{name}_is_log"] = isinstance(prior, LogUniform)
    setup["widths"] = at.ONE_WIDTH if isinstance(model.fwhm, float) else _WIDTHS[model.widths]

    extent, narrowest_swell = float(step.sum()), _SWELL_WIDTH * scales.fwhm
    setup["stray_fwhm"][at.DIP] = 2 * typical_step, max(extent / 5, 4 * typical_step)
    setup["stray_fwhm"][at.SWELL] = narrowest_swell, min(extent / 2, 10 * narrowest_swell)
    setup["stray_fwhm"][at.EDGE] = typical_step, max(extent / 8, 2 * typical_step)
    setup["stray_low"] = faintest_strength(scales, typical_step)
    setup["stray_height"] = max(2 * scales.y_range, 30 * scales.noise)
    setup["stray_height"][at.SWELL] = _SWELL_HEIGHT * scales.y_range
    rate = setup["rate"]
    rate[at.LINE], rate[at.KNOWN], rate[at.WING] = 1.0, 1.0, model.wings
    if model.position is None:
        rate[at.OUTSIDE] = 2 * spans * _OUTSIDE_PER_END
    if model.noise == "auto":
        rate[at.SPIKE] = _SPIKES_PER_POINT * step.size
    if model.sign != "both" and (measure == "strength" or model.noise == "auto"):
        rate[at.DIP] = _DIPS
    if model.baseline == "smooth" and setup["level_low"] < setup["level_high"]:
        rate[at.EDGE] = _EDGES
    visible = _SWELL_HEIGHT * scales.y_range * math.sqrt(narrowest_swell) > 3 * setup["stray_low"]
    if model.baseline == "smooth" and visible and narrowest_swell < extent / 3:
        rate[at.SWELL] = _SWELLS_PER_WIDTH * extent / narrowest_swell


def _spans(x: Floats, step: Floats, model: LineModel, scales: Scales) -> Floats:
    """Where counted lines may lie: as stated, or the data but for gaps that could hide a line."""
    if model.position is not None:
        low, high = bounds(model.position)
        slack = 1e-9 * (x[-1] - x[0]) if low == high else 0.0
        return np.array([[low - slack, high + slack]])
    gaps = x[1:] - x[:-1] > np.maximum(scales.fwhm, 2.5 * np.maximum(step[1:], step[:-1]))
    ends = [-1, *gaps.nonzero()[0].tolist(), x.size - 1]
    spans: Floats = x[np.array([(before + 1, end) for before, end in pairwise(ends)])]
    return spans[spans[:, 0] < spans[:, 1]]


def _baseline_basis(x: Floats, model: LineModel | None) -> tuple[Floats, Ints]:
    """Uniform cubic B-splines or Bernstein polynomials: coefficients are levels of y in both."""
    if model is None:
        return np.empty((0, x.size)), np.array([x.size])
    along = (x - x[0]) / (x[-1] - x[0])
    if model.baseline != "smooth":
        degree = _DEGREES[model.baseline]
        terms = [
            math.comb(degree, k) * along**k * (1 - along) ** (degree - k) for k in range(degree + 1)
        ]
        return np.array(terms), np.array([0, x.size])
    assert model.knots is not None
    count = int(model.knots + model.knots % 2)  # even, for a middle coefficient
    piece = np.minimum((along * count).astype(int), count - 1)
    t = along * count - piece
    s = 1 - t
    basis = np.array([s**3, 4 + 3 * t**2 * (t - 2), 4 + 3 * s**2 * (s - 2), t**3]) / 6
    return basis, np.searchsorted(piece, np.arange(count + 1))
