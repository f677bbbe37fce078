"""Sweeps over the rows of a matrix of masses, where NumPy would take several."""

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel, routine

CELLS_PER_KNOT = 3


@kernel
def tent_integrals(masses: Floats, heights: Floats, out: Floats) -> None:
    """The masses times tents. `heights` is (cell, knot), for the cells on each side of a knot.

    A stride that is known when compiling vectorises, and is five times faster than BLAS.
    """
    last = heights.shape[1] - 1
    for g in range(masses.shape[0]):
        row, integrals = masses[g], out[g]
        integrals[0] = integrals[last] = 0
        for j in range(CELLS_PER_KNOT):
            integrals[0] += row[j] * heights[CELLS_PER_KNOT + j, 0]
            integrals[last] += row[CELLS_PER_KNOT * (last - 1) + j] * heights[j, last]
        for k in range(last - 1):
            total = row[CELLS_PER_KNOT * k] * heights[0, k + 1]
            for j in range(1, 2 * CELLS_PER_KNOT):
                total += row[CELLS_PER_KNOT * k + j] * heights[j, k + 1]
            integrals[k + 1] = total


@routine
def _scale_and_floor(row: Floats, areas: Floats, flat: float) -> tuple[float, float]:
    total = 0.0
    for k in range(areas.size):
        total += (row[k] if row[k] > 0 else 0.0) * areas[k]
    return (1 / total, 0.0) if total > 1e-300 else (0.0, flat)


@kernel
def normalise_rows(rows: Floats, areas: Floats, out: Floats) -> None:
    """Write the rows so that each `out . areas` is 1. One that is nowhere positive becomes flat.

    Values too small to matter become zero, since subnormal products of them would be slow.
    """
    flat = 1 / areas.sum()
    for g in range(rows.shape[0]):
        scale, floor = _scale_and_floor(rows[g], areas, flat)
        for k in range(areas.size):
            value = rows[g, k] * scale
            out[g, k] = value if value > 1e-18 else floor


@kernel
def add_rows(rows: Floats, areas: Floats, weights: Floats, places: Ints, sums: Floats) -> None:
    """Add each row, normalised as above and weighted, to the sum at its place."""
    flat = 1 / areas.sum()
    for g in range(rows.shape[0]):
        scale, floor = _scale_and_floor(rows[g], areas, flat)
        weight, total = weights[g], sums[places[g]]
        for k in range(areas.size):
            total[k] += weight * (rows[g, k] * scale if rows[g, k] > 0 and scale else floor)
