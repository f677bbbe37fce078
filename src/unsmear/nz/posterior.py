"""The engine: find the mode, compress the likelihood there, sample, and check the compression."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.nz.chains import Sampler, Sampling
from unsmear.nz.compress import Compressed, Responses, compress, compression_error
from unsmear.nz.mode import Approximation, curvature
from unsmear.nz.pools import Expansion
from unsmear.nz.ripples import Ripples, looks_combed

# The scatter of log importance weights, which bounds any mean's error in standard deviations.
MAX_COMPRESSION_ERROR = 0.25
_FIRST_TOLERANCE = 0.2
_LEAST_TOLERANCE = 0.002
CHECKED_DRAWS = 64
_SETTLED = 0.02  # the rms change in q . rho
_MOST_LOSS = 0.1  # in ln L per galaxy

# Adds the terms of any other data, such as a reference sample.
Extend = Callable[[Likelihood], Likelihood]


@dataclass(frozen=True)
class Problem:
    """A catalog and any other data. `ripples` are those known beforehand; None rules all out."""

    responses: Responses
    pool: Executor
    extend: Extend = lambda likelihood: likelihood
    ripples: Ripples | None = None

    def compress(self, expansion: Expansion) -> Compressed:
        return compress(self.responses, expansion, self.pool)

    def error(self, compressed: Likelihood, sampled: Likelihood, draws: Floats) -> float:
        """That of a compression, over a few of the `draws`."""
        draws = draws[:: -(-len(draws) // CHECKED_DRAWS)].copy()
        full = self.responses.log_likelihoods(draws, self.pool)
        return compression_error(full, compressed, sampled, draws)


@dataclass(frozen=True)
class Mode:
    """The peak of the posterior, and the likelihood as it was last compressed, close by."""

    approximation: Approximation
    ripples: Ripples
    compressed: Compressed

    def expansion(self, galaxies: int) -> Expansion:
        return _about(self.approximation, galaxies)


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


def find_mode(problem: Problem, start: Approximation, rough: Mode | None = None) -> Mode:
    """The peak of the posterior, and the ripples that no population explains.

    `rough` is the mode of a subsample, if there is one.
    """
    prior = problem.ripples
    if rough is None:
        mode = settle(problem, start, Ripples())  # The discount needs a start near the peak.
    elif prior is not None and rough.ripples.amplitude:
        # More galaxies measure them better, and may overrule a spike that the subsample kept.
        return _measuring(problem, prior, _calmed(problem, prior, start, rough.approximation.rho))
    else:
        mode = settle(problem, rough.approximation, rough.ripples)
    if prior is None:
        return mode
    rho = mode.approximation.rho
    if (
        (prior.known is not None and not rough)
        or (prior.expected and looks_combed(rho))
        or prior.measured(mode.compressed.likelihood, rho).amplitude
    ):
        return _allowing_for_ripples(problem, prior, start, rho) or mode
    return mode


def _allowing_for_ripples(
    problem: Problem, prior: Ripples, start: Approximation, spiky: Floats
) -> Mode | None:
    """Refit, since the fit `spiky` may hide ripples as spikes. None if the spikes are needed."""
    # A comb gains by standing on the ripples' crests, so their height limits what it can gain.
    height = 0.0 if prior.known is None else np.sqrt(spiky @ np.diag(prior.known))
    most_loss = (_MOST_LOSS + 4 * height) * problem.responses.galaxies + spiky.size

    def fits(mode: Mode) -> bool:
        both = np.array([spiky, mode.approximation.rho])
        before, after = problem.responses.log_likelihoods(both, problem.pool)
        return bool(before - after < most_loss)

    if not fits(calm := _calmed(problem, prior, start, spiky)):
        return None
    return mode if fits(mode := _measuring(problem, prior, calm)) else None


def _calmed(problem: Problem, prior: Ripples, start: Approximation, spiky: Floats) -> Mode:
    """Blur the spikes, and keep them away by overrating the ripples."""
    blur = np.exp(-0.5 * ((np.arange(spiky.size)[:, None] - np.arange(spiky.size)) / 2) ** 2)
    rho = blur @ (spiky / blur.sum(axis=0)) + 1e-4 / spiky.size
    overrated = prior.overrated(problem.responses.galaxies)
    return settle(problem, start.moved(rho / rho.sum()), overrated, steps=3)


def _measuring(problem: Problem, prior: Ripples, calm: Mode) -> Mode:
    ripples = prior.measured(calm.compressed.likelihood, calm.approximation.rho)
    return settle(problem, calm.approximation, ripples)


def settle(problem: Problem, fit: Approximation, ripples: Ripples, steps: int = 20) -> Mode:
    """Expand about the latest mode and move to the new one, until it stays put."""
    galaxies = problem.responses.galaxies
    for _ in range(steps):
        centre = fit.rho
        compressed = problem.compress(_about(fit, galaxies))
        fit = fit.improved(problem.extend(ripples.discount(compressed.likelihood, centre)))
        move = fit.rho - centre
        if move @ curvature(compressed.likelihood, centre) @ move < _SETTLED**2 * galaxies + 1:
            break
    return Mode(fit, ripples, compressed)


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
        error = problem.error(compressed.likelihood, likelihood, rho)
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
        compression_error=problem.error(*likelihoods, rho) + problem.responses.error,
        divergences=earlier.divergences + trace.divergences,
        steps=trace.steps * sampling.thin,
        chains=chains.resumed([], Executor()),
    )


def _about(fit: Approximation, galaxies: int) -> Expansion:
    return Expansion.of(fit.rho, fit.covariance, galaxies, _FIRST_TOLERANCE)
