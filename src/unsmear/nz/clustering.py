"""A clustering-redshift measurement, as an extra likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.nz.basis import Basis, midpoints
from unsmear.nz.validate import ascending, numbers


class Clustering:
    """`signal` measures n(z) of the whole, unweighted sample, times an unknown amplitude.

    `z` holds the edges of its bins, or their centres. `covariance` is a matrix, or the variances.
    Any evolution of galaxy bias must have been taken out of the signal.
    """

    def __init__(self, z: ArrayLike, signal: ArrayLike, covariance: ArrayLike) -> None:
        self.edges = ascending(z, "The clustering redshifts")
        self.signal = numbers(signal, "The clustering signal").astype(np.float64).ravel()
        matrix = numbers(covariance, "The clustering covariance").astype(np.float64)
        self.covariance = np.diag(matrix) if matrix.ndim == 1 else matrix
        size = self.signal.size
        if self.edges.size == size:
            inner, ends = midpoints(self.edges), self.edges[[0, -1]]
            self.edges = np.concatenate(
                [[2 * ends[0] - inner[0]], inner, [2 * ends[1] - inner[-1]]]
            )
        if self.edges.size != size + 1 or self.covariance.shape != (size, size):
            raise InputError(
                f"A clustering signal in {size} bins needs {size + 1} edges or {size} centres, "
                f"and a covariance of {size} by {size}."
            )
        if not (np.isfinite(self.signal).all() and np.isfinite(self.covariance).all()):
            raise InputError("The clustering signal and its covariance must be finite.")
        variances, modes = np.linalg.eigh(self.covariance)
        asymmetry = np.abs(self.covariance - self.covariance.T).max()
        if variances[0] <= 0 or asymmetry > 1e-4 * variances[-1]:
            raise InputError("The clustering covariance must be symmetric and positive definite.")
        self._whiten = (modes / np.sqrt(variances)).T

    def whitened(self, basis: Basis) -> tuple[Floats, Floats]:
        """The design matrix (bin, function) and the signal, scaled to independent unit errors."""
        densities = basis.masses(self.edges) / np.diff(self.edges)
        if not densities.any():
            raise InputError("The clustering bins lie outside the redshifts of every galaxy.")
        return self._whiten @ densities.T, self._whiten @ self.signal
