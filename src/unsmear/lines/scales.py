"""A quick look at a spectrum, for the scales of its priors. Nothing here depends on units."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unsmear.base.arrays import Floats, Ints, median, quantile

_NOISE_BLOCK = 150  # points
_MOST_OVER_FLOOR = 1.5
_FWHM_PER_BOX = 0.75
_PLAIN_PEAK = 6.0  # sigma
_SPIKE_FADES = 0.7  # from a box of one point to one of three; 0.58 without noise


@dataclass(frozen=True, eq=False)
class Scales:
    """Rough figures that place the default priors.

    Attributes:
        lowest: The lowest y.
        y_range: The distance from the lowest y to the highest.
        fwhm: The width of the plainest peaks.
        noise: The typical noise that a line competes with, per point.
        local_noise: The same at each point.
        background: The running level of y at each point.
    """

    lowest: float
    y_range: float
    fwhm: float
    noise: float
    local_noise: Floats
    background: Floats


def measure_scales(x: Floats, y: Floats, sigma: Floats, sign: float) -> Scales:
    """`sigma` need only be relative. `sign` is that of the lines, or 0 for both."""
    y_range = float(np.ptp(y)) or float(sigma.mean())
    noise = local_noise(y, sigma)
    points = plain_peak_points(y, noise, sign) or max(y.size / 30, 2.0)
    block = max(min(8 * points, y.size / 6), 10)
    return Scales(
        lowest=float(y.min()),
        y_range=y_range,
        fwhm=points * median(spacing(x)),
        noise=median(noise),
        local_noise=noise,
        background=running_quantile(y, block, 0.5),
    )


def spacing(x: Floats) -> Floats:
    """The distance between points near each one, unmoved by gaps and repeated values."""
    distinct = x[np.append(True, x[1:] > x[:-1])]
    steps = running_quantile(np.diff(distinct), 15, 0.5)
    crowding = distinct.size / x.size
    return np.asarray(np.interp(x, (distinct[1:] + distinct[:-1]) / 2, crowding * steps))


def running_quantile(values: Floats, block: float, level: float) -> Floats:
    """Quantiles of half-overlapping blocks, joined by straight lines; the same if reversed."""
    blocks, middles = _blocks(values.size, min(round(block), values.size))
    return np.asarray(np.interp(np.arange(values.size), middles, quantile(values[blocks], level)))


@lru_cache(16)
def _blocks(size: int, block: int) -> tuple[Ints, Floats]:
    block -= (size - block) % 2
    last = size - block
    lower = np.linspace(0, last // 2, -(-last // block) + 1).round().astype(int)
    starts = np.union1d(lower, last - lower)
    return starts[:, None] + np.arange(block), starts + (block - 1) / 2


def peakiness(y: Floats, box: int) -> Floats:
    """How far each box of an odd number of points stands above its two neighbours.

    White noise keeps its standard deviation. Zero where the boxes do not fit.
    """
    sums, response, edge = np.zeros(y.size + 1), np.zeros(y.size), 3 * box // 2
    np.add.accumulate(y - y[y.size // 2], out=sums[1:])
    boxes = (sums[box:] - sums[:-box]) / (6 * box) ** 0.5
    response[edge:-edge] = 2 * boxes[box:-box] - boxes[: -2 * box] - boxes[2 * box :]
    return response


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
    levels = np.array([running_quantile(y, _NOISE_BLOCK, q) for q in (0.04, 0.3, 0.7, 0.96)])
    spreads = np.diff(levels, axis=0)[[0, 2]] / 1.23
    return np.asarray(np.where(spreads > 0, spreads, np.inf).min(axis=0))


def local_noise(y: Floats, sigma: Floats) -> Floats:
    """The noise at each point. `sigma` need only be relative."""
    noise = _scatter(y, 1)
    if y.size >= 60:  # correlated noise shows more at the scale of a line
        noise = np.clip(_scatter(y, 3), noise, 4 * noise)
    noise = np.minimum(noise, _MOST_OVER_FLOOR * _floor_scatter(y))
    shape = running_quantile(sigma, 15, 0.5)
    noise *= shape / running_quantile(shape, _NOISE_BLOCK, 0.5)
    steps = np.diff(np.sort(y))  # Nothing smaller than a step of rounding can be seen.
    rounding = steps[steps > 0].min(initial=np.ptp(y) / 300)
    return np.maximum(noise, max(1e-5 * (np.ptp(y) or sigma.mean()), rounding))


@lru_cache(16)
def _boxes(size: int) -> Ints:
    return np.unique(np.geomspace(1, max(size / 3.5, 1), 30).astype(int) // 2 * 2 + 1)


def plain_peak_points(y: Floats, noise: Floats, sign: float) -> float | None:
    """The FWHM in points at the finest scale at which some peak stands out best."""
    boxes, signed_noise = _boxes(y.size), (sign or 1.0) * noise
    responses = (peakiness(y, box) / signed_noise for box in boxes.tolist())
    best = np.array([(each if sign else np.abs(each)).max() for each in responses])
    if boxes.size > 1 and best[1] < _SPIKE_FADES * best[0]:
        best[best <= 1.2 * best[0] / np.sqrt(boxes)] = 0  # a spike says nothing of the lines
    within = boxes <= 1.6 * boxes[:, None] + 2
    plain = boxes[(best > _PLAIN_PEAK) & (best >= (best * (within & within.T)).max(axis=1))]
    return max(_FWHM_PER_BOX * float(plain[0]), 2.0) if plain.size else None
