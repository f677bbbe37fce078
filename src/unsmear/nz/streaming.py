"""Two passes that condense a population too large for memory into sums and a few exact galaxies.

The first pools the galaxies about the mode of a subsample, which gives the mode of all. The second
pools them again there, and takes the exact ln L of some draws, which measures what pooling costs.
Where that stays too high, the subsample's own posterior is used: it is wider, but right.
"""

from collections.abc import Sequence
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
from unsmear.nz.posterior import (
    CHECKED_DRAWS,
    MAX_COMPRESSION_ERROR,
    find_mode,
    sample_posterior,
    settle,
)
from unsmear.nz.responses import Responder
from unsmear.nz.sample import Job, Sample

_TOLERANCE = 0.1
_MOST_EXACT_VALUES = 8_000_000  # over all populations, in the rows that stay exact
_FEWEST_EXACT = 8192
_MOST_PASSES = 4  # All but the first two are for a check that fails.
_CHAINS = 4


@dataclass
class _Condensed:
    """`logs` is the exact ln L of the draws."""

    pooling: Pooling
    logs: Floats

    @classmethod
    def of(
        cls, stratum: int, responder: Responder, empty: Pooling, draws: Floats, chunk: Chunk
    ) -> Self:
        """Groups and weights matter only in a pass that may be the last, which has draws."""
        pooling, logs = replace(empty, pools={}, exact=[]), np.zeros(len(draws))
        chunk = chunk.of_stratum(stratum)
        assert chunk.groups is not None
        for group, own in members_of(chunk.groups * bool(len(draws))):
            for piece in responder.pieces(chunk.where(own)):
                matrix = responder(piece)
                if len(draws):
                    logs += summed_logs(matrix, draws)
                pooling.add(Exact(matrix, np.full(len(piece), group), piece.shares))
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
    on_subsample: Reading
    expansion: Expansion
    passes: int = 0
    draws: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def job(self, sample: Sample, share: float) -> Job:
        most = max(share * _MOST_EXACT_VALUES // self.population.basis.size, _FEWEST_EXACT)
        empty = Pooling(self.expansion, sample.powers if len(self.draws) else 1, most)
        stratum = self.population.stratum
        # Twice as fast. Sums are kept in double precision, and the check covers the rounding.
        responder = self.population.responder(self.reading.correction, np.float32)
        return partial(_Condensed.of, stratum, responder, empty, self.draws)

    def settled_by(
        self, found: _Condensed, sample: Sample, rng: np.random.Generator | None
    ) -> bool:
        """Whether the reading needs no further pass. If it does, move to the new mode."""
        population, reading = self.population, self.reading
        responses, tolerance = Responses.of(population.galaxies, found.pooling), _TOLERANCE
        if len(self.draws):
            error = self._error(found.logs, responses) if rng else 0.0
            responses, tolerance = replace(responses, error=error), self.expansion.tolerance / 2
        reading.responses = responses
        self.passes += 1
        if len(self.draws) and responses.error < 0.75 * MAX_COMPRESSION_ERROR:
            return True
        # Ripples keep the posterior wide, so that no number of passes would do.
        if self.passes == _MOST_PASSES or (len(self.draws) and reading.mode.ripples.amplitude):
            reading.mode, reading.responses = self.on_subsample.mode, self.on_subsample.responses
            return True

        problem, rough = population.problem(responses, sample.pool), reading.mode
        if reading is population.best:
            reading.mode = find_mode(problem, population.start, rough)
        else:  # A draw's own departure from the best correction is no ripple.
            reading.mode = settle(problem, rough.approximation, population.best.mode.ripples)
        if reading not in population.readings:
            return True
        if rng is None:
            self.expansion = reading.mode.expansion(population.galaxies)
            self.draws = self.expansion.centre[None]
        else:
            trial = Sampling(rng.spawn(_CHAINS), CHECKED_DRAWS // _CHAINS)
            posterior = sample_posterior(problem, reading.mode, trial)
            self.draws = posterior.rho.reshape(CHECKED_DRAWS, -1)
            self.expansion = replace(posterior.expansion, tolerance=tolerance)
        return False

    def _error(self, logs: Floats, responses: Responses) -> float:
        """That of the new pooling, from the exact `logs` of draws made under the old one.

        The old one's error is how far the draws lie from where they should, in standard deviations.
        The new one's grows as the square of the distance from their centre.
        """
        assert self.reading.responses is not None
        centre, new = self.expansion.centre, responses.likelihood()
        sampled = self.reading.mode.ripples.discount(new, centre)
        error, offset = (
            compression_error(logs, likelihood, sampled, self.draws)
            for likelihood in (new, self.reading.responses.likelihood())
        )
        measured = np.clip(
            np.sum(curvature(new, centre) * self.expansion.covariance), 1, centre.size
        )
        return error * float(1 + offset**2 / measured)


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
                pending.append(
                    _Progress(population, reading, replace(reading), reading.mode.expansion(drawn))
                )
    while pending:
        sums = sample.sums([one.job(sample, 1 / len(pending)) for one in pending])
        pending = [one for one in pending if not one.settled_by(sums.pop(0), sample, rng)]
