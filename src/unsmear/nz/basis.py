"""The functions whose weighted sum is n(z)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.rows import CELLS_PER_KNOT

_KERNEL_REACH = 6.0  # standard deviations


@dataclass(frozen=True)
class Basis:
    """Densities of unit area that are constant within fine cells.

    `heights` is (cell, function). PDFs are integrated over the cells, never sampled at points.
    """

    cells: Floats
    heights: Floats
    continuous: bool = False

    @classmethod
    def top_hats(cls, edges: Floats, widest_cell: float = np.inf) -> Self:
        cells = subdivided(edges, widest_cell)
        owner = np.searchsorted(edges, midpoints(cells)) - 1
        return cls(cells, np.eye(edges.size - 1)[owner] / np.diff(edges))

    @classmethod
    def gaussians(cls, edges: Floats, widths: Floats, widest_cell: float = np.inf) -> Self:
        """A Gaussian on the middle of each bin, cut off at the outer edges."""
        cells = subdivided(edges, min(widest_cell, max(widths.min() / 3, np.ptp(edges) / 4000)))
        distances = (midpoints(cells)[:, None] - midpoints(edges)) / widths
        heights = np.where(np.abs(distances) < _KERNEL_REACH, np.exp(-0.5 * distances**2), 0)
        return cls(cells, heights / (np.diff(cells) @ heights), continuous=True)

    @classmethod
    def tents(cls, knots: Floats) -> Self:
        """Linear B-splines: their sum has no steps, so its error falls fast with the spacing."""
        positions = np.arange((knots.size - 1) * CELLS_PER_KNOT + 1) / CELLS_PER_KNOT
        cells = np.interp(positions, np.arange(knots.size), knots)
        heights = tent_values(midpoints(cells), knots)
        return cls(cells, heights / (np.diff(cells) @ heights), continuous=True)

    @property
    def size(self) -> int:
        return int(self.heights.shape[1])

    @cached_property
    def centres(self) -> Floats:
        return np.asarray(self.moments(self.cells[[0, -1]])[1])

    def density(self, rho: Floats, z: Floats) -> Floats:
        """n(z), without the steps between cells if the functions are `continuous`."""
        values = self.heights @ rho
        if self.continuous:
            return np.asarray(np.interp(z, midpoints(self.cells), values))
        return np.asarray(values[np.searchsorted(self.cells, z) - 1])

    def masses(self, edges: Floats) -> Floats:
        """(function, bin): each function's integral over each bin."""
        clipped = np.clip(edges, self.cells[:-1, None], self.cells[1:, None])
        return np.asarray(self.heights.T @ np.diff(clipped))

    def moments(self, edges: Floats) -> Floats:
        """(3, function): the integrals of 1, z and z^2 times each function, within the edges."""
        inside = self.cells.clip(edges[0], edges[-1])
        return np.asarray(np.array([np.diff(inside**n) / n for n in (1, 2, 3)]) @ self.heights)


def midpoints(edges: Floats) -> Floats:
    return 0.5 * (edges[:-1] + edges[1:])


def subdivided(edges: Floats, widest: float) -> Floats:
    """The edges, with each bin cut into equal cells no wider than `widest`."""
    cuts = np.maximum(np.ceil(np.diff(edges) / widest - 1e-9), 1)
    index = np.concatenate([[0], np.cumsum(cuts)])
    return np.asarray(np.interp(np.arange(index[-1] + 1), index, edges))


def tent_values(z: Floats, knots: Floats) -> Floats:
    """(z, knot): the weights that interpolate linearly between the knots, and flatly beyond."""
    index = np.interp(z, knots, np.arange(knots.size))
    return np.asarray(np.maximum(1 - np.abs(index[:, None] - np.arange(knots.size)), 0))


def quantiles(masses: Floats, edges: Floats, levels: Sequence[float]) -> Floats:
    """(level, row): the redshift below which that share of each row of `masses` lies."""
    cumulative, each = np.cumsum(masses, axis=1), np.arange(len(masses))
    wanted = np.outer(levels, cumulative[:, -1])
    cell = (cumulative >= wanted[..., None]).argmax(axis=-1)
    beyond = (cumulative[each, cell] - wanted) / np.maximum(masses[each, cell], 1e-300)
    return np.asarray(edges[cell + 1] - beyond * np.diff(edges)[cell])


def following(z: Floats, span: Floats, intervals: int) -> Floats:
    """Points across `span`: half of them even, half where the redshifts `z` lie."""
    even = np.linspace(span[0], span[-1], 2048)
    share = np.searchsorted(np.sort(z), even) / z.size + np.linspace(0, 1, even.size)
    return np.asarray(np.interp(np.linspace(share[0], share[-1], intervals + 1), share, even))
