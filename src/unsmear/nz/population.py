"""The fit of one population: the whole sample, or one stratum."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.basis import Basis
from unsmear.nz.calibration import Calibrated
from unsmear.nz.chains import Sampling
from unsmear.nz.chunk import Chunk
from unsmear.nz.compress import Responses
from unsmear.nz.correction import Correction
from unsmear.nz.distribution import tally_matrix
from unsmear.nz.extras import Extras
from unsmear.nz.groups import group_fractions
from unsmear.nz.mode import Approximation
from unsmear.nz.pools import Exact
from unsmear.nz.posterior import Posterior, continue_posterior, sample_posterior
from unsmear.nz.preview import Preview
from unsmear.nz.priors import Prior, Smooth
from unsmear.nz.responses import Responder
from unsmear.nz.ripples import Ripples
from unsmear.nz.sample import Sample
from unsmear.nz.search import Mode, Problem, find_mode, settle


@dataclass(eq=False)
class Reading:
    """The PDFs taken as stated, or under one draw of a correction, and the mode that results.

    `responses` are those of the whole population. Where None, the subsample gives them.
    """

    correction: Correction | None
    mode: Mode
    responses: Responses | None = None


@dataclass
class Population:
    """`galaxies` in the stratum of that slot. `start` is where the search for a mode begins.

    The `best` reading decides the ripples. Without a calibration it is the only one of `readings`.
    """

    stratum: int
    galaxies: int
    subsample: Chunk
    preview: Preview
    basis: Basis
    start: Approximation
    extras: Extras
    ripples: Ripples | None
    best: Reading = field(init=False)
    readings: list[Reading] = field(init=False)

    @classmethod
    def at_mode(
        cls,
        sample: Sample,
        stratum: int,
        prior: Prior,
        extras: Extras,
        calibrated: Calibrated | None,
    ) -> Self:
        """At the mode of its subsample."""
        census, preview = sample.census, sample.preview
        best = calibrated.best if calibrated else None
        galaxies, subsample = int(sample.strata.counts[stratum]), sample.subsample(stratum)
        # The basis must reach every redshift that anything says is possible.
        known = np.concatenate([extras.reference, best.knots if best else []])
        low = min(census.low, max(known.min(initial=np.inf), 0.0))
        high = max(census.high, known.max(initial=-np.inf))
        if galaxies < sample.galaxies or low < preview.cells[0] or high > preview.cells[-1]:
            preview = Preview.of(subsample, galaxies, low, high, census.grid_end)
        # A prior or a correction varies within a wide bin, so the bin is integrated in pieces.
        interim = sample.preview.chunk.interim_prior
        varies = best is not None or interim is not None
        widest_cell = np.ptp(preview.cells) / 300 if varies else np.inf
        basis, start = prior.model(preview, sample.edges, galaxies, widest_cell)
        ripples = None
        if isinstance(prior, Smooth) and prior.ripples:
            noise = interim.relative_covariance(basis.centres) if interim else None
            ripples = Ripples(known=noise, expected=varies)
        self = cls(stratum, galaxies, subsample, preview, basis, start, extras, ripples)

        responses = self._responses(best, sample.pool)
        mode = find_mode(self.problem(responses, sample.pool), start)
        self.best = Reading(best, mode, responses)
        self.readings = (
            [Reading(one, mode) for one in calibrated.draws] if calibrated else [self.best]
        )
        return self

    def problem(self, responses: Responses, pool: Executor) -> Problem:
        return Problem(responses, pool, self.extras.on(self.basis), self.ripples)

    def draw(
        self,
        sample: Sample,
        sampling: Sampling,
        rng: np.random.Generator,
        advance: Callable[[float], None],
        earlier: Sequence[Posterior] = (),
    ) -> tuple[Floats, list[Posterior]]:
        """Tallies (group, chain, draw, tally) per galaxy, with a run for each reading.

        `earlier` runs are continued.
        """
        readout = tally_matrix(self.basis, sample.edges)
        lengths = segment_lengths(sampling.draws, len(self.readings))
        tallies, posteriors = [], []
        for i, (reading, length) in enumerate(zip(self.readings, lengths, strict=True)):

            def advance_run(fraction: float, done: int = i) -> None:
                advance((done + fraction) / len(lengths))

            part = replace(sampling, draws=length)
            if earlier:
                problem = self._problem_of(reading, sample.pool)
                posterior = continue_posterior(problem, earlier[i], part, advance_run)
            else:
                problem, mode = self.settled(reading, sample.pool)
                posterior = sample_posterior(problem, mode, part, advance_run)
            fractions = group_fractions(problem.responses, sample, posterior, rng)
            if reading.correction:
                factors = reading.correction.unseen(self.basis.centres)
                fractions *= factors / (posterior.rho @ factors)[..., None]
            tallies.append(fractions @ readout)
            posteriors.append(posterior)
        return np.concatenate(tallies, axis=2), posteriors

    def settled(self, reading: Reading, pool: Executor) -> tuple[Problem, Mode]:
        problem, mode = self._problem_of(reading, pool), reading.mode
        if reading.responses is None:
            mode = settle(problem, mode.approximation, mode.ripples)
        return problem, mode

    def _problem_of(self, reading: Reading, pool: Executor) -> Problem:
        """The responses of many corrections would not fit in memory together."""
        return self.problem(reading.responses or self._responses(reading.correction, pool), pool)

    def responder(self, correction: Correction | None, precision: type) -> Responder:
        return Responder(self.basis, self.subsample.interim_prior, correction, precision)

    def _responses(self, correction: Correction | None, pool: Executor) -> Responses:
        # Corrections are many, and their outliers keep every response within single precision.
        precision = np.float32 if correction else np.float64
        chunk, responder = self.subsample, self.responder(correction, precision)
        assert chunk.groups is not None
        matrix = np.concatenate(list(pool.map(responder, responder.pieces(chunk))))
        return Responses(len(chunk), Exact(matrix, chunk.groups, chunk.shares))


def segment_lengths(draws: int, readings: int) -> list[int]:
    return [part.size for part in np.array_split(np.arange(draws), readings)]
