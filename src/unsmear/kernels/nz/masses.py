"""The probability that each PDF puts in each cell. The kernels add to `out`."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel

_REACH = 7.0  # in standard deviations; 1e-12 of a Gaussian lies beyond
_LANES = 8  # A loop of whole vectors has no slow remainder.


def _tail_polynomial() -> tuple[float, ...]:
    """A Gaussian's tail to the power -1/16 is nearly a polynomial. Highest power first."""
    root = np.vectorize(lambda t: (0.5 * math.erfc(t / math.sqrt(2))) ** (-1 / 16))
    fitted = Chebyshev.interpolate(root, 12, [0, _REACH]).convert(kind=Polynomial).coef
    return (*fitted[:0:-1].tolist(), float(root(0)))  # The two halves must meet.


_TAIL = _tail_polynomial()


@kernel
def _normal_cdf(t: float) -> float:
    """Good to 1e-7 of the nearer tail. Unlike erf or a table, it vectorises."""
    distance, power = min(abs(t), _REACH), 0.0
    for coefficient in _TAIL:
        power = power * distance + coefficient
    for _ in range(4):
        power *= power
    tail = 1 / power
    return tail if t < 0 else 1 - tail


@kernel
def _cell_of(edges: Floats, z: float) -> int:
    """The cell that holds z, or the nearest one. It has no branch to mispredict."""
    low, cells = 0, edges.size - 1
    while cells > 1:
        half = cells >> 1
        low += half * (edges[np.uint64(low + half)] <= z)
        cells -= half
    return low


@kernel
def mixture_masses(
    means: Floats, stds: Floats, fractions: Floats, sides: Floats, edges: Floats, out: Floats
) -> None:
    """Sums of Gaussians. Width 0 is a point; side -1 or +1 keeps one half of a component.

    `stds` and `fractions` have one row per galaxy, or one row in all, as `sides` has.
    """
    padded, below = np.zeros(edges.size + _LANES), np.empty(edges.size + _LANES)
    for k in range(edges.size):
        padded[k] = edges[k]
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
            row, own, slope = out[g, first : last + 1], padded[first:], 1 / std
            for k in range((row.size // _LANES + 1) * _LANES):
                below[k] = _normal_cdf(min(max((own[k] - mean) * slope, low), high))
            for k in range(row.size):
                row[k] += fraction * (below[k + 1] - below[k])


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
    arcs, below = np.empty(edges.size), np.empty(edges.size)
    for g in range(values.shape[0]):
        x, j = values[g], 0
        for k in range(edges.size):
            while j < last and x[j + 1] < edges[k]:
                j += 1
            arcs[k], below[k] = 0.0, -1.0  # It stays negative on an arc, for the next loop.
            if x[j + 1] == x[j]:
                below[k] = 1.0 if edges[k] > x[j] else 0.0
                continue
            along = (edges[k] - x[j]) / (x[j + 1] - x[j])
            if levels[j] == 0 or levels[j + 1] == 1:
                below[k] = min(max(levels[j] + along * (levels[j + 1] - levels[j]), 0.0), 1.0)
            else:
                arcs[k] = probits[j] + along * (probits[j + 1] - probits[j])
        for k in range(edges.size):
            on_arc = _normal_cdf(arcs[k])
            below[k] = on_arc if below[k] < 0 else below[k]
        for k in range(edges.size - 1):
            out[g, k] += max(below[k + 1] - below[k], 0.0)


@kernel
def count_draws(masses: Floats, weights: Floats, levels: Floats, out: Floats) -> None:
    """Add each row's weight to (draw, cell), where its CDF reaches each of its `levels`.

    `out` has one more cell, for what the masses leave short of 1.
    """
    below = np.zeros(masses.shape[1] + 2)
    for g in range(masses.shape[0]):
        for k in range(masses.shape[1]):
            below[k + 1] = below[k] + masses[g, k]
        for draw in range(levels.shape[1]):
            out[draw, _cell_of(below, levels[g, draw])] += weights[g]
