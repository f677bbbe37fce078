"""The engine: find the mode, compress the likelihood there, sample, and check the compression."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.chains import Chains, Sampling
from unsmear.nz.compress import Expansion, compress, compression_error
from unsmear.nz.mode import Approximation, curvature
from unsmear.nz.preview import random_subset
from unsmear.nz.responses import Responses
from unsmear.nz.ripples import Ripples

# The scatter of log importance weights, which bounds any mean's error in standard deviations.
MAX_COMPRESSION_ERROR = 0.25
_FIRST_TOLERANCE = 0.2
_LEAST_TOLERANCE = 0.002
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
    divergences: int
    expansion: Expansion
    compressed: Likelihood
    exact_galaxies: int
    compression_error: float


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
        if move @ curvature(likelihood, centre) @ move < _SETTLED**2 * galaxies + 1:
            break
    return Mode(fit, mode.ripples), likelihood


def sample_posterior(
    problem: Problem, mode: Mode, sampling: Sampling, advance: Callable[[float], None]
) -> Posterior:
    """Sample, keeping more galaxies exact until the compressed likelihood matches the full one."""
    responses, galaxies, fit = problem.responses, problem.responses.rows.size, mode.approximation
    expansion = _expansion(fit.rho, fit.covariance, galaxies, _FIRST_TOLERANCE)
    compressed, exact = compress(responses, expansion)
    likelihood = mode.ripples.discount(compressed, expansion.centre)
    target, centre, scales = fit.target(problem.extend(likelihood))
    chains = Chains.near(target, centre, scales, sampling, responses.pool)
    trace, final = chains.warm_up(), False
    while True:
        rho = trace.outputs.reshape(-1, centre.size)
        checked = rho[:: -(-len(rho) // _CHECKED_DRAWS)].copy()
        error = compression_error(responses, compressed, likelihood, checked)
        # Trial draws are held to a stricter limit, so that the final ones rarely fail.
        limit = MAX_COMPRESSION_ERROR * (1 if final else 0.75)
        spread = _expansion(rho.mean(axis=0), np.cov(rho.T), galaxies, expansion.tolerance)
        if error > limit and exact < galaxies and expansion.tolerance > _LEAST_TOLERANCE:
            expansion = replace(spread, tolerance=0.7 * spread.tolerance)
            compressed, exact = compress(responses, expansion)
            likelihood = mode.ripples.discount(compressed, expansion.centre)
            chains.target = target._replace(likelihood=problem.extend(likelihood))
            trace, final = chains.run(30, learning_rate=0.05), False
        elif final:
            kept = trace.outputs[:, :: sampling.thin].copy()
            return Posterior(kept, trace.divergences, spread, compressed, exact, error)
        else:
            trace, final = chains.run(sampling.draws * sampling.thin, advance=advance), True


def _expansion(centre: Floats, covariance: Floats, galaxies: int, tolerance: float) -> Expansion:
    # Any fraction, however small at the centre, may rise to about one galaxy's worth.
    return Expansion(centre, covariance + np.eye(centre.size) / galaxies**2, tolerance)
