"""A mixture of Gaussians fitted to draws."""

import numpy as np
from numpy.random import Generator

from unsmear.base.arrays import Floats

_MOST_COMPONENTS, _ITERATIONS = 6, 7


class Mixture:
    def __init__(self, draws: Floats, rng: Generator) -> None:
        """Fit by expectation-maximisation, with as many components as the draws can support."""
        size, dimensions = draws.shape
        components = int(np.clip(size // (6 * dimensions**2), 1, _MOST_COMPONENTS))
        scale = draws.std(axis=0) + 1e-12 * np.abs(draws).max(axis=0) + 1e-150
        seeds = draws[rng.choice(size, components, replace=False)]
        distances = np.sum(((draws - seeds[:, None]) / scale) ** 2, axis=-1)
        shares = (distances == distances.min(axis=0)) + 1e-6
        for _ in range(_ITERATIONS if components > 1 else 1):
            shares /= shares.sum(axis=0)
            counts = shares.sum(axis=1) + 1e-9
            self.weights, self.means = counts / counts.sum(), shares @ draws / counts[:, None]
            offsets = (draws - self.means[:, None]) / scale
            scatter = (shares[..., None] * offsets).mT @ offsets / counts[:, None, None]
            # Correlations from few draws are shrunk, and a collapsed component keeps some width.
            variances = np.diagonal(scatter, axis1=1, axis2=2)
            ridge = variances * (dimensions / counts[:, None]) ** 2 + 0.01 / counts[:, None]
            covariances = scatter + ridge[..., None] * np.eye(dimensions)
            self.factors = scale[:, None] * np.linalg.cholesky(covariances)
            terms = self._log_terms(draws)
            shares = np.exp(terms - terms.max(axis=0))

    def _log_terms(self, points: Floats) -> Floats:
        scores = (points - self.means[:, None]) @ np.linalg.inv(self.factors).mT
        widths = np.sqrt(2 * np.pi) * np.diagonal(self.factors, axis1=1, axis2=2)
        heights = np.log(self.weights) - np.log(widths).sum(axis=1)
        return np.asarray(heights[:, None] - 0.5 * np.einsum("kij,kij->ki", scores, scores))

    def log_density(self, points: Floats) -> Floats:
        terms = self._log_terms(points)
        top = terms.max(axis=0)
        return np.asarray(top + np.log(np.exp(terms - top).sum(axis=0)))

    def draw(self, rng: Generator, size: int) -> Floats:
        points = rng.standard_normal((size, self.means.shape[1]))
        component = rng.choice(self.weights.size, size, p=self.weights)
        for k, (mean, factor) in enumerate(zip(self.means, self.factors, strict=True)):
            points[component == k] = mean + points[component == k] @ factor.T
        return points
