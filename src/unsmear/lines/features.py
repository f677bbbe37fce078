"""Follow each line through draws in which lines come, go and swap labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Bools, Floats, Ints, median
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.kernels.lines.measure import FWHM, POSITION, measure_parts

_CORE, _REACH = 0.2, 0.6  # in FWHM: where a feature is looked for, and how far it may stray


def of_kinds(snapshots: Snapshots, *kinds: int) -> Bools:
    wanted = np.zeros(at.KINDS, dtype=bool)
    wanted[list(kinds)] = True
    return np.asarray(wanted[snapshots.parts["kind"]])


@dataclass(frozen=True)
class Sightings:
    """Every part of some kinds in every draw, in order of position."""

    draws: int
    draw: Ints
    figures: Floats  # (sightings, 4): POSITION, HEIGHT, AREA, FWHM
    known: Bools

    @classmethod
    def of(cls, snapshots: Snapshots, figures: Floats, *kinds: int) -> Self:
        return cls.where(of_kinds(snapshots, *kinds), snapshots, figures)

    @classmethod
    def where(cls, chosen: Bools, snapshots: Snapshots, figures: Floats) -> Self:
        cells, rows = chosen.ravel().nonzero()[0], figures.reshape(-1, figures.shape[-1])
        cells = cells[rows[cells, POSITION].argsort(kind="stable")]
        known = snapshots.parts.reshape(-1)["kind"][cells] == at.KNOWN
        return cls(len(figures), cells // chosen.shape[1], rows.take(cells, 0), known)

    def per_draw(self, chosen: Ints | Bools, values: Floats) -> Floats:
        """The sum of `values` over the chosen sightings, in each draw."""
        return np.bincount(self.draw[chosen], values[chosen], self.draws).astype(np.float64)


def flattened(snapshots: Snapshots) -> Snapshots:
    """The draws of all runs, one after another."""
    draws = snapshots.states.size
    return Snapshots(*(array.reshape(draws, *array.shape[2:]) for array in snapshots))


def flat_draws(problem: Problem, snapshots: Snapshots) -> tuple[Snapshots, Floats]:
    """The flattened draws, and the figures of their parts."""
    draws = flattened(snapshots)
    return draws, measure_parts(problem, draws)


def find_features(sightings: Sightings, least_share: float, at_least: int = 0) -> list[Ints]:
    """Groups of sightings, at most one from each draw, the most often seen first.

    Returns those in `least_share` of the draws, and more if that makes fewer than `at_least`.
    """
    position, fwhm = sightings.figures[:, POSITION], sightings.figures[:, FWHM]
    features = [
        np.flatnonzero(sightings.known & (position == place))
        for place in sorted(set(position[sightings.known].tolist()))
    ]
    left, least = ~sightings.known, least_share * sightings.draws
    while (number := np.count_nonzero(left)) and (number >= least or len(features) < at_least):
        found = _take_densest(sightings.draw, position, fwhm, left, least / 3)
        features += found
        if not found and len(features) >= at_least:
            break
        least = least if found else least / 2
    features.sort(key=len, reverse=True)
    common = sum(len(feature) >= least_share * sightings.draws for feature in features)
    return features[: max(common, at_least)]


def _take_densest(
    draw: Ints, position: Floats, fwhm: Floats, left: Bools, least: float
) -> list[Ints]:
    """Take a feature from each separate cluster of the sightings that are `left`."""
    index = left.nonzero()[0]
    x, width = position[index], fwhm[index]
    core = _CORE * width
    crowd = x.searchsorted(x + core, "right") - x.searchsorted(x - core)
    # Sharp clusters go first, or one broad sighting would gather the narrow lines under it.
    density = (crowd >= least) * crowd / np.sqrt(width)
    features = []
    while density[seed := density.argmax()] > 0:
        near = slice(*x.searchsorted((x[seed] - core[seed], x[seed] + 1.001 * core[seed])))
        centre, typical = median(x[near]), median(width[near])
        near = slice(*x.searchsorted((centre - _REACH * typical, centre + _REACH * typical)))
        unlike = ((x[near] - centre) / typical) ** 2 + 0.1 * np.log(width[near] / typical) ** 2
        around = index[near][unlike.argsort(kind="stable")]
        around = around[left[around]]
        taken = around[np.unique(draw[around], return_index=True)[1]]
        left[taken] = False
        features += [taken] if taken.size else []
        density[np.abs(x - centre) <= _REACH * typical + core] = density[seed] = 0
    return features
