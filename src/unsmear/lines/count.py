"""`count_lines`: from a spectrum to its answers."""

from collections.abc import Sequence

import numpy as np

from unsmear.base.errors import InputError
from unsmear.base.estimate import Estimate
from unsmear.kernels.lines import layout as at
from unsmear.lines import answers, cautions, limits
from unsmear.lines.answers import Line
from unsmear.lines.defaults import check_inside, points_to_fit, resolve
from unsmear.lines.features import Sightings, find_features, flat_draws
from unsmear.lines.fit import Curves, LineFit, curves_of, shared_draws
from unsmear.lines.goodness import goodness_of_fit
from unsmear.lines.model import LineModel
from unsmear.lines.priors import as_numbers
from unsmear.lines.problem import build_problem
from unsmear.lines.robustness import try_variants
from unsmear.lines.sampling import DRAWS, Settings, chosen_seed, log_count_prior, sample, with_count
from unsmear.lines.spectrum import Spectrum

_TRIM = 0.03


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
    model = resolve(spectrum, model, max_lines)
    points = points_to_fit(spectrum, model)
    probes = as_numbers("upper_limits", upper_limits).ravel().tolist()
    check_inside(points, "The upper limit", probes)

    problem = build_problem(points, model)
    posterior, counts = sample(problem, model, settings)
    count = answers.required_count(counts)
    states, figures = flat_draws(problem, posterior.snapshots)
    sightings = Sightings.of(states, figures, at.LINE, at.KNOWN)
    required, weaker = answers.split_features(sightings, count)
    lines = [line for line, _ in answers.required_lines(sightings, required)]
    curves = curves_of(problem, states, min(40, 4_000_000 // len(points)))
    shared = shared_draws(problem, states)
    goodness = goodness_of_fit(curves.residuals)
    dips = _true_dips(_probable(Sightings.of(states, figures, at.DIP)), points, curves)
    variants = try_variants(points, model, settings) if robustness else []
    cap = len(model.known) + log_count_prior(model, len(points), max_lines).size - 1
    doubts = list(cautions.about_sampling(posterior, counts, settings.target))
    return LineFit(
        count=count,
        counts=counts,
        lines=lines,
        candidates=[answers.describe(sightings, f, len(f) / sightings.draws) for f in weaker],
        blends=answers.find_blends(sightings, lines),
        shoulders=answers.shoulders(_probable(Sightings.of(states, figures, at.WING)), lines),
        spikes=_probable(Sightings.of(states, figures, at.SPIKE)),
        dips=dips,
        shared={name: Estimate.from_draws(each) for name, each in shared.items()},
        goodness=goodness,
        upper_limits=limits.upper_limits(points, model, probes, settings) if probes else [],
        robustness=variants,
        diagnostics={
            "converged": not doubts,
            "probability_error": posterior.probability_error,
            "max_rhat": posterior.rhat,
        },
        warnings=[
            *doubts,
            *(() if model.fixes_count else cautions.about_count(counts, count, cap)),
            *cautions.about_data(points, model),
            *cautions.about_bounds(lines, model),
            *cautions.about_coincidences(lines, sightings, model),
            *cautions.about_fit(goodness, dips, model),
            *cautions.about_variants(variants, count),
        ],
        spectrum=points,
        model=model,
        settings=settings,
        draws=states,
    )


def _probable(sightings: Sightings) -> list[Line]:
    features = find_features(sightings, 0.5)
    found = (answers.describe(sightings, f, len(f) / sightings.draws) for f in features)
    return sorted(found, key=lambda line: line.position.value)


def _true_dips(dips: list[Line], points: Spectrum, curves: Curves) -> list[Line]:
    """Leave out those that only trim a far stronger line."""
    flux = np.median(curves.total - curves.baseline, axis=0)
    return [
        dip
        for dip in dips
        if abs(dip.height.value) > _TRIM * abs(np.interp(dip.position.value, points.x, flux))
    ]
