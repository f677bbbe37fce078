"""Each galaxy's PDF, updated by the population that it belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.nz.basis import Basis, midpoints, quantiles, subdivided
from unsmear.nz.chunk import Chunk
from unsmear.nz.correction import Correction
from unsmear.nz.interim import stated_likelihoods
from unsmear.nz.sieve import Sieve

ESTIMATES = ("mean", "sd", "mode", "median", "low", "high")


@dataclass(frozen=True)
class Galaxies:
    """Galaxies in input order; rows that the audit left out are NaN.

    `ids` are the catalog's, or row numbers. `low` to `high` is the central 68% interval. `pdfs`
    (galaxy, bin) is the probability in each output bin, short of 1 by the share outside the edges.
    """

    ids: NDArray[Any]
    mean: Floats
    sd: Floats
    mode: Floats
    median: Floats
    low: Floats
    high: Floats
    pdfs: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class FittedPopulation:
    """The slot of one stratum, its posterior mean fractions, and its PDFs' correction."""

    stratum: int
    basis: Basis
    rho: Floats
    correction: Correction | None

    def update(self, chunk: Chunk, edges: Floats) -> tuple[Floats, Floats]:
        """The `ESTIMATES` (row, 6) and the PDFs (row, bin)."""
        own = self.basis.cells
        cells = np.union1d(subdivided(own, np.ptp(own) / 500), edges.clip(own[0], own[-1]))
        cells = cells[np.diff(cells, prepend=-np.inf) > 1e-9]
        z, widths = midpoints(cells), np.diff(cells)
        likelihoods = self.correction or stated_likelihoods
        masses = likelihoods(chunk, cells) * self.basis.density(self.rho, z)
        masses /= np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)

        mean = masses @ z
        sd = np.sqrt(np.maximum(masses @ z**2 - mean**2, 0))
        mode = z[(masses / widths).argmax(axis=1)]
        levels = quantiles(masses, cells, (0.5, 0.158655, 0.841345))
        estimates = np.column_stack([mean, sd, mode, *levels])
        if self.correction is None:
            # No population moves a PDF that is narrower than a cell, so it keeps its own values.
            _, low, high = chunk.form.inspect()
            centre, sd = (low + high) / 2, (high - low) / 6
            kept = np.column_stack([centre, sd, centre, centre, centre - sd, centre + sd])
            narrow = sd < np.interp(centre, z, widths) / 2
            estimates[narrow] = kept[narrow]
        below = np.pad(np.cumsum(masses, axis=1), ((0, 0), (1, 0)))
        return estimates, np.diff(below[:, np.searchsorted(z, edges)])


def update_galaxies(
    sieve: Sieve, populations: Sequence[FittedPopulation], edges: Floats, chunk: Chunk
) -> Galaxies:
    """Rows as they are read, bad ones included."""
    estimates = np.full((len(chunk), len(ESTIMATES)), np.nan)
    pdfs = np.full((len(chunk), edges.size - 1), np.nan)
    usable, order = sieve(chunk), chunk.rows.argsort()
    for population in populations:
        for piece in usable.of_stratum(population.stratum).split(256):
            places = order[np.searchsorted(chunk.rows, piece.rows, sorter=order)]
            estimates[places], pdfs[places] = population.update(piece, edges)
    return Galaxies(chunk.names, pdfs=pdfs, **dict(zip(ESTIMATES, estimates.T, strict=True)))
