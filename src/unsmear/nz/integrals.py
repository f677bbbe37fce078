"""Integrals of many PDFs against the same few functions, which is most of a pass's work."""

from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.nz.rows import CELLS_PER_KNOT, add_rows, normalise_rows, tent_integrals
from unsmear.nz.forms import Form, Piecewise

_BAND = 16  # columns multiplied at a time
_CACHED = 200_000  # values


class Banded:
    """A matrix whose columns are each zero outside a short run of rows."""

    def __init__(self, matrix: Floats, precision: type) -> None:
        self.size = matrix.shape[1]
        self.blocks: list[tuple[slice, slice, Floats]] = []
        for start in range(0, self.size, _BAND):
            columns = slice(start, start + _BAND)
            used = np.flatnonzero(matrix[:, columns].any(axis=1))
            rows = slice(used[0], used[-1] + 1) if used.size else slice(1)
            self.blocks.append((rows, columns, matrix[rows, columns].astype(precision, "C")))

    def after(self, values: Floats) -> Floats:
        """`values @ matrix`."""
        out = np.empty((len(values), self.size), values.dtype)
        for rows, columns, block in self.blocks:
            np.matmul(values[:, rows], block, out=out[:, columns])
        return out


class Tents:
    """A matrix whose columns are each zero but for the cells on either side of their knot."""

    def __init__(self, heights: Floats, precision: type) -> None:
        self._heights: Floats = heights.astype(precision, "C")

    @classmethod
    def of(cls, matrix: Floats, precision: type) -> Self | None:
        """None for a matrix of any other form."""
        knots = np.arange(matrix.shape[1])
        if len(matrix) != CELLS_PER_KNOT * knots[-1]:
            return None
        padded = np.pad(matrix, ((CELLS_PER_KNOT, CELLS_PER_KNOT), (0, 0)))
        heights = padded[CELLS_PER_KNOT * knots + np.arange(2 * CELLS_PER_KNOT)[:, None], knots]
        complete = np.count_nonzero(heights) == np.count_nonzero(matrix)
        return cls(heights, precision) if complete else None

    def after(self, values: Floats) -> Floats:
        """`values @ matrix`."""
        out = np.empty((len(values), self._heights.shape[1]), values.dtype)
        tent_integrals(values, self._heights, out)
        return out


class Integrals:
    """Against functions whose `heights` (cell, function) are constant within `cells`.

    Without heights, each cell is a function of its own.
    """

    def __init__(
        self, cells: Floats, heights: Floats | None = None, precision: type = np.float64
    ) -> None:
        self.cells, self._precision = cells, precision
        self._heights = None
        if heights is not None:
            self._heights = Tents.of(heights, precision) or Banded(heights, precision)
        self._grid: tuple[NDArray[Any], Floats, Banded] | None = None

    def __call__(self, form: Form) -> Floats:
        """(row, function)."""
        if not _shares_a_grid(form):
            return self.of_masses(form.masses(self.cells, self._precision))
        areas, matrix = self._on_grid(form)
        values: Floats = np.empty(form.values.shape, self._precision)
        normalise_rows(form.native_values(), areas, values)
        return matrix.after(values)

    def summed(self, form: Form, weights: Floats, places: Ints, size: int) -> Floats:
        """(place, function): the weighted sum of the rows at each of `size` places."""
        if _shares_a_grid(form):
            areas, matrix = self._on_grid(form)
            sums = np.zeros((size, areas.size))
            add_rows(form.native_values(), areas, weights, places, sums)
            return matrix.after(sums)
        sums, step = np.zeros((size, self.cells.size - 1)), max(_CACHED // self.cells.size, 128)
        for start in range(0, len(form), step):
            rows = slice(start, start + step)
            members = (places[rows] == np.arange(size)[:, None]) * weights[rows]
            sums += members @ form.take(rows).masses(self.cells)
        return self.of_masses(sums)

    def of_masses(self, masses: Floats) -> Floats:
        masses = masses.astype(self._precision, copy=False)
        return masses if self._heights is None else self._heights.after(masses)

    def _on_grid(self, form: Piecewise) -> tuple[Floats, Banded]:
        """The area that each value stands for, and its integrals."""
        grid, size = self._grid, form.values.shape[1]
        if grid is None or grid[1].size != size or not np.array_equal(grid[0], form.nodes):
            steps = np.diff(form.nodes[0])
            areas = np.ones(size) if steps.size == size else np.convolve(steps, [0.5, 0.5])
            units = self.of_masses(Piecewise(np.eye(size), form.nodes).masses(self.cells))
            grid = self._grid = form.nodes, areas, Banded(units * areas[:, None], self._precision)
        return grid[1:]


def _shares_a_grid(form: Form) -> TypeGuard[Piecewise]:
    """Then the integrals are linear in the values, so the cells can be skipped."""
    return isinstance(form, Piecewise) and len(form.nodes) == 1
