"""Signs that y is not plain measurements: counts, rounding, padding or smoothing."""

import numpy as np

from unsmear.base.arrays import Bools, Floats, median

_ROUGH = 1.27  # fourth over third differences: 1.87 if white, this if smoothed by 1.3 points
_FEWEST_THINNED, _FEWEST_PADDED, _NEARBY = 30, 10, 150  # points


def count_scale(y: Floats) -> tuple[float, float] | None:
    """The y of no counts and the step of one, if y can be counts."""
    if scale := sparse_count_scale(y):
        return scale
    return (0.0, 1.0) if y.min() >= 0 and (y == y.round()).all() else None


def sparse_count_scale(y: Floats) -> tuple[float, float] | None:
    """The same, if y is counts in any unit that are so low that many are zero."""
    levels, repeats = np.unique(y, return_counts=True)
    if levels.size < 2 or repeats[0] < 0.25 * y.size or repeats[1] < 0.2 * repeats[1:].sum():
        return None
    counts = (levels - levels[0]) / (levels[1] - levels[0])
    if not np.allclose(counts, counts.round(), rtol=1e-4) or is_staircase(y):
        return None
    return float(levels[0]), float(levels[1] - levels[0])


def is_staircase(y: Floats) -> bool:
    """Whether the level above the lowest comes in long runs, as in a smooth curve that is rounded.

    Counts do not: at no rate is a count of one likelier than 1/e.
    """
    ones = y == y.min(where=y > y.min(), initial=np.inf)
    total, repeated = np.count_nonzero(ones), np.count_nonzero(ones[1:] & ones[:-1])
    return bool(repeated > total / np.e + 2 * total**0.5)  # 4 sigma


def padded(y: Floats) -> Bools:
    """Points that are filled in, not measured: a constant at either end, or zeros in between."""
    filled = np.zeros(y.size, dtype=bool)
    if np.count_nonzero(y[1:] == y[:-1]) < _FEWEST_PADDED - 1:
        return filled
    filled[: _padding(y)] = filled[y.size - _padding(y[::-1]) :] = True
    runs = np.flatnonzero(np.diff(y == 0, prepend=False, append=False)).reshape(-1, 2)
    for start, end in runs[runs[:, 1] - runs[:, 0] >= _FEWEST_PADDED]:
        sides = y[start : end + _NEARBY], y[max(start - _NEARBY, 0) : end][::-1]
        filled[start:end] |= all(map(_padding, sides))
    return filled


def _padding(y: Floats) -> int:
    """How many points at the start are one value, before noise in which that value is rare."""
    flat = int(np.argmax(y != y[0]))
    if flat < _FEWEST_PADDED:
        return 0
    after = y[flat : flat + _NEARBY]
    turns = np.sum(np.diff(np.sign(np.diff(after))) != 0)
    is_noisy = turns > max(0.2 * after.size, _FEWEST_PADDED) and np.mean(after == y[0]) < 0.05
    return flat if is_noisy else 0


def oversampling(y: Floats) -> int:
    """The stride at which smoothed data turn rough, in their quiet parts or at their sharpest."""
    stride = 1
    while y.size // (stride + 1) >= _FEWEST_THINNED:
        third = np.hstack([np.diff(y[start::stride], 3) for start in range(stride)])
        fourth = np.hstack([np.diff(y[start::stride], 4) for start in range(stride)])
        for size in (np.std, lambda values: median(np.abs(values))):
            if size(fourth) >= _ROUGH * size(third):
                return stride
        stride += 1
    return stride
