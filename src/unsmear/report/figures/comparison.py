"""Figures that set estimates of n(z), or of single galaxies' redshifts, against each other."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.nz.basis import midpoints, quantiles
from unsmear.nz.comparison import NzComparison
from unsmear.nz.fit import NzFit
from unsmear.nz.tabulate import histogram, kernel_density
from unsmear.nz.validate import ascending
from unsmear.report.figures import style
from unsmear.report.figures.style import Where

_CURVES, _POINTS, _GALAXIES = 40, 400, 2000
_COLOURS = (style.ORANGE, style.RED, style.PINK, style.GREY, style.GREEN, style.BLUE, style.SKY)


@style.styled
def redshift_sample(
    z: ArrayLike, ax: Where = None, *, edges: ArrayLike, width: ArrayLike = 0.05
) -> Figure:
    """Exact redshifts as a histogram and as a kernel density estimate."""
    bins = ascending(edges, "edges")
    fractions, grid = histogram(z, bins), np.linspace(bins[0], bins[-1], 801)
    density = kernel_density(z, grid, width=width)
    density /= np.trapezoid(density, grid)  # within the edges, like the histogram
    figure, (axes,) = style.panels(ax)
    axes.stairs(fractions / np.diff(bins), bins, fill=True, color="0.85", label="histogram")
    axes.plot(grid, density, color=style.FIT, label="kernel density estimate")
    axes.set(xlabel="redshift $z$", ylabel="$n(z)$", xlim=_span(fractions, bins))
    style.legend_above(axes)
    return figure


@style.styled
def methods(comparison: NzComparison, ax: Where = None) -> Figure:
    """A panel for each method: some of its draws, over the true histogram."""
    figure, axes = _panel_per_method(comparison, ax)
    edges, truth = comparison.edges, comparison.truth
    for one, method, colour in zip(axes, comparison.methods.values(), cycle(_COLOURS)):
        if truth:
            one.stairs(truth.mean / np.diff(edges), edges, fill=True, color="0.85")
        curves = style.thinned(method.draws.reshape(-1, edges.size - 1), _CURVES) / np.diff(edges)
        alpha = 0.25 if method.has_errors else 1.0
        one.plot(midpoints(edges), curves.T, color=colour, lw=0.7, alpha=alpha)
    stack = next(iter(comparison.methods.values()))
    axes[0].set(xlim=_span(stack.mean, edges), ylim=(0, None))
    _label(axes, "redshift $z$", "$n(z)$")
    if truth:
        axes[0].legend(axes[0].patches[:1], ["truth"], handlelength=1)
    return figure


@style.styled
def range_counts(
    comparison: NzComparison,
    ax: Where = None,
    *,
    first: tuple[float, float] = (0.4, 0.6),
    second: tuple[float, float] = (0.6, 0.8),
) -> Figure:
    """Each method's draws of the number of galaxies in two ranges, which shows their covariance."""
    figure, axes = _panel_per_method(comparison, ax)
    for one, method, colour in zip(axes, comparison.methods.values(), cycle(_COLOURS)):
        x, y = (style.thinned(comparison.counts(method, ends), _POINTS) for ends in (first, second))
        size, alpha = (5, 0.4) if method.has_errors else (25, 1.0)
        one.scatter(x, y, size, colour, alpha=alpha, lw=0)
        if truth := comparison.truth:
            x, y = (comparison.counts(truth, ends) for ends in (first, second))
            one.plot(x, y, "+", color=style.TRUTH, ms=10, label="truth")
    _label(axes, *(f"galaxies, {low:g} < $z$ < {high:g}" for low, high in (first, second)))
    if comparison.truth:
        axes[0].legend(handlelength=1)
    return figure


@style.styled
def shrinkage(fit: NzFit, ax: Where = None) -> Figure:
    """How the population moves galaxies: three PDFs before and after, and many medians' shifts."""
    if not isinstance(fit, NzFit):
        raise InputError("This figure needs a result of infer_nz; a saved one holds no PDFs.")
    chunk = fit.sample.census.random(_GALAXIES)
    cells = np.linspace(fit.sample.preview.cells[0], fit.sample.preview.cells[-1], 601)
    after, before = fit.updated(chunk, cells), chunk.form.masses(cells)
    old, new = (quantiles(masses, cells, [0.5])[0] for masses in (before, after))
    figure, axes = style.panels(ax, 2, 2, size=(style.WIDTH, 4.4))

    # The galaxies that move far down, far up, and hardly at all.
    chosen = np.argsort(new - old)[(np.array([0.01, 0.99, 0.5]) * len(chunk)).astype(int)]
    for one, k in zip(axes, chosen, strict=False):
        z, widths = midpoints(cells), np.diff(cells)
        one.plot(z, before[k] / widths, "--", color=style.STACK, label="as stated")
        one.plot(z, after[k] / widths, color=style.FIT, label="updated")
        if chunk.true_z is not None:
            one.axvline(chunk.true_z[k], color=style.TRUTH, lw=0.8, label="truth")
        limits = _span(before[k] + after[k], cells, 0.001)
        one.set(xlabel="redshift $z$", ylabel="PDF", xlim=limits, ylim=(0, None))
    style.legend_above(axes[0])
    axes[3].axhline(0, color=style.GREY, lw=0.6)
    axes[3].scatter(old, new - old, 3, style.FIT, alpha=0.4, lw=0)
    axes[3].set(xlabel="stated median", ylabel="shift of the median")
    return figure


def _panel_per_method(comparison: NzComparison, ax: Where) -> tuple[Figure, list[Axes]]:
    count = len(comparison.methods)
    rows = -(-count // 3)
    size = style.WIDTH, 0.4 + 2.0 * rows
    figure, axes = style.panels(ax, rows, 3, size=size, sharex=True, sharey=True)
    for one, name in zip(axes, comparison.methods, strict=False):
        one.set_title(style.literal(name), size=9)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def _label(axes: list[Axes], x: str, y: str) -> None:
    for one in axes[-3:]:
        one.set_xlabel(x, size=9)
        one.tick_params(labelbottom=True)
    for one in axes[::3]:
        one.set_ylabel(y, size=9)


def _span(masses: Floats, edges: Floats, tail: float = 0.005) -> tuple[float, float]:
    """The redshifts between which all but the tails lie, with a margin."""
    low, high = quantiles(masses[None], edges, [tail, 1 - tail])[:, 0]
    margin = 0.05 * (high - low)
    return max(low - margin, edges[0]), min(high + margin, edges[-1])
