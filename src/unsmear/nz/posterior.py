"""The engine: find the mode, compress the likelihood there, sample, and check against the catalog."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz import nuts
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.chains import Chains
from unsmear.nz.compress import Expansion, compress, compression_error
from unsmear.nz.mode import Approximation, curvature
from unsmear.nz.preview import random_subset
from unsmear.nz.responses import Responses
from unsmear.nz.ripples import Ripples

# The scatter of log importance weights, which bounds any mean's error in standard deviations.
MAX_COMPRESSION_ERROR = 0.25
_FIRST_TOLERANCE = 0.2
_CHECKED_DRAWS = 96
_SETTLED = 0.02  # the rms change in q . rho
_SUBSET = 32_768

# Adds the terms of any other data, such as a reference sample.
Extend = Callable[[Likelihood], Likelihood]


@dataclass(frozen=True)
class Problem:
    """A catalog, any other data, and whether to allow for ripples that its PDFs share."""

    responses: Responses
    extend: Extend = lambda likelihood: likelihood
    allow_ripples: bool = False


@dataclass(frozen=True)
class Mode:
    approximation: Approximation
    ripples: Ripples


@dataclass(frozen=True)
class Posterior:
    """Draws (chain, draw, function) of the fractions, and how they were got."""

    rho: Floats
    stats: Floats
    mode: Mode
    expansion: Expansion
    chains: Chains
    exact_galaxies: int
    compression_error: float

    @property
    def divergences(self) -> int:
        return int(self.stats[..., nuts.DIVERGED].sum())


def find_mode(problem: Problem, start: Approximation) -> Mode:
    """The peak of the posterior, and the ripples that no population explains."""
    responses, mode = problem.responses, Mode(start, Ripples())
    if responses.rows.size > 2 * _SUBSET:
        rows = random_subset(responses.rows, max(responses.rows.size // 16, _SUBSET))
        mode = find_mode(replace(problem, responses=replace(responses, rows=rows)), start)
    mode, likelihood = settle(problem, mode)
    if not problem.allow_ripples or mode.ripples.amplitude:
        return mode
    rho = mode.approximation.rho
    ripples = Ripples.measure(likelihood, rho)
    if not ripples.amplitude:
        return mode
    # This fit has turned part of the ripples into spikes: blur those, overrate the ripples
    # so that they stay away, and measure afresh.
    blur = np.exp(-0.5 * ((np.arange(rho.size)[:, None] - np.arange(rho.size)) / 2) ** 2)
    rho = blur @ (rho / blur.sum(axis=0)) + 1e-4 / rho.size
    overrated = replace(ripples, amplitude=min(5 * ripples.amplitude, 0.3))
    mode, likelihood = settle(problem, Mode(start.moved(rho / rho.sum()), overrated), steps=2)
    ripples = Ripples.measure(likelihood, mode.approximation.rho, decisive=-np.inf)
    return settle(problem, Mode(mode.approximation, ripples))[0]


def settle(problem: Problem, mode: Mode, steps: int = 20) -> tuple[Mode, Likelihood]:
    """Expand about the latest mode and move to the new one, until it stays put."""
    fit, galaxies = mode.approximation, problem.responses.rows.size
    for _ in range(steps):
        centre = fit.rho
        expansion = _expansion(centre, fit.covariance, galaxies, 1.5 * _FIRST_TOLERANCE)
        likelihood, _exact = compress(problem.responses, expansion)
        fit = fit.improved(problem.extend(mode.ripples.discount(likelihood, centre)))
        move = fit.rho - centre
        print("   move", move @ curvature(likelihood, centre) @ move / galaxies, getattr(fit,"tau",0)) if DEBUG else None
        if move @ curvature(likelihood, centre) @ move < _SETTLED**2 * galaxies + 1:
            break
    return Mode(fit, mode.ripples), likelihood


def sample_posterior(
    problem: Problem,
    mode: Mode,
    streams: list[np.random.Generator],
    draws: int,
    thin: int,
    advance: Callable[[float], None],
) -> Posterior:
    responses, galaxies, fit = problem.responses, problem.responses.rows.size, mode.approximation
    expansion = _expansion(fit.rho, fit.covariance, galaxies, _FIRST_TOLERANCE)
    compressed, exact = compress(responses, expansion)
    likelihood = problem.extend(mode.ripples.discount(compressed, expansion.centre))
    fit = fit.improved(likelihood)
    target, centre, scales = fit.target(likelihood)
    starts = np.array([centre + 0.3 * scales * rng.standard_normal(centre.size) for rng in streams])
    chains = Chains(target, starts, streams, responses.pool, scales)
    trace, sampled = chains.warm_up(), False
    while True:
        rho = trace.outputs.reshape(-1, centre.size)
        error = compression_error(responses, compressed, rho[:: -(-len(rho) // _CHECKED_DRAWS)])
        print("  err", round(error, 3), exact, expansion.tolerance, sampled) if DEBUG else None
        # Warm-up draws are held to a stricter limit, so that the real ones rarely fail.
        limit = MAX_COMPRESSION_ERROR * (1 if sampled else 0.7)
        if error > limit and exact < galaxies and expansion.tolerance > 1e-3:
            tolerance = expansion.tolerance * np.clip(0.7 * limit / error, 0.4, 0.7)
            expansion = _expansion(rho.mean(axis=0), np.cov(rho.T), galaxies, tolerance)
            compressed, exact = compress(responses, expansion)
            likelihood = problem.extend(mode.ripples.discount(compressed, expansion.centre))
            chains.target = target._replace(likelihood=likelihood)
            trace, sampled = chains.run(25, learning_rate=0.1), False
        elif sampled:
            kept = trace.outputs[:, ::thin]
            mode = replace(mode, approximation=fit)
            return Posterior(kept, trace.stats, mode, expansion, chains, exact, error)
        else:
            trace, sampled = chains.run(draws * thin, advance=advance), True


DEBUG = False


def _expansion(centre: Floats, covariance: Floats, galaxies: int, tolerance: float) -> Expansion:
    # Any fraction, however small at the centre, may rise to about one galaxy's worth.
    return Expansion(centre, covariance + np.eye(centre.size) / galaxies**2, tolerance)
