"""Where to try new lines. This changes how fast a chain mixes, never what it converges to."""

import numpy as np

from unsmear.base.arrays import Floats, median
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.filters import peakiness
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.lines.priors import Scales
from unsmear.lines.scales import likeliest_peaks
from unsmear.lines.spectrum import Spectrum

_LEVELS = (np.arange(12) + 0.5) / 12  # one for each hint
_PEAKS = 6
_DOUBTFUL = 0.9  # the share of draws below which a line comes and goes


def birth_promise(
    points: Spectrum, scales: Scales, spans: Floats, points_per_fwhm: float
) -> Floats:
    """Most often where the data stand out, at any width."""
    boxes = {1, *(int(points_per_fwhm * factor) // 2 * 2 + 1 for factor in (0.5, 1, 2))}
    response = np.abs([peakiness(points.y, box) for box in boxes]).max(axis=0)
    interest = (response / scales.local_noise).clip(1, 4) ** 2
    cells, start = 2 * len(points), spans[0, 0]
    edges = start + (spans[-1, 1] - start) / cells * np.arange(cells + 1)
    in_a_span = spans[:, 0].searchsorted(edges[1:], "right") > spans[:, 1].searchsorted(edges[:-1])
    cumulative = np.zeros(cells + 1)
    shares = in_a_span * np.interp((edges[1:] + edges[:-1]) / 2, points.x, interest)
    return cumulative / float(shares.cumsum(out=cumulative[1:])[-1])


def with_peaks(problem: Problem, residuals: Floats) -> Problem:
    """Also near what stands out in these. A short run could miss a faint line altogether."""
    setup, points, (offsets, ratios, _) = problem.setup, problem.points, problem.members.T
    x, offset = points[at.X], offsets[ratios.argmax()]  # The strongest member is to be in sight.
    level = median(residuals)
    members = [np.interp(x + each - offset, x, residuals, level, level) for each in offsets]
    stacked = ratios @ members / (ratios @ ratios)
    places, widths, heights = likeliest_peaks(stacked, points[at.NOISINESS], setup["sign"], _PEAKS)
    fwhm = (widths * points[at.SPACING, places]).clip(setup["fwhm_low"], setup["fwhm_high"])
    sizes = np.abs(heights) * fwhm ** (setup["measure"] / 2)
    if setup["measure"] == at.AREA:
        sizes *= ratios.sum()
    hints = np.zeros(places.size, at.PART)
    hints["position"], hints["fwhm"] = x[places] - offset, fwhm
    hints["size"] = np.copysign(sizes.clip(setup["size_low"], setup["size_high"]), heights)
    return problem._replace(hints=hints)


def with_hints(problem: Problem, snapshots: Snapshots) -> Problem:
    """Also near the lines that these draws have only some of the time."""
    lines = snapshots.parts.take(np.flatnonzero(snapshots.parts["kind"] == at.LINE))
    if not lines.size:
        return problem
    typical = problem.setup["points_per_fwhm"] * problem.points[at.SPACING, 0]
    # A broad line is no less doubtful for lying over a narrow one, so like goes with like.
    band = np.rint(np.log2(lines["fwhm"] / typical) / 2)
    x = lines["position"] + 3 * (problem.spans[-1, 1] - problem.spans[0, 0]) * band
    order = x.argsort()
    x, reach = x[order], 0.4 * lines["fwhm"][order]
    seen = x.searchsorted(x + reach) - x.searchsorted(x - reach)
    doubt = np.maximum(_DOUBTFUL - seen / snapshots.states.size, 0).cumsum()
    if not doubt[-1]:
        return problem
    return problem._replace(hints=lines.take(order[doubt.searchsorted(_LEVELS * doubt[-1])]))
