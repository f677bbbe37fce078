"""A quick look at a spectrum, for the scales of its priors. Nothing here depends on units."""

from functools import lru_cache

import numpy as np

from unsmear.base.arrays import Floats, Ints, median
from unsmear.kernels.lines.filters import highest_peaks, join_quantiles, peakiness
from unsmear.lines.oddities import is_staircase
from unsmear.lines.priors import Scales

_NOISE_BLOCK = 150  # points
_MOST_OVER_FLOOR = 1.5
_FWHM_PER_BOX = 0.75
_HEIGHT_PER_PEAKINESS = 1.6  # of a Gaussian, times the root of its FWHM in points
_PLAIN_PEAK = 6.0  # sigma
_QUIET = 1.3  # in units of the noise
_SPIKE_FADES = 0.7  # from a box of one point to one of three; 0.58 without noise


def measure_scales(y: Floats, sigma: Floats | None, step: float, sign: float) -> Scales:
    """`step` is the typical `spacing`. `sign` is that of the lines, or 0 for both."""
    lowest, noise = float(y.min()), local_noise(y, sigma)
    plain = plain_peak_points(y, noise, sign)
    points = plain or max(y.size / 30, 2.0)
    background = running_quantile(y, max(min(8 * points, y.size / 6), 10), 0.5)
    scatter = (y - background) / noise
    return Scales(
        lowest=lowest,
        y_range=float(y.max()) - lowest or _unit(sigma),
        fwhm=points * step,
        noise=median(noise),
        local_noise=noise,
        background=background,
        is_quiet=not plain and bool(np.square(scatter).sum() < _QUIET**2 * y.size),
    )


def _unit(sigma: Floats | None) -> float:
    """What stands for the range of a constant y."""
    return 1.0 if sigma is None else float(sigma.mean())


def spacing(x: Floats) -> Floats:
    """The distance between points near each one, unmoved by gaps and repeated values."""
    gaps = x[1:] - x[:-1]
    ends = gaps.nonzero()[0]
    steps = running_quantile(gaps[ends], 15, 0.5) * ((ends.size + 1) / x.size)
    return np.asarray(np.interp(x, x[ends] + gaps[ends] / 2, steps))


def running_quantile(values: Floats, block: float, level: float) -> Floats:
    """Quantiles of half-overlapping blocks, joined by straight lines; the same if reversed."""
    return _running_quantiles(values, block, level)[0]


def _running_quantiles(values: Floats, block: float, *levels: float) -> list[Floats]:
    blocks, middles = _blocks(values.size, min(round(block), values.size))
    ordered, curves = values.take(blocks), [np.empty(values.size) for _ in levels]
    ordered.sort()
    for level, curve in zip(levels, curves, strict=True):
        join_quantiles(ordered, level, middles, curve)
    return curves


