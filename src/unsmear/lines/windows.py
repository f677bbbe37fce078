"""Cut a long spectrum into overlapping windows, each of which is sampled on its own.

That keeps the cost in proportion to the length, and lets widths, shapes and noise change along it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.kernels.lines.filters import peakiness
from unsmear.lines.defaults import MEAN_COUNT, SIGNS, in_one_piece, with_choices, with_scaled_priors
from unsmear.lines.model import LineModel
from unsmear.lines.priors import bounds
from unsmear.lines.scales import local_noise, plain_peak_points, running_quantile
from unsmear.lines.spectrum import Spectrum

_SHORTEST_CUT = 1500  # points: no shorter spectrum is cut
_LEAST_POINTS, _LEAST_BLANK_POINTS = 400, 2000  # of a section
_LEAST_MARGIN = 30  # points
_NARROW_PER_SECTION, _BROAD_PER_SECTION = 60, 8  # the fewest FWHM of each kind of peak
_BROADEST = 30  # in narrow FWHM: anything broader is a smooth baseline's
_MARGIN = 0.15  # of the least length of a section


class Window(NamedTuple):
    """Some of the points, and the explicit model for them."""

    points: Spectrum
    model: LineModel


class _Survey(NamedTuple):
    has_peak: bool
    least: float  # the fewest points that hold these lines well
    commotion: Floats  # how much goes on around each point


def cut(
    points: Spectrum, model: LineModel, max_lines: int | None
) -> tuple[LineModel, list[Window]]:
    """The model of the whole, with its seams, and the windows."""
    seams = _seams(points, model, max_lines)
    if not seams:
        model = in_one_piece(points, model, max_lines)
        return model, [Window(points, model)]
    stretches = list(pairwise([0, *np.searchsorted(points.x, seams), len(points)]))
    surveys = [_survey(points, model, *ends, _LEAST_POINTS) for ends in stretches]
    # Lines are expected only as far as some are in plain sight, or long blanks would show them.
    busy = sum(survey.has_peak for survey in surveys)
    mean = model.count_prior or MEAN_COUNT * max(busy, 1)
    model = with_choices(replace(model, seams=seams, count_prior=mean), None)
    needs = [survey.least for survey in surveys]
    margins = [0, *(max(_MARGIN * max(pair), _LEAST_MARGIN) for pair in pairwise(needs)), 0]
    windows = []
    for (start, end), (before, after) in zip(stretches, pairwise(margins), strict=True):
        first, last = max(start - int(before), 0), min(end + int(after), len(points)) - 1
        part = points.between(points.x[first], points.x[last])
        windows.append(Window(part, with_scaled_priors(part, _confined(model, part))))
    return model, windows


def _seams(points: Spectrum, model: LineModel, max_lines: int | None) -> tuple[float, ...]:
    # These say something of all the points at once.
    is_whole = max_lines is not None or model.scales is not None or model.knots is not None
    is_whole |= isinstance(model.count_prior, tuple) or isinstance(model.position, float)
    if is_whole or (model.seams is None and len(points) < _SHORTEST_CUT):
        return ()
    if model.seams is None:
        found = _halve(points, model, 0, len(points), _LEAST_BLANK_POINTS)
        return tuple(np.unique(points.x[list(found)]).tolist())
    sizes = np.diff([0, *np.searchsorted(points.x, model.seams), len(points)])
    if model.seams and sizes.min() < _LEAST_MARGIN:
        raise InputError(f"seams must leave {_LEAST_MARGIN} points or more in each section.")
    return tuple(model.seams)


def _halve(points: Spectrum, model: LineModel, start: int, end: int, least: float) -> Iterator[int]:
    """Seams at quiet points. A stretch with no plain peak goes by the `least` length around it."""
    _, least, commotion = _survey(points, model, start, end, least)
    room = max(int(least), (end - start) // 3)
    if end - start <= 2 * room:
        return
    seam = start + room + int(commotion[room:-room].argmin())
    if np.ptp(points.y[start:seam]) and np.ptp(points.y[seam:end]):
        yield from _halve(points, model, start, seam, least)
        yield seam
        yield from _halve(points, model, seam, end, least)


def _survey(points: Spectrum, model: LineModel, start: int, end: int, otherwise: float) -> _Survey:
    x, y, sign = points.x[start:end], points.y[start:end], SIGNS[model.sign]
    noise = local_noise(y, None if points.sigma is None else points.sigma[start:end])
    narrow = plain_peak_points(y, noise, sign)
    step = float(x[-1] - x[0]) / x.size
    least = _BROAD_PER_SECTION * (model.multiplet[-1][0] - model.multiplet[0][0]) / step
    widths = [fwhm / step for fwhm in bounds(model.fwhm)] if model.fwhm else []
    if narrow and not isinstance(model.fwhm, float):
        broad = plain_peak_points(running_quantile(y, 6 * narrow, 0.5), noise, sign) or narrow
        is_baseline = model.baseline == "smooth" and broad > _BROADEST * narrow
        widths = [narrow, narrow if is_baseline else broad]
    if widths:
        otherwise = max(_NARROW_PER_SECTION * widths[0], _BROAD_PER_SECTION * widths[1])
    least = max(least, otherwise, _LEAST_POINTS)
    boxes = {int(width) // 2 * 2 + 1 for width in widths if 4 * width < y.size} or {3}
    power = np.append(0, np.cumsum(sum((peakiness(y, box) / noise) ** 2 for box in boxes)))
    reach = np.arange(y.size) + np.array([[-1], [1]]) * int(_MARGIN * least / 2)
    return _Survey(bool(narrow), least, np.diff(power[reach.clip(0, y.size)], axis=0)[0])


def _confined(model: LineModel, points: Spectrum) -> LineModel:
    """What the model of the whole says of one window."""
    assert model.seams is not None and isinstance(model.count_prior, float)
    low, high = points.x[[0, -1]]
    known = [position for position in model.known if low <= position <= high]
    mean = model.count_prior / (len(model.seams) + 1)
    model = replace(model, known=known, seams=(), count_prior=mean)
    if model.position is None:
        return model
    first, last = bounds(model.position)
    if last <= low or high <= first:
        return replace(model, position=None, count_prior=(1.0,))
    beyond = 0.05 * (high - low)  # room for the lines whose tails reach in
    return replace(model, position=(max(first, low - beyond), min(last, high + beyond)))
