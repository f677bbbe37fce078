"""Sums over galaxies: the pools of a compressed likelihood, and the exact ln L that checks them."""

import math

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel


@kernel
def scale_rows(
    rows: Floats, centre: Floats, sds: Floats, q: Floats, bounds: Floats, places: Ints
) -> None:
    """Write the rows as q, with q . centre = 1; each q . sds; and each posterior mean, rounded."""
    moments = np.arange(centre.size) * centre
    for g in range(rows.shape[0]):
        mixed = bound = mean = 0.0
        for k in range(centre.size):
            mixed += rows[g, k] * centre[k]
            bound += rows[g, k] * sds[k]
            mean += rows[g, k] * moments[k]
        scale = 1 / mixed
        bounds[g], places[g] = bound * scale, min(int(mean * scale + 0.5), centre.size - 1)
        for k in range(centre.size):
            q[g, k] = rows[g, k] * scale


@kernel
def pool_rows(rows: Floats, weights: Floats, places: Ints, sums: Floats, totals: Floats) -> None:
    """Add each row to the pool at its place."""
    for g in range(rows.shape[0]):
        pool, weight = places[g], weights[g]
        if weight == 0:  # Its row may have overflowed.
            continue
        totals[pool] += weight
        for k in range(rows.shape[1]):
            sums[pool, k] += weight * rows[g, k]


@kernel
def add_logs(rows: Floats, draws: Floats, changes: Floats, sums: Floats) -> None:
    """Add up each draw's ln(row . draw), less the first's, from the `changes` in row . draw.

    Products save most of the logarithms.
    """
    products = np.ones(sums.size)
    for g in range(rows.shape[0]):
        first = 0.0
        for k in range(rows.shape[1]):
            first += rows[g, k] * draws[0, k]
        scale, steep = 1 / first, False
        for d in range(sums.size):
            steep |= not -0.9 < changes[g, d] * scale < 10
        if steep:  # A change that takes nearly all away has lost its digits.
            for d in range(sums.size):
                mixed = 0.0
                for k in range(rows.shape[1]):
                    mixed += rows[g, k] * draws[d, k]
                sums[d] += math.log(mixed * scale)
        else:
            for d in range(sums.size):
                products[d] *= 1 + changes[g, d] * scale
        if g % 128 == 0 or g == rows.shape[0] - 1:
            for d in range(sums.size):
                sums[d] += math.log(products[d])
                products[d] = 1.0
