"""Dividing the interim prior out of posterior PDFs."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.basis import midpoints, subdivided
from unsmear.nz.chunk import Chunk
from unsmear.nz.density import Density
from unsmear.nz.forms import Piecewise
from unsmear.nz.preview import Preview

_DEEPEST_DIP = 4.0


def stated_likelihoods(chunk: Chunk, cells: Floats, precision: type = np.float64) -> Floats:
    """The PDFs as the catalog states them, with their interim prior divided out."""
    masses = chunk.form.masses(cells, precision)
    if (prior := chunk.interim_prior) is not None:
        masses /= np.maximum(relative_prior(prior, cells), prior.floor)
    return masses


def relative_prior(prior: Density, cells: Floats) -> Floats:
    """(row or 1, cell): the prior's mean in each cell, over its peak."""
    classes = np.zeros(1, np.int64) if prior.classes is None else prior.classes
    used, which = np.unique(classes, return_inverse=True)
    values = prior.values[used]
    curves = Piecewise(values, prior.z[None]).masses(cells)
    # Cells that reach beyond the table are averaged over the part that it covers.
    covered = np.diff(cells.clip(prior.z[0], prior.z[-1]))
    with np.errstate(all="ignore"):
        curves *= (np.trapezoid(values, prior.z) / values.max(axis=1))[:, None] / covered
    known = np.flatnonzero(covered > 0)
    if known.size:
        curves = curves[:, np.arange(covered.size).clip(known[0], known[-1])]
    curves[(used < 0) | (known.size == 0)] = 1.0
    return curves[which]


def made_consistent(prior: Density, preview: Preview) -> Density:
    """A shared prior, filled in where it dips sharply and the PDFs do not.

    True posteriors vanish where their prior does. Approximate ones, such as Gaussians near z = 0,
    do not, and dividing them by almost nothing would draw the whole population there.
    """
    z, widths = midpoints(preview.cells), np.diff(preview.cells)
    scale = np.maximum(np.median(preview.widths), widths)[:, None]
    window = np.exp(-0.5 * ((z[:, None] - z) / scale) ** 2)
    stated, floor = np.interp(z, prior.z, prior.values[0]), prior.floor * prior.values.max()
    # Nearby, the prior should have the stack's shape. The tiny term silences its far tails.
    ratio = window @ (stated * widths) / (window @ preview.stack + 1e-9)
    # Where the prior says nothing, the stack stands in for it.
    ratio = np.where(stated < floor, np.maximum(ratio, stated @ widths), ratio)
    expected = ratio * preview.stack / widths
    dips = expected > _DEEPEST_DIP * (stated + floor)
    # One stray galaxy makes no dip.
    dips &= window @ (preview.stack * dips) * len(preview.chunk) > 0.5
    if not dips.any():
        return prior
    fade = window[:, dips].max(axis=1) ** 0.1  # over three PDF widths
    return prior.raised(z, expected * fade)


def blind_ranges(prior: Density | None, edges: Floats) -> list[tuple[float, float]]:
    """Where, within the edges, the interim prior of most galaxies is too small to divide by."""
    if prior is None:
        return []
    cells = subdivided(edges, np.ptp(edges) / 200)
    z = midpoints(cells)
    tiny = (relative_prior(prior, cells) < prior.floor).mean(axis=0) > 0.5
    low, high = 2 * prior.z[[0, -1]] - prior.z[[1, -2]]  # A table may list the centres of bins.
    blind = (tiny | (cells[1:] < low) | (cells[:-1] > high)) & (z > 0)
    ends = cells[np.flatnonzero(np.diff(blind, prepend=False, append=False))]
    return [(float(low), float(high)) for low, high in ends.round(6).reshape(-1, 2)]
