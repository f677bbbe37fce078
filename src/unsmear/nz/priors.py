"""The priors on n(z) that users choose between."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.nz.basis import Basis
from unsmear.nz.dirichlet import DirichletApproximation
from unsmear.nz.mode import Model
from unsmear.nz.preview import Preview
from unsmear.nz.smooth import SmoothApproximation, place_knots
from unsmear.nz.validate import matching

_MOST_DIRICHLET_BINS = 1000
_MOST_OUTER_BINS = 30


@dataclass(frozen=True)
class Smooth:
    """ln n(z) is smooth, to a degree that is inferred. The output bins play no part in the fit.

    With `adaptive`, the smoothness relaxes wherever the data show an edge or a spike. With
    `ripples`, fine structure is discounted if the PDFs turn out to share small errors.
    """

    adaptive: bool = True
    ripples: bool = True

    def model(self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float) -> Model:
        knots = place_knots(preview, galaxies)
        basis = Basis.tents(knots)
        return Model(basis, SmoothApproximation.start(knots, _stack(basis, preview), self.adaptive))


@dataclass(frozen=True)
class Dirichlet:
    """The fractions in the output bins follow Dirichlet(alpha): one number, or one per bin.

    Each bin holds `alpha` imaginary galaxies, so many empty bins bias the mean redshift.
    """

    alpha: ArrayLike = 1.0

    def model(self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float) -> Model:
        if edges.size - 1 > _MOST_DIRICHLET_BINS:
            raise InputError(
                f"The Dirichlet prior takes up to {_MOST_DIRICHLET_BINS:,} bins, not "
                f"{edges.size - 1:,}. Use fewer, or the smooth prior."
            )
        alpha = matching(self.alpha, "alpha", (edges.size - 1,)).astype(np.float64)
        if not (np.isfinite(alpha) & (alpha > 0)).all():
            raise InputError("The Dirichlet prior's alpha must be positive.")
        # Galaxies beyond the edges get bins of their own, or they would pile up in the outer ones.
        below = _outer_edges(edges[0], preview.cells[0], edges[0] - edges[1])[::-1]
        above = _outer_edges(edges[-1], preview.cells[-1], edges[-1] - edges[-2])
        alpha = np.pad(alpha, (below.size, above.size), constant_values=min(alpha.min(), 1))
        basis = Basis.top_hats(np.concatenate([below, edges, above]), widest_cell)
        rho = (galaxies * _stack(basis, preview) + alpha) / (galaxies + alpha.sum())
        return Model(basis, DirichletApproximation(alpha, rho, np.zeros((rho.size, rho.size))))


def _outer_edges(start: float, end: float, step: float) -> Floats:
    """Edges from just past `start` to `end`, in bins of width `step` that later widen."""
    if (end - start) / step < 1e-6:
        return np.zeros(0)
    reach = np.cumsum(1.3 ** np.arange(-10, _MOST_OUTER_BINS - 10).clip(0)) * step
    inner = reach[:-1][reach[1:] / (end - start) < 1.1]
    return np.append(start + inner[inner / (end - start) < 0.9], end)


def _stack(basis: Basis, preview: Preview) -> Floats:
    """Fractions that resemble the stack, none of them zero."""
    overlaps = basis.masses(preview.cells)
    shares = overlaps / np.maximum(overlaps.sum(axis=0), 1e-300)
    rho = shares @ preview.stack + 1e-3 / basis.size
    return np.asarray(rho / rho.sum())
