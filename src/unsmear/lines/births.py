"""Where to try new lines. This changes how fast a chain mixes, never what it converges to."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.lines.scales import Scales, peakiness, spacing
from unsmear.lines.spectrum import Spectrum

_MOST_LEARNT = 0.3  # the share of births that one lesson may take


def first_promise(points: Spectrum, scales: Scales, spans: Floats) -> Floats:
    """Most often where the data stand out, at any width."""
    interest = np.ones(len(points))
    typical = scales.fwhm / np.median(spacing(points.x))
    for box in {1, *(int(typical * factor) // 2 * 2 + 1 for factor in (0.5, 1, 2))}:
        if 3 * box < len(points):
            response = np.abs(peakiness(points.y, box)) / scales.local_noise
            interest = np.maximum(interest, np.minimum(response, 4.0) ** 2)
    edges = np.linspace(spans[0, 0], spans[-1, 1], 2 * len(points) + 1)
    cumulative = np.cumsum(np.interp((edges[1:] + edges[:-1]) / 2, points.x, interest))
    return np.append(0.0, cumulative / cumulative[-1])


def with_births_near(problem: Problem, snapshots: Snapshots) -> Problem:
    """More often where these draws have a line only some of the time."""
    lines = snapshots.parts[snapshots.parts["kind"] == at.LINE]
    lines = lines[np.argsort(lines["position"])]
    x, reach = lines["position"], 0.4 * lines["fwhm"]
    presence = (
        np.searchsorted(x, x + reach) - np.searchsorted(x, x - reach)
    ) / snapshots.states.size
    edges = np.linspace(problem.spans[0, 0], problem.spans[-1, 1], problem.promise.size)
    doubt = np.histogram(x, edges, weights=np.maximum(1 - presence, 0) / snapshots.states.size)[0]
    learnt = np.append(0.0, np.cumsum(np.convolve(doubt, [0.25, 0.5, 0.25], "same")))
    promise = problem.promise + _MOST_LEARNT * learnt / max(learnt[-1], 0.1)
    return problem._replace(promise=promise / promise[-1])
