"""Learning a correction, and its uncertainty, from galaxies of known redshift.

The correction maximises the probability of each true redshift given that galaxy's PDF, together
with a smooth density of the true redshifts. Its covariance is the sandwich estimate, which stays
honest where the correction's form is too simple.
"""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.basis import following, midpoints, tent_values
from unsmear.nz.chunk import Chunk
from unsmear.nz.correction import LEAST_PRIOR, SHAPE_MEANS, SHAPE_SDS, Correction

_SHAPE = SHAPE_MEANS.size
_GUARD = 3.0
_STIFFEST = 100.0


class CorrectionFit:
    """The parameters are the shape, then two curves at the knots: ln population, and a remainder.

    The remainder is shrunk towards a constant. It is the log prior where that should be flat, and
    the log prior less the log population where the prior is unknown.
    """

    def __init__(self, known: Chunk, cells: Floats, pool: Executor, pdfs: str | None) -> None:
        assert known.true_z is not None
        self.known, self.cells, self.pool = known, cells, pool
        self.pieces = list(known.split(1024))
        knots = following(known.true_z, cells, round(4 + len(known) ** (1 / 3)))
        self.knots = np.insert(knots, 1, (2 * knots[0] + knots[1]) / 3)  # n(z) starts steeply.
        self.tents = tent_values(midpoints(cells), self.knots)
        self.counts = np.bincount(self._true_cells(known), minlength=cells.size - 1) @ self.tents
        density = (self.counts + 0.3) / (np.diff(cells) @ self.tents)
        self.crowding = density / np.average(density, weights=self.counts)
        self.unknown_prior = float(pdfs == "posterior" and known.interim_prior is None)

    def correction(self, point: Floats) -> Correction:
        population, remainder = np.split(point[_SHAPE:], 2)
        log_prior = remainder + self.unknown_prior * population
        return Correction(point[:_SHAPE], self.knots, log_prior, population, self.crowding)

    def balanced(self, point: Floats, weights: Floats) -> Correction:
        """The correction, with a prior under which these galaxies give back their own population.

        The galaxies carry bootstrap `weights`. Their mean likelihood ratio must be 1 at each
        redshift where they lie, which pins an unknown prior. Elsewhere it cannot exceed 1: if it
        does, their PDFs are wrong there, and the sample's would be drawn to it.
        """
        correction, widths = self.correction(point), np.diff(self.cells)
        shares = np.split(weights / weights.sum(), np.cumsum(list(map(len, self.pieces)))[:-1])
        pieces = zip(shares, self.pieces, strict=True)
        ratios = sum(own @ correction(piece, self.cells) for own, piece in pieces)
        log_prior = correction.log_prior - correction.log_prior.max()
        needed = (ratios * correction.prior(self.cells)) @ self.tents / (widths @ self.tents)
        if self.unknown_prior:
            population = len(self.known) * correction.population(self.cells)
            found, expected = (population * [ratios, widths]) @ self.tents + 0.5
            log_prior += np.log(found / expected)
            # It may hold part of a galaxy's worth where these galaxies happen to hold none.
            needed += 0.5 / self.counts.max()
        least = _GUARD * needed / (1 + self.counts) ** 3
        return replace(correction, log_prior=np.maximum(log_prior, np.log(least)))

    def unseen_failures(self, normals: Floats) -> Floats:
        """Log factors on n(z) at the knots, from unit Gaussians: one per knot and one shared.

        Among m galaxies, a failure that strikes one in m may well go unseen.
        """
        return np.asarray((normals[..., 1:] + normals[..., :1]) / (self.counts + 2))

    def maximise(self) -> tuple[Floats, Floats]:
        """The best point and its covariance, by scoring steps and MacKay's stiffness updates."""
        size = self.knots.size
        start = np.log(self.crowding)
        point = np.concatenate([SHAPE_MEANS, start - start.mean(), np.zeros(size)])
        centre = np.concatenate([SHAPE_MEANS, np.zeros(2 * size)])
        weak = np.diag(np.concatenate([SHAPE_SDS**-2, np.full(2 * size, 1e-2)]))
        curves = np.split(np.eye(point.size)[_SHAPE:], 2)
        # A prior is least well known, and a photo-z code least reliable, where galaxies are rare.
        firmness = np.sqrt(midpoints(self.crowding).clip(0.003, 1))[:, None]
        differences = np.diff(curves[0], 2, axis=0), firmness * np.diff(curves[1], axis=0)
        stiffness = np.array([4.0, 10.0])

        def objective(point: Floats) -> float:
            value = sum(self.pool.map(partial(self.value, point), self.pieces))
            return float(value - 0.5 * (point - centre) @ penalty @ (point - centre))

        for _ in range(40):
            penalty = weak + sum(s * d.T @ d for s, d in zip(stiffness, differences, strict=True))
            parts = list(self.pool.map(partial(self.scores, point), self.pieces))
            value, gradient, information, noise = (sum(part) for part in zip(*parts, strict=True))
            value -= 0.5 * (point - centre) @ penalty @ (point - centre)
            gradient = gradient - penalty @ (point - centre)
            inverse = np.linalg.inv(information + penalty)
            step = inverse @ gradient
            if step @ gradient < 0.1:
                break
            step /= max(np.abs(step[:_SHAPE] / SHAPE_SDS).max(), 1)
            for length in 0.5 ** np.arange(8):
                if objective(point + length * step) > value:
                    point = point + length * step
                    break
            else:
                break
            for i, difference in enumerate(differences):
                left = stiffness[i] * np.trace(difference @ inverse @ difference.T)
                measured = max(len(difference) - left, 0)
                stiffness[i] = min((measured + 1) / np.sum((difference @ point) ** 2), _STIFFEST)
        return point, inverse @ (noise + penalty) @ inverse

    def _true_cells(self, chunk: Chunk) -> Ints:
        assert chunk.true_z is not None
        return (np.searchsorted(self.cells, chunk.true_z) - 1).clip(0, self.cells.size - 2)

    def _log_posteriors(self, correction: Correction, masses: Floats, chunk: Chunk) -> Floats:
        cell = self._true_cells(chunk)
        density = correction.population(self.cells)[cell]
        return np.asarray(np.log(masses[np.arange(len(chunk)), cell] * density))

    def value(self, point: Floats, chunk: Chunk, masses: Floats | None = None) -> float:
        correction = self.correction(point)
        if masses is None:
            masses = correction(chunk, self.cells)
        marginal = np.log(correction.population(self.cells)[self._true_cells(chunk)])
        return float(np.sum(self._log_posteriors(correction, masses, chunk) + marginal))

    def scores(self, point: Floats, chunk: Chunk) -> tuple[Any, Any, Any, Any]:
        """The objective, its gradient, its information, and the gradient's variance."""
        correction, cells = self.correction(point), self.cells
        core = correction.core(chunk, cells)
        masses = correction.finisher(cells)(core)
        here = self._log_posteriors(correction, masses, chunk)
        by_shape = np.empty((len(chunk), _SHAPE))
        for i, nudge in enumerate(np.diag(1e-5 * SHAPE_SDS)):
            moved = replace(correction, shape=correction.shape + nudge)
            # Only the power and the shift change the core.
            nudged = moved(chunk, cells) if i < 2 else moved.finisher(cells)(core)
            by_shape[:, i] = (self._log_posteriors(moved, nudged, chunk) - here) / nudge[i]

        cell, density = self._true_cells(chunk), correction.population(cells)
        outliers, each = correction.outlier_chances(core, cells), np.arange(len(chunk))
        floor = outliers * np.diff(cells)
        inlier = (1 - floor[each, cell] / masses[each, cell])[:, None]
        posteriors = (masses - floor) * density / (1 - outliers)
        passed = self.tents * (1 - LEAST_PRIOR / correction.prior(cells))[:, None]
        by_prior = -inlier * (passed[cell] - posteriors @ passed)
        by_marginal = self.tents[cell] - (density * np.diff(cells)) @ self.tents
        by_population = inlier * (self.tents[cell] - posteriors @ self.tents)
        by_population += (1 - inlier) * by_marginal + self.unknown_prior * by_prior

        conditional = np.hstack([by_shape, by_population, by_prior])
        marginal = np.hstack([0 * by_shape, by_marginal, 0 * by_prior])
        total = conditional + marginal
        information = conditional.T @ conditional + marginal.T @ marginal
        return self.value(point, chunk, masses), total.sum(axis=0), information, total.T @ total
