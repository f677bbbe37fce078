"""`count_lines`: from a spectrum to its answers."""

from collections.abc import Sequence

import numpy as np

from unsmear.base.errors import InputError
from unsmear.base.seeds import chosen_seed
from unsmear.kernels.lines import layout as at
from unsmear.lines import answers, cautions, limits
from unsmear.lines.answers import Line
from unsmear.lines.features import find_features
from unsmear.lines.fit import LineFit, shared_estimates
from unsmear.lines.goodness import goodness_of_fit
from unsmear.lines.model import LineModel
from unsmear.lines.points import check_inside, prepare
from unsmear.lines.priors import as_numbers
from unsmear.lines.robustness import try_variants
from unsmear.lines.sections import COUNTED, Curves, Section, sample_sections
from unsmear.lines.settings import Settings, log_count_prior, with_count
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.warm_up import DRAWS
from unsmear.lines.windows import cut

_PROBABLE, _TRIM = 0.5, 0.03
_CURVES, _MOST_VALUES = 40, 4_000_000  # for the residuals


def count_lines(
    spectrum: Spectrum,
    model: LineModel | None = None,
    *,
    count: int | None = None,
    max_lines: int | None = None,
    precision: float | None = None,
    upper_limits: Sequence[float] = (),
    robustness: bool = False,
    runs: int = 4,
    draws: int = DRAWS,
    seed: int | None = None,
    threads: int | None = None,
) -> LineFit:
    """How many lines are in a spectrum, where, and how strong.

    Args:
        spectrum: The data.
        model: What is known beforehand. By default shape, baseline and noise are all inferred.
        count: Fit exactly this many lines.
        max_lines: Give each count up to this an evidence, and the same prior. This takes longer.
        precision: The standard error asked of each ln evidence (default 0.1); without
            `max_lines`, twice that asked of each P(at least k lines).
        upper_limits: Positions at which to limit the size of a line.
        robustness: Count again under wider and narrower priors, and another shape and baseline.
        runs: The number of independent runs, whose scatter gives the errors.
        draws: The fewest posterior draws to keep.
        seed: The same seed gives the same result for any number of threads.
        threads: By default, one for each core.
    """
    settings = Settings(max_lines, precision, runs, chosen_seed(seed), threads, draws)
    model = model or LineModel()
    if count is not None:
        if max_lines is not None:
            raise InputError("Give count or max_lines, not both.")
        model = with_count(model, count)
    points, model = prepare(spectrum, model)
    probes = as_numbers("upper_limits", upper_limits).ravel()
    check_inside(points, model, "The upper limit", probes)
    model, windows = cut(points, model, max_lines)

    sections, counts = sample_sections(windows, settings)
    count = answers.required_count(counts)
    lines: list[Line] = []
    candidates, blends, shoulders, spikes, dips, residuals, doubts = [], [], [], [], [], [], []
    for section in sections:
        sightings = section.sightings(*COUNTED)
        required, weaker = answers.split_features(sightings, section.count)
        own = [line for line, _ in answers.required_lines(sightings, required)]
        curves = section.curves(min(_CURVES, _MOST_VALUES // len(points)))
        candidates += [answers.describe(sightings, f, len(f) / sightings.draws) for f in weaker]
        blends += answers.find_blends(sightings, own, first=len(lines))
        shoulders += answers.shoulders(_probable(section, at.WING), own)
        spikes += _probable(section, at.SPIKE)
        dips += _true_dips(section, curves)
        residuals.append(curves.residuals)
        doubts += [
            *cautions.about_bounds(own, section.model, first=len(lines)),
            *cautions.about_coincidences(own, sightings, section.model, first=len(lines)),
        ]
        lines += own

    goodness = goodness_of_fit(np.hstack(residuals))
    variants = try_variants(windows, settings) if robustness else []
    cap = len(model.known) + log_count_prior(model, len(points), max_lines).size - 1
    unsettled = list(cautions.about_sampling(sections, counts, settings.target))
    return LineFit(
        count=count,
        counts=counts,
        lines=lines,
        candidates=candidates,
        blends=blends,
        shoulders=shoulders,
        spikes=spikes,
        dips=dips,
        shared=shared_estimates(sections[0]) if len(sections) == 1 else {},
        goodness=goodness,
        upper_limits=limits.upper_limits(sections, probes, settings),
        robustness=variants,
        diagnostics={
            "converged": not unsettled,
            "probability_error": max(one.convergence.probability_error for one in sections),
            "max_rhat": max(one.convergence.max_rhat for one in sections),
        },
        warnings=[
            *unsettled,
            *(() if model.fixes_count else cautions.about_count(counts, count, cap)),
            *cautions.about_data(points, any(one.model.noise == "poisson" for one in sections)),
            *doubts,
            *cautions.about_fit(goodness, dips, model),
            *cautions.about_variants(variants, count),
        ],
        spectrum=points,
        model=model,
        settings=settings,
        sections=sections,
    )


def _probable(section: Section, kind: int) -> list[Line]:
    if section.draws.states["number"][:, kind].sum() < _PROBABLE * section.draws.states.size:
        return []
    sightings = section.sightings(kind)
    features = find_features(sightings, _PROBABLE)
    found = (answers.describe(sightings, f, len(f) / sightings.draws) for f in features)
    return sorted(found, key=lambda line: line.position.value)


def _true_dips(section: Section, curves: Curves) -> list[Line]:
    """Leave out those that only trim a far stronger line."""
    dips = _probable(section, at.DIP)
    if not dips:
        return []
    x = section.points.x[section.holds(section.points.x)]
    flux = np.median(curves.total - curves.baseline, axis=0)
    return [
        dip
        for dip in dips
        if abs(dip.height.value) > _TRIM * abs(np.interp(dip.position.value, x, flux))
    ]
