"""Which points to fit, and whether the stated model suits them."""

import math
from collections.abc import Iterable

import numpy as np

from unsmear.base.errors import InputError
from unsmear.lines.model import LineModel, settled
from unsmear.lines.oddities import count_scale, oversampling, padded
from unsmear.lines.priors import bounds
from unsmear.lines.scales import spacing
from unsmear.lines.spectrum import MIN_POINTS, Spectrum

MAX_POINTS = 1_000_000
_WIDEST_GAP = 10  # points, from a stated position to the data
_FINEST_FWHM, _FINEST_MULTIPLET = 0.1, 0.5  # of the least distance between points
_WIDEST_FWHM, _WIDEST_MULTIPLET = 2, 30  # times the range of x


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
        model = settled(model, transmittance=bool(spectrum.transmittance))
    points = _points_to_fit(spectrum, model)
    _check_against_data(points, model)
    return points, model


def _check_against_data(points: Spectrum, model: LineModel) -> None:
    x, y = points.x, points.y
    if model.noise == "known" and points.sigma is None:
        raise InputError('noise "known" needs errors. Give sigma, or let the noise be inferred.')
    if model.noise == "poisson" and count_scale(y) is None:
        raise InputError('noise "poisson" needs y to be counts: whole numbers, 0 or more.')
    if model.noise == "poisson" and model.baseline == "none":
        raise InputError('noise "poisson" needs a baseline, for the rate between the lines.')
    if y.min() == y.max() and model.noise in ("auto", "white"):
        raise InputError(f"Every point has y = {y[0]:g}, so there is nothing to fit. Check y.")
    _check_lengths(points, model)
    check_inside(points, model, "The known line", model.known)
    if model.position is not None:
        low, high = bounds(model.position)
        if high < x[0] or low > x[-1]:
            raise InputError(
                f"position {model.position} is outside the data, {x[0]:g} to {x[-1]:g}."
            )
    if model.scales is not None and model.scales.background.size != x.size:
        raise InputError("This model was resolved for other points. Set its scales to None.")


def _check_lengths(points: Spectrum, model: LineModel) -> None:
    """Refuse what is surely in another unit, such as km/s where a cube has m/s."""
    span = model.multiplet[-1][0] - model.multiplet[0][0]
    if not (span or model.fwhm):
        return
    gaps = np.diff(points.x)
    step, extent = gaps.min(where=gaps > 0, initial=np.inf), gaps.sum()
    if model.fwhm and bounds(model.fwhm)[1] < _FINEST_FWHM * step:
        misfit = f"fwhm is at most {bounds(model.fwhm)[1]:g}"
    elif model.fwhm and bounds(model.fwhm)[0] > _WIDEST_FWHM * extent:
        misfit = f"fwhm is at least {bounds(model.fwhm)[0]:g}"
    elif span and not _FINEST_MULTIPLET * step <= span <= _WIDEST_MULTIPLET * extent:
        misfit = f"The multiplet spans {span:g}"
    else:
        return
    unit = f" ({points.x_unit})" if points.x_unit else ""
    raise InputError(
        f"{misfit}, but the points are {step:.4g} apart and span {extent:.4g}. "
        f"State it in the unit of x{unit}, or leave it out."
    )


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
