"""Two passes that condense a population too large for memory into sums and a few exact galaxies.

The first pools the galaxies about the mode of a subsample, which gives the mode of all. The second
pools them again there, and takes the exact ln L of some draws, which measures what pooling costs.
No pass is repeated, so the second keeps many more galaxies exact than the chains will use.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.chains import Sampling
from unsmear.nz.chunk import Chunk
from unsmear.nz.compress import Responses, compression_error, summed_logs
from unsmear.nz.labels import members_of
from unsmear.nz.mode import curvature
from unsmear.nz.pools import Exact, Expansion, Pooling
from unsmear.nz.population import Population, Reading
from unsmear.nz.posterior import CHECKED_DRAWS, MAX_COMPRESSION_ERROR, sample_posterior
from unsmear.nz.responses import Responder
from unsmear.nz.sample import Job, Sample
from unsmear.nz.search import find_mode, settle

# A discount for ripples keeps only the slope and the curvature of ln L, which pools get right.
_TOLERANCE, _DISCOUNTED_TOLERANCE = 0.03, 0.1
_MOST_EXACT_VALUES = 8_000_000  # over all populations, in the rows that stay exact
_FEWEST_EXACT = 8192
_CHAINS = 4
# The share of galaxies that measure the first pass's scatter. Their noise falls as fast as the
# step from the subsample's mode grows, so the mode is off by a fraction of a sigma at any size.
_SAMPLED = 1 / 8


@dataclass
class _Condensed:
    """`logs` is the exact ln L of the draws."""

    pooling: Pooling
    logs: Floats

    @classmethod
    def of(
        cls, stratum: int, responder: Responder, empty: Pooling, draws: Floats, chunk: Chunk
    ) -> Self:
        """Groups and weights matter only in the last pass, which has draws."""
        pooling, logs = replace(empty, pools={}, exact=[]), np.zeros(len(draws))
        chunk = chunk.of_stratum(stratum)
        if pooling.sampling:
            parts = [replace(chunk, groups=(chunk.lots() > _SAMPLED).astype(np.int64))]
        else:  # A piece of one group is pooled without a copy.
            parts = [chunk.where(own) for _, own in members_of(np.asarray(chunk.groups))]
        for piece in (piece for part in parts for piece in responder.pieces(part)):
            matrix = responder(piece)
            if len(draws):
                logs += summed_logs(matrix, draws)
            pooling.add(Exact(matrix, np.asarray(piece.groups), piece.shares))
        return cls(pooling, logs)

    def merge(self, later: Self) -> Self:
        self.pooling.merge(later.pooling)
        self.logs += later.logs
        return self


@dataclass
class _Progress:
    """One reading of one population, between passes."""

    population: Population
    reading: Reading
    expansion: Expansion
    draws: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def job(self, sample: Sample, share: float) -> Job:
        most = max(share * _MOST_EXACT_VALUES // self.population.basis.size, _FEWEST_EXACT)
        last = bool(len(self.draws))
        empty = Pooling(self.expansion, sample.powers if last else 1, most, sampling=not last)
        stratum = self.population.stratum
        # Twice as fast. Sums are kept in double precision, and the check covers the rounding.
        responder = self.population.responder(self.reading.correction, np.float32)
        return partial(_Condensed.of, stratum, responder, empty, self.draws)

    def locate(self, found: _Condensed, pool: Executor, rng: np.random.Generator | None) -> None:
        """After the first pass: move to the mode of all galaxies, and make the trial draws."""
        population, reading = self.population, self.reading
        reading.responses = Responses.of(population.galaxies, found.pooling)
        problem, rough = population.problem(reading.responses, pool), reading.mode
        if reading is population.best:
            reading.mode = find_mode(problem, population.start, rough)
        else:  # A draw's own departure from the best correction is no ripple.
            reading.mode = settle(problem, rough.approximation, population.best.mode.ripples)
        if rng is None or reading not in population.readings:
            self.expansion = reading.mode.expansion(population.galaxies)
            self.draws = self.expansion.centre[None]
            return
        trial = Sampling(rng.spawn(_CHAINS), CHECKED_DRAWS // _CHAINS)
        posterior = sample_posterior(problem, reading.mode, trial)
        self.draws = posterior.rho.reshape(CHECKED_DRAWS, -1)
        tolerance = _DISCOUNTED_TOLERANCE if reading.mode.ripples else _TOLERANCE
        self.expansion = replace(posterior.expansion, tolerance=tolerance)

    def finish(self, found: _Condensed, pool: Executor) -> None:
        """After the second: measure the pooling's error, from the exact ln L of the trial draws.

        The first pooling's error is how far they lie from where they should, in standard
        deviations. The second's grows as the square of the distance from their centre.
        """
        population, reading = self.population, self.reading
        first, responses = reading.responses, Responses.of(population.galaxies, found.pooling)
        assert first is not None
        centre, ripples = self.expansion.centre, reading.mode.ripples
        second = responses.likelihood()
        sampled = ripples.discount(second, centre)
        error, offset = (
            compression_error(found.logs, likelihood, sampled, self.draws)
            for likelihood in (second, first.likelihood())
        )
        measured = np.sum(curvature(second, centre) * self.expansion.covariance)
        error *= float(1 + offset**2 / np.clip(measured, 1, centre.size))
        reading.responses = replace(responses, error=error)
        # The ripples and the prior's variances were set under the first pooling.
        problem = population.problem(reading.responses, pool)
        if reading is population.best and ripples.amplitude:
            reading.mode = find_mode(problem, population.start, reading.mode)
        elif offset > MAX_COMPRESSION_ERROR:
            reading.mode = settle(problem, reading.mode.approximation, ripples)


def condense(
    sample: Sample, populations: Sequence[Population], rng: np.random.Generator | None = None
) -> None:
    """Give responses to each reading of the populations that their subsamples do not exhaust.

    Without `rng` only the mode is wanted, and nothing is drawn or checked.
    """
    pending = []
    for population in populations:
        if (drawn := len(population.subsample)) < population.galaxies:
            others = [one for one in population.readings if one is not population.best]
            for reading in (population.best, *others):
                reading.mode = population.settled(reading, sample.pool)[1]
                pending.append(_Progress(population, reading, reading.mode.expansion(drawn)))
    for one, found in _passed(sample, pending):
        one.locate(found, sample.pool, rng)
    pending = [one for one in pending if one.reading in one.population.readings]
    for one, found in _passed(sample, pending):
        one.finish(found, sample.pool)


def _passed(sample: Sample, pending: list[_Progress]) -> Iterator[tuple[_Progress, _Condensed]]:
    """One pass for all. Each sum is let go as soon as it has been used."""
    sums = sample.sums([one.job(sample, 1 / len(pending)) for one in pending]) if pending else []
    return ((one, sums.pop(0)) for one in pending)
