"""The panels of a corner plot.

The corner package would draw them, but wherever ArviZ is installed it takes longer to import than
a spectrum takes to fit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from unsmear.base.arrays import Floats
from unsmear.report.figures.style import FIT, ORANGE

_SHARES = (0.95, 0.6827)


def draw_pairs(
    grid: NDArray[Any], samples: Mapping[str, Floats], truths: Mapping[str, float]
) -> None:
    """Histograms on the diagonal of a square grid of axes, and contours below it."""
    names = list(samples)
    bins = int(np.clip(2 * np.cbrt(samples[names[0]].size), 10, 36))
    edges = {name: np.histogram_bin_edges(values, bins) for name, values in samples.items()}
    for (row, column), ax in np.ndenumerate(grid):
        x, y = names[column], names[row]
        if column > row:
            ax.set_axis_off()
            continue
        if column == row:
            ax.stairs(*np.histogram(samples[x], edges[x]), color=FIT)
            ax.set_yticks([])
        else:
            _contours(ax, samples[x], samples[y], [edges[x], edges[y]])
            ax.set(ylim=edges[y][[0, -1]], ylabel=y * (column == 0))
            ax.yaxis.set_major_locator(MaxNLocator(3, prune="lower"))
            if y in truths:
                ax.axhline(truths[y], color=ORANGE)
        if x in truths:
            ax.axvline(truths[x], color=ORANGE)
        is_bottom = row == len(names) - 1
        ax.set(xlim=edges[x][[0, -1]], xlabel=x * is_bottom)
        ax.xaxis.set_major_locator(MaxNLocator(3, prune="lower"))
        ax.tick_params(labelrotation=45, labelbottom=is_bottom, labelleft=column == 0)


def enclosing_levels(density: Floats, shares: tuple[float, ...]) -> Floats:
    """The heights above which lie these shares of the whole."""
    descending = np.sort(density, axis=None)[::-1]
    return np.asarray(descending[np.searchsorted(np.cumsum(descending) / density.sum(), shares)])


def _contours(ax: Axes, x: Floats, y: Floats, edges: list[Floats]) -> None:
    # A margin of repeated cells carries the contours to the ends of the axes.
    density = np.pad(gaussian_filter(np.histogram2d(x, y, edges)[0].T, 0.9), 1, "edge")
    nodes = [np.concatenate([one[:1], (one[1:] + one[:-1]) / 2, one[-1:]]) for one in edges]
    levels = np.unique([*enclosing_levels(density[1:-1, 1:-1], _SHARES), 2 * density.max()])
    ax.plot(x, y, "o", color=FIT, ms=1.5, mec="none", alpha=0.15, zorder=0, rasterized=True)
    ax.contourf(*nodes, density, levels[[0, -1]], colors="white")
    ax.contourf(*nodes, density, levels, colors=[to_rgba(FIT, 0.3), to_rgba(FIT, 0.65)])
    ax.contour(*nodes, density, levels[:-1], colors=FIT, linewidths=0.7)
