"""Integrals of many PDFs against the same few functions, which is most of a pass's work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.masses import normalise_rows
from unsmear.nz.forms import Form, Piecewise

_BAND = 16  # columns multiplied at a time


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


class Integrals:
    """Against functions whose `heights` (cell, function) are constant within `cells`.

    Without heights, each cell is a function of its own.
    """

    def __init__(
        self, cells: Floats, heights: Floats | None = None, precision: type = np.float64
    ) -> None:
        self.cells, self._precision = cells, precision
        self._heights = None if heights is None else Banded(heights, precision)
        self._grid: tuple[NDArray[Any], Floats, Banded] | None = None

    def __call__(self, form: Form) -> Floats:
        """(row, function)."""
        if not (isinstance(form, Piecewise) and len(form.nodes) == 1):
            return self.of_masses(form.masses(self.cells, self._precision))
        # On a shared grid the integrals are linear in the values, so the cells can be skipped.
        areas, matrix = self._on_grid(form)
        values: Floats = np.empty(form.values.shape, self._precision)
        normalise_rows(form.native_values(), areas, values)
        return matrix.after(values)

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
