"""Reasons to doubt a line fit, each with its remedy."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from unsmear.base.arrays import median
from unsmear.base.estimate import Estimate
from unsmear.lines.answers import Count, Line, area_under
from unsmear.lines.features import Sightings
from unsmear.lines.goodness import Goodness
from unsmear.lines.model import SIZES, LineModel
from unsmear.lines.oddities import sparse_count_scale
from unsmear.lines.priors import LogUniform, Prior, bounds
from unsmear.lines.robustness import Variant
from unsmear.lines.sections import Section
from unsmear.lines.spectrum import Spectrum

_UNLIKELY = 1e-3
_MOST_NAMED = 4  # sections
_COINCIDENT = 0.6  # in FWHM


def about_data(points: Spectrum, as_counts: bool) -> Iterator[str]:
    y = points.y
    levels, repeats = np.unique(y, return_counts=True)
    ends = {"lowest": (0, repeats[1:4]), "highest": (-1, repeats[-4:-1])}
    clipped = [
        name
        for name, (end, inner) in ends.items()
        if inner.size and repeats[end] >= 3 * inner.max()
        if name == "highest" or not (as_counts or sparse_count_scale(y))
    ]
    for name in clipped:
        end = ends[name][0]
        yield (
            f"The data look clipped: {repeats[end]:,} points sit at the {name} value, "
            f"{levels[end]:g}. Lines and noise there are distorted. Use unclipped data, or "
            "exclude those ranges."
        )
    low_counts = levels[0] >= 0 and (y == y.round()).all() and median(y) < 10
    if low_counts and not as_counts and "lowest" not in clipped:
        yield 'y looks like low counts, whose noise is skewed. If so, set noise to "poisson".'


def about_sampling(sections: list[Section], counts: list[Count], precision: float) -> Iterator[str]:
    remedy = "State a precision, which allows a longer run, or fit a narrower range."
    if unsettled := [section for section in sections if not section.convergence.converged]:
        ends = (one.extent for one in unsettled[:_MOST_NAMED])
        where = ", ".join(f"from {low:.6g} to {high:.6g}" for low, high in ends)
        if len(unsettled) > _MOST_NAMED:
            where += f" and in {len(unsettled) - _MOST_NAMED} more sections"
        yield (
            f"Not converged{' ' + where if sections[1:] else ''}: independent runs agree on the "
            f"probabilities to {max(one.convergence.probability_error for one in unsettled):.2f}, "
            f"and the worst R-hat is {max(one.convergence.max_rhat for one in unsettled):.2f}. "
            + remedy
        )
    worst = max(count.log_evidence_error or 0.0 for count in counts)
    if worst > precision:
        yield f"Not converged: an ln evidence is good to {worst:.2g}, not {precision}. {remedy}"


def about_count(counts: list[Count], count: int, cap: int) -> Iterator[str]:
    if counts[-1].count == cap > 0 and (count == cap or counts[-1].probability > 0.5):
        yield f"The count is at its cap of {cap}: there may be more. Raise max_lines."


def about_bounds(lines: list[Line], model: LineModel, first: int) -> Iterator[str]:
    """`first` is the index of the first of these lines among all."""
    assert model.size is not None
    for name, prior in (model.size, ("fwhm", model.fwhm), ("position", model.position)):
        if name == "strength" or prior is None or isinstance(prior, float):
            continue
        for end in bounds(prior)[name in SIZES :]:
            held = [
                str(number)
                for number, line in enumerate(lines, start=first + 1)
                if _presses(getattr(line, name), end, prior, signed=name == "position")
            ]
            if held:
                subject = (
                    f"Lines {', '.join(held)} press" if held[1:] else f"Line {held[0]} presses"
                )
                yield (
                    f"{subject} on the bound {end:.4g} of the prior on {name}, so the count may "
                    "hang on that prior. Widen it."
                )


def _presses(estimate: Estimate, end: float, prior: Prior, *, signed: bool) -> bool:
    """An estimate that merely spans its range is vague, not held."""
    value = estimate.value if signed else abs(estimate.value)
    room = value if isinstance(prior, LogUniform) else float(np.ptp(bounds(prior)))
    return abs(value - end) < 1.2 * estimate.sd < 0.18 * room


def about_coincidences(
    lines: list[Line], sightings: Sightings, model: LineModel, first: int
) -> Iterator[str]:
    assert model.size is not None
    measure, size = model.size
    if measure == "strength" or isinstance(size, float):
        return
    for k, (one, other) in enumerate(pairwise(lines), start=first + 1):
        if other.position.value - one.position.value < _COINCIDENT * one.fwhm.value:
            total = abs(median(area_under(sightings, [one, other])))
            total *= 1.0 if measure == "area" else one.height.value / one.area.value
            if total > bounds(size)[1]:
                yield (
                    f"The count hangs on the prior: lines {k} and {k + 1} nearly coincide, and "
                    f"their summed {measure}, {total:.3g}, is above the {bounds(size)[1]:g} "
                    f"allowed for one. Widen the prior on {measure}."
                )


def about_fit(goodness: Goodness, dips: list[Line], model: LineModel) -> Iterator[str]:
    if min(goodness.scatter_p, goodness.structure_p) < _UNLIKELY:
        yield (
            f"The fit is poor (chi2 per point {goodness.chi2_per_point:.2f}, p = "
            f"{goodness.scatter_p:.1g}; structure in the residuals, p = {goodness.structure_p:.1g})"
            ", so errors may be too small and weak lines false. Look at the residuals; then "
            "exclude what is odd, or state less of the shape, baseline and noise."
        )
    if dips:
        places = ", ".join(f"{dip.position.value:.6g}" for dip in dips)
        name = "A dip" if model.sign == "emission" else "A peak"
        yield (
            f"{name} at {places} was fitted but not counted, as only {model.sign} was asked for. "
            "Lines that overlap it are given as they would be without it. To count it, set sign to "
            '"both".'
        )


def about_variants(variants: list[Variant], count: int) -> Iterator[str]:
    changed = [f"{other.count} with {other.change}" for other in variants if other.count != count]
    if changed:
        yield f"The count is not robust: it is {'; '.join(changed)}. State what you know of these."
