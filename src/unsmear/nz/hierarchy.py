"""The hierarchical fit of a sample: each stratum's population, combined and checked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.progress import progress_bar
from unsmear.nz import checks
from unsmear.nz.calibration import Calibrated
from unsmear.nz.chains import Sampling
from unsmear.nz.diagnostics import Diagnostics, ess_and_rhat
from unsmear.nz.distribution import Distributions
from unsmear.nz.extras import Extras
from unsmear.nz.fit import NzFit, Run
from unsmear.nz.galaxies import FittedPopulation
from unsmear.nz.population import Population, segment_lengths
from unsmear.nz.posterior import Posterior
from unsmear.nz.priors import Prior
from unsmear.nz.sample import Sample
from unsmear.nz.selection import selection_remarks
from unsmear.nz.stacked import plain_stack
from unsmear.nz.streaming import condense

# Chains that have not converged run as far again and keep every other draw, within these limits.
_MOST_THINNING = 16
_MOST_STEPS = 250  # gradients per draw that is kept


@dataclass(frozen=True)
class _Run:
    """`posteriors` has, for each stratum, one posterior per correction."""

    result: Distributions
    diagnostics: Diagnostics
    posteriors: list[list[Posterior]]


def fit_hierarchy(
    sample: Sample,
    seed: int,
    prior: Prior,
    extras: Extras,
    calibrated: Calibrated | None,
    sampling: Sampling,
    rng: np.random.Generator,
    earlier: Run | None = None,
) -> NzFit:
    """`earlier` is a run to continue."""
    if earlier:
        populations, before = earlier.populations, earlier.posteriors
    else:
        strata, before = np.flatnonzero(sample.strata.counts).tolist(), []
        populations = [Population.at_mode(sample, one, prior, extras, calibrated) for one in strata]
        condense(sample, populations, rng)
    stacked, total = plain_stack(sample, seed), sampling.draws * len(sampling.streams)
    with progress_bar("Fitting n(z)") as advance:
        while True:
            run = _run(sample, populations, sampling, rng, advance, before)
            steps = max(posteriors[0].steps for posteriors in run.posteriors)
            spent = earlier or steps > _MOST_STEPS or sampling.thin == _MOST_THINNING
            if spent or run.diagnostics.converged(total):
                break
            sampling = replace(sampling, thin=2 * sampling.thin)
            before = [[one.thinned() for one in runs] for runs in run.posteriors]

    selection_warnings, selection_notes = selection_remarks(sample, run.result)
    warnings = [
        *stacked.warnings,
        *_data_warnings(extras, calibrated, sample.blind),
        *checks.edge_warnings(sample, run.result),
        *checks.cut_warnings(sample.preview),
        *selection_warnings,
        *checks.sampler_warnings(run.diagnostics, total),
    ]
    fitted = []
    for population, posteriors in zip(populations, run.posteriors, strict=True):
        if not calibrated:  # A correction's own uncertainty would set the check off.
            warnings += checks.predictive_warnings(population, posteriors[0])
        rho = np.mean([posterior.expansion.centre for posterior in posteriors], axis=0)
        correction = population.best.correction
        fitted.append(FittedPopulation(population.stratum, population.basis, rho, correction))
    return replace(
        stacked,
        method="hierarchical",
        result=run.result,
        diagnostics=run.diagnostics,
        calibration=calibrated,
        blind=sample.blind,
        populations=fitted,
        run=Run(prior, extras, sampling, rng, populations, run.posteriors),
        notes=[*stacked.notes, *_notes(run, stacked, calibrated), *selection_notes],
        warnings=list(dict.fromkeys(warnings)),
    )


def _run(
    sample: Sample,
    populations: Sequence[Population],
    sampling: Sampling,
    rng: np.random.Generator,
    advance: Callable[[float], None],
    earlier: Sequence[Sequence[Posterior]],
) -> _Run:
    shape = len(sampling.streams), sampling.draws, sample.edges.size + 3
    by_group = np.zeros((sample.groups.slots, *shape))
    by_stratum = np.zeros((sample.strata.slots, *shape))
    posteriors = []
    for i, population in enumerate(populations):

        def advance_part(fraction: float, done: int = i) -> None:
            advance((done + fraction) / len(populations))

        before = earlier[i] if earlier else ()
        tallies, runs = population.draw(sample, sampling, rng, advance_part, before)
        # A stratum's share of the population is known only to its counting error.
        tallies *= rng.standard_gamma(population.galaxies, (*shape[:2], 1))
        by_group += tallies
        by_stratum[population.stratum] = tallies.sum(axis=0)
        posteriors.append(runs)

    result = sample.distributions(by_group, by_stratum)
    lengths = segment_lengths(sampling.draws, len(populations[0].readings))
    diagnostics = Diagnostics(
        *ess_and_rhat(result.whole, lengths, sample.pool),
        divergences=max(sum(run.divergences for run in runs) for runs in posteriors),
        thin=sampling.thin,
        compression_error=max(run.compression_error for runs in posteriors for run in runs),
        exact_galaxies=sum(
            max(run.compressed.exact_galaxies for run in runs) for runs in posteriors
        ),
        ripples=max(run.ripples.amplitude for runs in posteriors for run in runs),
    )
    return _Run(result, diagnostics, posteriors)


def _data_warnings(
    extras: Extras, calibrated: Calibrated | None, blind: list[tuple[float, float]]
) -> Iterator[str]:
    if extras.unknown:
        yield f"Left out {extras.unknown:,} reference redshifts that are NaN or a sentinel."
    if calibrated and calibrated.left_out:
        yield (
            f"Left out {calibrated.left_out:,} of the calibration galaxies, for a bad PDF or no "
            "known redshift."
        )
    if blind:
        ranges = " and ".join(f"{low:.3g} to {high:.3g}" for low, high in blind)
        yield (
            f"The interim prior leaves the data blind from z = {ranges}: galaxies there would "
            "have been placed elsewhere, so n(z) says nothing about them."
        )


def _notes(run: _Run, stacked: NzFit, calibrated: Calibrated | None) -> Iterator[str]:
    if calibrated:
        yield (
            "The calibration assumes that, at a given true redshift, its galaxies are a fair draw "
            "from the sample: not chosen by magnitude, colour or photo-z."
        )
    else:
        yield "Errors are statistical only: they take the PDFs at their word."
    if run.diagnostics.ripples > 0.002:
        yield (
            f"The PDFs share ripples of about {run.diagnostics.ripples:.1%} that no population "
            "explains, as trained photo-z codes leave. Fine structure in n(z) was discounted."
        )
    if checks.stack_agrees(run.result, stacked.stack):
        yield "Stacking is already right for this sample's mean and width: the fit agrees with it."
