"""The posterior under a Dirichlet prior on the fractions."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.targets import DirichletTarget
from unsmear.nz.chains import Chains, Sampling
from unsmear.nz.mode import curvature, find_peak, softmax

# A mass is linear in the sampler's coordinates above this many standard deviations.
_KNEE = 0.6


@dataclass(frozen=True)
class DirichletApproximation:
    alpha: Floats
    rho: Floats
    covariance: Floats

    def moved(self, rho: Floats) -> Self:
        return replace(self, rho=rho)

    def improved(self, likelihood: Likelihood) -> Self:
        total = self.alpha.sum()

        def log_prior(theta: Floats) -> tuple[float, Floats, Floats]:
            rho = softmax(theta)
            # The curvature of alpha . ln rho at a fixed sum, as the data see it.
            stiffness = np.diag(np.maximum(self.alpha, total * rho))
            return float(self.alpha @ np.log(rho)), self.alpha - total * rho, stiffness

        peak = find_peak(likelihood, log_prior, np.log(self.rho))
        return type(self)(self.alpha, peak.rho, peak.covariance())

    def log_prior(self, draws: Floats) -> Floats:
        return np.asarray(np.log(draws) @ (self.alpha - 1))

    def chains(self, likelihood: Likelihood, sampling: Sampling, pool: Executor) -> Chains:
        return Chains.started(*self.target(likelihood), sampling, pool)

    def target(self, likelihood: Likelihood) -> tuple[DirichletTarget, Floats]:
        rho = self.rho
        precision = curvature(likelihood, rho) * np.outer(rho, rho) + np.diag(self.alpha)
        scale = _KNEE * rho * np.sqrt(np.diag(np.linalg.inv(precision)))
        soft = rho / scale
        sigmoid = -np.expm1(-soft)
        stretch = sigmoid / soft  # d ln mass / dy
        mixing = np.linalg.inv(np.linalg.cholesky(precision * np.outer(stretch, stretch))).T
        total = float(likelihood.weights.sum() + self.alpha.sum())
        centre = soft + np.log(sigmoid)
        target = DirichletTarget(likelihood, self.alpha, scale, centre, mixing.copy(), total)
        return target, np.ones(rho.size)
