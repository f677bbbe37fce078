"""The answers that a line fit gives, and how each is read from the draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from unsmear.base.arrays import Floats, Ints, median
from unsmear.base.estimate import Estimate
from unsmear.kernels.lines.measure import AREA, FWHM, HEIGHT, POSITION
from unsmear.lines.features import Sightings, find_features

REQUIRED = 0.95
_CANDIDATE = 0.2
_SHOULDER = 0.08  # of its line's height
_BLENDED = 1.5  # the separation, in mean FWHM, below which areas trade against each other
# A line is described from this share of its draws at least, and this many. The share is below
# 1 - REQUIRED, or a blend that is all but required would be given as one of its pieces.
_LEAST_SHARE, _LEAST_DRAWS = 0.04, 25


@dataclass(frozen=True)
class Count:
    count: int
    probability: float
    log_evidence: float | None = None
    log_evidence_error: float | None = None


@dataclass(frozen=True)
class Line:
    """`probability` is that of a line within 0.6 FWHM; the figures assume that there is one."""

    probability: float
    position: Estimate
    height: Estimate
    area: Estimate
    fwhm: Estimate


@dataclass(frozen=True)
class Blend:
    """Overlapping lines, as indices into the lines, and their summed area."""

    lines: tuple[int, ...]
    area: Estimate


def required_count(counts: list[Count]) -> int:
    """The largest k with P(at least k lines) >= 0.95."""
    at_least = accumulate(count.probability for count in counts[::-1])
    return next(one.count for one, p in zip(counts[::-1], at_least, strict=True) if p >= REQUIRED)


def describe(sightings: Sightings, feature: Ints, probability: float) -> Line:
    columns = sightings.figures[feature].T
    return Line(
        probability, *(Estimate.from_draws(columns[k]) for k in (POSITION, HEIGHT, AREA, FWHM))
    )


def split_features(sightings: Sightings, count: int) -> tuple[list[Ints], list[Ints]]:
    """The required lines and the weaker candidates, each in order of position."""
    features = find_features(sightings, _CANDIDATE, at_least=count)

    def position(feature: Ints) -> float:
        return median(sightings.figures[feature, POSITION])

    return sorted(features[:count], key=position), sorted(features[count:], key=position)


def required_lines(sightings: Sightings, required: list[Ints]) -> list[tuple[Line, Ints]]:
    """Each line and its feature, in order of the positions that the lines state."""
    lines = [
        (describe(sightings, lean, len(feature) / sightings.draws), feature)
        for feature, lean in zip(required, _leanest(sightings, required), strict=True)
    ]
    return sorted(lines, key=lambda pair: pair[0].position.value)


def _leanest(sightings: Sightings, required: list[Ints]) -> Iterator[Ints]:
    """Each required line in the draws that have the fewest other lines on top of it.

    An extra line that the data merely allow takes its flux from a real one, and would bias it.
    """
    extra = np.ones(sightings.draw.size, dtype=bool)
    for feature in required:
        extra[feature] = False
    position, fwhm = sightings.figures[extra, POSITION], sightings.figures[extra, FWHM]
    draw = sightings.draw[extra]
    for feature in required:
        centre, width = (median(sightings.figures[feature, k]) for k in (POSITION, FWHM))
        near = np.abs(position - centre) < _BLENDED * (width + fwhm) / 2
        crowd = np.bincount(draw[near], minlength=sightings.draws)[sightings.draw[feature]]
        least = min(max(int(_LEAST_SHARE * crowd.size), _LEAST_DRAWS), crowd.size)
        yield feature[crowd <= np.sort(crowd)[least - 1]]


def shoulders(wings: list[Line], lines: list[Line]) -> list[Line]:
    """The wings that someone might have called lines: sizeable, narrow and off the peak."""

    def stands_out(wing: Line) -> bool:
        line = min(lines, key=lambda line: abs(line.position.value - wing.position.value))
        return (
            wing.height.value / line.height.value > _SHOULDER
            and wing.fwhm.value < 1.5 * line.fwhm.value
            and abs(wing.position.value - line.position.value) > line.fwhm.value / 4
        )

    return list(filter(stands_out, wings)) if lines else []


def find_blends(sightings: Sightings, lines: list[Line], first: int) -> list[Blend]:
    """`first` is the index of the first of these lines among all."""
    groups = [[0]] if lines else []
    for k, (one, other) in enumerate(pairwise(lines), start=1):
        gap = other.position.value - one.position.value
        if gap < _BLENDED * (one.fwhm.value + other.fwhm.value) / 2:
            groups[-1].append(k)
        else:
            groups.append([k])
    return [
        Blend(
            tuple(first + k for k in group),
            Estimate.from_draws(area_under(sightings, [lines[k] for k in group])),
        )
        for group in groups
        if len(group) > 1
    ]


def area_under(sightings: Sightings, lines: list[Line]) -> Floats:
    """In each draw, the summed area of whatever lines lie within these."""
    low = min(line.position.value - 0.6 * line.fwhm.value for line in lines)
    high = max(line.position.value + 0.6 * line.fwhm.value for line in lines)
    position = sightings.figures[:, POSITION]
    return sightings.per_draw((low <= position) & (position <= high), sightings.figures[:, AREA])
