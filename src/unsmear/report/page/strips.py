"""The strips in which a page shows a long or crowded spectrum."""

import math
from itertools import pairwise

import numpy as np

from unsmear.base.arrays import Floats

_LINES_PER_STRIP, _POINTS_PER_STRIP, _MOST_STRIPS = 12, 1200, 8
_FEWEST_POINTS = 20
_LEEWAY = 0.15  # of a strip: how far an end may move to clear the lines


def strips(x: Floats, positions: Floats) -> list[tuple[float, float]]:
    """Ranges of x, narrower where lines crowd and cut between them; none if one shows it all."""
    wanted = math.ceil(max(positions.size / _LINES_PER_STRIP, x.size / _POINTS_PER_STRIP))
    x = np.unique(x)
    number = min(wanted, _MOST_STRIPS, x.size // _FEWEST_POINTS)
    if number < 2:
        return []
    points, lines = np.arange(x.size), np.sort(np.searchsorted(x, positions))
    passed = np.searchsorted(lines, points)
    load = points / _POINTS_PER_STRIP + passed / _LINES_PER_STRIP
    load *= number / load[-1]
    fenced = np.concatenate([[-np.inf], lines, [np.inf]])
    clearance = np.minimum(points - fenced[passed], fenced[passed + 1] - points)
    ends = [0]
    for k in range(1, number):
        has_room = (points >= ends[-1] + _FEWEST_POINTS) & (points < x.size - _FEWEST_POINTS)
        near = points[has_room & (np.abs(load - k) <= _LEEWAY)]
        if near.size:
            ends.append(int(near[clearance[near].argmax() if lines.size else near.size // 2]))
    return list(pairwise(x[[*ends, -1]].tolist()))
