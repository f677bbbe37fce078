"""The engine: compress the likelihood at the mode, sample, and check the compression."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.nz.chains import Sampler, Sampling
from unsmear.nz.compress import Compressed, compression_error
from unsmear.nz.mode import Approximation
from unsmear.nz.pools import Expansion
from unsmear.nz.ripples import Ripples
from unsmear.nz.search import Mode, Problem

# The scatter of log importance weights, which bounds any mean's error in standard deviations.
MAX_COMPRESSION_ERROR = 0.25
_LEAST_TOLERANCE = 0.002
CHECKED_DRAWS = 64


@dataclass(frozen=True)
class Posterior:
    """Draws (chain, draw, function) of the fractions, and how they were got.

    `expansion` has their mean and covariance; `steps` is the number of gradients per draw.
    `likelihood` is the catalog's as it was sampled, and `extended` includes any other data.
    """

    rho: Floats
    expansion: Expansion
    compressed: Compressed
    compression_error: float
    divergences: int
    steps: float
    likelihood: Likelihood
    extended: Likelihood
    ripples: Ripples
    prior: Approximation
    chains: Sampler

    def thinned(self) -> Self:
        """Every other draw, from chains that will step more carefully if many diverged."""
        diverged = self.divergences > 0.005 * self.rho[..., 0].size
        chains = self.chains.steadied() if diverged else self.chains
        return replace(self, rho=self.rho[:, ::2], chains=chains)

    def log_density(self) -> Floats:
        """(chain, draw): the log likelihood plus the log prior, up to a constant."""
        draws, slope = self.rho.reshape(-1, self.rho.shape[2]), np.empty(self.rho.shape[2])
        values = [log_likelihood(self.extended, rho, slope) for rho in draws]
        return np.reshape(values + self.prior.log_prior(draws), self.rho.shape[:2])


def sample_posterior(
    problem: Problem,
    mode: Mode,
    sampling: Sampling,
    advance: Callable[[float], None] = lambda _fraction: None,
) -> Posterior:
    """Sample, keeping more galaxies exact until the compressed likelihood matches the full one."""
    responses, galaxies, fit = problem.responses, problem.responses.galaxies, mode.approximation
    compressed = problem.compress(mode.expansion(galaxies))
    likelihood = mode.ripples.discount(compressed.likelihood, compressed.expansion.centre)
    extended = problem.extend(likelihood)
    chains = fit.chains(extended, sampling, problem.pool)
    trace = chains.warm_up()
    trial = True  # A check of the warm-up's draws can save a wasted run.
    while True:
        if not trial:
            trace = chains.run(sampling.draws, advance=advance)
        rho = trace.outputs.reshape(-1, fit.rho.size)
        error = _error(problem, compressed.likelihood, likelihood, rho)
        tolerance = compressed.expansion.tolerance
        spread = Expansion.of(rho.mean(axis=0), np.cov(rho.T), galaxies, tolerance)
        can_grow = (
            compressed.exact_galaxies < responses.exact_galaxies and tolerance > _LEAST_TOLERANCE
        )
        allowed = max(MAX_COMPRESSION_ERROR - responses.error, MAX_COMPRESSION_ERROR / 4)
        if can_grow and error > allowed * (0.75 if trial else 1):
            compressed = problem.compress(replace(spread, tolerance=0.7 * tolerance))
            likelihood = mode.ripples.discount(compressed.likelihood, spread.centre)
            extended = problem.extend(likelihood)
            chains.retarget(extended)
            trace, trial = chains.run(30, learning_rate=0.05), True
        elif trial:
            trial = False
        else:
            return Posterior(
                rho=trace.outputs.copy(),
                expansion=spread,
                compressed=compressed,
                compression_error=error + responses.error,
                divergences=trace.divergences,
                steps=trace.steps,
                likelihood=likelihood,
                extended=extended,
                ripples=mode.ripples,
                prior=fit,
                chains=chains.resumed([], Executor()),  # A result outlives the threads.
            )


def continue_posterior(
    problem: Problem, earlier: Posterior, sampling: Sampling, advance: Callable[[float], None]
) -> Posterior:
    """Run the chains on until they hold `sampling.draws`, and check the compression again."""
    if not (further := sampling.draws - earlier.rho.shape[1]):
        return earlier
    chains = earlier.chains.resumed(sampling.streams, problem.pool)
    trace = chains.run(further * sampling.thin, advance=advance)
    draws = np.concatenate([earlier.rho, trace.outputs[:, :: sampling.thin]], axis=1)
    rho, tolerance = draws.reshape(-1, draws.shape[2]), earlier.expansion.tolerance
    likelihoods = earlier.compressed.likelihood, earlier.likelihood
    return replace(
        earlier,
        rho=draws,
        expansion=Expansion.of(
            rho.mean(axis=0), np.cov(rho.T), problem.responses.galaxies, tolerance
        ),
        compression_error=_error(problem, *likelihoods, rho) + problem.responses.error,
        divergences=earlier.divergences + trace.divergences,
        steps=trace.steps * sampling.thin,
        chains=chains.resumed([], Executor()),
    )


def _error(problem: Problem, compressed: Likelihood, sampled: Likelihood, draws: Floats) -> float:
    """That of a compression, over a few of the `draws`."""
    draws = draws[:: -(-len(draws) // CHECKED_DRAWS)].copy()
    full = problem.responses.log_likelihoods(draws, problem.pool)
    return compression_error(full, compressed, sampled, draws)
