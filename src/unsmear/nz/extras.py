"""Data besides the catalog: a reference sample of exact redshifts, and a clustering signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.basis import Basis
from unsmear.nz.clustering import Clustering
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.search import Extend
from unsmear.nz.validate import numbers


@dataclass(frozen=True)
class Extras:
    """Each `reference` redshift counts as `weight` galaxies. `unknown` ones were left out."""

    reference: Floats
    weight: float
    unknown: int
    clustering: Clustering | None

    @classmethod
    def of(cls, reference: ArrayLike | None, weight: float, clustering: Clustering | None) -> Self:
        if not 0 < weight <= 1:
            raise InputError(f"reference_weight must be above 0 and at most 1, not {weight}.")
        z = numbers([] if reference is None else reference, "reference").astype(np.float64).ravel()
        known = is_known_redshift(z)
        if reference is not None and not known.any():
            raise InputError("The reference sample holds no usable redshift.")
        return cls(z[known], weight, int((~known).sum()), clustering)

    def __bool__(self) -> bool:
        return bool(self.reference.size or self.clustering)

    def on(self, basis: Basis) -> Extend:
        """The function that adds these data to a catalog's likelihood."""
        counts, _ = np.histogram(self.reference.clip(*basis.cells[[0, -1]]), basis.cells)
        rows, weights = basis.heights[counts > 0], self.weight * counts[counts > 0]
        measurement = self.clustering and self.clustering.whitened(basis)

        def extend(likelihood: Likelihood) -> Likelihood:
            design, signal = measurement or (likelihood.design, likelihood.signal)
            return Likelihood(
                rows=np.concatenate([likelihood.rows, rows]),
                weights=np.concatenate([likelihood.weights, weights]),
                scatter=likelihood.scatter,
                design=design,
                signal=signal,
            )

        return extend