@lru_cache(16)
def _blocks(size: int, block: int) -> tuple[Ints, Floats]:
    block -= (size - block) % 2
    last = size - block
    lower = np.linspace(0, last // 2, -(-last // block) + 1).round().astype(int)
    starts = np.union1d(lower, last - lower)
    return starts[:, None] + np.arange(block), starts + (block - 1) / 2


def plainest_edge(y: Floats, noise: Floats) -> tuple[int, int, float] | None:
    """The point, the width in points and the rise of a step that lasts, unlike a line's flank."""
    sums, best = np.append(0.0, np.cumsum(y - median(y))), None
    for box in 2 ** np.arange(1, int(np.log2(y.size / 8)) + 1):
        means, places = (sums[box:] - sums[:-box]) / box, y.size - 8 * box + 1
        _, near, middle, far = rises = np.array(
            [means[(4 + k) * box :][:places] - means[(3 - k) * box :][:places] for k in range(4)]
        )
        lasts = np.maximum(np.abs(middle - near), np.abs(far - near)) < 0.3 * np.abs(near)
        plain = np.abs(near) > _PLAIN_PEAK * noise[4 * box :][:places]
        steepness = lasts * plain * np.abs(rises[0])
        place = int(steepness.argmax())
        if steepness[place] and (best is None or abs(near[place]) > 1.3 * abs(best[2])):
            best = place + 4 * int(box), int(box), float(near[place])
    return best


def _scatter(y: Floats, box: int) -> Floats:
    """The running noise at one scale, from the quieter points, since lines may be crowded."""
    edge = (3 * box) // 2
    sizes = np.abs(peakiness(y, box)[edge:-edge])
    quiet = running_quantile(sizes, _NOISE_BLOCK, 0.35) / 0.454
    # Sparse counts and clipped data are mostly flat, which says nothing of their noise.
    flat = quiet <= 1e-9 * sizes.max()
    if flat.any():
        quiet[flat] = np.sqrt(np.mean(sizes**2)) * flat.mean() / 4
    return quiet.take(np.arange(-edge, y.size - edge), mode="clip")


def _floor_scatter(y: Floats) -> Floats:
    """The scatter of the lowest points or of the highest, which a comb of lines leaves alone."""
    lowest, low, high, highest = _running_quantiles(y, _NOISE_BLOCK, 0.04, 0.3, 0.7, 0.96)
    below, above = low - lowest, highest - high
    below[below <= 0] = above[above <= 0] = np.inf
    return np.minimum(below, above) / 1.23


def local_noise(y: Floats, sigma: Floats | None) -> Floats:
    """The noise at each point. `sigma` need only be relative."""
    noise = _scatter(y, 1)
    if y.size >= 60:  # correlated noise shows more at the scale of a line
        noise = np.minimum(np.maximum(_scatter(y, 3), noise), 4 * noise)
    noise = np.minimum(noise, _MOST_OVER_FLOOR * _floor_scatter(y))
    if sigma is not None:
        shape = running_quantile(sigma, 15, 0.5)
        noise *= shape / running_quantile(shape, _NOISE_BLOCK, 0.5)
    ordered = np.sort(y)
    steps, y_range = ordered[1:] - ordered[:-1], float(ordered[-1] - ordered[0])
    # Nothing smaller than a step of rounding can be seen. A coarse step may be one count instead.
    rounding = float(steps[steps > 0].min(initial=y_range))
    if rounding > y_range / 300 and not is_staircase(y):
        rounding = y_range / 300
    return np.maximum(noise, max(1e-5 * (y_range or _unit(sigma)), rounding))


@lru_cache(16)
def _boxes(size: int) -> Ints:
    return np.unique(np.geomspace(1, max(size / 3.5, 1), 30).astype(int) // 2 * 2 + 1)


def likeliest_peaks(
    y: Floats, noise: Floats, sign: float, most: int
) -> tuple[Ints, Floats, Floats]:
    """The points, FWHM in points and heights of those that stand out most, one at each width."""
    boxes = _boxes(y.size)
    scores, places = highest_peaks(y, noise, boxes, sign)
    best = np.abs(scores).argsort()[-most:]
    best = best[scores[best] != 0]
    places, widths = places[best], np.maximum(_FWHM_PER_BOX * boxes[best] - 0.5, 1)
    return places, widths, _HEIGHT_PER_PEAKINESS * scores[best] * noise[places] / np.sqrt(widths)


def plain_peak_points(y: Floats, noise: Floats, sign: float) -> float | None:
    """The FWHM in points at the finest scale at which some peak stands out best."""
    boxes = _boxes(y.size)
    best = np.abs(highest_peaks(y, noise, boxes, sign)[0])
    if best.max() <= _PLAIN_PEAK:
        return None
    if boxes.size > 1 and best[1] < _SPIKE_FADES * best[0]:
        best[best <= 1.2 * best[0] / np.sqrt(boxes)] = 0  # a spike says nothing of the lines
    within = boxes <= 1.6 * boxes[:, None] + 2
    plain = boxes[(best > _PLAIN_PEAK) & (best >= (best * (within & within.T)).max(axis=1))]
    return max(_FWHM_PER_BOX * float(plain[0]), 2.0) if plain.size else None
