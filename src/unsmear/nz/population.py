"""The fit of one population: the whole sample, or one stratum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.chains import Sampling
from unsmear.nz.correction import Correction
from unsmear.nz.distribution import tally_matrix
from unsmear.nz.extras import Extras
from unsmear.nz.groups import group_fractions
from unsmear.nz.interim import stated_likelihoods
from unsmear.nz.posterior import (
    Mode,
    Posterior,
    Problem,
    continue_posterior,
    find_mode,
    sample_posterior,
    settle,
)
from unsmear.nz.preview import Preview
from unsmear.nz.priors import Prior, Smooth
from unsmear.nz.responses import Responses
from unsmear.nz.ripples import Ripples
from unsmear.nz.sample import Sample


@dataclass(frozen=True)
class Population:
    sample: Sample
    preview: Preview
    problem: Problem
    mode: Mode

    @classmethod
    def at_mode(
        cls,
        sample: Sample,
        rows: Ints,
        prior: Prior,
        extras: Extras,
        correction: Correction | None,
    ) -> Self:
        catalog, preview = sample.catalog, sample.preview
        # The basis must reach every redshift that anything says is possible.
        known = np.concatenate([extras.reference, correction.knots if correction else []])
        low = min(sample.audit.low, max(known.min(initial=np.inf), 0.0))
        high = max(sample.audit.high, known.max(initial=-np.inf))
        if rows.size < sample.rows.size or low < preview.cells[0] or high > preview.cells[-1]:
            preview = Preview.of(catalog.form, rows, low, high)
        # A prior or a correction varies within a wide bin, so the bin is integrated in pieces.
        varies = correction is not None or catalog.interim_prior is not None
        widest_cell = np.ptp(preview.cells) / 300 if varies else np.inf
        basis, start = prior.model(preview, sample.edges, rows.size, widest_cell)
        responses = Responses(catalog, rows, basis, sample.pool, correction or stated_likelihoods)
        ripples = None
        if isinstance(prior, Smooth) and prior.ripples:
            interim = catalog.interim_prior
            noise = interim.relative_covariance(basis.centres) if interim else None
            ripples = Ripples(known=noise, expected=varies)
        problem = Problem(responses, extras.on(basis), ripples)
        return cls(sample, preview, problem, find_mode(problem, start))

    def draw(
        self,
        sampling: Sampling,
        corrections: Sequence[Correction],
        rng: np.random.Generator,
        advance: Callable[[float], None],
        earlier: Sequence[Posterior] = (),
    ) -> tuple[Floats, list[Posterior]]:
        """Tallies (group, chain, draw, tally) per galaxy, with a run for each correction.

        `earlier` runs are continued.
        """
        readout = tally_matrix(self.problem.responses.basis, self.sample.edges)
        lengths = segment_lengths(sampling.draws, len(corrections))
        tallies, posteriors = [], []
        for i, length in enumerate(lengths):
            problem, mode = self.problem, self.mode
            if corrections:
                responses = replace(problem.responses, likelihoods=corrections[i])
                problem = replace(problem, responses=responses)
                mode = settle(problem, mode.approximation, mode.ripples)

            def advance_run(fraction: float, done: int = i) -> None:
                advance((done + fraction) / len(lengths))

            part = replace(sampling, draws=length)
            if earlier:
                posterior = continue_posterior(problem.responses, earlier[i], part, advance_run)
            else:
                posterior = sample_posterior(problem, mode, part, advance_run)
            fractions = group_fractions(problem.responses, self.sample.groups, posterior, rng)
            if corrections:
                factors = corrections[i].unseen(problem.responses.basis.centres)
                fractions *= factors / (posterior.rho @ factors)[..., None]
            tallies.append(fractions @ readout)
            posteriors.append(posterior)
        return np.concatenate(tallies, axis=2), posteriors


def segment_lengths(draws: int, corrections: int) -> list[int]:
    return [part.size for part in np.array_split(np.arange(draws), max(corrections, 1))]
