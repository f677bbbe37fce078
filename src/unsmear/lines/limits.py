"""Upper limits on lines at given positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.kernels.lines.measure import AREA, FWHM, HEIGHT, POSITION
from unsmear.lines.answers import REQUIRED
from unsmear.lines.sections import COUNTED, Section, sample_sections
from unsmear.lines.settings import Settings
from unsmear.lines.windows import Window


@dataclass(frozen=True)
class UpperLimit:
    """With probability 0.95, a line at `position` is below this height and area, without sign."""

    position: float
    height: float
    area: float
    fwhm: Estimate  # the widths that the limit allows for


def upper_limits(
    sections: Sequence[Section], positions: Floats, settings: Settings
) -> list[UpperLimit]:
    limits = {
        limit.position: limit
        for section in sections
        for limit in _limits_in(section, positions[section.holds(positions)].tolist(), settings)
    }
    return [limits[position] for position in positions]


def _limits_in(section: Section, positions: list[float], settings: Settings) -> list[UpperLimit]:
    """Sample again with a known line at each position, whose size has a flat prior.

    A free line that stands in for it, within half a FWHM, is added to it.
    """
    if not positions:
        return []
    probed = replace(section.model, known=(*section.model.known, *positions))
    [again], _ = sample_sections([Window(section.points, probed)], settings.for_probabilities())
    sightings = again.sightings(*COUNTED)
    figures, limits = sightings.figures, []
    for position in positions:
        probe = sightings.known & (figures[:, POSITION] == position)
        fwhm = Estimate.from_draws(figures[probe, FWHM])
        there = probe | ~sightings.known & (
            np.abs(figures[:, POSITION] - position) < fwhm.value / 2
        )
        height, area = (
            float(np.quantile(np.abs(sightings.per_draw(there, figures[:, k])), REQUIRED))
            for k in (HEIGHT, AREA)
        )
        limits.append(UpperLimit(float(position), height, area, fwhm))
    return limits
