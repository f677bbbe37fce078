"""What the audit asks of tabulated PDFs, in one sweep of each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.kernels.jit import kernel

OUTLINE = np.dtype(
    [
        ("total", "f8"),
        ("least", "f8"),  # or 0, if none is below that
        ("peak", "f8"),
        ("first", "i8"),  # the first place that exceeds 1e-4 of the peak
        ("last", "i8"),
        ("ends", "f8"),  # the greater of the values at those two places
        ("zeros_beyond", "?"),  # whether the next value outwards from each is 0
        ("bottom", "f8"),  # the value at the start of the grid
        ("top", "f8"),
    ],
    align=True,
)


def outline_rows(values: NDArray[Any]) -> NDArray[Any]:
    """An `OUTLINE` for each row."""
    outlines = np.empty(len(values), OUTLINE)
    _outline(values, values.view(f"i{values.itemsize}"), outlines)
    return outlines


@kernel
def _outline(values: NDArray[Any], bits: NDArray[Any], outlines: NDArray[Any]) -> None:
    size, highest = values.shape[1], np.empty(1, bits.dtype)
    as_value = highest.view(values.dtype)
    for g in range(values.shape[0]):
        # Positive floats order as their bits do, and only a maximum of integers vectorises.
        row, total, top, signs = values[g], 0.0, bits[g, 0], bits[g, 0]
        for j in range(size):
            total += row[j]
            top, signs = max(top, bits[g, j]), min(signs, bits[g, j])
        highest[0] = top
        peak, least = as_value[0], 0.0
        if signs < 0:
            for j in range(size):
                peak, least = max(peak, row[j]), min(least, row[j])
        first, last, level = np.int32(size - 1), np.int32(0), values.dtype.type(1e-4 * peak)
        for j in range(size):
            first = min(first, np.int32(j if row[j] > level else size))
            last = max(last, np.int32(j if row[j] > level else 0))
        out = outlines[g]
        out.total, out.least, out.peak, out.first, out.last = total, least, peak, first, last
        out.ends, out.bottom, out.top = max(row[first], row[last]), row[0], row[size - 1]
        out.zeros_beyond = row[max(first - 1, 0)] == 0 and row[min(last + 1, size - 1)] == 0
