"""Each galaxy's likelihood for each basis function."""

from collections.abc import Iterator

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.rows import normalise_rows
from unsmear.nz.basis import Basis
from unsmear.nz.chunk import Chunk
from unsmear.nz.correction import Correction
from unsmear.nz.density import Density
from unsmear.nz.integrals import Integrals
from unsmear.nz.interim import relative_prior, stated_likelihoods

_PIECE_VALUES = 1_000_000  # Fewer cost more in Python; more fall out of the cache.


class Responder:
    """Turns PDFs that hold `prior` into responses, as they are stated or with a correction."""

    def __init__(
        self, basis: Basis, prior: Density | None, correction: Correction | None, precision: type
    ) -> None:
        self._cells, self._precision, heights = basis.cells, precision, basis.heights
        self._correction = correction and (
            correction.core,
            correction.finisher(basis.cells, heights),
        )
        self._has_own_priors = prior is not None and prior.classes is not None
        if prior is not None and prior.classes is None:  # It is divided out of the functions, once.
            heights = heights / np.maximum(relative_prior(prior, basis.cells), prior.floor).T
        self._integrals = Integrals(basis.cells, heights, precision)

    def __call__(self, chunk: Chunk) -> Floats:
        """(row, function), with a sum of 1 in each row."""
        if self._correction:
            core, finish = self._correction
            matrix = finish(core(chunk, self._cells, self._precision))
        elif self._has_own_priors:
            matrix = self._integrals.of_masses(stated_likelihoods(chunk, self._cells))
        else:
            matrix = self._integrals(chunk.form)
        out = np.empty_like(matrix)
        normalise_rows(matrix, np.ones(matrix.shape[1]), out)
        return out

    def pieces(self, chunk: Chunk) -> Iterator[Chunk]:
        """The best sizes to work on."""
        return chunk.split(max(_PIECE_VALUES // self._cells.size, 256))
