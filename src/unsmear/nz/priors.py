"""The priors on n(z) that users choose between."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.nz.basis import Basis
from unsmear.nz.dirichlet import DirichletApproximation
from unsmear.nz.mode import Model
from unsmear.nz.pairwise import PairwiseApproximation, UserDensity
from unsmear.nz.preview import Preview
from unsmear.nz.smooth import SmoothApproximation, place_knots
from unsmear.nz.validate import matching

MOST_DIRICHLET_BINS = 1000
_MOST_PAIRWISE_BINS = 200
_MOST_OUTER_BINS = 30


@dataclass(frozen=True)
class Smooth:
    """ln n(z) is smooth, to a degree that is inferred. The output bins play no part in the fit.

    With `adaptive`, the smoothness relaxes wherever the data show an edge or a spike. With
    `ripples`, fine structure is discounted if the PDFs turn out to share small errors.
    """

    adaptive: bool = True
    ripples: bool = True

    @property
    def name(self) -> str:
        return "smooth prior" if self == Smooth() else "smooth prior, as set"

    def model(self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float) -> Model:
        knots = place_knots(preview, galaxies)
        basis = Basis.tents(knots)
        return Model(basis, SmoothApproximation.start(knots, _stack(basis, preview), self.adaptive))


@dataclass(frozen=True)
class Dirichlet:
    """The fractions in the output bins follow Dirichlet(alpha): one number, or one per bin.

    Each bin holds `alpha` imaginary galaxies, so many empty bins bias the mean redshift. With
    `kernel`, each bin's top hat becomes a Gaussian of that standard deviation.
    """

    alpha: ArrayLike = 1.0
    kernel: float | None = None

    @property
    def name(self) -> str:
        alpha = np.unique(self.alpha)
        text = f"{alpha[0]:g}" if alpha.size == 1 else "per bin"
        return f"Dirichlet({text}) prior{', kernels' if self.kernel else ''}"

    def model(self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float) -> Model:
        _check_bins("The Dirichlet prior", edges, MOST_DIRICHLET_BINS)
        return Model(*self.on_bins(preview, edges, galaxies, widest_cell)[:2])

    def on_bins(
        self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float
    ) -> tuple[Basis, DirichletApproximation, slice]:
        """The basis, the start, and which functions belong to the output bins."""
        alpha = matching(self.alpha, "alpha", (edges.size - 1,)).astype(np.float64)
        if not (np.isfinite(alpha) & (alpha > 0)).all():
            raise InputError("The Dirichlet prior's alpha must be positive.")
        # Galaxies beyond the edges get bins of their own, or they would pile up in the outer ones.
        below = _outer_edges(edges[0], preview.cells[0], edges[0] - edges[1])[::-1]
        above = _outer_edges(edges[-1], preview.cells[-1], edges[-1] - edges[-2])
        inner, all_edges = slice(below.size, below.size + alpha.size), np.r_[below, edges, above]
        alpha = np.pad(alpha, (below.size, above.size), constant_values=min(alpha.min(), 1))
        if self.kernel is None:
            basis = Basis.top_hats(all_edges, widest_cell)
        elif (narrowest := np.diff(edges).max() / 4) * (1 - 1e-9) <= self.kernel < np.inf:
            widths = np.maximum(np.diff(all_edges) / 2, self.kernel)
            widths[inner] = self.kernel
            basis = Basis.gaussians(all_edges, widths, widest_cell)
        else:
            raise InputError(
                f"kernel must be finite and at least {narrowest:.3g}, a quarter of the widest bin, "
                "or n(z) would have gaps."
            )
        rho = (galaxies * _stack(basis, preview) + alpha) / (galaxies + alpha.sum())
        return basis, DirichletApproximation(alpha, rho, np.zeros((rho.size, rho.size))), inner


@dataclass(frozen=True)
class LogPrior:
    """Your own prior: `function(fractions)` is its log density, up to a constant, or -inf.

    The fractions are those of the output bins, or of their Gaussians if `kernel` is given as in
    `Dirichlet`. They sum to 1. No gradient is needed. `start` holds fractions that the prior
    allows, for one that rules out both even fractions and the best fit.
    """

    function: Callable[[Floats], float]
    kernel: float | None = None
    start: ArrayLike | None = None

    @property
    def name(self) -> str:
        return "your prior"

    def model(self, preview: Preview, edges: Floats, galaxies: int, widest_cell: float) -> Model:
        if not callable(self.function):
            raise InputError(f"LogPrior takes a function of the fractions, not {self.function!r}.")
        _check_bins("A LogPrior", edges, _MOST_PAIRWISE_BINS)
        start = matching(1.0 if self.start is None else self.start, "start", (edges.size - 1,))
        if not (np.isfinite(start) & (start > 0)).all():
            raise InputError("A LogPrior's start must be positive in every bin.")
        flat = Dirichlet(1.0, self.kernel)
        basis, peak, inner = flat.on_bins(preview, edges, galaxies, widest_cell)
        return Model(basis, PairwiseApproximation(peak, UserDensity(self.function, inner), start))


Prior = Smooth | Dirichlet | LogPrior


def _check_bins(prior: str, edges: Floats, most: int) -> None:
    if edges.size - 1 > most:
        raise InputError(
            f"{prior} takes up to {most:,} bins, not {edges.size - 1:,}. Use fewer, or the smooth "
            "prior."
        )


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
