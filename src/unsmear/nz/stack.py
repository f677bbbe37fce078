"""The stack: the weighted mean of the PDFs as they stand."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.basis import midpoints
from unsmear.nz.chunk import Chunk
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.integrals import Integrals


@dataclass
class Stack:
    """Per group: the summed weight in each cell and, last, outside the edges; and its square.

    `truth` is laid out like `masses`, for the true redshifts that the catalog knows.
    """

    edges: Floats
    cells: Floats
    masses: Floats
    squared_weights: Floats
    truth: Floats

    @classmethod
    def of(cls, edges: Floats, in_cells: Integrals, slots: int, chunk: Chunk) -> Self:
        """`chunk` has slots for groups."""
        cells, shares = in_cells.cells, chunk.shares
        assert chunk.groups is not None
        masses, truth = np.zeros((2, slots, cells.size))
        masses[:, :-1] = in_cells.summed(chunk.form, shares, chunk.groups, slots)
        masses[:, -1] = np.maximum(np.bincount(chunk.groups, shares, slots) - masses.sum(axis=1), 0)
        if chunk.true_z is not None:
            z = np.where(chunk.true_z == cells[-1], cells[-2], chunk.true_z)
            places = (
                chunk.groups * cells.size + (np.searchsorted(cells, z, "right") - 1) % cells.size
            )
            truth += np.bincount(places, shares * is_known_redshift(z), truth.size).reshape(
                slots, -1
            )
        squares = np.bincount(chunk.groups, shares**2, slots).astype(np.float64)
        return cls(edges, cells, masses, squares, truth)

    def merge(self, later: Self) -> Self:
        self.masses += later.masses
        self.squared_weights += later.squared_weights
        self.truth += later.truth
        return self

    def tallies(self) -> Floats:
        """(group, 1, 1, tally)."""
        return self.tally(self.masses[:, None, None])

    def tally_draws(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """(group, chain, draw, tally), with the counting errors of exact redshifts."""
        unit = self.squared_weights / np.maximum(self.masses.sum(axis=1), 1e-300)
        draws = [
            self.tally(rng.gamma(masses / max(scale, 1e-300), scale, (*shape, masses.size)))
            for masses, scale in zip(self.masses, unit, strict=True)
        ]
        return np.array(draws)

    def tally(self, masses: Floats) -> Floats:
        """That of any masses (..., cell + 1) laid out like the stack's."""
        inside, z = masses[..., :-1], midpoints(self.cells)
        bins = np.add.reduceat(inside, np.searchsorted(z, self.edges[:-1]), axis=-1)
        moments = inside @ np.array([np.ones(z.size), z, z**2]).T
        return np.concatenate([bins, moments, masses.sum(axis=-1, keepdims=True)], axis=-1)
