"""Turn what the user stated into the points to fit and an explicit model."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from unsmear.base.arrays import median
from unsmear.base.errors import InputError
from unsmear.lines.model import MAX_KNOTS, LineModel
from unsmear.lines.priors import LogUniform, bounds
from unsmear.lines.scales import (
    Scales,
    count_scale,
    measure_scales,
    oversampling,
    padded,
    spacing,
    sparse_count_scale,
)
from unsmear.lines.spectrum import MIN_POINTS, Spectrum

MAX_POINTS = 1_000_000
SIGNS = {"emission": 1.0, "absorption": -1.0, "both": 0.0}

# In sigma, summed over a line. A prior that went lower would fill with lines that cannot be seen.
_FAINTEST = 3.0
_NARROWEST = 1.5  # points; anything sharper is a spike
_WIDEST_GAP = 10  # points, from a stated position to the data
_KNOT_SPACING = 4.0  # typical FWHM
MEAN_COUNT = 2.0


def _points_to_fit(spectrum: Spectrum, model: LineModel) -> Spectrum:
    """Without excluded, padded or redundant points; a transmittance becomes absorbance."""
    x, y, sigma, y_unit = spectrum.x, spectrum.y, spectrum.sigma, spectrum.y_unit
    keep, notes = np.ones(x.size, dtype=bool), list(spectrum.notes)
    for low, high in model.exclude:
        keep &= (x < low) | (x > high)
    if not keep.all():
        notes.append(f"Left out {np.sum(~keep):,} points in the excluded ranges.")
    if (filled := keep & padded(y)).any():
        keep &= ~filled
        notes.append(f"Left out {filled.sum():,} points of constant padding.")
    if model.transmittance:
        if opaque := np.sum(keep & (y <= 0)):
            notes.append(f"Left out {opaque:,} points whose transmittance is not above zero.")
        keep &= y > 0
        y = np.where(keep, y, 1.0)
        sigma = None if sigma is None else sigma / (y * math.log(10))
        y, y_unit = -np.log10(y / y.max()), "absorbance"
        notes.append("Fitted as absorbance, -log10 of the transmittance.")
    if keep.sum() > MAX_POINTS:
        raise InputError(
            f"Lines are counted in up to {MAX_POINTS:,} points, not {keep.sum():,}. Take a range."
        )
    if keep.sum() < MIN_POINTS:
        raise InputError(f"Only {keep.sum()} points are left to fit. {notes[-1]}")
    if model.noise == "auto" and (stride := oversampling(y[keep])) > 1:
        # Noise that smooth can be predicted so well that a row of false lines would pay its way.
        keep[keep] = (np.arange(keep.sum()) - y[keep].argmax()) % stride == 0
        notes.append(f"The data are smoothed, so one point in {stride} holds them and was fitted.")
    sigma = None if sigma is None else sigma[keep]
    return Spectrum(x[keep], y[keep], sigma, x_unit=spectrum.x_unit, y_unit=y_unit, notes=notes)


def prepare(spectrum: Spectrum, model: LineModel) -> tuple[Spectrum, LineModel]:
    """The points to fit, and the model, which suits them and says if they were a transmittance."""
    if not isinstance(spectrum, Spectrum):
        raise InputError("Give a Spectrum: see Spectrum(x, y) and read_spectrum(path).")
    if model.transmittance is None:
        model = replace(model, transmittance=spectrum.transmittance)
    points = _points_to_fit(spectrum, model)
    _check_against_data(points, model)
    return points, model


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
    return with_scaled_priors(points, with_choices(replace(model, seams=()), max_lines))


def _filled(model: LineModel, defaults: dict[str, Any]) -> LineModel:
    return replace(model, **{k: v for k, v in defaults.items() if getattr(model, k) is None})


def with_choices(model: LineModel, max_lines: int | None) -> LineModel:
    """The model with the defaults that do not depend on the data."""
    free_lines = None if max_lines is None else max_lines - len(model.known)
    is_loose_multiplet = model.noise == "auto" and len(model.multiplet) > 1
    defaults = {
        "widths": {float: "shared", tuple: "free"}.get(type(model.fwhm), "pooled"),
        "wings": model.noise == "auto" or (model.noise == "poisson" and model.shape == "auto"),
        **dict.fromkeys(("opacity", "anomalies"), is_loose_multiplet),
        "step": model.baseline == "smooth",
        "count_prior": MEAN_COUNT if free_lines is None else (1.0,) * (max(free_lines, 0) + 1),
    }
    return _filled(model, defaults)


def with_scaled_priors(points: Spectrum, model: LineModel) -> LineModel:
    """The model with every prior that was left out set from the data."""
    x, y = points.x, points.y
    if model.noise == "auto" and model.baseline != "none" and sparse_count_scale(y):
        model = replace(model, noise="poisson")  # no Gaussian noise is anything like it
    sigma = np.ones(x.size) if points.sigma is None else points.sigma
    scales = model.scales or measure_scales(x, y, sigma, SIGNS[model.sign])
    extent, step = float(x[-1] - x[0]), spacing(x)
    narrowest = _NARROWEST * float(step.min())
    fwhm = model.fwhm or LogUniform(narrowest, max(extent / 2.5, 2 * narrowest))
    counts = count_scale(y) if model.noise == "poisson" else None
    lowest = counts[0] if counts else scales.lowest - 2 * scales.y_range
    defaults: dict[str, Any] = {
        "scales": scales,
        "fwhm": fwhm,
        "level": (lowest, float(y.max()) + 2 * scales.y_range),
        "knots": _knots(model, scales, extent, x.size),
    }
    if model.size is None:
        ratios = np.array(model.multiplet)[:, 1]
        faintest = faintest_strength(scales, median(step)) / math.hypot(*ratios)
        strongest = 2 * scales.y_range * math.sqrt(bounds(fwhm)[1]) / ratios.max()
        defaults["strength"] = LogUniform(faintest, max(strongest, 30 * faintest))
    return _filled(model, defaults)


def faintest_strength(scales: Scales, step: float) -> float:
    return _FAINTEST * scales.noise * math.sqrt(step / 0.75)


def _knots(model: LineModel, scales: Scales, extent: float, points: int) -> int:
    fwhm = scales.fwhm if model.fwhm is None else np.clip(scales.fwhm, *bounds(model.fwhm))
    return int(np.clip(min(extent / (_KNOT_SPACING * fwhm), points / 10), 2, MAX_KNOTS))


def _check_against_data(points: Spectrum, model: LineModel) -> None:
    x, y = points.x, points.y
    if model.noise == "known" and points.sigma is None:
        raise InputError('noise "known" needs errors. Give sigma, or let the noise be inferred.')
    if model.noise == "poisson" and count_scale(y) is None:
        raise InputError('noise "poisson" needs y to be counts: whole numbers, 0 or more.')
    if model.noise == "poisson" and model.baseline == "none":
        raise InputError('noise "poisson" needs a baseline, for the rate between the lines.')
    if np.ptp(y) == 0 and model.noise in ("auto", "white"):
        raise InputError(f"Every point has y = {y[0]:g}, so there is nothing to fit. Check y.")
    check_inside(points, model, "The known line", model.known)
    if model.position is not None:
        low, high = bounds(model.position)
        if high < x[0] or low > x[-1]:
            raise InputError(
                f"position {model.position} is outside the data, {x[0]:g} to {x[-1]:g}."
            )
    if model.scales is not None and model.scales.background.size != x.size:
        raise InputError("This model was resolved for other points. Set its scales to None.")


def check_inside(points: Spectrum, model: LineModel, name: str, positions: Iterable[float]) -> None:
    """Far inside a gap, a line's size would be that of its prior."""
    x = points.x
    for position in positions:
        if not x[0] <= position <= x[-1]:
            raise InputError(f"{name} at {position:g} is outside the data, {x[0]:g} to {x[-1]:g}.")
        nearest = min(np.abs(x - position - offset).min() for offset, _ in model.multiplet)
        widest = bounds(model.fwhm)[1] if model.fwhm else 0.0
        if nearest > max(_WIDEST_GAP * np.interp(position, x, spacing(x)), widest):
            raise InputError(
                f"{name} at {position:g} is in a gap, {nearest:g} from the nearest fitted point. "
                "Leave it out, or state a fwhm that reaches the data."
            )
