"""Upper limits on lines at given positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.estimate import Estimate
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.measure import AREA, FWHM, HEIGHT, POSITION
from unsmear.lines.answers import REQUIRED
from unsmear.lines.features import Sightings, flat_draws
from unsmear.lines.model import LineModel
from unsmear.lines.problem import build_problem
from unsmear.lines.sampling import Settings, sample
from unsmear.lines.spectrum import Spectrum


@dataclass(frozen=True)
class UpperLimit:
    """With probability 0.95, a line at `position` is below this height and area, without sign."""

    position: float
    height: float
    area: float
    fwhm: Estimate  # the widths that the limit allows for


def upper_limits(
    points: Spectrum, model: LineModel, positions: Sequence[float], settings: Settings
) -> list[UpperLimit]:
    """Sample again with a known line at each position, whose size has a flat prior.

    A free line that stands in for it, within half a FWHM, is added to it.
    """
    probed = replace(model, known=(*model.known, *positions))
    problem = build_problem(points, probed)
    posterior, _ = sample(problem, probed, settings.for_probabilities())
    sightings = Sightings.of(*flat_draws(problem, posterior.snapshots), at.LINE, at.KNOWN)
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
