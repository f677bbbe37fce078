"""Newton's method for the fractions rho, in the coordinates theta = ln rho + constant."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.kernels.nz.targets import DEPTH
from unsmear.nz.basis import Basis
from unsmear.nz.chains import Sampler, Sampling
from unsmear.nz.pools import gram

# The value, the gradient and the negated Hessian of a log prior at theta.
type PriorExpansion = Callable[[Floats], tuple[float, Floats, Floats]]


class Approximation(Protocol):
    """A posterior's mode, and the Gaussian around it."""

    @property
    def rho(self) -> Floats: ...

    @property
    def covariance(self) -> Floats: ...

    def moved(self, rho: Floats) -> Approximation:
        """The same, as a start for a search from `rho`."""

    def improved(self, likelihood: Likelihood) -> Approximation:
        """The approximation under this likelihood, found from the present one."""

    def chains(self, likelihood: Likelihood, sampling: Sampling, pool: Executor) -> Sampler:
        """Chains on the exact posterior, which start near the mode."""

    def log_prior(self, draws: Floats) -> Floats:
        """The prior's log density at each row of fractions, up to a constant."""


class Model(NamedTuple):
    """A basis, and a prior on its fractions as the point from which the search starts."""

    basis: Basis
    start: Approximation


class Peak(NamedTuple):
    """The mode, and the log likelihood's gradient and information there, with respect to theta."""

    theta: Floats
    gradient: Floats
    information: Floats
    precision: Floats

    @property
    def rho(self) -> Floats:
        return softmax(self.theta)

    def covariance(self) -> Floats:
        """That of rho."""
        jacobian = np.diag(self.rho) - np.outer(self.rho, self.rho)
        return jacobian @ np.linalg.solve(self.precision, jacobian)


def softmax(theta: Floats) -> Floats:
    masses = np.exp(np.maximum(theta - theta.max(), -DEPTH))
    return np.asarray(masses / masses.sum())


def curvature(likelihood: Likelihood, rho: Floats) -> Floats:
    """Minus the Hessian of the log likelihood in rho, or its positive semi-definite part."""
    result = gram(likelihood.rows, likelihood.weights / (likelihood.rows @ rho) ** 2)
    if likelihood.signal.size:
        model = likelihood.design @ rho
        across = likelihood.design - np.outer(model, model @ likelihood.design) / (model @ model)
        result += (model @ likelihood.signal / (model @ model)) ** 2 * across.T @ across
    return np.asarray(result + likelihood.scatter)


def summed_shares(likelihood: Likelihood, rho: Floats) -> tuple[Floats, Floats]:
    """The galaxies' posteriors under `rho`, summed; and their outer products, summed.

    They are the gradient and the curvature for relative changes in rho. Pools made about another
    centre give those only along the simplex; across it, each posterior sums to 1.
    """
    gradient, galaxies = np.empty(rho.size), likelihood.weights.sum()
    log_likelihood(likelihood, rho, gradient)
    shares = rho * (gradient - rho @ gradient + galaxies)
    along = _centred(curvature(likelihood, rho) * np.outer(rho, rho), rho)
    across = np.outer(shares - 0.5 * galaxies * rho, rho)
    # Pools are rounded, so that sum can dip below zero, and a discount would divide by it.
    scales = np.sqrt(np.outer(rho, rho))
    values, modes = np.linalg.eigh((along + across + across.T) / scales)
    return shares, (modes * values.clip(0)) @ modes.T * scales


def find_peak(
    likelihood: Likelihood, log_prior: PriorExpansion, theta: Floats, steps: int = 50
) -> Peak:
    def evaluate(theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        rho, slope = softmax(theta), np.empty(theta.size)
        prior_value, prior_gradient, prior_curvature = log_prior(theta)
        value = log_likelihood(likelihood, rho, slope) + prior_value
        return value, rho * (slope - rho @ slope), prior_gradient, prior_curvature

    value, gradient, prior_gradient, prior_curvature = evaluate(theta)
    for _ in range(steps):
        rho = softmax(theta)
        information = _centred(curvature(likelihood, rho) * np.outer(rho, rho), rho)
        # Where the data push a fraction down, the exponential curves the objective further.
        information += _centred(np.diag(np.maximum(-gradient, 0)), rho)
        # Nothing depends on the constant in theta; the last term pins it.
        precision = information + prior_curvature + np.outer(rho, rho)
        step = np.linalg.solve(precision, gradient + prior_gradient)
        if step @ (gradient + prior_gradient) < 0.01:
            break
        # Fractions stop falling at DEPTH, so the objective says nothing about longer steps.
        for length in 0.5 ** np.arange(30) * min(0.5 * DEPTH / np.abs(step).max(), 1):
            trial = evaluate(theta + length * step)
            if trial[0] > value:
                theta = theta + length * step
                value, gradient, prior_gradient, prior_curvature = trial
                break
        else:
            break
    return Peak(theta, gradient, information, precision)


def _centred(matrix: Floats, rho: Floats) -> Floats:
    """The quadratic form applied to theta less its mean under rho."""
    sums = matrix.sum(axis=1)
    half = np.outer(sums - 0.5 * sums.sum() * rho, rho)
    return np.asarray(matrix - half - half.T)
