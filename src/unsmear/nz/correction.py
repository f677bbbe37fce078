"""A correction that turns miscalibrated PDFs into likelihoods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.rows import normalise_rows
from unsmear.nz.basis import midpoints
from unsmear.nz.chunk import Chunk
from unsmear.nz.interim import stated_likelihoods

# Each shape parameter's prior: ln power, shift, logit of the wings' share, ln of their scale,
# logit of the outliers' share, and how fast that rises for a PDF that lies where galaxies are rare.
# The shift and the scale are in units of 1 + z.
SHAPE_MEANS = np.array([0.0, 0.0, -2.0, np.log(0.06), -4.5, 0.7])
SHAPE_SDS = np.array([0.7, 0.05, 2.0, 1.0, 1.5, 0.5])
LEAST_PRIOR = 1e-3


@dataclass(frozen=True)
class Correction:
    """Shift a PDF, raise it to a power, give it wings, divide out a prior, and add outliers.

    `log_prior` (the prior that the PDFs turn out to hold) and `log_population` (that of the
    galaxies of known redshift, which outliers follow) are densities at the `knots`.
    `crowding` is a rough, fixed version of the latter, about 1 where a typical galaxy lies.
    `log_unseen` scales the fitted n(z), for failures too rare to show among those galaxies.
    """

    shape: Floats
    knots: Floats
    log_prior: Floats
    log_population: Floats
    crowding: Floats
    log_unseen: Floats | None = None

    @property
    def power(self) -> float:
        return float(np.exp(self.shape[0]))

    @property
    def shift(self) -> float:
        return float(self.shape[1])

    @property
    def wings(self) -> float:
        return float(1 / (1 + np.exp(-self.shape[2])))

    @property
    def wing_scale(self) -> float:
        return float(np.exp(self.shape[3]))

    @property
    def outliers(self) -> float:
        return float(1 / (1 + np.exp(-self.shape[4])))

    def __call__(self, chunk: Chunk, cells: Floats) -> Floats:
        return self.finisher(cells)(self.core(chunk, cells))

    def core(self, chunk: Chunk, cells: Floats, precision: type = np.float64) -> Floats:
        """The shifted PDFs at the right width, each with a sum of 1."""
        masses = stated_likelihoods(chunk, cells - self.shift * (1 + cells), precision)
        # Several times faster than np.power, and zeros take no slow path.
        powers = np.maximum(masses, np.finfo(masses.dtype).tiny)
        np.log(powers, out=powers)
        powers -= powers.max(axis=1, keepdims=True)
        powers *= self.power
        np.exp(np.maximum(powers, -80, out=powers), out=powers)
        powers *= masses > 0
        powers *= (np.diff(cells) ** (1 - self.power)).astype(precision)
        normalise_rows(powers, np.ones(cells.size - 1), masses)
        return masses

    def finisher(self, cells: Floats, heights: Floats | None = None) -> Callable[[Floats], Floats]:
        """From cores to likelihoods, scaled so that multiplying by `population` gives posteriors.

        With `heights` (cell, function), it gives their integrals against those functions.
        """
        z, widths = midpoints(cells), np.diff(cells)
        # Student's t with 3 degrees of freedom.
        offsets = (z - z[:, None]) / (self.wing_scale * (1 + np.abs(z[:, None])))
        spread = widths / (1 + offsets**2 / 3) ** 2
        spread *= self.wings / spread.sum(axis=1, keepdims=True)
        spread[np.diag_indices(z.size)] += 1 - self.wings
        spread /= self.prior(cells)
        totals = spread @ self.population(cells)
        if heights is not None:
            spread, widths = spread @ heights, widths @ heights
        return partial(self._finish, cells, spread, totals, widths)

    def _finish(
        self, cells: Floats, spread: Floats, totals: Floats, flat: Floats, core: Floats
    ) -> Floats:
        outliers, kind = self.outlier_chances(core, cells), core.dtype
        masses = core @ spread.astype(kind, copy=False)
        masses *= (1 - outliers) / np.maximum(core @ totals.astype(kind), 1e-30)[:, None]
        masses += outliers * flat.astype(kind)
        return np.asarray(masses)

    def outlier_chances(self, core: Floats, cells: Floats) -> Floats:
        """(row, 1): the probability that a PDF has nothing to do with its galaxy's redshift."""
        crowding = (
            core @ np.interp(midpoints(cells), self.knots, self.crowding).astype(core.dtype) + 1e-6
        )
        odds = float(np.exp(self.shape[4])) * crowding ** -float(self.shape[5])
        return np.asarray(odds / (1 + odds))[:, None].clip(1e-12, 1 - 1e-6)

    def unseen(self, z: Floats) -> Floats:
        if self.log_unseen is None:
            return np.ones(z.size)
        return np.asarray(np.exp(np.interp(z, self.knots, self.log_unseen)))

    def population(self, cells: Floats) -> Floats:
        """The density, in each cell, of the galaxies of known redshift."""
        density = np.exp(np.interp(midpoints(cells), self.knots, self.log_population))
        return np.asarray(density / (density @ np.diff(cells)))

    def prior(self, cells: Floats) -> Floats:
        """The implied prior in each cell, over its peak, kept clear of zero."""
        relative = np.interp(midpoints(cells), self.knots, self.log_prior - self.log_prior.max())
        return np.asarray(np.exp(relative) + LEAST_PRIOR)
