"""What the audit asks of tabulated PDFs, in one sweep of each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel


def outline_rows(values: NDArray[Any]) -> tuple[Floats, Floats, Floats, Ints, Ints]:
    """Each row's sum, least value and peak, and where it first and last exceeds 1e-4 of that."""
    total, least, peak = np.empty((3, len(values)))
    first, last = np.empty((2, len(values)), np.int64)
    _outline(values, values.view(f"i{values.itemsize}"), total, least, peak, first, last)
    return total, least, peak, first, last


@kernel
def _outline(
    values: NDArray[Any],
    bits: NDArray[Any],
    total: Floats,
    least: Floats,
    peak: Floats,
    first: Ints,
    last: Ints,
) -> None:
    size = values.shape[1]
    for g in range(values.shape[0]):
        # Positive floats order as their bits do, and only a maximum of integers vectorises.
        row, summed, top, signs = values[g], 0.0, bits[g, 0], bits[g, 0]
        for j in range(size):
            summed += row[j]
            top, signs = max(top, bits[g, j]), min(signs, bits[g, j])
        at = size
        for j in range(size):
            at = min(at, j if bits[g, j] == top else size)
        highest, lowest = row[at], 0.0
        if signs < 0:
            for j in range(size):
                highest, lowest = max(highest, row[j]), min(lowest, row[j])
        begins, ends, level = size - 1, 0, 1e-4 * highest
        for j in range(size):
            begins = min(begins, j if row[j] > level else size)
            ends = max(ends, j if row[j] > level else 0)
        total[g], least[g], peak[g], first[g], last[g] = summed, lowest, highest, begins, ends
