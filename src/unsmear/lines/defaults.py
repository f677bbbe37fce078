"""Turn what the user stated into an explicit model."""

import math
from typing import Any

import numpy as np

from unsmear.base.arrays import median
from unsmear.base.errors import InputError
from unsmear.lines.model import MAX_KNOTS, LineModel, settled
from unsmear.lines.oddities import count_scale, sparse_count_scale
from unsmear.lines.points import prepare
from unsmear.lines.priors import LogUniform, Scales, bounds
from unsmear.lines.scales import measure_scales, spacing
from unsmear.lines.spectrum import Spectrum

SIGNS = {"emission": 1.0, "absorption": -1.0, "both": 0.0}

# In sigma, summed over a line. A prior that went lower would fill with lines that cannot be seen.
_FAINTEST = 3.0
_NARROWEST = 1.5  # points; anything sharper is a spike
_KNOT_SPACING = 4.0  # typical FWHM
MEAN_COUNT = 2.0


def resolve(
    spectrum: Spectrum, model: LineModel, max_lines: int | None
) -> tuple[Spectrum, LineModel]:
    """The points to fit in one piece, and the model with everything that was left out filled in."""
    points, model = prepare(spectrum, model)
    return points, in_one_piece(points, model, max_lines)


def in_one_piece(points: Spectrum, model: LineModel, max_lines: int | None) -> LineModel:
    if model.seams:
        raise InputError(
            "seams cannot go with count, max_lines, knots, weights in count_prior or a fixed "
            "position, which apply to the whole spectrum."
        )
    return with_scaled_priors(points, with_choices(settled(model, seams=()), max_lines))


def _filled(model: LineModel, defaults: dict[str, Any]) -> LineModel:
    return settled(model, **{k: v for k, v in defaults.items() if getattr(model, k) is None})


def with_choices(model: LineModel, max_lines: int | None) -> LineModel:
    """The model with the defaults that do not depend on the data."""
    free_lines = None if max_lines is None else max_lines - len(model.known)
    is_loose_multiplet = model.noise == "auto" and len(model.multiplet) > 1
    defaults = {
        "widths": {float: "shared", tuple: "free"}.get(type(model.fwhm), "pooled"),
        "wings": model.noise == "auto" or (model.noise == "poisson" and model.shape == "auto"),
        "opacity": is_loose_multiplet and model.area is None,
        "anomalies": is_loose_multiplet,
        "step": model.baseline == "smooth",
        "count_prior": MEAN_COUNT if free_lines is None else (1.0,) * (max(free_lines, 0) + 1),
    }
    return _filled(model, defaults)


def with_scaled_priors(points: Spectrum, model: LineModel) -> LineModel:
    """The model with every prior that was left out set from the data."""
    x, y = points.x, points.y
    if model.noise == "auto" and model.baseline != "none" and sparse_count_scale(y):
        model = settled(model, noise="poisson")  # no Gaussian noise is anything like it
    extent, step = float(x[-1] - x[0]), spacing(x)
    typical_step = median(step)
    scales = model.scales or measure_scales(y, points.sigma, typical_step, SIGNS[model.sign])
    narrowest = _NARROWEST * float(step.min())
    fwhm = model.fwhm or LogUniform(narrowest, max(extent / 2.5, 2 * narrowest))
    counts = count_scale(y) if model.noise == "poisson" else None
    lowest = counts[0] if counts else scales.lowest - 2 * scales.y_range
    defaults: dict[str, Any] = {
        "scales": scales,
        "fwhm": fwhm,
        "level": (float(lowest), float(y.max()) + 2 * scales.y_range),
        "knots": _knots(model, scales, extent, x.size),
    }
    if model.size is None:
        ratios = [ratio for _, ratio in model.multiplet]
        faintest = faintest_strength(scales, typical_step) / math.hypot(*ratios)
        strongest = 2 * scales.y_range * math.sqrt(bounds(fwhm)[1]) / max(ratios)
        defaults["strength"] = LogUniform(faintest, max(strongest, 30 * faintest))
    return _filled(model, defaults)


def faintest_strength(scales: Scales, step: float) -> float:
    return _FAINTEST * scales.noise * math.sqrt(step / 0.75)


def _knots(model: LineModel, scales: Scales, extent: float, points: int) -> int:
    fwhm = scales.fwhm if model.fwhm is None else np.clip(scales.fwhm, *bounds(model.fwhm))
    return int(min(max(min(extent / (_KNOT_SPACING * fwhm), points / 10), 2), MAX_KNOTS))
