"""A correction that turns miscalibrated PDFs into likelihoods."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.nz.basis import midpoints
from unsmear.nz.catalog import Catalog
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

    def __call__(self, catalog: Catalog, rows: Ints, cells: Floats) -> Floats:
        return self.finish(self.core(catalog, rows, cells), cells)

    def core(self, catalog: Catalog, rows: Ints, cells: Floats) -> Floats:
        """The shifted PDFs at the right width, each with a sum of 1."""
        widths = np.diff(cells)
        masses = stated_likelihoods(catalog, rows, cells - self.shift * (1 + cells))
        masses /= np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
        np.power(masses, self.power, out=masses, where=masses > 0)
        masses *= widths ** (1 - self.power)
        masses /= np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
        return masses

    def finish(self, core: Floats, cells: Floats) -> Floats:
        """Likelihoods, scaled so that multiplying by `population` gives posteriors."""
        z, widths = midpoints(cells), np.diff(cells)
        # Student's t with 3 degrees of freedom.
        offsets = (z - z[:, None]) / (self.wing_scale * (1 + np.abs(z[:, None])))
        spread = widths / (1 + offsets**2 / 3) ** 2
        spread *= self.wings / spread.sum(axis=1, keepdims=True)
        spread[np.diag_indices(z.size)] += 1 - self.wings
        masses = core @ (spread / self.prior(cells))
        outliers = self.outlier_chances(core, cells)
        masses *= (1 - outliers) / np.maximum(masses @ self.population(cells), 1e-300)[:, None]
        masses += outliers * widths
        return np.asarray(masses)

    def outlier_chances(self, core: Floats, cells: Floats) -> Floats:
        """(row, 1): the probability that a PDF has nothing to do with its galaxy's redshift."""
        crowding = core @ np.interp(midpoints(cells), self.knots, self.crowding) + 1e-6
        odds = np.exp(self.shape[4]) * crowding ** -self.shape[5]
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
