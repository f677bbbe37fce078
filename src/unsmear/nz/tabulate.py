"""Redshifts and PDFs as plain arrays: histograms, kernel density estimates, grids and bins."""

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.machines import machines_for
from unsmear.base.workers import workers
from unsmear.nz.basis import midpoints
from unsmear.nz.catalog import Catalog
from unsmear.nz.census import take_census
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.validate import ascending, check_fits, column, matching, numbers


def histogram(z: ArrayLike, edges: ArrayLike, *, weights: ArrayLike | None = None) -> Floats:
    """The fraction of these redshifts in each bin, of those that lie within the edges."""
    redshifts, shares = _redshifts_and_weights(z, weights)
    counts = np.histogram(redshifts, ascending(edges, "edges"), weights=shares)[0]
    if not counts.any():
        raise InputError("No redshift lies between the edges.")
    return np.asarray(counts / counts.sum())


def kernel_density(
    z: ArrayLike, grid: ArrayLike, *, width: ArrayLike = 0.05, weights: ArrayLike | None = None
) -> Floats:
    """The density on `grid` of a Gaussian about each redshift, of one `width` or one each.

    Each value is the mean over the cell around its point, so that no narrow kernel is missed.
    """
    redshifts, shares = _redshifts_and_weights(z, weights)
    widths = matching(width, "width", redshifts.shape)
    if not (np.isfinite(widths) & (widths > 0)).all():
        raise InputError("A kernel's width must be positive and finite.")
    kernels, cells = Catalog.from_gaussians(redshifts, widths, weights=shares), _cells_around(grid)
    with workers() as pool:
        pieces = kernels.read().split(512)
        masses = sum(pool.map(lambda piece: piece.shares @ piece.form.masses(cells), pieces))
    return np.asarray(masses / np.diff(cells) / shares.sum())


def pdfs_in_bins(catalog: Catalog, edges: ArrayLike) -> Floats:
    """(galaxy, bin): each stated PDF's integral over each bin. Bad rows are NaN."""
    bins = ascending(edges, "edges")
    remedy = "Ask for fewer bins, or for a part of the catalog."
    check_fits(len(catalog) * (bins.size - 1), "The PDFs", remedy)
    masses = np.full((len(catalog), bins.size - 1), np.nan)
    with machines_for(None) as machines:
        audit = take_census(catalog, min(bins[0], 0.0), 0, machines)[0]
    for chunk in (piece.read() for piece in catalog.pieces()):
        for usable in chunk.where(audit.usable(chunk)).split(2048):
            masses[usable.rows] = usable.form.masses(bins)
    return masses


def pdfs_on_grid(catalog: Catalog, grid: ArrayLike) -> Floats:
    """(galaxy, point): each stated PDF's mean over the cell around each point. Bad rows are NaN."""
    cells = _cells_around(grid)
    densities = pdfs_in_bins(catalog, cells)
    densities /= np.diff(cells)
    return densities


def _cells_around(grid: ArrayLike) -> Floats:
    points = ascending(grid, "grid")
    return midpoints(np.pad(points, 1, "reflect", reflect_type="odd"))


def _redshifts_and_weights(z: ArrayLike, weights: ArrayLike | None) -> tuple[Floats, Floats]:
    redshifts = column(numbers(z, "z"), "z")
    shares = matching(1.0 if weights is None else weights, "weights", redshifts.shape)
    if not is_known_redshift(redshifts).all():
        raise InputError("z holds NaN, or sentinels such as -99: remove them.")
    if not ((np.isfinite(shares) & (shares >= 0)).all() and shares.any()):
        raise InputError("Give one or more redshifts, with finite weights that are not negative.")
    return redshifts, shares
