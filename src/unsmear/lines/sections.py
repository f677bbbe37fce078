"""Sample each window, and sew the windows together so that each line belongs to one section."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from unsmear.base.arrays import Bools, Floats, evenly
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.kernels.lines.measure import FWHM, POSITION, draw_curves, measure_parts
from unsmear.lines.answers import Count, required_count
from unsmear.lines.features import Sightings, find_features, flattened, of_kinds
from unsmear.lines.model import LineModel
from unsmear.lines.posterior import Convergence
from unsmear.lines.sampling import sample_all
from unsmear.lines.settings import Settings
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.windows import Window

COUNTED = (at.LINE, at.KNOWN)
_PLACED = 0.5  # the probability from which a line enters the count of a long spectrum


@dataclass(frozen=True)
class Curves:
    """Some draws of the model at the fitted points, each (draws, points)."""

    baseline: Floats
    total: Floats
    residuals: Floats  # standardised and whitened


@dataclass(frozen=True, eq=False)
class Section:
    """A stretch of x from `low` up to `high`, and its fit. A short spectrum is one section.

    Attributes:
        points: The points that were fitted, which reach beyond the section.
        model: The model, with every prior explicit.
        draws: The sampler's states, run after run.
        count: How many of the required lines lie in it.
    """

    points: Spectrum
    model: LineModel
    problem: Problem = field(repr=False)
    draws: Snapshots = field(repr=False)
    convergence: Convergence
    count: int
    low: float = -np.inf
    high: float = np.inf

    @cached_property
    def figures(self) -> Floats:
        return measure_parts(self.problem, self.draws)

    def holds(self, x: Floats) -> Bools:
        return (self.low <= x) & (x < self.high)

    @property
    def extent(self) -> tuple[float, float]:
        """`low` and `high`, within the data."""
        return max(self.low, float(self.points.x[0])), min(self.high, float(self.points.x[-1]))

    def own(self, *kinds: int) -> Bools:
        """(draws, slots): the parts of these kinds that lie in the section."""
        return of_kinds(self.draws, *kinds) & self.holds(self.figures[..., POSITION])

    def sightings(self, *kinds: int) -> Sightings:
        return Sightings.where(self.own(*kinds), self.draws, self.figures)

    def curves(self, number: int, draws: Snapshots | None = None) -> Curves:
        """At the section's own points, for `number` of its draws or of those given."""
        draws = draws or self.draws
        chosen = evenly(number, draws.states.size)
        rows = draw_curves(self.problem, Snapshots(*(array.take(chosen, 0) for array in draws)))
        rows = rows[..., slice(*self.points.x.searchsorted([self.low, self.high]))].swapaxes(0, 1)
        return Curves(rows[at.BASELINE], rows[at.BASELINE] + rows[at.FLUX], rows[at.SCORE])


def joined_curves(sections: Sequence[Section], number: int) -> Curves:
    each = (vars(section.curves(number)).values() for section in sections)
    return Curves(*map(np.hstack, zip(*each, strict=True)))


def sample_sections(
    windows: Sequence[Window], settings: Settings
) -> tuple[list[Section], list[Count]]:
    """The sections, all with as many draws, and the probability of each count in the whole."""
    results = sample_all(windows, settings)
    sections = []
    for window, (posterior, counts) in zip(windows, results, strict=True):
        draws, count = flattened(posterior.snapshots), required_count(counts)
        sections.append(Section(*window, posterior.problem, draws, posterior.convergence, count))
    if len(sections) == 1:
        return sections, results[0][1]
    seams = [-np.inf, *(_seam(*pair) for pair in pairwise(sections)), np.inf]
    ranges = zip(sections, pairwise(np.maximum.accumulate(seams).tolist()), strict=True)
    return _count_together([replace(one, low=low, high=high) for one, (low, high) in ranges])


def _seam(before: Section, after: Section) -> float:
    """Near the middle of the overlap, where neither fit has a line that could cross over."""
    start, end = after.points.x[0], before.points.x[-1]
    along = np.linspace(-1, 1, 61)
    places = (start + end) / 2 + along * (end - start) / 4
    trouble = 0.01 * along**2
    for section in (before, after):
        seen = section.sightings(*COUNTED, at.WING, at.DIP, at.SPIKE)
        near = seen.figures[slice(*np.searchsorted(seen.figures[:, POSITION], [start, end]))]
        offsets = (places[:, None] - near[:, POSITION]) / near[:, FWHM]
        trouble += np.sum(1 / (1 + 4 * offsets**2) ** 2, axis=1) / seen.draws
    return float(places[trouble.argmin()])


def _count_together(sections: list[Section]) -> tuple[list[Section], list[Count]]:
    """Count the lines that can be placed, and give each section its share of the required ones.

    Every section allows a faint line somewhere. Summed over hundreds, those would be required
    too, though nobody could say where.
    """
    distributions, shares, owners = [], [], []
    for k, section in enumerate(sections):
        sightings = section.sightings(*COUNTED)
        present = np.bincount(sightings.draw, minlength=sightings.draws)
        required = required_count(_as_counts(np.bincount(present) / present.size))
        features = find_features(sightings, _PLACED, at_least=required)
        placed = sum(np.bincount(sightings.draw[f], minlength=sightings.draws) for f in features)
        number = np.maximum(placed, np.minimum(present, required))
        distributions.append(np.bincount(number) / number.size)
        shares += [len(f) + (n < required) * sightings.draws for n, f in enumerate(features)]
        owners += [k] * len(features)
    counts = _as_counts(reduce(np.convolve, distributions))
    surest = np.argsort(shares, kind="stable")[::-1][: required_count(counts)]
    each = np.bincount(np.array(owners, dtype=int)[surest], minlength=len(sections)).tolist()
    return [replace(one, count=count) for one, count in zip(sections, each, strict=True)], counts


def _as_counts(probabilities: Floats) -> list[Count]:
    return [Count(count, share) for count, share in enumerate(probabilities.tolist())]
