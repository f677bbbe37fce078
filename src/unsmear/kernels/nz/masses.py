"""The probability that each PDF puts in each cell. The `_masses` kernels add to `out`."""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel

_REACH = 7.0  # in standard deviations; 1e-12 of a Gaussian lies beyond
_STEPS = 512  # table entries per standard deviation
_CDF = np.array(
    [0.5 * math.erfc((_REACH - i / _STEPS) / math.sqrt(2)) for i in range(14 * _STEPS + 2)]
)


@kernel
def _normal_cdf(t: float) -> float:
    """Good to 1e-7, and several times faster than erf."""
    position = (min(max(t, -_REACH), _REACH) + _REACH) * _STEPS
    below = np.uint32(position)
    return _CDF[below] + (position - below) * (_CDF[below + 1] - _CDF[below])  # type: ignore[no-any-return]


@kernel
def _cell_of(edges: Floats, z: float) -> int:
    """The cell that holds z, or the nearest one."""
    low, high = 0, edges.size - 1
    while high - low > 1:
        middle = (low + high) // 2
        if edges[middle] <= z:
            low = middle
        else:
            high = middle
    return low


@kernel
def mixture_masses(
    means: Floats, stds: Floats, fractions: Floats, sides: Floats, edges: Floats, out: Floats
) -> None:
    """Sums of Gaussians. Width 0 is a point; side -1 or +1 keeps one half of a component.

    `stds` and `fractions` have one row per galaxy, or one row in all, as `sides` has.
    """
    for g in range(means.shape[0]):
        shares, total = min(g, fractions.shape[0] - 1), 0.0
        for c in range(means.shape[1]):
            total += fractions[shares, c]
        for c in range(means.shape[1]):
            mean, std = means[g, c], stds[min(g, stds.shape[0] - 1), c]
            fraction, side = fractions[shares, c] / total, sides[0, c]
            if not fraction > 0:
                continue
            if std == 0:
                if edges[0] <= mean <= edges[-1]:
                    out[g, _cell_of(edges, mean)] += fraction
                continue
            low = 0.0 if side > 0 else -_REACH
            high = 0.0 if side < 0 else _REACH
            fraction *= 1 + abs(side)
            first = _cell_of(edges, mean + low * std)
            last = _cell_of(edges, mean + high * std)
            row, tops, slope = out[g, first : last + 1], edges[first + 1 :], 1 / std
            below = _normal_cdf(min(max((edges[first] - mean) * slope, low), high))
            for k in range(row.size):
                above = _normal_cdf(min(max((tops[k] - mean) * slope, low), high))
                row[k] += fraction * (above - below)
                below = above


@kernel
def piecewise_masses(nodes: Floats, values: Floats, edges: Floats, out: Floats) -> None:
    """Densities at nodes, joined by lines, or masses between nodes (one value fewer than nodes).

    `nodes` has one row per galaxy, or one row in all. Negative values count as zero.
    """
    binned = values.shape[1] < nodes.shape[1]
    for g in range(values.shape[0]):
        x = nodes[min(g, nodes.shape[0] - 1)]
        total, k = 0.0, 0
        for j in range(x.size - 1):
            left = max(values[g, j], 0.0)
            right = left if binned else max(values[g, j + 1], 0.0)
            width = x[j + 1] - x[j]
            if left + right == 0 or not width > 0:
                continue
            if binned:
                left = right = left / width
            total += 0.5 * (left + right) * width
            slope = (right - left) / width
            while k < edges.size - 1 and edges[k] < x[j + 1]:
                low, high = max(edges[k], x[j]), min(edges[k + 1], x[j + 1])
                if high > low:
                    out[g, k] += (high - low) * (left + slope * (0.5 * (low + high) - x[j]))
                if edges[k + 1] > x[j + 1]:
                    break
                k += 1
        if total > 0:
            for k in range(edges.size - 1):
                out[g, k] /= total


@kernel
def quantile_masses(
    values: Floats, levels: Floats, probits: Floats, edges: Floats, out: Floats
) -> None:
    """CDFs known at `levels`, joined by Gaussian arcs: straight lines in `probits`.

    The outer arcs continue as tails. Next to level 0 or 1 the CDF itself is a straight line.
    """
    last = levels.size - 2
    for g in range(values.shape[0]):
        x, j, below = values[g], 0, 0.0
        for k in range(edges.size):
            while j < last and x[j + 1] < edges[k]:
                j += 1
            if x[j + 1] == x[j]:
                above = 1.0 if edges[k] > x[j] else 0.0
            else:
                along = (edges[k] - x[j]) / (x[j + 1] - x[j])
                if levels[j] == 0 or levels[j + 1] == 1:
                    above = min(max(levels[j] + along * (levels[j + 1] - levels[j]), 0.0), 1.0)
                else:
                    above = _normal_cdf(probits[j] + along * (probits[j + 1] - probits[j]))
            if k > 0:
                out[g, k - 1] += max(above - below, 0.0)
            below = above


@kernel
def normalise_rows(rows: Floats, areas: Floats, out: Floats) -> None:
    """Write the rows so that each `out . areas` is 1. One that is nowhere positive becomes flat.

    Values too small to matter become zero, since subnormal products of them would be slow.
    """
    flat = 1 / areas.sum()
    for g in range(rows.shape[0]):
        total = 0.0
        for k in range(areas.size):
            total += (rows[g, k] if rows[g, k] > 0 else 0.0) * areas[k]
        scale, floor = (1 / total, 0.0) if total > 1e-300 else (0.0, flat)
        for k in range(areas.size):
            value = rows[g, k] * scale
            out[g, k] = value if value > 1e-18 else floor
