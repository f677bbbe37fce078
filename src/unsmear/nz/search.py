"""The search for a population's mode, and for the ripples that would distort it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.compress import Compressed, Responses, compress
from unsmear.nz.mode import Approximation, curvature
from unsmear.nz.pools import Expansion
from unsmear.nz.ripples import Ripples, looks_combed

_FIRST_TOLERANCE = 0.2
_SETTLED = 0.02  # the rms change in q . rho
_MOST_LOSS = 0.1  # in ln L per galaxy

# Adds the terms of any other data, such as a reference sample.
type Extend = Callable[[Likelihood], Likelihood]


@dataclass(frozen=True)
class Problem:
    """A catalog and any other data. `ripples` are those known beforehand; None rules all out."""

    responses: Responses
    pool: Executor
    extend: Extend = lambda likelihood: likelihood
    ripples: Ripples | None = None

    def compress(self, expansion: Expansion) -> Compressed:
        return compress(self.responses, expansion, self.pool)


@dataclass(frozen=True)
class Mode:
    """The peak of the posterior, and the likelihood as it was last compressed, close by."""

    approximation: Approximation
    ripples: Ripples
    compressed: Compressed

    def expansion(self, galaxies: int) -> Expansion:
        return _about(self.approximation, galaxies)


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


def _about(fit: Approximation, galaxies: int) -> Expansion:
    return Expansion.of(fit.rho, fit.covariance, galaxies, _FIRST_TOLERANCE)
