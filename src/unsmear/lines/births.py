"""Where to try new lines. This changes how fast a chain mixes, never what it converges to."""

import numpy as np

from unsmear.base.arrays import Floats, median
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.lines.scales import Scales, peakiness, spacing
from unsmear.lines.spectrum import Spectrum

_HINTS = 12
_DOUBTFUL = 0.9  # the share of draws below which a line comes and goes


def birth_promise(points: Spectrum, scales: Scales, spans: Floats) -> Floats:
    """Most often where the data stand out, at any width."""
    interest = np.ones(len(points))
    typical = scales.fwhm / median(spacing(points.x))
    for box in {1, *(int(typical * factor) // 2 * 2 + 1 for factor in (0.5, 1, 2))}:
        if 3 * box < len(points):
            response = np.abs(peakiness(points.y, box)) / scales.local_noise
            interest = np.maximum(interest, np.minimum(response, 4.0) ** 2)
    edges = np.linspace(spans[0, 0], spans[-1, 1], 2 * len(points) + 1)
    begun = np.searchsorted(spans[:, 0], edges[1:], "right")
    in_a_span = begun > np.searchsorted(spans[:, 1], edges[:-1])
    cumulative = np.cumsum(in_a_span * np.interp((edges[1:] + edges[:-1]) / 2, points.x, interest))
    return np.append(0.0, cumulative / cumulative[-1])


def with_hints(problem: Problem, snapshots: Snapshots) -> Problem:
    """Also near the lines that these draws have only some of the time."""
    lines = snapshots.parts[snapshots.parts["kind"] == at.LINE]
    typical = problem.setup["points_per_fwhm"] * problem.points[at.SPACING, 0]
    # A broad line is no less doubtful for lying over a narrow one, so like goes with like.
    band = np.round(np.log2(lines["fwhm"] / typical) / 2)
    x = lines["position"] + 3 * np.ptp(problem.spans) * band
    order = np.argsort(x)
    lines, x = lines[order], x[order]
    seen = np.searchsorted(x, x + 0.4 * lines["fwhm"]) - np.searchsorted(x, x - 0.4 * lines["fwhm"])
    doubt = np.cumsum(np.maximum(_DOUBTFUL - seen / snapshots.states.size, 0))
    if not doubt.any():
        return problem
    chosen = np.searchsorted(doubt, (np.arange(_HINTS) + 0.5) / _HINTS * doubt[-1])
    return problem._replace(hints=lines[chosen])
